//! The generic interface to a compiled payoff. It flattens a market into inputs, and puts the Greeks into its fields.

mod asynchronous;
mod audit;
mod builder;
mod derivatives;
mod forward;
mod markets;
mod parts;
mod source;
mod weighted;
mod widths;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use aad_backends::engine::{Formula, Source};
use aad_core::inputs::{Shape, checked_words, words};
use aad_core::ir::{Op, Word};

use self::asynchronous::AsyncPayoff;
pub use self::builder::PricerBuilder;
pub use self::forward::Forward;
use crate::compiled::CompiledPayoff;
use crate::jumps::Point;
use crate::run::{Derivatives, Query, Results, refuse};
use crate::{Backend, Error, ErrorKind, Inputs, Output, Part, Payoff, Risk, Rng, Run, Widths, check};

/// The factors by which [`Pricer::verify`] moves the market, to reach branches that it just misses.
const NEARBY: [f64; 2] = [0.99, 1.01];

/// A payoff compiled for markets of one shape. Build it once, and run it from any number of threads.
///
/// `M` is the market that the payoff reads, and `O` is what it returns.
///
/// ```
/// use aad::prelude::*;
///
/// #[derive(Inputs, Clone)]
/// struct Bond { notional: f64, rate: f64 }
///
/// #[payoff]
/// fn present_value(m: &Bond) -> f64 {
///     m.notional / (1.0 + m.rate)
/// }
///
/// let pricer = Pricer::new(present_value::PAYOFF, &Bond { notional: 1.0, rate: 0.05 })?;
/// let risk = pricer.run(&Bond { notional: 100.0, rate: 1.0 }, Run::paths(1))?;
/// assert_eq!((risk.value.mean, risk.greeks.rate.mean), (50.0, -25.0));
/// # Ok::<(), aad::Error>(())
/// ```
pub struct Pricer<M, O = f64> {
    payoff: Payoff<M, O>,
    shape: Arc<Shape>,
    compiled: Arc<CompiledPayoff>,
    pinned: Option<Widths>,
    /// Copies of the payoff that were compiled with its async rules, and that no run is using now.
    async_cache: Arc<Mutex<Vec<AsyncPayoff>>>,
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// Compiles the payoff for markets of this one's shape, on the fastest back end.
    ///
    /// # Errors
    /// Those of [`PricerBuilder::build`].
    pub fn new(payoff: Payoff<M, O>, market: &M) -> Result<Self, Error> {
        Self::builder(payoff).build(market)
    }

    /// Starts a pricer with options.
    pub fn builder(payoff: Payoff<M, O>) -> PricerBuilder<M, O> {
        PricerBuilder::new(payoff)
    }

    /// The value and every Greek: a [`Risk`], or an array or a `Vec` of them if the payoff returns one.
    ///
    /// # Errors
    /// The market has another shape or a NaN, the run's settings cannot be used, or on some path the payoff
    /// panics or a result is not finite. The error then names the lowest such path, and the line.
    pub fn run(&self, market: &M, run: Run) -> Result<O::Risks<M>, Error> {
        let results = self.results(market, &run, Derivatives::OfEachOutput)?;
        Ok(O::collect(self.risks(market, results)))
    }

    /// The draws with which [`Rng::from_draws`] replays one path of a run in the plain function.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[derive(Inputs)]
    /// struct Market { spot: f64 }
    ///
    /// #[payoff]
    /// fn shocked(m: &Market, rng: &mut Rng) -> f64 {
    ///     m.spot + rng.normal()
    /// }
    ///
    /// let market = Market { spot: 100.0 };
    /// let pricer = Pricer::new(shocked::PAYOFF, &market)?;
    /// let run = Run::draws(&Draws::new(&[-1.0, 2.0], pricer.draws_per_path())?);
    /// let draws = pricer.draws_of(&market, &run, 1)?;
    /// assert_eq!(shocked(&market, &mut Rng::from_draws(&draws)), 102.0);
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// The market or the settings cannot be used, or the run has no such path.
    pub fn draws_of(&self, market: &M, run: &Run, path: u64) -> Result<Vec<f64>, Error> {
        let draws_of = self.plain_draws(market, run)?;
        if path >= run.paths {
            let fix = format!("its paths are numbered 0 to {}", run.paths - 1);
            return refuse(format!("the run has no path {path}"), fix);
        }
        Ok(draws_of(path))
    }

