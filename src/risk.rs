//! The result of a run.

use std::fmt;
use std::sync::Arc;

use aad_backends::engine::Outcome;
use aad_core::Site;
use aad_core::trace::Results;

use crate::{Estimate, Greeks, Inputs, table};

/// A value and its derivative in every input, each with a standard error.
///
/// It prints as a table, with any warnings under it. `{risk:.3}` sets the decimals.
pub struct Risk<M: Inputs> {
    /// The payoff's mean over the paths.
    pub value: Estimate,
    /// The market's own fields, with the value's derivative per unit of each input. After
    /// [`Run::value_only`](crate::Run::value_only) they are NaN.
    pub greeks: Greeks<M>,
    pub(crate) names: Arc<[String]>,
    pub(crate) outcome: Outcome,
}

impl<M: Inputs> Risk<M> {
    pub(crate) fn new(market: &M, names: &Arc<[String]>, outcome: Outcome) -> Self {
        let greeks = match &outcome.gradient[..] {
            [] => aad_core::inputs::greeks(market, &vec![not_computed(); names.len()]),
            gradient => aad_core::inputs::greeks(market, gradient),
        };
        Self { value: outcome.value, greeks, names: names.clone(), outcome }
    }

    /// Each Greek with its input's name, in the order of [`Inputs::names`].
    pub fn named_greeks(&self) -> impl ExactSizeIterator<Item = (String, Estimate)> + DoubleEndedIterator {
        self.names.iter().enumerate().map(|(index, name)| (name.clone(), self.greek(index)))
    }

    /// The mean of each Greek, in the order of [`Inputs::to_vec`].
    pub fn gradient(&self) -> Vec<f64> {
        (0..self.names.len()).map(|index| self.greek(index).mean).collect()
    }

    fn greek(&self, index: usize) -> Estimate {
        self.outcome.gradient.get(index).copied().unwrap_or_else(not_computed)
    }
}

fn not_computed() -> Estimate {
    Estimate::new(f64::NAN, f64::NAN)
}

impl<M: Inputs> Clone for Risk<M> {
    fn clone(&self) -> Self {
        Self {
            value: self.value,
            greeks: self.greeks.clone(),
            names: self.names.clone(),
            outcome: self.outcome.clone(),
        }
    }
}

impl<M: Inputs> fmt::Debug for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Risk");
        fields.field("value", &self.value).field("greeks", &self.greeks);
        fields.field("warnings", &warnings(&self.outcome)).finish()
    }
}

impl<M: Inputs> fmt::Display for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let greeks =
            self.names.iter().map(|name| format!("d/d {name}")).zip(self.outcome.gradient.iter().copied());
        table::write(f, std::iter::once(("value".to_owned(), self.value)).chain(greeks))?;
        warnings(&self.outcome).iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

fn warnings(outcome: &Outcome) -> Vec<String> {
    let never_varied = "every path gave the same value, so its error of 0 says nothing about outcomes that \
                        no path reached; if the payoff can vary, run more paths";
    let flattened = |site: &Site| {
        format!(
            "{site}: an infinite slope was taken as 0, so the Greeks of the inputs that reach this line \
             leave it out; move them off the boundary"
        )
    };
    let first = outcome.never_varied.then(|| never_varied.to_owned());
    first.into_iter().chain(outcome.flattened.iter().map(flattened)).collect()
}

/// What a payoff may return: `f64`, `[f64; N]` or `Vec<f64>`.
pub trait Output: Results {
    /// What a run then gives: `Risk<M>`, `[Risk<M>; N]` or `Vec<Risk<M>>`.
    type Risks<M: Inputs>;

    #[doc(hidden)]
    fn collect<M: Inputs>(risks: impl Iterator<Item = Risk<M>>) -> Self::Risks<M>;
}

impl Output for f64 {
    type Risks<M: Inputs> = Risk<M>;

    fn collect<M: Inputs>(mut risks: impl Iterator<Item = Risk<M>>) -> Risk<M> {
        risks.next().expect("the graph has an output")
    }
}

impl<const N: usize> Output for [f64; N] {
    type Risks<M: Inputs> = [Risk<M>; N];

    fn collect<M: Inputs>(mut risks: impl Iterator<Item = Risk<M>>) -> [Risk<M>; N] {
        std::array::from_fn(|_| risks.next().expect("the graph has an output for each element"))
    }
}

impl Output for Vec<f64> {
    type Risks<M: Inputs> = Vec<Risk<M>>;

    fn collect<M: Inputs>(risks: impl Iterator<Item = Risk<M>>) -> Vec<Risk<M>> {
        risks.collect()
    }
}
