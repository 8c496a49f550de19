//! The settings of one run, and the checks on them.

use aad_backends::engine::Source;
use aad_backends::random::Draws;
use aad_core::{Error, ErrorKind};

/// Which paths to run, and how.
///
/// ```
/// # use aad::prelude::*;
/// let run = Run::paths(100_000).seed(42).threads(4);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    pub(crate) paths: u64,
    pub(crate) threads: Option<usize>,
    pub(crate) greeks: bool,
    seed: u64,
    draws: Option<Draws>,
}

impl Run {
    /// Paths `0..paths`, on generated draws. A formula takes `Run::paths(1)`.
    pub fn paths(paths: u64) -> Self {
        Self { paths, threads: None, greeks: true, seed: 0, draws: None }
    }

    /// Every path of your own draws, which are shared and not copied.
    pub fn draws(draws: &Draws) -> Self {
        Self { draws: Some(draws.clone()), ..Self::paths(draws.paths() as u64) }
    }

    /// Chooses the generated draws; the default is 0. It has no effect on supplied ones.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Uses this many threads instead of rayon's current pool. The result is the same to the last bit.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Skips the reverse sweep. Every Greek is then NaN, and the table leaves them out.
    pub fn value_only(self) -> Self {
        Self { greeks: false, ..self }
    }

    /// The draws for a payoff that takes `slots` on each path, if the settings can be used.
    pub(crate) fn source(&self, slots: usize) -> Result<Source<'_>, Error> {
        let refuse = |cause: String, fix: &str| Err(Error::new(ErrorKind::InvalidRun, cause).help(fix));
        if self.paths == 0 {
            return refuse(
                "the run has no paths".into(),
                "ask for at least one; a formula takes `Run::paths(1)`",
            );
        }
        if self.threads == Some(0) {
            return refuse(
                "the run has 0 threads".into(),
                "ask for at least one, or leave `.threads` out to use all",
            );
        }
        match &self.draws {
            Some(draws) if draws.per_path() < slots => refuse(
                format!(
                    "too few draws: the payoff takes {slots} per path, and {} were supplied",
                    draws.per_path()
                ),
                "supply `pricer.draws_per_path()` for every path, which counts those that a branch skips",
            ),
            Some(draws) => Ok(Source::Supplied(draws)),
            None => Ok(Source::Seed(self.seed)),
        }
    }
}
