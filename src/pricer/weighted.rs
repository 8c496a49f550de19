//! The risk of a weighted sum of outputs, in one reverse sweep.

use std::ops::Range;

#[cfg(feature = "mpi")]
use mpi::traits::Communicator;

use super::Pricer;
use crate::run::Derivatives::OfWeightedSum;
use crate::run::Results;
use crate::{Error, Estimate, Inputs, Output, Part, Risk, Run};

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// An estimate of each output, and the [`Risk`] of their sum with these weights.
    ///
    /// [`run`](Self::run) takes a reverse sweep for each output, and this takes one in all. The weights are
    /// constants: they have no Greeks, and may differ from run to run. A target error applies to the sum.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[derive(Inputs)]
    /// struct Market { rate: f64 }
    ///
    /// #[payoff]
    /// fn growth(m: &Market) -> [f64; 2] {
    ///     [1.0 + m.rate, (1.0 + m.rate) * (1.0 + m.rate)]
    /// }
    ///
    /// let market = Market { rate: 0.5 };
    /// let pricer = Pricer::new(growth::PAYOFF, &market)?;
    /// let (each, total) = pricer.run_weighted(&market, &[10.0, 100.0], Run::paths(1))?;
    /// assert_eq!((each[1].mean, total.value.mean, total.greeks.rate.mean), (2.25, 240.0, 310.0));
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// There is not one finite weight for each output, or those of [`run`](Self::run).
    pub fn run_weighted(
        &self,
        market: &M,
        weights: &[f64],
        run: Run,
    ) -> Result<(Vec<Estimate>, Risk<M>), Error> {
        Ok(self.weighted_risk(market, self.results(market, &run, OfWeightedSum(weights))?))
    }

    /// [`run_part`](Self::run_part) of a weighted run.
    ///
    /// # Errors
    /// Those of `run_part` and [`run_weighted`](Self::run_weighted).
    pub fn run_weighted_part(
        &self,
        market: &M,
        weights: &[f64],
        run: Run,
        paths: Range<u64>,
    ) -> Result<Part, Error> {
        self.part(market, &run, OfWeightedSum(weights), paths)
    }

    /// What [`run_weighted`](Self::run_weighted) gives, to the last bit, from parts that had the same weights.
    ///
    /// # Errors
    /// Those of [`merge`](Self::merge) and `run_weighted`.
    pub fn merge_weighted(
        &self,
        market: &M,
        weights: &[f64],
        run: Run,
        parts: impl IntoIterator<Item = Part>,
    ) -> Result<(Vec<Estimate>, Risk<M>), Error> {
        let results = self.query(market, &run, OfWeightedSum(weights))?.merge(parts.into_iter().collect())?;
        Ok(self.weighted_risk(market, results))
    }

    /// [`run_mpi`](Self::run_mpi) of a weighted run. Every rank gives the same weights.
    ///
    /// # Errors
    /// Those of `run_mpi` and [`run_weighted`](Self::run_weighted).
    #[cfg(feature = "mpi")]
    pub fn run_weighted_mpi(
        &self,
        world: &impl Communicator,
        market: &M,
        weights: &[f64],
        run: Run,
    ) -> Result<(Vec<Estimate>, Risk<M>), Error> {
        let results = self.results_on_ranks(world, market, &run, OfWeightedSum(weights))?;
        Ok(self.weighted_risk(market, results))
    }

    fn weighted_risk(&self, market: &M, results: Results) -> (Vec<Estimate>, Risk<M>) {
        let estimates = results.weighted_outputs.iter().map(|output| output.value).collect();
        (estimates, self.risks(market, results).next().expect("the weighted sum has an answer"))
    }
}
