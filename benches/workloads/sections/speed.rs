//! Every back end against the plain loop, and `f32` against `f64`, on draws that stay in the L2 cache.

use std::rc::Rc;

use aad::{Backend, Precision};
use aad_backends::Target;
use aad_backends::isa::Isa;

use super::{F32_TOLERANCE, PLAIN, checked, checked_to, columns, label, label_of, supplied};
use crate::contenders::workload::{Compiled, Workload};
use crate::harness::Result;
use crate::harness::answer::{ROUNDING, check_number};
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

/// Half the L2 cache of a current server core, which leaves room for the tape.
const CACHED_BYTES: usize = 512 << 10;
/// The most paths that any back end takes at once.
const BLOCK: usize = 256;
const INTERPRETED_PATHS: usize = 32;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let targets = options.targets();
    let columns = columns(options.workloads(), |workload| {
        Ok((cached_paths(workload, options), race_backends(workload, &targets, options)?))
    })?;

    let mut table = Table::new("Workload", &columns);
    table.row("Paths in a run", |(paths, _)| Some(*paths as f64));
    table.row("Plain loop, value only, ns per path", |(_, times)| Some(times.of(PLAIN)? * 1e9));
    report.table(table);

    let mut table = Table::new("Value and all Greeks ÷ plain loop", &columns);
    for &target in &targets {
        let name = label(target);
        table.row_with_goals(
            &name,
            |(_, times)| times.ratio(&name, PLAIN),
            |workload| goal(target, workload),
        );
    }
    let [jit, simd] = [Backend::Cranelift, Backend::Simd].map(|backend| label_of(backend, Isa::Portable));
    let beats = |_: &str| Some(Goal::AtMost(1.0));
    table.row_with_goals("Cranelift ÷ Simd, at 128 bits", |(_, times)| times.ratio(&jit, &simd), beats);
    report.table(table);

    let mut table = Table::new("Value only ÷ plain loop", &columns);
    for &target in &targets {
        table.row(&label(target), |(_, times)| times.ratio(&value_only(target), PLAIN));
    }
    report.table(table);
    Ok(())
}

fn goal(target: Target, workload: &str) -> Option<Goal> {
    const WORKLOADS: [&str; 6] = ["asian", "heston", "lmm", "cva", "localvol", "autocall"];
    let bounds = match (target.backend(), target.isa()) {
        (Backend::X86, Isa::Avx512) => [0.14, 0.13, 0.20, 0.20, 0.20, 0.25],
        (Backend::X86, Isa::Avx2) => [0.30, 0.25, 0.45, 0.45, 0.35, 0.45],
        (Backend::Simd, Isa::Avx512) => [0.30, 0.35, 0.55, 0.55, 0.50, 0.70],
        _ => return None,
    };
    WORKLOADS.iter().position(|name| *name == workload).map(|index| Goal::AtMost(bounds[index]))
}

fn cached_paths(workload: &dyn Workload, options: &Options) -> usize {
    let blocks = CACHED_BYTES / (BLOCK * workload.draws_per_path() * size_of::<f64>());
    options.paths.unwrap_or(BLOCK * blocks.max(1))
}

fn value_only(target: Target) -> String {
    format!("{}, value only", label(target))
}

fn race_backends(workload: &dyn Workload, targets: &[Target], options: &Options) -> Result<Times> {
    let mut race = Race::on_one_core(options)?;
    let paths = cached_paths(workload, options);
    let (normals, _) = supplied(workload, paths)?;
    race.enter(PLAIN, paths, move || Ok(workload.plain(&normals)));
    for &target in targets {
        let paths = if target.backend() == Backend::Interpreter { INTERPRETED_PATHS } else { paths };
        let (normals, run) = supplied(workload, paths)?;
        let pricer: Rc<dyn Compiled> = checked(workload, target)?.into();
        for (name, run) in [(label(target), run.clone()), (value_only(target), run.value_only())] {
            let value = pricer.run(&run)?.mean;
            check_number(&format!("{name}: the value"), value, workload.plain(&normals), ROUNDING)?;
            let pricer = pricer.clone();
            race.enter(&name, paths, move || pricer.run(&run));
        }
    }
    race.run()
}

pub fn precision(options: &Options, report: &mut Report) -> Result<()> {
    let mut targets = options.targets();
    targets.retain(|target| target.backend() != Backend::Interpreter);
    let columns = columns(options.workloads(), |workload| race_precisions(workload, &targets, options))?;
    let mut table = Table::new("Speed in f32 ÷ speed in f64", &columns);
    for &target in &targets {
        let goal = |workload: &str| {
            let applies = target.backend() == Backend::X86 && ["asian", "heston", "lmm"].contains(&workload);
            applies.then_some(Goal::AtLeast(1.6))
        };
        table.row_with_goals(&label(target), |times| times.ratio(&label(target), &f32_label(target)), goal);
    }
    report.table(table);
    Ok(())
}

fn f32_label(target: Target) -> String {
    format!("{}, f32", label(target))
}

fn race_precisions(workload: &dyn Workload, targets: &[Target], options: &Options) -> Result<Times> {
    let paths = cached_paths(workload, options);
    let run = &supplied(workload, paths)?.1;
    let mut race = Race::on_one_core(options)?;
    for &target in targets {
        let in_f64 = checked(workload, target)?;
        let in_f32 = checked_to(workload, target.with_precision(Precision::F32), F32_TOLERANCE)?;
        race.enter(&label(target), paths, move || in_f64.run(run));
        race.enter(&f32_label(target), paths, move || in_f32.run(run));
    }
    race.run()
}
