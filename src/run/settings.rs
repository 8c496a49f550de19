//! The settings of one run, and the checks on them.

use aad_backends::engine::{CHUNK, Source};
use aad_backends::random::{Draws, Moments, Sobol};
use aad_core::{Error, ErrorKind};

use super::watch::Watch;

/// A sample has this many times the square root of a run's paths. Whatever happens on enough of the paths to move a
/// mean by its standard error then shows in it about this many times.
const SAMPLE_PER_ROOT: u64 = 8;
/// A result keeps this many supplied draws, or more if its sample needs them.
const KEPT_DRAWS: usize = 1 << 17;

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
    pub(crate) keep_paths: bool,
    pub(super) watch: Watch,
    pub(super) seed: u64,
    antithetic: bool,
    /// How many factors a step has, if the draws are Sobol points.
    sobol: Option<usize>,
    /// Any supplied draws. They are boxed to keep a `Run` small, since every result holds a copy of one.
    draws: Option<Box<Draws>>,
}

/// A run's draws for one payoff. Sobol points depend on its number of draws, so they are made for it.
pub(crate) enum Sampler<'a> {
    Ready(Source<'a>),
    Sobol(Sobol),
}

impl Sampler<'_> {
    pub fn source(&self) -> Source<'_> {
        match self {
            Self::Ready(source) => *source,
            Self::Sobol(sobol) => Source::Sobol(sobol),
        }
    }
}

impl Run {
    /// Paths `0..paths`, on generated draws. A formula takes `Run::paths(1)`.
    // Inlined, two equal calls may be given one value, which rustc 1.95 then lets a closure change for both
    // (rust-lang/rust#155241).
    #[inline(never)]
    pub fn paths(paths: u64) -> Self {
        Self {
            paths,
            threads: None,
            greeks: true,
            keep_paths: false,
            watch: Watch::default(),
            seed: 0,
            antithetic: false,
            sobol: None,
            draws: None,
        }
    }

    /// Every path of your own draws, which are shared and not copied.
    // It is kept out of line for the same reason as `paths` (rust-lang/rust#155241).
    #[inline(never)]
    pub fn draws(draws: &Draws) -> Self {
        Self { draws: Some(Box::new(draws.clone())), ..Self::paths(draws.paths() as u64) }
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

    /// Makes each odd path the mirror image of the one before it, with every normal negated.
    ///
    /// The number of paths stays as it is, and the standard errors allow for the pairing.
    pub fn antithetic(self) -> Self {
        Self { antithetic: true, ..self }
    }

    /// Takes the draws from Sobol points, through a Brownian bridge over steps of one draw each.
    ///
    /// The paths are shared among 16 independent scramblings, which the seed chooses and whose spread gives the
    /// standard errors. A power of two from 512 up is the best number of paths.
    pub fn sobol(self) -> Self {
        self.sobol_with_factors(1)
    }

    /// [`sobol`](Self::sobol) for a payoff that takes this many draws at each time step, such as 2 for Heston.
    /// Each factor then has its own bridge. The choice changes the error alone, never the expected result.
    pub fn sobol_with_factors(self, factors: usize) -> Self {
        Self { sobol: Some(factors), ..self }
    }

    /// Keeps each path's value for [`Risk::path_values`](crate::Risk::path_values), at 8 bytes an output.
    pub fn keep_paths(self) -> Self {
        Self { keep_paths: true, ..self }
    }

    /// The draws for a payoff that takes `slots` on each path, if the settings can be used.
    pub(crate) fn sampler(&self, slots: usize) -> Result<Sampler<'_>, Error> {
        if self.paths == 0 {
            return refuse("the run has no paths", "ask for at least one; a formula takes `Run::paths(1)`");
        }
        if self.threads == Some(0) {
            return refuse(
                "the run has 0 threads",
                "ask for at least one, or leave `.threads` out to use all",
            );
        }
        match (&self.draws, self.antithetic, self.sobol) {
            (Some(draws), false, None) if draws.per_path() < slots => refuse(
                format!(
                    "too few draws: the payoff takes {slots} per path, and {} were supplied",
                    draws.per_path()
                ),
                "supply `pricer.draws_per_path()` for every path, which counts those that a branch skips",
            ),
            (Some(draws), false, None) => Ok(Sampler::Ready(Source::Supplied(draws))),
            (Some(_), ..) => refuse(
                "`.antithetic()` and `.sobol()` generate draws, but this run's are supplied",
                "start from `Run::paths(n)`, or leave them out",
            ),
            (None, true, Some(_)) => refuse(
                "the run is both `.antithetic()` and `.sobol()`",
                "choose one: Sobol points are already balanced about their middle",
            ),
            (None, true, None) => Ok(Sampler::Ready(Source::Antithetic(self.seed))),
            (None, false, Some(factors)) if slots > 0 => {
                Sobol::new(self.seed, slots, factors, self.paths).map(Sampler::Sobol)
            }
            (None, false, _) => Ok(Sampler::Ready(Source::Seed(self.seed))),
        }
    }

    /// Whether a formula can be run with these settings, and they ask for nothing but its results.
    #[inline]
    pub(crate) fn is_simple(&self) -> bool {
        !self.keep_paths && self.watch.is_idle() && self.sampler(0).is_ok()
    }

    /// The moments of the draws, if they are supplied.
    pub(crate) fn moments(&self) -> Option<&Moments> {
        self.draws.as_deref().map(Draws::moments)
    }

    /// The settings with which a result runs some of its paths again. They hold few of any supplied draws.
    #[inline]
    pub(super) fn sample(&self) -> Self {
        self.unwatched(|draws| {
            draws.sample((least_sample(draws.paths() as u64) as usize).max(KEPT_DRAWS / draws.per_path()))
        })
    }

    /// The same run on the calling thread, with nothing watching it, and with `thin(draws)` for any supplied draws.
    #[inline]
    pub(crate) fn unwatched(&self, thin: impl FnOnce(&Draws) -> Draws) -> Self {
        let draws = self.draws.as_deref().map(thin).map(Box::new);
        let paths = draws.as_ref().map_or(self.paths, |draws| draws.paths() as u64);
        Self { paths, threads: Some(1), keep_paths: false, watch: Watch::default(), draws, ..*self }
    }

    /// The settings that decide what each path adds up to, as a user would write them.
    pub(super) fn describe(&self) -> String {
        let options = [
            Some(match &self.draws {
                Some(draws) => format!("draws({:016x})", draws.digest().0),
                None => format!("seed({})", self.seed),
            }),
            self.antithetic.then(|| "antithetic()".to_owned()),
            self.sobol.map(|factors| format!("sobol_with_factors({factors})")),
            (!self.greeks).then(|| "value_only()".to_owned()),
            self.keep_paths.then(|| "keep_paths()".to_owned()),
        ];
        options.into_iter().flatten().collect::<Vec<_>>().join(".")
    }
}

/// The fewest paths in a sample of a run of this many.
pub(crate) fn least_sample(paths: u64) -> u64 {
    (SAMPLE_PER_ROOT * paths.isqrt()).next_multiple_of(CHUNK)
}

/// The error for settings that cannot be used.
pub(crate) fn refuse<T>(cause: impl Into<String>, fix: impl Into<String>) -> Result<T, Error> {
    Err(Error::new(ErrorKind::InvalidRun, cause).help(fix))
}
