//! Paths per second on a GPU, beside the default back end on every core.

use aad::{Backend, Precision, Run};
use aad_backends::Target;

use super::{F32_TOLERANCE, auto, checked, checked_to, columns};
use crate::harness::Result;
use crate::harness::options::Options;
use crate::harness::race::Race;
use crate::harness::report::{Report, Table};

const NAMES: [&str; 3] = ["Cuda, f64", "Cuda, f32", "Every CPU core, f64"];
/// Enough to fill the largest card many times over.
const GPU_PATHS: usize = 1 << 23;
const CPU_PATHS: usize = 1 << 18;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let cuda = match Target::new(Backend::Cuda) {
        Ok(target) => target,
        Err(error) => {
            eprintln!("{error}\n");
            report.paragraph("Not timed: `Backend::Cuda` did not run on this machine.");
            return Ok(());
        }
    };
    let columns = columns(options.workloads(), |workload| {
        let pricers = [
            (checked(workload, cuda)?, GPU_PATHS),
            (checked_to(workload, cuda.with_precision(Precision::F32), F32_TOLERANCE)?, GPU_PATHS),
            (checked(workload, auto()?)?, CPU_PATHS),
        ];
        let mut race = Race::on_all_cores(options);
        for (name, (pricer, paths)) in NAMES.into_iter().zip(pricers) {
            race.enter(name, paths, move || pricer.run(&Run::paths(paths as u64)));
        }
        race.run()
    })?;
    let mut table = Table::new("Millions of paths a second, with all Greeks", &columns);
    for name in NAMES {
        table.row(name, |times| Some(1e-6 / times.of(name)?));
    }
    report.table(table);
    Ok(())
}
