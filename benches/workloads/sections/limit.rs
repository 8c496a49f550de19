//! Runs that generate their own draws, against kernels whose adjoints and AVX-512 are written by hand.

use std::path::{Path, PathBuf};
use std::process::Command;

use aad::Run;
use aad_backends::isa::Isa;

use super::{auto, checked, columns, label};
use crate::contenders::external::External;
use crate::harness::Result;
use crate::harness::options::Options;
use crate::harness::race::Race;
use crate::harness::report::{Goal, Report, Table};

const BY_HAND: &str = "By hand";

/// Each workload that has a kernel, the paths in a run, and the most that ours may take in proportion.
const KERNELS: [(&str, usize, f64); 2] = [("asian", 8192, 1.25), ("lmm", 2048, 2.0)];

fn kernel(workload: &str) -> Option<(usize, f64)> {
    KERNELS.iter().find(|(name, ..)| *name == workload).map(|&(_, paths, bound)| (paths, bound))
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    if Isa::best() != Isa::Avx512 {
        report.paragraph("Not timed: the hand-written kernels need AVX-512.");
        return Ok(());
    }
    let program = compile_kernels()?;
    let ours = label(auto()?);
    let mut workloads = options.workloads();
    workloads.retain(|workload| kernel(workload.name()).is_some());
    let columns = columns(workloads, |workload| {
        let (paths, _) = kernel(workload.name()).expect("only these were kept");
        let pricer = checked(workload, auto()?)?;
        let run = Run::paths(paths as u64).threads(1);
        let mut race = Race::on_one_core(options)?;
        // The program checks its own value and gradient, and ends if they are wrong.
        let (mut by_hand, _) =
            External::start(Command::new(&program).args([workload.name(), &paths.to_string()]))?;
        race.enter_self_timed(BY_HAND, move || by_hand.time());
        race.enter(&ours, paths, || pricer.run(&run));
        race.run()
    })?;
    let mut table = Table::new("Value and all Greeks, with generated draws", &columns);
    for name in [ours.as_str(), BY_HAND] {
        table.row(&format!("{name}, ns per path"), |times| Some(times.of(name)? * 1e9));
    }
    let goal = |workload: &str| kernel(workload).map(|(_, bound)| Goal::AtMost(bound));
    table.row_with_goals(&format!("{ours} ÷ by hand"), |times| times.ratio(&ours, BY_HAND), goal);
    report.table(table);
    Ok(())
}

/// The kernels are a program of their own, so that they alone are tuned for this very processor.
fn compile_kernels() -> Result<PathBuf> {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("limit");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Copt-level=3", "-Ctarget-cpu=native", "-o"]).arg(&program);
    let status = rustc.arg("benches/peers/limit/main.rs").status();
    match status.map_err(|error| format!("rustc could not start: {error}"))?.success() {
        true => Ok(program),
        false => Err("the hand-written kernels did not compile".into()),
    }
}
