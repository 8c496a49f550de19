//! Forward mode: the derivative of every output along one direction, with no reverse sweep.

use std::fmt;
use std::ops::Range;

#[cfg(feature = "mpi")]
use mpi::traits::Communicator;

use super::Pricer;
use crate::risk::Directional;
use crate::run::Derivatives::Along;
use crate::run::Results;
use crate::{Error, Inputs, Output, Part, Run};

/// A payoff compiled for directional derivatives, from [`Pricer::forward`].
pub struct Forward<'a, M, O = f64> {
    pub(super) pricer: &'a Pricer<M, O>,
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// Compiles forward mode. One run of it gives the derivative of every output along one direction, so it
    /// suits a payoff with many outputs and one scenario. Ops use their `pushforward`.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[derive(Inputs)]
    /// struct Market { spot: f64, strike: f64 }
    ///
    /// #[payoff]
    /// fn ratio(m: &Market) -> f64 { m.spot / m.strike }
    ///
    /// let market = Market { spot: 6.0, strike: 2.0 };
    /// let pricer = Pricer::new(ratio::PAYOFF, &market)?;
    /// let outputs = pricer.forward()?.run(&market, &[1.0, 1.0], Run::paths(1))?;
    /// assert_eq!(outputs[0].derivative.mean, 0.5 - 1.5);
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// An op's rule cannot be compiled.
    pub fn forward(&self) -> Result<Forward<'_, M, O>, Error> {
        self.compiled.forward_mode().map(|_| Forward { pricer: self })
    }
}

impl<M: Inputs, O: Output> Forward<'_, M, O> {
    /// Each output's value and derivative. The direction has an entry for each of [`Inputs::names`].
    ///
    /// # Errors
    /// The direction has the wrong length or is not finite, or any error of [`Pricer::run`].
    pub fn run(&self, market: &M, direction: &[f64], run: Run) -> Result<Vec<Directional<M>>, Error> {
        Ok(self.directionals(market, self.pricer.results(market, &run, Along(direction))?))
    }

    /// [`Pricer::run_part`] in forward mode.
    ///
    /// # Errors
    /// Those of `Pricer::run_part` and [`run`](Self::run).
    pub fn run_part(
        &self,
        market: &M,
        direction: &[f64],
        run: Run,
        paths: Range<u64>,
    ) -> Result<Part, Error> {
        self.pricer.part(market, &run, Along(direction), paths)
    }

    /// What [`run`](Self::run) gives, to the last bit, from parts that had the same direction.
    ///
    /// # Errors
    /// Those of [`Pricer::merge`] and `run`.
    pub fn merge(
        &self,
        market: &M,
        direction: &[f64],
        run: Run,
        parts: impl IntoIterator<Item = Part>,
    ) -> Result<Vec<Directional<M>>, Error> {
        let results =
            self.pricer.query(market, &run, Along(direction))?.merge(parts.into_iter().collect())?;
        Ok(self.directionals(market, results))
    }

    /// [`Pricer::run_mpi`] in forward mode. Every rank gives the same direction.
    ///
    /// # Errors
    /// Those of `Pricer::run_mpi` and [`run`](Self::run).
    #[cfg(feature = "mpi")]
    pub fn run_mpi(
        &self,
        world: &impl Communicator,
        market: &M,
        direction: &[f64],
        run: Run,
    ) -> Result<Vec<Directional<M>>, Error> {
        let results = self.pricer.results_on_ranks(world, market, &run, Along(direction))?;
        Ok(self.directionals(market, results))
    }

    pub(super) fn directionals(&self, market: &M, results: Results) -> Vec<Directional<M>> {
        self.pricer.risks(market, results).map(Directional::new).collect()
    }
}

impl<M, O> fmt::Debug for Forward<'_, M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Forward").field(self.pricer).finish()
    }
}
