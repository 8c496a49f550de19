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
/// What smoothing may add to a Greek's sampling error, in proportion.
const BIAS: f64 = 0.03;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let digital_delta = reference("digital_call_paying_1", "/gradient/spot");
    let barrier_greek = reference("up_and_out_call_52_dates", "/gradient/barrier");
    let columns = [
        ("digital", smoothing(options, digital::PAYOFF, &MARKET, "spot", digital_delta)?),
        ("barrier", smoothing(options, up_and_out::PAYOFF, &MARKET, "barrier", barrier_greek)?),
        ("autocall", smoothing(options, autocall::PAYOFF, &Autocall::default(), "coupon_barrier", -28.6)?),
    ];
    report.table(table("`.smooth_jumps()`", &columns, 2.0));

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
    report.table(table("`.second_order(..)`", &columns, 3.0));
    Ok(())
}

fn table<'a>(option: &str, columns: &'a [(&'static str, Times)], bound: f64) -> Table<'a, Times> {
    let mut table = Table::new(option, columns);
    table.row("Without it, ns per path", |times| Some(times.of("without")? * 1e9));
    let ratio = |times: &Times| times.ratio("with", "without");
    table.row_with_goals(&format!("With {option} ÷ without"), ratio, |_| Some(Goal::AtMost(bound)));
    table.row("The same, at a new market each run", |times| times.ratio("moving", "without"));
    table
}

fn settings() -> Run {
    Run::paths(PATHS as u64).threads(1)
}

/// `expected` is the Greek of `input`, which a pathwise derivative misses altogether.
fn smoothing<M: Inputs + Clone>(
    options: &Options,
    payoff: Payoff<M, f64>,
    market: &M,
    input: &str,
    expected: f64,
) -> Result<Times> {
    race(options, payoff, market, PricerBuilder::smooth_jumps, |risk| {
        let (_, greek) = risk.named_greeks().find(|(name, _)| name == input).ok_or("no such input")?;
        check_estimate(&format!("the smoothed Greek of `{input}`"), greek, expected, BIAS)
    })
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
    let check = |risk: &Risk<M>| {
        let found = risk.second(input, input).ok_or("there is no second derivative")?;
        let distance = 5.0 * found.std_error.hypot(bumped.std_error) + BIAS * bumped.mean.abs();
        check_within(&format!("the second derivative in `{input}`"), found.mean, bumped.mean, distance)
    };
    race(options, payoff, market, |builder| builder.second_order(&[input]), check)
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
    option: impl FnOnce(PricerBuilder<M>) -> PricerBuilder<M>,
    check: impl Fn(&Risk<M>) -> Result<()>,
) -> Result<Times> {
    let builder = option(Pricer::builder(payoff));
    let (without, with) = (Pricer::new(payoff, market)?, builder.clone().build(market)?);
    let plain = without.run(market, settings())?.value;
    let risk = with.run(market, settings())?;
    check_within("the value", risk.value.mean, plain.mean, 5.0 * plain.std_error)?;
    check(&risk)?;
    let mut race = Race::on_one_core(options)?;
    race.enter("without", PATHS, || Ok(without.run(market, settings())?));
    race.enter("with", PATHS, || Ok(with.run(market, settings())?));
    // The moving market has a pricer of its own, so that `with` keeps the widths that it chose.
    let moving = builder.build(market)?;
    let mut shift = 0.0;
    race.enter("moving", PATHS, move || {
        shift += 1e-9;
        Ok(moving.run(&moved(market, 0, shift)?, settings())?)
    });
    race.run()
}
