//! What Sobol points and a weighted run over many outputs cost.

use aad::prelude::*;

use super::{auto, checked, columns};
use crate::contenders::contracts::{MARKET, Market};
use crate::contenders::strip::{STRIP, strip, strip_total};
use crate::harness::Result;
use crate::harness::answer::{Answer, ROUNDING, check_within};
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const PATHS: usize = 65_536;

fn settings() -> Run {
    Run::paths(PATHS as u64).threads(1)
}

pub fn sobol(options: &Options, report: &mut Report) -> Result<()> {
    let columns = columns(options.workloads(), |workload| {
        let pricer = checked(workload, auto()?)?;
        let (random, sobol) = (settings(), settings().sobol());
        let (by_random, by_sobol) = (pricer.run(&random)?, pricer.run(&sobol)?);
        check_within(
            "the value",
            by_sobol.mean,
            by_random.mean,
            5.0 * by_random.std_error.hypot(by_sobol.std_error),
        )?;
        let mut race = Race::on_one_core(options)?;
        race.enter("random", PATHS, || pricer.run(&random));
        race.enter("sobol", PATHS, || pricer.run(&sobol));
        Ok((race.run()?, by_sobol.std_error / by_random.std_error))
    })?;
    let mut table = Table::new("Sobol ÷ pseudo-random", &columns);
    let goal = |_: &str| Some(Goal::AtMost(1.5));
    table.row_with_goals("Time", |(times, _)| times.ratio("sobol", "random"), goal);
    table.row("Standard error of the value", |(_, error)| Some(*error));
    report.table(table);
    Ok(())
}

pub fn weighted(options: &Options, report: &mut Report) -> Result<()> {
    let columns = [
        ("1 step", race_strip(options, 1)?),
        ("52 steps", race_strip(options, 52)?),
        ("252 steps", race_strip(options, 252)?),
    ];
    let mut table = Table::new("100 calls on one path", &columns);
    table.row("Their sum as one output, ns per path", |times| Some(times.of("total")? * 1e9));
    let ratio = |times: &Times| times.ratio("weighted", "total");
    table.row_with_goals("`run_weighted` ÷ their sum", ratio, |_| Some(Goal::AtMost(1.3)));
    report.table(table);
    Ok(())
}

fn race_strip(options: &Options, dates: usize) -> Result<Times> {
    let market = Market { dates, ..MARKET };
    let weights = [1.0; STRIP];
    let (each, total) = (Pricer::new(strip::PAYOFF, &market)?, Pricer::new(strip_total::PAYOFF, &market)?);
    let expected = Answer::of(&total.run(&market, settings())?);
    let (_, risk) = each.run_weighted(&market, &weights, settings())?;
    Answer::of(&risk).check("the weighted run", &expected, &market.names(), ROUNDING)?;
    let mut race = Race::on_one_core(options)?;
    race.enter("total", PATHS, || Ok(total.run(&market, settings())?));
    race.enter("weighted", PATHS, || Ok(each.run_weighted(&market, &weights, settings())?));
    race.run()
}
