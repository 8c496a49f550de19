//! Runs several simulations of the same paths so that each draw is made once. Each keeps the bits that it has alone.

use std::ops::Range;

use super::device::Executor;
use super::runner::Runner;
use super::{CHUNK, Failure, Forest, Kept, Outcome, Simulation, Source, Subtree, tree};

/// The most simulations that share draws. Each holds a tape and some totals on every thread.
const MOST_TOGETHER: usize = 8;
/// What their tapes and a chunk's draws may take on each thread. Larger payoffs keep to the least memory.
const MOST_BYTES: usize = 4 << 20;

impl Simulation<'_> {
    /// [`run`](Self::run) for each of some simulations, whose jobs differ in their inputs alone.
    ///
    /// # Errors
    /// That of the first one that fails.
    pub fn run_each(all: &[Self]) -> Result<Vec<Vec<Outcome>>, Failure> {
        let mut outcomes = Vec::with_capacity(all.len());
        for group in groups(all) {
            let paths = group[0].paths();
            match sum_together(group, &(0..paths), || Subtree::columns(paths)) {
                Some(forests) => {
                    for (simulation, forest) in group.iter().zip(forests) {
                        outcomes.push(simulation.conclude(forest)?);
                    }
                }
                None => outcomes.extend(group.iter().map(Self::run).collect::<Result<Vec<_>, _>>()?),
            }
        }
        Ok(outcomes)
    }

    /// [`sum`](Self::sum) for each of them.
    ///
    /// # Errors
    /// That of the first one that fails.
    pub fn sum_each(all: &[Self], paths: Range<u64>) -> Result<Vec<Forest>, Failure> {
        let mut forests = Vec::with_capacity(all.len());
        for group in groups(all) {
            let alone = || group.iter().map(|simulation| simulation.sum(paths.clone())).collect();
            let together = sum_together(group, &paths, || Subtree::covering(&paths));
            forests.extend(together.map_or_else(alone, Ok)?);
        }
        Ok(forests)
    }

    /// What runs it, if that makes its own draws on the CPU.
    fn drawing_runner(&self) -> Option<&Runner> {
        match (self.executor, self.job.source) {
            (Executor::Device(..), _) | (_, Source::Supplied(_)) => None,
            (Executor::Cpu(runner), _) => Some(runner),
        }
    }
}

/// Cuts a list into the groups that run together.
fn groups<'a, 'b>(mut rest: &'a [Simulation<'b>]) -> impl Iterator<Item = &'a [Simulation<'b>]> {
    std::iter::from_fn(move || {
        let mut bytes = rest.first()?.executor.program().sizes.draws * CHUNK as usize * size_of::<f64>();
        let fits = |runner: &&Runner| {
            bytes += runner.tape_bytes();
            bytes <= MOST_BYTES
        };
        let runners = rest.iter().take(MOST_TOGETHER).map_while(Simulation::drawing_runner);
        let count = runners.take_while(fits).count();
        rest.split_off(..count.max(1))
    })
}

/// `None` if they must run one by one, which is also how a fault is traced to its path.
fn sum_together(
    group: &[Simulation<'_>],
    paths: &Range<u64>,
    subtrees: impl FnOnce() -> Vec<Subtree>,
) -> Option<Vec<Forest>> {
    if group.len() == 1 || paths.is_empty() {
        return None;
    }
    let subtrees = subtrees();
    let kept: Vec<Option<Kept>> =
        group.iter().map(|each| each.room_for(paths)).collect::<Result<_, _>>().ok()?;
    let passes = group.iter().zip(&kept).map(|(simulation, kept)| {
        Some(simulation.drawing_runner()?.pass(simulation.request(paths.end, kept.as_ref())))
    });
    let totals = tree::sum(&passes.collect::<Option<Vec<_>>>()?, &subtrees, &group[0].threads).ok()?;
    let forest = |(totals, kept): (Vec<_>, Option<Kept>)| {
        Forest::new(paths.clone(), subtrees.iter().cloned().zip(totals).collect()).keeping(kept)
    };
    Some(totals.into_iter().zip(kept).map(forest).collect())
}
