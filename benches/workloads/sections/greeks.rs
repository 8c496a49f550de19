//! What smoothing jumps and a row of the Hessian cost, against a run of the same payoff without them.

use aad::prelude::*;
use aad::{Payoff, PricerBuilder};

use crate::contenders::annotated::*;
use crate::contenders::contracts::{MARKET, call, digital, reference, up_and_out};
use crate::harness::Result;
use crate::harness::answer::{check_estimate, check_within};
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const PATHS: usize = 65_536;
const SMOOTHING_GOAL: f64 = 2.5;
const ROW_GOAL: f64 = 6.0;
/// The bias of a second derivative through a jump, and of the difference that checks it, in proportion.
const BIAS: f64 = 0.03;
/// The seeds over which a Greek's variance is averaged.
const SEEDS: u64 = 16;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let digital_delta = reference("digital_call_paying_1", "/gradient/spot");
    let barrier_greek = reference("up_and_out_call_52_dates", "/gradient/barrier");
    let columns = [
        ("digital", smoothing(options, digital::PAYOFF, &MARKET, ["spot", "vol"], ("spot", digital_delta))?),
        (
            "barrier",
            smoothing(options, up_and_out::PAYOFF, &MARKET, ["spot", "vol"], ("barrier", barrier_greek))?,
        ),
        (
            "autocall",
            smoothing(
                options,
                autocall::PAYOFF,
                &Autocall::default(),
                ["spots[0]", "vols[0]"],
                ("coupon_barrier", -28.6),
            )?,
        ),
    ];
    let mut table = Table::new("`.smooth_jumps()`", &columns);
    add_rows(&mut table, "`.smooth_jumps()`", |(times, _)| times, SMOOTHING_GOAL);
    let with_row = |(times, _): &(Times, _)| times.ratio("with a row", "without");
    table.row_with_goals("With a row of the Hessian too", with_row, |_| Some(Goal::AtMost(ROW_GOAL)));
    for (place, greek) in ["Delta", "Vega"].into_iter().enumerate() {
        let label = format!("{greek}: relative variance of a path × time ÷ without");
        table.row(&label, |(times, variances)| Some(variances[place] * times.ratio("with", "without")?));
    }
    report.table(table);

    let columns = [
        ("European", hessian_row(options, call::PAYOFF, &MARKET, "spot")?),
        ("barrier", hessian_row(options, up_and_out::PAYOFF, &MARKET, "spot")?),
        ("asian", hessian_row(options, asian::PAYOFF, &Asian::default(), "spot")?),
        ("heston", hessian_row(options, heston::PAYOFF, &Heston::default(), "spot")?),
        ("lmm", hessian_row(options, lmm::PAYOFF, &Lmm::default(), "forwards[40]")?),
        ("cva", hessian_row(options, cva::PAYOFF, &Cva::default(), "vol")?),
        ("localvol", hessian_row(options, localvol::PAYOFF, &LocalVol::default(), "spot")?),
        ("autocall", hessian_row(options, autocall::PAYOFF, &Autocall::default(), "spots[0]")?),
    ];
    let mut table = Table::new("`.second_order(..)`", &columns);
    add_rows(&mut table, "`.second_order(..)`", |times| times, ROW_GOAL);
    report.table(table);
    Ok(())
}

fn add_rows<C>(table: &mut Table<'_, C>, option: &str, times: fn(&C) -> &Times, goal: f64) {
    table.row("Without it, ns per path", |column| Some(times(column).of("without")? * 1e9));
    let ratio = |column: &C| times(column).ratio("with", "without");
    table.row_with_goals(&format!("With {option} ÷ without"), ratio, |_| Some(Goal::AtMost(goal)));
    table.row("The same, at a new market each run", |column| times(column).ratio("moving", "without"));
}

fn settings() -> Run {
    Run::paths(PATHS as u64).threads(1)
}

