//! Our back ends against other ways to get a gradient, and our build time against JAX's.

use std::process::{Command, Stdio};

use aad::Backend;
use aad_backends::Target;
use aad_backends::isa::Isa;

use super::{PLAIN, auto, checked, columns, label, supplied};
use crate::contenders::external::External;
use crate::contenders::workload::Workload;
use crate::harness::answer::{Answer, ROUNDING, check_number};
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};
use crate::harness::{Result, chart};

const PATHS: usize = 4096;
/// Names the Python that has the peers installed.
const PYTHON_VARIABLE: &str = "AAD_BENCH_PYTHON";
/// Each peer's name, and its module.
const PYTHON_PEERS: [(&str, &str); 2] = [(JAX, "jax"), ("Dr.Jit", "drjit")];
pub(super) const JAX: &str = "JAX";
pub(super) const TAPE: &str = "`aad` tape crate";
pub(super) const BUMPING: &str = "Bumping";
pub(super) const BUILD: &str = "Pricer::new";
/// A one-sided difference has an error of the order of the bump, times a curvature that Heston makes large.
const BUMPING_TOLERANCE: f64 = 1e-2;

struct Column {
    times: Times,
    jax_compile_seconds: Option<f64>,
    versions: Vec<String>,
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let mut targets = options.targets();
    targets.retain(|target| target.backend() != Backend::Interpreter);
    let (installed, missing): (Vec<_>, Vec<_>) =
        PYTHON_PEERS.iter().partition(|(_, module)| has_module(module));
    let columns = columns(options.workloads(), |workload| measure(workload, &targets, &installed, options))?;

    let peers: Vec<&str> = installed.iter().map(|(name, _)| *name).chain([TAPE, BUMPING]).collect();
    let ours: Vec<String> = targets.iter().map(|&target| label(target)).collect();
    let mut table = Table::new("Value and all Greeks ÷ plain loop", &columns);
    for name in ours.iter().map(String::as_str).chain(peers.iter().copied()) {
        table.row(name, |column| column.times.ratio(name, PLAIN));
    }
    // The peers take the widest vectors that the processor has, so only our code of that width is compared with them.
    let is_widest = |target: &&Target| target.backend() == Backend::X86 && target.isa() == Isa::best();
    for target in targets.iter().filter(is_widest) {
        let lead = |Column { times, .. }: &Column| {
            peers.iter().filter_map(|peer| times.ratio(peer, &label(*target))).min_by(f64::total_cmp)
        };
        table.row_with_goals(&format!("Best peer ÷ {}", label(*target)), lead, |_| Some(Goal::AtLeast(1.0)));
    }
    report.table(table);
    report_builds(&columns, report);

    if let Some((_, column)) = columns.first().filter(|_| !installed.is_empty()) {
        report.paragraph(&format!("Versions: {}.", column.versions.join(", ")));
    }
    for (name, _) in missing {
        report
            .paragraph(&format!("{name} was not timed: the Python in `{PYTHON_VARIABLE}` cannot import it."));
    }
    let bars: Vec<_> =
        [(ours[0].as_str(), true)].into_iter().chain(peers.iter().map(|&name| (name, false))).collect();
    let panels: Vec<_> = columns.iter().map(|(name, column)| (*name, &column.times)).collect();
    report.charts.push(("performance.svg", chart::speeds(&panels, &bars, PLAIN)?));
    Ok(())
}

fn report_builds(columns: &[(&'static str, Column)], report: &mut Report) {
    let mut table = Table::new("Time to compile", columns);
    table.row("`Pricer::new`, ms", |column| Some(column.times.of(BUILD)? * 1e3));
    table.row("JAX, ms", |column| Some(column.jax_compile_seconds? * 1e3));
    let share = |column: &Column| Some(100.0 * column.times.of(BUILD)? / column.jax_compile_seconds?);
    table.row_with_goals("`Pricer::new` as a % of JAX", share, |_| Some(Goal::AtMost(1.0)));
    report.table(table);
}

fn measure(
    workload: &dyn Workload,
    targets: &[Target],
    python_peers: &[&(&str, &str)],
    options: &Options,
) -> Result<Column> {
    let names = workload.input_names();
    let auto = auto()?;
    let (normals, run) = &supplied(workload, PATHS)?;
    // The reference has fewer paths. A pricer that matches it gives the answer for these.
    let verified = checked(workload, auto)?;
    let expected = verified.answer(run)?;
    let mut race = Race::on_one_core(options)?;

    check_number("the plain loop's value", workload.plain(normals), expected.value, ROUNDING)?;
    race.enter(PLAIN, PATHS, || Ok(workload.plain(normals)));
    for &target in targets {
        let pricer = workload.compile(target)?;
        pricer.answer(run)?.check(&label(target), &expected, &names, ROUNDING)?;
        race.enter(&label(target), PATHS, move || pricer.run(run));
    }
    race.enter(BUILD, 1, || workload.compile(auto));

    let paths_per_tape = best_paths_per_tape(workload, normals, options)?;
    workload.taped(normals, paths_per_tape).check(TAPE, &expected, &names, ROUNDING)?;
    race.enter(TAPE, PATHS, move || Ok(workload.taped(normals, paths_per_tape)));

    // Bumping localvol on every path would take 20 seconds a round, at the same cost per path.
    let few = (PATHS / (names.len() + 1)).max(32);
    let (few_normals, few_run) = supplied(workload, few)?;
    workload.bumped(&few_normals).check(BUMPING, &verified.answer(&few_run)?, &names, BUMPING_TOLERANCE)?;
    race.enter(BUMPING, few, move || Ok(workload.bumped(&few_normals)));

    let mut jax_compile_seconds = None;
    let mut versions = Vec::new();
    for (name, module) in python_peers {
        let script = format!("benches/peers/{module}_peer.py");
        let (mut peer, json) =
            External::start(python().arg(script).args([workload.name(), &PATHS.to_string()]))
                .map_err(|error| format!("{name}: {error}; docs/performance.md says what it needs"))?;
        Answer::from_json(&json, &names)?.check(name, &expected, &names, ROUNDING)?;
        if *name == JAX {
            jax_compile_seconds = json["compile_seconds"].as_f64();
        }
        versions.push(format!("{name} {}", json["version"].as_str().unwrap_or("unknown")));
        race.enter_self_timed(name, move || peer.time());
    }
    Ok(Column { times: race.run()?, jax_compile_seconds, versions })
}

/// A longer tape spreads the cost of the inputs over more paths, and a shorter one stays in the cache.
fn best_paths_per_tape(workload: &dyn Workload, normals: &[f64], options: &Options) -> Result<usize> {
    const CHOICES: [usize; 3] = [1, 4, 16];
    let sample = &normals[..64 * workload.draws_per_path()];
    let mut race = Race::on_one_core(options)?.brief();
    for paths in CHOICES {
        race.enter(&paths.to_string(), 1, move || Ok(workload.taped(sample, paths)));
    }
    let times = race.run()?;
    let time = |paths: &usize| times.of(&paths.to_string()).expect("each choice ran");
    Ok(CHOICES.into_iter().min_by(|a, b| time(a).total_cmp(&time(b))).expect("there are choices"))
}

pub(super) fn python() -> Command {
    let mut command = Command::new(std::env::var_os(PYTHON_VARIABLE).unwrap_or_else(|| "python3".into()));
    // No `__pycache__` in the repository.
    command.arg("-B");
    command
}

pub(super) fn has_module(module: &str) -> bool {
    let status = python().args(["-c", &format!("import {module}")]).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}
