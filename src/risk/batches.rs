//! What a [`Risk`] knows about the paths behind it.

use std::sync::Arc;

use super::Risk;
use crate::{Inputs, Stop};

/// The value and the Greeks in one batch of a run's paths, from [`Risk::batches`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RiskBatch {
    /// The batch's value.
    pub value: f64,
    /// Its Greeks, in the order of [`Inputs::to_vec`]. After [`Run::value_only`](crate::Run::value_only) they
    /// are NaN.
    pub gradient: Vec<f64>,
    names: Arc<[String]>,
}

impl RiskBatch {
    /// The Greek in the input with this name, if there is one.
    pub fn greek(&self, input: &str) -> Option<f64> {
        self.names.iter().position(|name| name == input).map(|index| self.gradient[index])
    }
}

impl<M: Inputs> Risk<M> {
    /// The result in each of up to 64 independent batches of paths.
    ///
    /// Compute a sum or a difference of results in each batch, and [`Estimate::from_batches`] gives it with its
    /// right error. Batches line up across outputs, markets and pricers that ran as many paths in the same way.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[derive(Inputs)]
    /// struct Basket { spots: [f64; 2] }
    ///
    /// #[payoff]
    /// fn spread(m: &Basket, rng: &mut Rng) -> f64 {
    ///     (m.spots[0] - m.spots[1]) * rng.normal().exp()
    /// }
    ///
    /// let market = Basket { spots: [100.0, 90.0] };
    /// let risk = Pricer::new(spread::PAYOFF, &market)?.run(&market, Run::paths(10_000))?;
    /// let shift = Estimate::from_batches(risk.batches().iter().map(|batch| batch.gradient.iter().sum()));
    /// assert!(shift.std_error < 1e-12 && risk.greeks.spots[0].std_error > 1e-2);
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// [`Estimate::from_batches`]: crate::Estimate::from_batches
    pub fn batches(&self) -> Vec<RiskBatch> {
        let batch = |value| RiskBatch {
            value,
            gradient: vec![f64::NAN; self.names().len()],
            names: self.names().clone(),
        };
        let mut batches: Vec<RiskBatch> = self.answer.outcome.batch_row(0).into_iter().map(batch).collect();
        for input in 0..self.answer.outcome.gradient.len() {
            for (batch, greek) in batches.iter_mut().zip(self.answer.outcome.batch_row(1 + input)) {
                batch.gradient[input] = greek;
            }
        }
        batches
    }

    /// The value on each path in turn, if the run had [`keep_paths`](crate::Run::keep_paths).
    pub fn path_values(&self) -> Option<&[f64]> {
        self.answer.outcome.path_values.as_deref()
    }

    /// How many paths were run: 1 for a formula, and fewer than were asked for if the run stopped early.
    pub fn paths(&self) -> u64 {
        self.answer.outcome.paths
    }

    /// Why the run ended before its last path, if it did. The result then equals that of a run of
    /// [`paths`](Self::paths) paths, to the last bit.
    pub fn stopped(&self) -> Option<Stop> {
        self.answer.stop
    }
}