/// The times, and the variance that one path gives each of two Greeks, over that Greek's square. The first has the row.
/// `expected` is the Greek of `input`, which a pathwise derivative misses altogether.
fn smoothing<M: Inputs + Clone>(
    options: &Options,
    payoff: Payoff<M, f64>,
    market: &M,
    greeks: [&str; 2],
    (input, expected): (&str, f64),
) -> Result<(Times, Vec<f64>)> {
    let builder = Pricer::builder(payoff).smooth_jumps();
    let pricer = builder.clone().build(market)?;
    let runs: Vec<_> = (0..SEEDS)
        .map(|seed| pricer.run(market, settings().seed(seed)))
        .collect::<std::result::Result<_, _>>()?;
    let pooled = |input: &str| {
        let all = runs.iter().filter_map(|risk| risk.greek(input));
        let (sum, squares) =
            all.fold((0.0, 0.0), |sums, greek| (sums.0 + greek.mean, greek.std_error.hypot(sums.1)));
        Estimate::new(sum / SEEDS as f64, squares / SEEDS as f64)
    };
    check_estimate(&format!("the smoothed Greek of `{input}`"), pooled(input), expected, 0.005)?;
    let variance = |greek: Estimate| (greek.std_error / greek.mean).powi(2) * SEEDS as f64 * PATHS as f64;
    let with_row = builder.clone().second_order(&greeks[..1]).build(market)?;
    let times = race(options, payoff, market, builder, Some(with_row))?;
    Ok((times, greeks.into_iter().map(pooled).map(variance).collect()))
}

/// The second derivative in `input` is checked against a central difference of its smoothed Greek.
fn hessian_row<M: Inputs + Clone>(
    options: &Options,
    payoff: Payoff<M, f64>,
    market: &M,
    input: &str,
) -> Result<Times> {
    let index = market.names().iter().position(|name| name == input).ok_or("no such input")?;
    let bump = 0.01 * market.to_vec()[index];
    let pricer = Pricer::builder(payoff).smooth_jumps().build(market)?;
    let batches =
        |shift| -> Result<_> { Ok(pricer.run(&moved(market, index, shift)?, settings())?.batches()) };
    let slopes = std::iter::zip(batches(bump)?, batches(-bump)?)
        .map(|(up, down)| (up.gradient[index] - down.gradient[index]) / (2.0 * bump));
    let bumped = Estimate::from_batches(slopes);
    let builder = Pricer::builder(payoff).second_order(&[input]);
    let risk = builder.clone().build(market)?.run(market, settings())?;
    let found = risk.second(input, input).ok_or("there is no second derivative")?;
    let distance = 5.0 * found.std_error.hypot(bumped.std_error) + BIAS * bumped.mean.abs();
    check_within(&format!("the second derivative in `{input}`"), found.mean, bumped.mean, distance)?;
    race(options, payoff, market, builder, None)
}

fn moved<M: Inputs + Clone>(market: &M, input: usize, shift: f64) -> Result<M> {
    let mut inputs = market.to_vec();
    inputs[input] += shift;
    let mut moved = market.clone();
    moved.set_from(&inputs)?;
    Ok(moved)
}

fn race<M: Inputs + Clone>(
    options: &Options,
    payoff: Payoff<M, f64>,
    market: &M,
    builder: PricerBuilder<M>,
    with_row: Option<Pricer<M>>,
) -> Result<Times> {
    let (without, with) = (Pricer::new(payoff, market)?, builder.clone().build(market)?);
    let plain = without.run(market, settings())?.value;
    let risk = with.run(market, settings())?;
    check_within("the value", risk.value.mean, plain.mean, 5.0 * plain.std_error)?;
    let mut race = Race::on_one_core(options)?;
    race.enter("without", PATHS, || Ok(without.run(market, settings())?));
    race.enter("with", PATHS, || Ok(with.run(market, settings())?));
    if let Some(pricer) = with_row {
        race.enter("with a row", PATHS, move || Ok(pricer.run(market, settings())?));
    }
    // The moving market has a pricer of its own, so that `with` need not run its pilot again.
    let moving = builder.build(market)?;
    let mut shift = 0.0;
    race.enter("moving", PATHS, move || {
        shift += 1e-9;
        Ok(moving.run(&moved(market, 0, shift)?, settings())?)
    });
    race.run()
}
