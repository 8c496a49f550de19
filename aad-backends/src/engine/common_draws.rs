//! Runs several simulations of the same paths so that each draw is made once. Each keeps the bits that it has alone.

use std::ops::Range;

use super::{Outcome, Simulation};
use crate::executor::{
    CHUNK, CpuExecutor, Executor, Failure, RangeSums, Source, Subtree, sum_on_common_draws,
};

/// The most simulations that share draws. Each holds a tape and some totals on every thread.
const MOST_TOGETHER: usize = 8;
/// What their tapes and a chunk's draws may take on each thread. Larger payoffs keep to the least memory.
const MOST_BYTES: usize = 4 << 20;

impl Simulation<'_> {
    /// [`run`](Self::run) for each of some simulations, whose jobs differ in their inputs alone.
    ///
    /// # Errors
    /// The error of the first simulation that fails.
    pub fn run_each(all: &[Self]) -> Result<Vec<Vec<Outcome>>, Failure> {
        let mut outcomes = Vec::with_capacity(all.len());
        for group in groups(all) {
            let paths = group[0].paths();
            match sum_together(group, &(0..paths), &Subtree::columns(paths)) {
                Some(all_sums) => {
                    for (simulation, sums) in group.iter().zip(all_sums) {
                        outcomes.push(simulation.finish_and_recycle(sums)?);
                    }
                }
                None => outcomes.extend(group.iter().map(Self::run).collect::<Result<Vec<_>, _>>()?),
            }
        }
        Ok(outcomes)
    }

    /// Runs a range of paths in each of those simulations. Unless it is empty, the range starts where a chunk does.
    ///
    /// # Errors
    /// The error of the first simulation that fails.
    pub fn sum_each(all: &[Self], paths: Range<u64>) -> Result<Vec<RangeSums>, Failure> {
        let subtrees = Subtree::covering(&paths);
        let mut all_sums = Vec::with_capacity(all.len());
        for group in groups(all) {
            let alone = || group.iter().map(|simulation| simulation.sum(&paths, subtrees.clone())).collect();
            all_sums.extend(sum_together(group, &paths, &subtrees).map_or_else(alone, Ok)?);
        }
        Ok(all_sums)
    }

    /// The executor, if it generates its draws on the CPU and can share them.
    fn generating_executor(&self) -> Option<&CpuExecutor> {
        self.executor.as_cpu().filter(|_| match self.job.source {
            Source::Supplied(_) => false,
            Source::Sobol(_) => true,
            // A uniform number that is made from a shared normal rounds differently from the generator's own.
            Source::Seed(_) | Source::Antithetic(_) => self.executor.program().reads_draws_in_place,
        })
    }
}

/// Cuts a list into the groups that run together.
fn groups<'a, 'b>(mut rest: &'a [Simulation<'b>]) -> impl Iterator<Item = &'a [Simulation<'b>]> {
    std::iter::from_fn(move || {
        let mut bytes = rest.first()?.executor.program().sizes.draws * CHUNK as usize * size_of::<f64>();
        let fits = |executor: &&CpuExecutor| {
            bytes += executor.bytes_of(executor.program().sizes.rows);
            bytes <= MOST_BYTES
        };
        let executors = rest.iter().take(MOST_TOGETHER).map_while(Simulation::generating_executor);
        let count = executors.take_while(fits).count();
        rest.split_off(..count.max(1))
    })
}

/// The sums of each simulation, or `None` if they must run one by one, which is how a fault is traced to its path.
fn sum_together(
    group: &[Simulation<'_>],
    paths: &Range<u64>,
    subtrees: &[Subtree],
) -> Option<Vec<RangeSums>> {
    if group.len() == 1 || paths.is_empty() {
        return None;
    }
    let kept: Vec<_> = group.iter().map(|each| each.room_for(paths).ok()).collect::<Option<_>>()?;
    let programs = group.iter().zip(&kept).map(|(simulation, kept)| {
        let executor = simulation.generating_executor().expect("only such simulations are grouped");
        (executor, simulation.request(paths.end, kept.as_ref()))
    });
    let totals = sum_on_common_draws(programs, subtrees, &group[0].threads).ok()?;
    let sums = |(totals, kept)| RangeSums::new(paths, subtrees.to_vec(), totals, kept);
    Some(totals.into_iter().zip(kept).map(sums).collect())
}