    /// An [`Rng`] for each path of a run in turn, with which the plain function takes that same path.
    ///
    /// ```
    /// # use aad::prelude::*;
    /// # #[derive(Inputs)]
    /// # struct Market { spot: f64 }
    /// # #[payoff]
    /// # fn shocked(m: &Market, rng: &mut Rng) -> f64 { m.spot + rng.normal() }
    /// let (market, run) = (Market { spot: 100.0 }, Run::paths(1_000).seed(42));
    /// let pricer = Pricer::new(shocked::PAYOFF, &market)?;
    /// let sum: f64 = pricer.rngs(&market, &run)?.map(|mut rng| shocked(&market, &mut rng)).sum();
    /// assert!((sum / 1e3 - pricer.run(&market, run)?.value.mean).abs() < 1e-10);
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// The market or the settings cannot be used.
    pub fn rngs<'a>(
        &'a self,
        market: &M,
        run: &'a Run,
    ) -> Result<impl Iterator<Item = Rng> + use<'a, M, O>, Error> {
        let draws_of = self.plain_draws(market, run)?;
        Ok((0..run.paths).map(move |path| Rng::from_vec(draws_of(path))))
    }

    /// A function from a path's number to the draws that the plain function takes, without any that its branches skip.
    fn plain_draws<'a>(
        &'a self,
        market: &M,
        run: &'a Run,
    ) -> Result<impl Fn(u64) -> Vec<f64> + use<'a, M, O>, Error> {
        let (compiled, market) = (&*self.compiled, self.words_of(market)?);
        let sampler = run.sampler(compiled.slots())?;
        let may_skip = compiled.graph.ids().any(|id| matches!(compiled.graph.op(id), Op::SkipDraw(_)));
        Ok(move |path| {
            let slots = compiled.slots_of(sampler.source(), path);
            if may_skip { compiled.replay(&market, &slots).1 } else { slots }
        })
    }

    /// Checks this pricer against the plain function, path by path on the first 24 paths of seed 0: each
    /// value directly, and each Greek by bumping its input.
    ///
    /// A path that lies on a kink or a jump gives no verdict on that Greek. The check is of pathwise
    /// derivatives, so it cannot tell that a jump is missing from them.
    ///
    /// # Errors
    /// The first disagreement, or whatever [`run`](Self::run) gives on those paths.
    pub fn verify(&self, market: &M) -> Result<(), Error>
    where
        M: Clone,
    {
        // Smoothing gives a fine rounding a slope of 1, and a bump that is smaller than its steps sees a slope of 0.
        self.verify_as(&self.compiled, market).or_else(|error| match self.compiled.unsmoothed()? {
            Some(unsmoothed) => self.verify_as(&unsmoothed, market),
            None => Err(error),
        })
    }

    fn verify_as(&self, compiled: &CompiledPayoff, market: &M) -> Result<(), Error>
    where
        M: Clone,
    {
        let market_words = self.words_of(market)?;
        let samples = check::values(compiled, &market_words, &plain_on(self.payoff, market))?;
        if self.payoff.has_own_samplers(market, &compiled.slots_of(Source::Seed(0), 0)) {
            let as_written = |rng: &mut Rng| self.payoff.call_as_written(market, rng).values().to_vec();
            check::own_samplers(compiled, &market_words, &as_written)?;
        }
        let (base, mut moved) = (market.to_vec(), market.clone());
        for factor in NEARBY {
            moved.set_from(&base.iter().map(|input| input * factor).collect::<Vec<f64>>())?;
            let plain = plain_on(self.payoff, &moved);
            check::recording(compiled, &words(&moved).words, &plain, " at a nearby market")?;
        }
        check::greeks(compiled.subject(), &base, &samples, &mut |inputs, each| {
            moved.set_from(inputs).map(|()| each(&plain_on(self.payoff, &moved)))
        })
    }

    /// Checks a market and a run's settings against this pricer.
    fn query<'a>(
        &'a self,
        market: &M,
        run: &'a Run,
        derivatives: Derivatives<'a>,
    ) -> Result<Query<'a>, Error> {
        let point = match derivatives {
            Derivatives::OfEachOutput | Derivatives::OfWeightedSum(_) if !run.greeks => {
                Point::pathwise(self.words_of(market)?)
            }
            _ => self.point(market, run)?,
        };
        Query::new(&self.compiled, point, run, derivatives)
    }

    /// Runs all the paths of a query.
    #[inline]
    fn results(&self, market: &M, run: &Run, derivatives: Derivatives<'_>) -> Result<Results, Error> {
        if let Derivatives::OfEachOutput = derivatives
            && let Some(formula) = self.formula(market)
            && let Some(results) = Results::of_formula(&self.compiled, formula, run)
        {
            return Ok(results);
        }
        self.query(market, run, derivatives)?.run().map_err(|error| self.retold(error, market, run))
    }

    /// The payoff with this market's numbers, if it has no draws and the market is one that it takes.
    #[inline]
    fn formula(&self, market: &M) -> Option<Formula<'_>> {
        let mut formula = self.compiled.engine.formula()?;
        self.load(market, formula.inputs()).then_some(formula)
    }

    /// Writes out a market's numbers, and says whether it is one that the pricer takes.
    #[inline]
    fn load(&self, market: &M, words: &mut [Word]) -> bool {
        self.shape.load(market, words, self.compiled.names.len())
    }

    /// Runs some of the paths of a query.
    fn part(
        &self,
        market: &M,
        run: &Run,
        derivatives: Derivatives<'_>,
        paths: Range<u64>,
    ) -> Result<Part, Error> {
        self.query(market, run, derivatives)?.part(paths).map_err(|error| self.retold(error, market, run))
    }

    /// Runs a query across the ranks.
    #[cfg(feature = "mpi")]
    fn results_on_ranks(
        &self,
        world: &impl mpi::traits::Communicator,
        market: &M,
        run: &Run,
        derivatives: Derivatives<'_>,
    ) -> Result<Results, Error> {
        let confined = crate::run::confined_to_one_thread(world, run);
        let run = confined.as_ref().unwrap_or(run);
        crate::run::run_on_ranks(world, &|| self.query(market, run, derivatives))
            .map_err(|error| self.retold(error, market, run))
    }

    /// The error of a run. If a path has failed, it has the text that the function gives on that path.
    fn retold(&self, error: Error, market: &M, run: &Run) -> Error {
        let failed_path =
            error.path().filter(|_| matches!(error.kind(), ErrorKind::Panic | ErrorKind::NotFinite));
        match failed_path.and_then(|path| self.draws_of(market, run, path).ok()) {
            Some(draws) => self.payoff.retold(error, market, &draws),
            None => error,
        }
    }

    /// A risk for each answer of a run at this market.
    #[inline]
    fn risks(&self, market: &M, results: Results) -> impl Iterator<Item = Risk<M>> {
        Risk::each(market, &self.compiled, results)
    }

    /// A market's inputs, with the searches for crossings that this run takes there.
    fn point(&self, market: &M, run: &Run) -> Result<Point, Error> {
        let words = self.words_of(market)?;
        run.sampler(self.compiled.slots())?;
        Ok(self.compiled.point(words, self.pinned.as_ref(), self.compiled.moments_for(run)))
    }

    fn words_of(&self, market: &M) -> Result<Vec<Word>, Error> {
        let named = &self.payoff.named(market);
        self.shape.check(named)?;
        checked_words(named)
    }
}

