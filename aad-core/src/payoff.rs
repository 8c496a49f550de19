//! An entry point: a plain function with its twin.

use std::fmt;
use std::panic::Location;

use crate::inputs::{Field, Source, words};
use crate::ir::Graph;
use crate::trace::{Budget, Limits, Real, Rng, TracedRng, always_copy, limits, recorder};
use crate::{Error, ErrorKind, Site};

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

    /// As [`Payoff::record`], under these limits. Deep recursion is recorded on another thread, so `enter` sets up
    /// whichever thread records.
    #[doc(hidden)]
    pub fn record_inside(
        &self,
        market: &M,
        limits: Limits,
        enter: impl Fn(&dyn Fn() -> Result<Graph, Error>) -> Result<Graph, Error> + Sync,
    ) -> Result<Graph, Error> {
        limits::with_enough_stack(limits, &|budget| enter(&|| self.record_once(market, budget.clone())))
    }

    fn record_once(&self, market: &M, budget: Budget) -> Result<Graph, Error> {
        let words = words(market);
        let mut source = Source::new(&words.words, words.differentiable);
        recorder::record(words.types, self.site, budget, || {
            let results = (self.twin)(market, &mut source, &mut TracedRng::default());
            recorder::at(self.site);
            limits::check_nodes();
            if results.is_empty() {
                let error = Error::new(ErrorKind::Unsupported, format!("`{}` returns no values", self.name));
                recorder::fail(error.help("return at least one"));
            }
            results.iter().map(|result| result.0).collect()
        })
    }
}

always_copy!([M, O] Payoff<M, O>);

impl<M, O> fmt::Debug for Payoff<M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payoff({} at {})", self.name, self.site)
    }
}
