//! Work with no draws, against a tape, JAX and bumping.
//!
//! Every contender's answer is a list of rows, end to end. Each row is a value and then its gradient.

use std::hint::black_box;
use std::time::Instant;

use aad::prelude::*;
use aad::{Output, Payoff};
use aad_tape::Tape;

use super::peers::{BUILD, BUMPING, JAX, TAPE, has_module, python};
use crate::contenders::external::External;
use crate::contenders::formulas::*;
use crate::harness::Result;
use crate::harness::answer::{ROUNDING, check_within};
use crate::harness::memory;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const PLAIN: &str = "Plain function";
const RUN: &str = "`run`";
const DIRECT: &str = "`gradient`, `jacobian` or `run_many`";
const INTERPRETED: &str = "The same on `Simd`, with no generated code";
const BUMP: f64 = 1e-7;
/// A one-sided difference has an error of the order of the bump, which a tree's kinks make larger.
const BUMPING_TOLERANCE: f64 = 1e-3;

type Taped<P> = for<'t> fn(&P, &[Var<'t>]) -> Var<'t>;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let columns = [
        ("closed form", single("closed", (call::PAYOFF, call, taped_call), &vanilla(101.0, 0), options)?),
        ("tree", single("tree", (tree::PAYOFF, tree, taped_tree), &vanilla(101.0, 500), options)?),
        ("PDE", single("pde", (pde::PAYOFF, pde, taped_pde), &grid(300), options)?),
        ("Jacobian", jacobian(options)?),
        ("many markets", many(options)?),
    ];
    let mut table = Table::new("Value and Greeks ÷ the plain function", &columns);
    for name in [DIRECT, INTERPRETED, RUN, TAPE, JAX, BUMPING] {
        table.row(name, |times| times.ratio(name, PLAIN));
    }
    table.row("The plain function, µs", |times| Some(times.of(PLAIN)? * 1e6));
    table.row("`Pricer::new`, ms", |times| Some(times.of(BUILD)? * 1e3));
    table.row_with_goals(
        "The first row ÷ the tape",
        |times| times.ratio(DIRECT, TAPE),
        |_| Some(Goal::AtMost(1.0)),
    );
    report.table(table);
    if !has_module("jax") {
        report.paragraph("JAX was not timed: the Python in `AAD_BENCH_PYTHON` cannot import it.");
    }
    large_builds(report)
}

/// Each build is made once for its time, and once more for its memory, which is slow to count.
fn large_builds(report: &mut Report) -> Result<()> {
    let measure = |size: usize| -> Result<[f64; 3]> {
        let (market, start) = (grid(size), Instant::now());
        let build = || Pricer::new(pde::PAYOFF, &market);
        let (nodes, seconds) = (build()?.nodes() as f64, start.elapsed().as_secs_f64());
        Ok([nodes, seconds, memory::peak_of(build)?])
    };
    let columns =
        [("100 by 100", measure(100)?), ("316 by 316", measure(316)?), ("1,000 by 1,000", measure(1000)?)];
    let mut table = Table::new("`Pricer::new` of the PDE", &columns);
    table.row("Operations", |&[nodes, ..]| Some(nodes));
    table.row("µs for each", |&[nodes, seconds, _]| Some(1e6 * seconds / nodes));
    table.row("Peak heap, bytes for each", |&[nodes, _, bytes]| Some(bytes / nodes));
    report.table(table);
    Ok(())
}

/// A race whose contenders must give one answer.
struct Contest<'a> {
    race: Race<'a>,
    expected: Vec<f64>,
    /// How many calls are timed together, since one may be shorter than a reading of the clock.
    repeats: usize,
}

impl<'a> Contest<'a> {
    fn enter<T>(
        &mut self,
        name: &str,
        mut call: impl FnMut() -> Result<T> + 'a,
        rows: impl Fn(T) -> Vec<f64>,
    ) -> Result<()> {
        self.check(name, &rows(call()?))?;
        self.time(name, call);
        Ok(())
    }

    fn time<T>(&mut self, name: &str, mut call: impl FnMut() -> Result<T> + 'a) {
        let repeats = self.repeats;
        self.race.enter(name, repeats, move || {
            (0..repeats).try_for_each(|_| call().map(|result| drop(black_box(result))))
        });
    }

