//! Finds the lowest path that fails, once a run is known to fail somewhere.
//!
//! The search starts again from path 0, so its answer does not depend on which thread met a fault first. It
//! uses the run's own back end, which may round a close comparison the other way from the graph.

use std::ops::Range;

use rayon::prelude::*;

use super::threads::Threads;
use super::tree::paths_of;
use super::worker::Pass;
use super::{CHUNK, Engine, Failure, Fault, Job};

/// `seen` is the fault that ended the run.
pub(super) fn lowest_failure(
    engine: &Engine,
    job: &Job<'_>,
    pass: &Pass<'_>,
    threads: &Threads,
    seen: Fault,
) -> Failure {
    let fault_in = |paths: Range<u64>| {
        let totals = pass.sum(|worker| worker.chunk(paths.clone()));
        let outcomes = totals.and_then(|totals| {
            let outcomes = engine.outcomes(job, pass, std::slice::from_ref(&totals), paths.end - paths.start);
            pass.runner.recycle([totals]);
            outcomes
        });
        outcomes.err()
    };
    let failing = |chunk| Some((fault_in(paths_of(chunk, job.paths))?, paths_of(chunk, job.paths)));
    let Some((mut fault, paths)) = first_of(job.paths.div_ceil(CHUNK), threads, failing) else {
        return Failure::Paths(seen, None);
    };

    // The chunk's paths before `sound` pass together, and those before `unsound` do not.
    let (mut sound, mut unsound) = (paths.start, paths.end);
    while unsound - sound > 1 {
        let middle = sound.midpoint(unsound);
        match fault_in(paths.start..middle) {
            Some(found) => (fault, unsound) = (found, middle),
            None => sound = middle,
        }
    }
    Failure::Paths(fault, Some(sound))
}

/// What `test` gives for the lowest chunk for which it gives something.
fn first_of<T: Send>(chunks: u64, threads: &Threads, test: impl Fn(u64) -> Option<T> + Sync) -> Option<T> {
    if threads.count() == 1 {
        return (0..chunks).find_map(test);
    }
    // In waves, so that all the threads work near the front.
    let wave = threads.count() * 64;
    let search = |first: u64| (first..chunks.min(first + wave as u64)).into_par_iter().find_map_first(&test);
    threads.install(|| (0..chunks).step_by(wave).find_map(search))
}
