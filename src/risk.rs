//! The result of a run.

use std::fmt;
use std::sync::Arc;

use aad_backends::engine::Outcome;
use aad_core::trace::Results;

use crate::diagnose::Diagnosis;
use crate::jumps::{Context, Hessian, Report};
use crate::model::Model;
use crate::{Estimate, Greeks, Inputs, Jump, table};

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
    pub(crate) hessian: Hessian,
    pub(crate) report: Report,
    diagnosis: Arc<Diagnosis>,
    /// Its place among the results of its run.
    number: usize,
}

impl<M: Inputs> Risk<M> {
    /// One for each outcome of a run. With weights, the only outcome is that of the weighted sum.
    pub(crate) fn each(
        market: &M,
        model: &Arc<Model>,
        results: crate::runs::Results,
        weights: Option<&[f64]>,
    ) -> impl Iterator<Item = Self> {
        let diagnosis = Arc::new(Diagnosis::new(model, &results, weights));
        let crate::runs::Results { mut inputs, outcomes, mut rows, .. } = results;
        if outcomes.iter().all(|outcome| outcome.gradient.is_empty()) {
            inputs.truncate(model.analysis.market_words());
        }
        let (names, context) = (&model.names, Context::new(&model.analysis, inputs));
        outcomes.into_iter().enumerate().map(move |(output, outcome)| {
            let greeks = match &outcome.gradient[..] {
                [] => aad_core::inputs::greeks(market, &vec![not_computed(); names.len()]),
                gradient => aad_core::inputs::greeks(market, gradient),
            };
            let estimates = rows.iter_mut().map(|row| std::mem::take(&mut row[output].gradient));
            let hessian = Hessian(model.analysis.rows().iter().copied().zip(estimates).collect());
            let report = Report::new(context.clone(), output, weights);
            let (names, diagnosis) = (names.clone(), diagnosis.clone());
            Self { value: outcome.value, greeks, names, outcome, hessian, report, diagnosis, number: output }
        })
    }

    /// Each Greek with its input's name, in the order of [`Inputs::names`].
    pub fn named_greeks(&self) -> impl ExactSizeIterator<Item = (String, Estimate)> + DoubleEndedIterator {
        self.names.iter().enumerate().map(|(index, name)| (name.clone(), self.greek(index)))
    }

    /// The mean of each Greek, in the order of [`Inputs::to_vec`].
    pub fn gradient(&self) -> Vec<f64> {
        (0..self.names.len()).map(|index| self.greek(index).mean).collect()
    }

    /// What the table prints under itself: every reason to doubt one of its numbers. They include the
    /// [`jumps`](Self::jumps), unless the run had no Greeks.
    ///
    /// The first call, or the first printing of the table, runs a sample of the paths again.
    pub fn warnings(&self) -> Vec<String> {
        let Outcome { stop, paths, never_varied, flattened, gradient, .. } = &self.outcome;
        let stopped = stop.map(|stop| format!("{stop}; the result is that of {paths} paths"));
        let constant = never_varied.then(|| {
            "every path gave the same value, so its error of 0 says nothing about outcomes that no path \
             reached; if the payoff can vary, run more paths"
                .to_owned()
        });
        let flattened = flattened.iter().map(|site| {
            format!(
                "{site}: an infinite slope was taken as 0, so the Greeks of the inputs that reach this line \
                 leave it out; move them off the boundary"
            )
        });
        let jumps = if gradient.is_empty() { &[] } else { self.jumps() };
        stopped
            .into_iter()
            .chain(self.diagnosis.warnings(self.number).iter().cloned())
            .chain(constant)
            .chain(flattened)
            .chain(self.diagnosis.unsampled_jumps(self.number, &self.outcome, &self.hessian))
            .chain(jumps.iter().map(Jump::to_string))
            .collect()
    }

    /// Each line of the table: its kind, its name and its estimate.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&'static str, String, Estimate)> {
        let greeks = self.names.iter().zip(&self.outcome.gradient);
        let greeks = greeks.map(|(name, &greek)| ("greek", format!("d/d {name}"), greek));
        let seconds = self.seconds().map(|([a, b], second)| ("second", format!("d2/d {a} d {b}"), second));
        std::iter::once(("value", "value".to_owned(), self.value)).chain(greeks).chain(seconds)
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
            hessian: self.hessian.clone(),
            report: self.report.clone(),
            diagnosis: self.diagnosis.clone(),
            number: self.number,
        }
    }
}

impl<M: Inputs> fmt::Debug for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Risk");
        fields.field("value", &self.value).field("greeks", &self.greeks);
        fields.field("warnings", &self.warnings()).finish()
    }
}

impl<M: Inputs> fmt::Display for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table::write(f, self.lines().map(|(_, name, estimate)| (name, estimate)))?;
        self.warnings().iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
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
