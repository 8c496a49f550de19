//! What smoothing jumps and a row of the Hessian cost, against a run of the same payoff without them.

use aad::prelude::*;
use aad::{Payoff, PricerBuilder};

use crate::contenders::annotated::{Asian, Autocall, Heston, asian, autocall, heston};
use crate::contenders::contracts::{Market, digital, european, geometric_asian, known, up_and_out};
use crate::harness::Result;
use crate::harness::answer::{check_estimate, check_within};
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const PATHS: usize = 65_536;
/// What smoothing may add to a Greek's sampling error, in proportion.
const BIAS: f64 = 0.03;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let (one_date, weekly, monthly) = (Market::with_dates(1), Market::with_dates(52), Market::with_dates(12));
    let digital_delta = known("/digital_call_paying_1/gradient/spot")?;
    let barrier_greek = known("/up_and_out_call_52_dates/gradient/barrier")?;
    let columns = [
        ("digital", smoothing(options, digital::PAYOFF, &one_date, "spot", digital_delta)?),
        ("barrier", smoothing(options, up_and_out::PAYOFF, &weekly, "barrier", barrier_greek)?),
        ("autocall", smoothing(options, autocall::PAYOFF, &Autocall::default(), "coupon_barrier", -28.6)?),
    ];
    report.table(table("`.smooth_jumps()`", &columns, 2.0));

    let columns = [
        ("European", hessian_row(options, european::PAYOFF, &one_date)?),
        ("geometric Asian", hessian_row(options, geometric_asian::PAYOFF, &monthly)?),
        ("asian", hessian_row(options, asian::PAYOFF, &Asian::default())?),
        ("heston", hessian_row(options, heston::PAYOFF, &Heston::default())?),
    ];
    report.table(table("`.second_order(&[\"spot\"])`", &columns, 3.0));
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

/// Gamma is checked against a central difference of the pathwise delta.
fn hessian_row<M: Inputs + Clone>(options: &Options, payoff: Payoff<M, f64>, market: &M) -> Result<Times> {
    const BUMP: f64 = 1.0;
    let pricer = Pricer::new(payoff, market)?;
    let delta = |shift: f64| -> Result<f64> {
        let moved = with_spot_moved(market, shift)?;
        Ok(pricer.run(&moved, Run::paths(8 * PATHS as u64).threads(1))?.gradient()[0])
    };
    let bumped = (delta(BUMP)? - delta(-BUMP)?) / (2.0 * BUMP);
    race(
        options,
        payoff,
        market,
        |builder| builder.second_order(&["spot"]),
        |risk| check_estimate("gamma", risk.second("spot", "spot").ok_or("there is no gamma")?, bumped, BIAS),
    )
}

/// In every market here, the first input is a spot.
fn with_spot_moved<M: Inputs + Clone>(market: &M, shift: f64) -> Result<M> {
    let (mut inputs, mut moved) = (market.to_vec(), market.clone());
    inputs[0] += shift;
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
    let (plain, risk) = (without.run(market, settings())?.value, with.run(market, settings())?);
    check_within("the value", risk.value.mean, plain.mean, 5.0 * plain.std_error)?;
    check(&risk)?;
    let mut race = Race::on_one_core(options)?;
    race.enter("without", PATHS, || Ok(without.run(market, settings())?));
    race.enter("with", PATHS, || Ok(with.run(market, settings())?));
    // A pricer of its own, so that the other keeps the widths that it chose for its market.
    let (moving, mut shift) = (builder.build(market)?, 0.0);
    race.enter("moving", PATHS, move || {
        shift += 1e-6;
        Ok(moving.run(&with_spot_moved(market, shift)?, settings())?)
    });
    race.run()
}
