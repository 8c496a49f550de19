//! Whole runs with generated draws, as a user sees them: the workloads, other simulations, and a very long path.

use std::hint::black_box;

use aad::{Backend, Payoff, Pricer, Rng, Run};
use aad_backends::Target;

use super::{PLAIN, auto, checked, columns, label};
use crate::contenders::annotated::{Asian, asian};
use crate::contenders::simulations::{self as sims, Model, vanilla, wavy};
use crate::contenders::workload::Workload;
use crate::harness::Result;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const PATHS: usize = 2_048;

/// The best back end for each width of vector.
fn fastest(options: &Options) -> Result<Vec<Target>> {
    let mut targets = options.targets();
    let best = auto()?;
    targets.retain(|&target| target.backend() == Backend::X86 || target == best);
    Ok(targets)
}

pub fn headline(options: &Options, report: &mut Report) -> Result<()> {
    let targets = fastest(options)?;
    let columns = columns(options.workloads(), |workload| race_workload(workload, &targets, options))?;
    let mut table = Table::new("Value and all Greeks ÷ plain value, draws included", &columns);
    for name in targets.into_iter().map(label) {
        table.row(&name, |times| times.ratio(&name, PLAIN));
    }
    table.row("Plain loop with `rand_distr`, ns per path", |times| Some(times.of(PLAIN)? * 1e9));
    report.table(table);
    Ok(())
}

fn race_workload(workload: &dyn Workload, targets: &[Target], options: &Options) -> Result<Times> {
    let run = &Run::paths(PATHS as u64).threads(1);
    let mut race = Race::on_one_core(options)?;
    race.enter(PLAIN, PATHS, || Ok(workload.sampled(PATHS)));
    for &target in targets {
        let pricer = checked(workload, target)?;
        // The two have different draws, so they agree only within their errors.
        let (ours, plain) = (pricer.run(run)?, workload.sampled(PATHS));
        if (ours.mean - plain).abs() > 7.0 * ours.std_error {
            return Err(format!("the plain loop on rand's draws gives {plain}, and the pricer {ours}").into());
        }
        race.enter(&label(target), PATHS, move || pricer.run(run));
    }
    race.run()
}

pub fn simulations(options: &Options, report: &mut Report) -> Result<()> {
    let targets = fastest(options)?;
    let all = [
        ("network", sims::network::PAYOFF, wavy(128, 0, 30), 0.4),
        ("copula", sims::copula::PAYOFF, wavy(100, 0, 0), 0.45),
        ("Merton", sims::merton::PAYOFF, vanilla(100), 0.7),
        ("gamma", sims::gamma::PAYOFF, vanilla(100), 1.0),
        ("basket", sims::basket50::PAYOFF, wavy(1275, 50, 24), 0.45),
        ("long", sims::long::PAYOFF, vanilla(10_950), 0.35),
    ];
    let measure = |(name, payoff, market, _): &(_, _, _, _)| {
        Ok((*name, race_simulation(*payoff, market, &targets, options)?))
    };
    let columns = all.iter().map(measure).collect::<Result<Vec<_>>>()?;
    let goal = |name: &str| all.iter().find(|each| each.0 == name).map(|each| Goal::AtMost(each.3));
    let mut table = Table::new("Value, Greeks and draws ÷ plain value", &columns);
    for name in targets.into_iter().map(label) {
        table.row_with_goals(&name, |times| times.ratio(&name, PLAIN), goal);
    }
    report.table(table);
    Ok(())
}

fn race_simulation(
    payoff: Payoff<Model>,
    market: &Model,
    targets: &[Target],
    options: &Options,
) -> Result<Times> {
    const PLAIN_PATHS: usize = 64;
    const OUR_PATHS: usize = 512;
    let mut race = Race::on_one_core(options)?;
    for &target in targets {
        // Each build ends with its own check against the plain function.
        let pricer = Pricer::builder(payoff).target(target).build(market)?;
        race.enter(&label(target), OUR_PATHS, move || {
            Ok(pricer.run(market, Run::paths(OUR_PATHS as u64).threads(1))?)
        });
    }
    let pricer = Pricer::new(payoff, market)?;
    let run = Run::paths(PLAIN_PATHS as u64);
    // These are just the draws that each path takes, so that the plain function is not charged for copying the rest.
    let paths = (0..PLAIN_PATHS as u64)
        .map(|path| pricer.draws_of(market, &run, path))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    race.enter(PLAIN, PLAIN_PATHS, move || {
        Ok(paths.iter().map(|draws| payoff.call(black_box(market), &mut Rng::from_draws(draws))).sum::<f64>())
    });
    race.run()
}

pub fn checkpoints(options: &Options, report: &mut Report) -> Result<()> {
    const LIMIT: u64 = 64 << 20;
    const SIZES: [(&str, usize, usize); 4] = [
        ("252", 252, 2_048),
        ("10,000", 10_000, 256),
        ("100,000", 100_000, 64),
        ("1,000,000", 1_000_000, 64),
    ];
    let mut race = Race::on_one_core(options)?;
    for (name, fixings, paths) in SIZES {
        let market = Asian { fixings, ..Asian::default() };
        let pricer = Pricer::builder(asian::PAYOFF).max_tape_bytes(LIMIT).build(&market)?;
        race.enter(name, fixings * paths, move || {
            Ok(pricer.run(&market, Run::paths(paths as u64).threads(1))?)
        });
    }
    let times = race.run()?;
    let columns = SIZES.map(|(name, ..)| (name, name));
    let mut table = Table::new("Steps of the Asian, in 64 MiB", &columns);
    table.row("ns a step", |name| Some(times.of(name)? * 1e9));
    table.row_with_goals(
        "÷ a step of the shortest",
        |name| times.ratio(name, SIZES[0].0),
        |_| Some(Goal::AtMost(2.2)),
    );
    report.table(table);
    Ok(())
}
