//! An entry point: a plain function with its twin.

use std::fmt;
use std::panic::Location;

use super::limits::{self, Budget, Limits};
use super::{Real, Rng, TracedRng, recorder};
use crate::inputs::{Field, Source, words};
use crate::ir::{Graph, Signature};
use crate::{Error, ErrorKind, Site};

/// What a payoff may return.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a payoff cannot return `{Self}`",
    note = "return `f64`, `[f64; N]` or `Vec<f64>`"
)]
pub trait Results {
    /// What the twin returns.
    type Traced;
    /// The results, in order.
    fn values(&self) -> &[f64];
    /// The twin's results, in order.
    fn reals(traced: Self::Traced) -> Vec<Real>;
}

impl Results for f64 {
    type Traced = Real;

    fn values(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    fn reals(traced: Real) -> Vec<Real> {
        vec![traced]
    }
}

impl<const N: usize> Results for [f64; N] {
    type Traced = [Real; N];

    fn values(&self) -> &[f64] {
        self
    }

    fn reals(traced: [Real; N]) -> Vec<Real> {
        traced.into()
    }
}

impl Results for Vec<f64> {
    type Traced = Vec<Real>;

    fn values(&self) -> &[f64] {
        self
    }

    fn reals(traced: Vec<Real>) -> Vec<Real> {
        traced
    }
}

type Twin<M> = fn(&M, &mut Source, &mut TracedRng) -> Vec<Real>;

/// A function that can be compiled. `#[payoff] fn f` makes one, named `f::PAYOFF`.
///
/// `M` is the market that the function reads, and `O` is what it returns.
pub struct Payoff<M, O = f64> {
    name: &'static str,
    site: Site,
    plain: fn(&M, &mut Rng) -> O,
    twin: Twin<M>,
}

impl<M, O> Payoff<M, O> {
    #[doc(hidden)]
    #[track_caller]
    pub const fn new(name: &'static str, plain: fn(&M, &mut Rng) -> O, twin: Twin<M>) -> Self {
        Self { name, site: Location::caller(), plain, twin }
    }

    /// The function's name.
    #[doc(hidden)]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Calls the plain function. A formula takes no draws.
    #[doc(hidden)]
    pub fn call(&self, market: &M, rng: &mut Rng) -> O {
        (self.plain)(market, rng)
    }
}

impl<M: Field, O> Payoff<M, O> {
    /// The function's graph for markets of this shape: an input for each of the market's `words`, and an
    /// output for each result.
    #[doc(hidden)]
    pub fn record(&self, market: &M) -> Result<Graph, Error> {
        self.record_inside(market, Limits::default(), |record| record())
    }

    /// The same, under these limits. Deep recursion is recorded on another thread, so `enter` sets up whichever thread records.
    #[doc(hidden)]
    pub fn record_inside(
        &self,
        market: &M,
        limits: Limits,
        enter: impl Fn(&dyn Fn() -> Result<Graph, Error>) -> Result<Graph, Error> + Sync,
    ) -> Result<Graph, Error> {
        limits::within(limits, &|budget| enter(&|| self.record_once(market, budget)))
    }

    fn record_once(&self, market: &M, budget: Budget) -> Result<Graph, Error> {
        let words = words(market);
        let mut source = Source::new(&words.words, words.differentiable);
        recorder::record_within(
            Signature { inputs: words.types, ..Signature::default() },
            self.site,
            budget,
            || {
                let results = (self.twin)(market, &mut source, &mut TracedRng::default());
                recorder::at(self.site);
                limits::check_nodes();
                if results.is_empty() {
                    let error =
                        Error::new(ErrorKind::Unsupported, format!("`{}` returns no values", self.name));
                    recorder::fail(error.help("return at least one"));
                }
                for result in results {
                    let id = result.id();
                    recorder::with(|recorder| recorder.builder.new_output(id));
                }
            },
        )
    }
}

impl<M, O> Clone for Payoff<M, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, O> Copy for Payoff<M, O> {}

impl<M, O> fmt::Debug for Payoff<M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payoff({} at {})", self.name, self.site)
    }
}
