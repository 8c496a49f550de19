//! Decides whether a run has reached its target errors.
//!
//! An estimate that has been the same on every path so far has an error of 0. That meets a target only if no path
//! can give another. Otherwise the paths that matter have yet to come, as far out of the money. For the same
//! reason, a Greek that has missed a smoothed jump is taken to have the error that one crossing would give it.

use std::cell::OnceCell;
use std::fmt;

use aad_backends::engine::Outcome;
use aad_core::ir::Scalar;
use aad_core::{Error, autodiff, passes};

use super::{Query, refuse, terms};
use crate::jumps::{Order, Survey, Tallies};

/// The share of its mean that the error of a constant can reach, from rounding in the sums.
const ROUNDING: f64 = 1e-12;

/// The standard errors at which a run stops.
pub(super) struct Targets<'a> {
    query: &'a Query<'a>,
    targets: Vec<Target>,
    survey: OnceCell<Survey>,
}

struct Target {
    /// The input whose Greek the target is for, or `None` for the value.
    input: Option<usize>,
    std_error: f64,
    /// For each output, whether that estimate can differ between paths. It is found only once one looks constant.
    can_vary: OnceCell<Vec<bool>>,
}

impl<'a> Targets<'a> {
    pub fn new(query: &'a Query<'a>) -> Result<Self, Error> {
        let resolve = |&(ref name, std_error): &(Option<String>, f64)| {
            if std_error.is_nan() || std_error <= 0.0 {
                return refuse(format!("the target error is {std_error}"), "give a standard error above 0");
            }
            let input = match name {
                None => None,
                Some(name) if !query.has_reverse_sweep() => {
                    let cause = format!("the run has a target error for `{name}`, but computes no Greeks");
                    return refuse(cause, "leave `.value_only()` out");
                }
                Some(name) => Some(query.compiled.index_of(name)?),
            };
            Ok(Target { input, std_error, can_vary: OnceCell::new() })
        };
        let targets = query.run.watch.targets.iter().map(resolve).collect::<Result<_, _>>()?;
        Ok(Self { query, targets, survey: OnceCell::new() })
    }

    /// For each output, whether its Greek in this input, or else its value, can differ between paths.
    fn can_vary(&self, input: Option<usize>) -> Vec<bool> {
        let (graph, words) = (self.query.graph, &self.query.engines[0].1);
        let (inputs, outputs) = (graph.signature().inputs.len(), graph.signature().outputs as usize);
        let Some(input) = input else { return passes::varying_outputs(graph, words) };
        let is_moved: Vec<bool> = (0..inputs).map(|other| other == input).collect();
        let direction = is_moved.iter().map(|&is_moved| f64::from(is_moved).to_word());
        let words: Vec<_> = words.iter().copied().chain(direction).collect();
        match autodiff::tangent(graph, &is_moved) {
            Ok(tangent) => passes::varying_outputs(&tangent, &words).split_off(outputs),
            Err(_) => vec![true; outputs],
        }
    }

    /// Takes every outcome of the run. With weights, only the last one counts, which is their sum.
    pub fn are_met(&self, outcomes: &[Outcome], tallies: &Tallies) -> bool {
        let answers = &outcomes[self.query.derivatives.weights().map_or(0, <[f64]>::len)..];
        let is_met =
            |target| (0..answers.len()).all(|answer| self.is_met(target, answer, &answers[answer], tallies));
        self.targets.iter().all(is_met)
    }

    fn is_met(&self, target: &Target, answer: usize, outcome: &Outcome, tallies: &Tallies) -> bool {
        let Query { compiled, point, derivatives, run, .. } = self.query;
        let weights = derivatives.weights();
        let estimate = target.input.map_or(outcome.value, |input| outcome.gradient[input]);
        let is_constant = match target.input {
            Some(_) => estimate.std_error <= ROUNDING * estimate.mean.abs(),
            None => outcome.never_varied,
        };
        let can_vary = || {
            let outputs = target.can_vary.get_or_init(|| self.can_vary(target.input));
            terms(weights, answer).iter().any(|&(output, _)| outputs[output])
        };
        let of_jumps = &tallies[Order::First as usize];
        let survey = || self.survey.get_or_init(|| compiled.searches.survey(&point.market, run.moments()));
        let misses_a_jump = |input: usize| {
            let unsampled = || survey().unsampled(&terms(weights, answer), (point, outcome.paths), tallies);
            // Until a crossing comes, an error of 0 says no more than it does for a payoff that has yet to vary.
            let most = if is_constant { 0.0 } else { target.std_error };
            of_jumps.iter().any(|tally| tally.jumps == 0.0)
                && unsampled().iter().any(|jump| jump.errors[input] > most)
        };
        estimate.std_error <= target.std_error
            && !(is_constant && can_vary())
            && !target.input.is_some_and(misses_a_jump)
    }
}

impl fmt::Display for Targets<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.targets.iter().try_for_each(|Target { input, std_error, .. }| match input {
            Some(input) => write!(f, ".target_error_of(input {input}, {std_error:?})"),
            None => write!(f, ".target_error({std_error:?})"),
        })
    }
}