    fn check(&self, name: &str, found: &[f64]) -> Result<()> {
        if found.len() != self.expected.len() {
            return Err(format!("{name} gives {} numbers, not {}", found.len(), self.expected.len()).into());
        }
        let largest = self.expected.iter().fold(0.0, |largest, number| number.abs().max(largest));
        let distance = largest * if name == BUMPING { BUMPING_TOLERANCE } else { ROUNDING };
        found
            .iter()
            .zip(&self.expected)
            .try_for_each(|(&found, &expected)| check_within(name, found, expected, distance))
    }

    fn finish(mut self, work: &str, build: impl FnMut() -> Result<()> + 'a) -> Result<Times> {
        self.race.enter(BUILD, 1, build);
        if has_module("jax") {
            let (mut peer, json) = External::start(python().args(["benches/peers/jax_formulas.py", work]))?;
            self.check(JAX, &serde_json::from_value::<Vec<f64>>(json["rows"].clone())?)?;
            self.race.enter_self_timed(JAX, move || peer.time());
        }
        self.race.run()
    }
}

/// A pricer with generated code, and one without.
fn pricers<M: Inputs, O: Output>(
    payoff: Payoff<M, O>,
    market: &M,
) -> Result<[(&'static str, Pricer<M, O>); 2]> {
    let on = |backend| Pricer::builder(payoff).backend(backend).build(market);
    Ok([(DIRECT, on(Backend::Auto)?), (INTERPRETED, on(Backend::Simd)?)])
}

fn row_of<M: Inputs>(risk: &Risk<M>) -> Vec<f64> {
    [vec![risk.value.mean], risk.gradient()].concat()
}

/// Appends a row from a tape with room for this many records.
fn add_taped<P>(rows: &mut Vec<f64>, taped: Taped<P>, of: &P, inputs: &[f64], records: usize) {
    let tape = Tape::with_capacity(records);
    let x: Vec<Var> = tape.create_variables_iter(inputs).collect();
    let value = taped(of, &x);
    rows.push(value.value());
    let adjoints = value.compute_gradients().expect("the value is on the tape");
    rows.extend(adjoints.get_gradients_iter(&x).map(|adjoint| adjoint.expect("the inputs are on the tape")));
}

/// Appends a row of one-sided differences. The market ends as it began.
fn add_bumped(rows: &mut Vec<f64>, plain: fn(&Model) -> f64, market: &mut Model) {
    let value = plain(market);
    rows.push(value);
    for input in 0..market.numbers.len() {
        let number = market.numbers[input];
        market.numbers[input] = number + BUMP;
        rows.push((plain(black_box(market)) - value) / BUMP);
        market.numbers[input] = number;
    }
}

fn collected(capacity: usize, fill: impl FnOnce(&mut Vec<f64>)) -> Result<Vec<f64>> {
    let mut rows = Vec::with_capacity(capacity);
    fill(&mut rows);
    Ok(rows)
}

type Forms = (Payoff<Model>, fn(&Model) -> f64, Taped<Model>);

fn single(work: &str, (payoff, plain, taped): Forms, market: &Model, options: &Options) -> Result<Times> {
    let pricers = pricers(payoff, market)?;
    let (pricer, width) = (&pricers[0].1, 1 + market.numbers.len());
    let expected = row_of(&pricer.run(market, Run::paths(1))?);
    let mut contest =
        Contest { race: Race::on_one_core(options)?, expected, repeats: 1 + 30_000 / pricer.nodes() };
    contest.time(PLAIN, || Ok(plain(black_box(market))));
    contest.enter(RUN, || Ok(pricer.run(black_box(market), Run::paths(1))?), |risk| row_of(&risk))?;
    for (name, pricer) in &pricers {
        let mut row = vec![0.0; width];
        row[0] = pricer.gradient(market, &mut row[1..])?;
        contest.check(name, &row)?;
        contest.time(name, move || Ok(pricer.gradient(black_box(market), &mut row[1..])?));
    }
    let records = 2 * pricer.nodes();
    let on_tape =
        move || collected(width, |rows| add_taped(rows, taped, market, black_box(&market.numbers), records));
    contest.enter(TAPE, on_tape, |rows| rows)?;
    let mut moved = market.clone();
    contest.enter(
        BUMPING,
        move || collected(width, |rows| add_bumped(rows, plain, &mut moved)),
        |rows| rows,
    )?;
    contest.finish(work, || Ok(Pricer::new(payoff, market).map(drop)?))
}

fn jacobian(options: &Options) -> Result<Times> {
    let smile = &smile();
    let (pricers, count) = (pricers(svi::PAYOFF, smile)?, smile.strikes.len());
    let run = || Ok(pricers[0].1.run(black_box(smile), Run::paths(1))?);
    let of_risks = |risks: Vec<Risk<Smile>>| risks.iter().flat_map(row_of).collect();
    let mut contest =
        Contest { race: Race::on_one_core(options)?, expected: run().map(of_risks)?, repeats: 10 };
    contest.time(PLAIN, || Ok(svi(black_box(smile))));
    contest.time(RUN, run);
    for (name, pricer) in &pricers {
        let rows = |found: aad::Jacobian| {
            (0..count).flat_map(|k| [&found.values()[k..=k], found.row(k)].concat()).collect()
        };
        contest.enter(name, || Ok(pricer.jacobian(black_box(smile), Run::paths(1))?), rows)?;
    }
    // A small tape for each strike is far faster than a thousand sweeps of one.
    let each = |rows: &mut Vec<f64>| {
        smile.strikes.iter().for_each(|strike| add_taped(rows, taped_svi, strike, &smile.numbers, 32))
    };
    contest.enter(TAPE, move || collected(6 * count, each), |rows| rows)?;
    let mut moved = smile.clone();
    let bumped = move || {
        let values = svi(smile);
        let slopes: [Vec<f64>; 5] = std::array::from_fn(|input| {
            moved.numbers = smile.numbers;
            moved.numbers[input] += BUMP;
            svi(black_box(&moved)).into_iter().zip(&values).map(|(up, value)| (up - value) / BUMP).collect()
        });
        Ok((values, slopes))
    };
    let rows = |(values, slopes): (Vec<f64>, [Vec<f64>; 5])| {
        (0..count).flat_map(|k| [&values].into_iter().chain(&slopes).map(move |column| column[k])).collect()
    };
    contest.enter(BUMPING, bumped, rows)?;
    contest.finish("svi", || Ok(Pricer::new(svi::PAYOFF, smile).map(drop)?))
}

fn many(options: &Options) -> Result<Times> {
    let book = &book();
    let (pricers, size) = (pricers(call::PAYOFF, &book[0])?, 6 * book.len());
    let run = |market| Ok(pricers[0].1.run(market, Run::paths(1))?);
    let expected =
        book.iter().map(|market| run(market).map(|risk| row_of(&risk))).collect::<Result<Vec<_>>>()?.concat();
    let mut contest = Contest { race: Race::on_one_core(options)?, expected, repeats: 1 };
    contest.time(PLAIN, || Ok(black_box(book).iter().map(call).sum::<f64>()));
    contest.time(RUN, move || {
        book.iter().map(|market| run(market).map(|risk| risk.value.mean)).sum::<Result<f64>>()
    });
    for (name, pricer) in &pricers {
        let rows = |found: aad::Risks| {
            (0..found.len()).flat_map(|k| [&[found.value(k).mean], found.gradient(k)].concat()).collect()
        };
        contest.enter(name, || Ok(pricer.run_many(black_box(book), Run::paths(1).threads(1))?), rows)?;
    }
    let each = |rows: &mut Vec<f64>| {
        book.iter().for_each(|market| add_taped(rows, taped_call, market, &market.numbers, 32))
    };
    contest.enter(TAPE, move || collected(size, each), |rows| rows)?;
    let mut moved = book.clone();
    let bumped =
        move || collected(size, |rows| moved.iter_mut().for_each(|market| add_bumped(rows, call, market)));
    contest.enter(BUMPING, bumped, |rows| rows)?;
    contest.finish("many", || Ok(Pricer::new(call::PAYOFF, &book[0]).map(drop)?))
}
