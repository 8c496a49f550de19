//! The risk of a weighted sum of outputs, in one reverse sweep.

use crate::run::refuse;
use crate::{Error, Estimate, Inputs, Output, Pricer, Risk, Run};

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
        let outputs = self.model.graph.signature().outputs as usize;
        check(weights, outputs)?;
        let results = self.setup(market, &run, Some(weights))?.run()?;
        let estimates = results.outcomes[..outputs].iter().map(|outcome| outcome.value).collect();
        let risk = self.risks(market, results.without_outputs(outputs), Some(weights)).next();
        Ok((estimates, risk.expect("the weighted sum has an outcome")))
    }
}

/// The outputs that make up a run's result with this number, each with its weight. With weights there is one result.
pub(crate) fn terms(weights: Option<&[f64]>, result: usize) -> Vec<(usize, f64)> {
    match weights {
        Some(weights) => weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect(),
        None => vec![(result, 1.0)],
    }
}

fn check(weights: &[f64], outputs: usize) -> Result<(), Error> {
    if weights.len() != outputs {
        let cause = format!("the payoff has {outputs} outputs, but {} weights were given", weights.len());
        return refuse(cause, "give one weight for each output, with 0 for any that the sum leaves out");
    }
    match weights.iter().position(|weight| !weight.is_finite()) {
        Some(index) => refuse(format!("weight {index} is {}", weights[index]), "give finite weights"),
        None => Ok(()),
    }
}
