//! Runs paths in waves, between which a run reports its progress and may stop.
//!
//! Invariant: the waves change no bit of the result. A run that stops has summed all the paths below some
//! number, and a target error is looked at only at numbers that depend on neither the clock nor the threads.

use std::ops::Range;
use std::time::{Duration, Instant};

use aad_backends::engine::{CHUNK, Source};
use aad_core::Error;

use super::driver::{Driver, Sums};
use super::targets::Targets;
use super::{Progress, Stop};

/// With fewer paths, the standard error is too rough to stop on.
const FIRST_CHECK: u64 = 4_096;
/// The fewest chunks for each thread in a wave, so that few wait for the last one.
const CHUNKS_PER_THREAD: u64 = 4;

/// The processes that share each wave.
pub(super) trait Processes {
    /// This process's number, and how many there are.
    fn rank_and_count(&self) -> (u64, u64);
    /// About how long a wave should take.
    fn wave_time(&self) -> Duration;
    /// Gives every process the wave that all their shares make, or the first error.
    fn join(&self, share: Result<Wave, Error>) -> Result<Wave, Error>;
}

/// A run that this process has to itself.
pub(super) struct OneProcess;

impl Processes for OneProcess {
    fn rank_and_count(&self) -> (u64, u64) {
        (0, 1)
    }

    fn wave_time(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn join(&self, share: Result<Wave, Error>) -> Result<Wave, Error> {
        share
    }
}

/// What one wave, or a share of one, ends with.
pub(super) struct Wave {
    pub sums: Sums,
    pub interruption: Option<Stop>,
    /// The most paths for the next wave: a power of two.
    pub next_length: u64,
}

impl Driver<'_> {
    /// Sums the paths, or those up to the point at which the run stops.
    pub(super) fn in_waves(
        &self,
        paths: Range<u64>,
        processes: &dyn Processes,
    ) -> Result<(Sums, Option<Stop>), Error> {
        let began = Instant::now();
        let run = self.query.run;
        let targets = Targets::new(self.query)?;
        let mut sums = self.sum(paths.start..paths.start)?;
        let mut most = CHUNK;
        while sums.paths().end < paths.end {
            let start = sums.paths().end;
            // A wave that is aligned on its length is one subtree in each column.
            let len = most.min(1 << start.trailing_zeros().min(63)).min(self.checks_apart(start));
            let end = paths.end.min(start.saturating_add(len));
            let wave = processes.join(self.share_of(start..end, most, processes))?;
            sums.append(wave.sums);
            most = wave.next_length;

            let (done, total) = (sums.paths().end - paths.start, paths.end - paths.start);
            run.watch.report(Progress { done, total, elapsed: began.elapsed() });
            if done < total {
                // What the callback just did counts too, where no other process has to agree.
                let is_alone = processes.rank_and_count().1 == 1;
                let interruption = if is_alone { run.watch.interruption() } else { wave.interruption };
                if let Some(stop) = self.reached(&targets, &sums)?.or(interruption) {
                    return Ok((sums, Some(stop)));
                }
            }
        }
        Ok((sums, None))
    }

    /// Runs this process's share of a wave that could have had `most` paths.
    fn share_of(&self, wave: Range<u64>, most: u64, processes: &dyn Processes) -> Result<Wave, Error> {
        let began = Instant::now();
        let (rank, ranks) = processes.rank_and_count();
        let len = wave.end - wave.start;
        let chunks = len.div_ceil(CHUNK);
        let edge = |rank: u64| wave.start + len.min((chunks * rank).div_ceil(ranks) * CHUNK);
        let sums = self.sum(edge(rank)..edge(rank + 1))?;
        if ranks > 1 {
            // Left until the end, a bad Greek would be traced by every process through everyone's paths.
            self.peek(1, &sums)?;
        }
        let next = match began.elapsed() {
            elapsed if elapsed < processes.wave_time() / 2 => most.max(2 * len.next_power_of_two()),
            elapsed if elapsed > processes.wave_time() * 2 => most / 2,
            _ => most,
        };
        let least =
            (self.simulations[0].threads() as u64 * ranks * CHUNKS_PER_THREAD * CHUNK).next_power_of_two();
        Ok(Wave { sums, interruption: self.query.run.watch.interruption(), next_length: next.max(least) })
    }

    /// How far apart the looks at a target error are, after this many paths.
    fn checks_apart(&self, done: u64) -> u64 {
        if !self.query.run.watch.has_targets() {
            return u64::MAX;
        }
        let doubling = 1 << done.max(FIRST_CHECK).ilog2();
        // Sobol points are balanced only at powers of two.
        if let Source::Sobol(_) = self.query.sampler.source() { doubling } else { doubling / 4 }
    }

    fn reached(&self, targets: &Targets<'_>, sums: &Sums) -> Result<Option<Stop>, Error> {
        let done = sums.paths().end;
        if done < FIRST_CHECK || !done.is_multiple_of(self.checks_apart(done)) {
            return Ok(None);
        }
        let (outcomes, tallies) = self.peek(1, sums)?;
        Ok(targets.are_met(&outcomes[0], &tallies).then_some(Stop::TargetError))
    }
}
