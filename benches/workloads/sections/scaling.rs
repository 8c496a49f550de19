//! How time and memory follow the threads, the steps and the paths, on the default back end.

use aad::Run;

use super::{auto, checked, columns, supplied};
use crate::contenders::workload::Workload;
use crate::harness::answer::{ROUNDING, check_number};
use crate::harness::memory::peak_of;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};
use crate::harness::{Result, machine};

const KIB: f64 = 1024.0;

fn on_one_thread(paths: usize) -> Run {
    Run::paths(paths as u64).threads(1)
}

pub fn threads(options: &Options, report: &mut Report) -> Result<()> {
    const PATHS: usize = 262_144;
    if machine::cores() < 2 {
        report.paragraph("Not timed: this machine has one core.");
        return Ok(());
    }
    let columns = columns(options.workloads(), |workload| {
        let pricer = checked(workload, auto()?)?;
        let [one, two] = [1, 2].map(|threads| on_one_thread(PATHS).threads(threads));
        pricer.answer(&two)?.check("two threads", &pricer.answer(&one)?, &workload.input_names(), 0.0)?;
        let mut race = Race::on_all_cores(options);
        race.enter("one", PATHS, || pricer.run(&one));
        race.enter("two", PATHS, || pricer.run(&two));
        race.run()
    })?;
    let mut table = Table::new("262,144 paths of generated draws", &columns);
    table.row("One thread, ns per path", |times| Some(times.of("one")? * 1e9));
    let speed_up = |times: &Times| times.ratio("one", "two");
    table.row_with_goals("Speed-up from two threads", speed_up, |_| Some(Goal::AtLeast(1.8)));
    report.table(table);
    Ok(())
}

pub fn steps(options: &Options, report: &mut Report) -> Result<()> {
    let mut workloads = options.workloads();
    workloads.retain(|workload| workload.with_steps_times(1).is_some());
    let columns = columns(workloads, |workload| measure_steps(workload, options))?;
    let goal = |_: &str| Some(Goal::AtMost(12.0));
    let mut table = Table::new("Ten times the steps ÷ the usual steps", &columns);
    table.row_with_goals("Build time", |(times, _)| times.ratio("build 10", "build 1"), goal);
    table.row_with_goals("Run time", |(times, _)| times.ratio("run 10", "run 1"), goal);
    table.row_with_goals("Peak memory", |(_, peaks)| Some(peaks[1] / peaks[0]), goal);
    report.table(table);
    Ok(())
}

/// Times the usual steps and ten times as many, and gives the peak memory of each over a build and a run.
fn measure_steps(workload: &dyn Workload, options: &Options) -> Result<(Times, Vec<f64>)> {
    const PATHS: usize = 4096;
    let target = auto()?;
    let run = &on_one_thread(PATHS);
    let mut race = Race::on_one_core(options)?;
    let mut peaks = Vec::new();
    for factor in [1, 10] {
        let scaled = workload.with_steps_times(factor).expect("only these were kept");
        let pricer = scaled.compile(target)?;
        let (normals, sample) = supplied(&*scaled, 64)?;
        let what = format!("the value at {factor} times the steps");
        check_number(&what, pricer.run(&sample)?.mean, scaled.plain(&normals), ROUNDING)?;
        peaks.push(peak_of(|| scaled.compile(target)?.run(run))?);
        race.enter(&format!("build {factor}"), 1, move || scaled.compile(target));
        race.enter(&format!("run {factor}"), PATHS, move || pricer.run(run));
    }
    Ok((race.run()?, peaks))
}

pub fn memory(options: &Options, report: &mut Report) -> Result<()> {
    let columns = columns(options.workloads(), |workload| {
        // Each run has a new pricer, since a pricer keeps its buffers from one run to the next.
        let peak = |paths| {
            let pricer = workload.compile(auto()?)?;
            peak_of(|| pricer.run(&on_one_thread(paths)))
        };
        Ok([peak_of(|| workload.compile(auto()?))?, peak(10_000)?, peak(100_000)?, peak(1_000_000)?])
    })?;
    let mut table = Table::new("Peak heap, KiB", &columns);
    let labels =
        ["`Pricer::new`", "A run of 10,000 paths", "A run of 100,000 paths", "A run of 1,000,000 paths"];
    for (index, label) in labels.into_iter().enumerate() {
        table.row(label, |peaks| Some(peaks[index] / KIB));
    }
    report.table(table);
    Ok(())
}

pub fn small_runs(options: &Options, report: &mut Report) -> Result<()> {
    const SHORT: usize = 32;
    const LONG: usize = 8192;
    let columns = columns(options.workloads(), |workload| {
        let pricer = checked(workload, auto()?)?;
        let [short, long] = [SHORT, LONG].map(on_one_thread);
        let prologue = workload.prologue(auto()?)?;
        let mut race = Race::on_one_core(options)?;
        race.enter("short", 1, || pricer.run(&short));
        race.enter("prologue", 1, || prologue.run());
        race.enter("share", LONG / SHORT, || pricer.run(&long));
        race.run()
    })?;
    let micros = |times: &Times, name| Some(times.of(name)? * 1e6);
    let mut table = Table::new("32 paths of generated draws, µs", &columns);
    table.row("As a run of their own", |times| micros(times, "short"));
    table.row("Their share of a long run", |times| micros(times, "share"));
    table.row("The draw-free work, forward and backward", |times| micros(times, "prologue"));
    let excess = |times: &Times| {
        Some(micros(times, "short")? - 2.0 * micros(times, "share")? - micros(times, "prologue")?)
    };
    table.terminal_row("The run, less that work and twice the share", excess, |_| Some(Goal::AtMost(10.0)));
    report.table(table);
    Ok(())
}