impl<M, O> Pricer<M, O> {
    /// What runs its paths; never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.compiled.engine.target().backend()
    }

    /// The size of the payoff's simplified graph, which is the same on every back end.
    pub fn nodes(&self) -> usize {
        self.compiled.graph.len()
    }

    /// How many draws each path has, counting those that a branch may skip.
    pub fn draws_per_path(&self) -> usize {
        self.compiled.slots()
    }

    /// The simplified graph and then each program that runs on a block of paths, as text for people to
    /// read. Its form may change between versions.
    pub fn ir(&self) -> String {
        let CompiledPayoff { graph, engine, second, .. } = &*self.compiled;
        let row =
            second.as_ref().map(|second| format!("\nfor each second-order row, {}", second.engine.program()));
        format!("{graph}\n{}{}", engine.program(), row.unwrap_or_default())
    }
}

/// A clone shares the compiled code, so it is cheap. It pins and unpins its widths on its own.
impl<M, O> Clone for Pricer<M, O> {
    fn clone(&self) -> Self {
        Self {
            payoff: self.payoff,
            shape: self.shape.clone(),
            compiled: self.compiled.clone(),
            pinned: self.pinned.clone(),
            async_cache: self.async_cache.clone(),
        }
    }
}

impl<M, O> fmt::Debug for Pricer<M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pricer")
            .field("payoff", &self.payoff)
            .field("backend", &self.backend())
            .field("nodes", &self.nodes())
            .field("draws_per_path", &self.draws_per_path())
            .finish()
    }
}

/// The plain function at one market.
fn plain_on<M: Inputs, O: Output>(payoff: Payoff<M, O>, market: &M) -> impl Fn(&mut Rng) -> Vec<f64> {
    move |rng| payoff.call(market, rng).values().to_vec()
}
