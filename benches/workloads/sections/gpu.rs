//! Paths per second on a GPU, beside the default back end on the CPU.

use aad::{Backend, Precision, Run};
use aad_backends::Target;

use super::{F32_TOLERANCE, auto, checked, checked_to, columns};
use crate::harness::Result;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const NAMES: [&str; 4] = ["Cuda, f64", "Cuda, f32", "Every CPU core, f64", "One CPU core, f64"];
/// Enough to fill the largest card many times over.
const GPU_PATHS: usize = 1 << 23;
const CPU_PATHS: usize = 1 << 18;
const ONE_CORE_PATHS: usize = 1 << 14;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let cuda = match Target::new(Backend::Cuda) {
        Ok(target) => target,
        Err(error) => {
            eprintln!("{error}\n");
            report.paragraph("Not timed: `Backend::Cuda` is not available on the benchmark's machine.");
            return Ok(());
        }
    };
    report.paragraph(&format!("On {}.", aad_backends::cuda::describe(0).map_err(|why| why.to_string())?));
    let columns = columns(options.workloads(), |workload| {
        let pricers = [
            (checked(workload, cuda)?, GPU_PATHS, None),
            (checked_to(workload, cuda.with_precision(Precision::F32), F32_TOLERANCE)?, GPU_PATHS, None),
            (checked(workload, auto()?)?, CPU_PATHS, None),
            (checked(workload, auto()?)?, ONE_CORE_PATHS, Some(1)),
        ];
        let mut race = Race::on_all_cores(options);
        for (name, (pricer, paths, threads)) in NAMES.into_iter().zip(pricers) {
            let run = threads.into_iter().fold(Run::paths(paths as u64), Run::threads);
            race.enter(name, paths, move || pricer.run(&run));
        }
        race.run()
    })?;
    let mut table = Table::new("Millions of paths a second, with all Greeks", &columns);
    for name in NAMES {
        let goal = |workload: &str| (name == NAMES[0] && workload == "asian").then_some(Goal::AtLeast(300.0));
        table.row_with_goals(name, |times| Some(1e-6 / times.of(name)?), goal);
    }
    let in_cores = |times: &Times| times.ratio(NAMES[3], NAMES[0]);
    table.row_with_goals("The GPU in f64, as a number of cores", in_cores, |_| Some(Goal::AtLeast(50.0)));
    report.table(table);
    Ok(())
}
