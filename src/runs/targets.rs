//! Decides whether a run has reached its target errors.
//!
//! An estimate that has been the same on every path so far has an error of 0. That meets a target only if no path
//! can give another. Otherwise the paths that matter have yet to come, as far out of the money.

use std::cell::OnceCell;
use std::fmt;

use aad_backends::engine::Outcome;
use aad_core::ir::Scalar;
use aad_core::passes;

use super::Setup;
use crate::run::refuse;
use crate::{Error, Estimate};

/// The share of its mean that the error of a constant can reach, from rounding in the sums.
const ROUNDING: f64 = 1e-12;

/// The standard errors at which a run stops.
pub(super) struct Targets<'a> {
    setup: &'a Setup<'a>,
    targets: Vec<Target>,
}

struct Target {
    /// The input whose Greek it is for, or else it is for the value.
    input: Option<usize>,
    std_error: f64,
    /// For each output, whether that estimate can differ between paths. It is worked out only if one has not.
    can_vary: OnceCell<Vec<bool>>,
}

/// Whether a Greek was the same on every path, as far as its error can show.
pub(crate) fn never_moved(greek: Estimate) -> bool {
    greek.std_error <= ROUNDING * greek.mean.abs()
}

impl Setup<'_> {
    pub(super) fn targets(&self) -> Result<Targets<'_>, Error> {
        let resolve = |&(ref name, std_error): &(Option<String>, f64)| {
            let input = match name {
                _ if std_error.is_nan() || std_error <= 0.0 => {
                    return refuse(
                        format!("the target error is {std_error}"),
                        "give a standard error above 0",
                    );
                }
                None => None,
                Some(name) if !self.run.greeks => {
                    let cause = format!("the run has a target error for `{name}`, but computes no Greeks");
                    return refuse(cause, "leave `.value_only()` out");
                }
                Some(name) => Some(super::index_of(&self.model.names, name)?),
            };
            Ok(Target { input, std_error, can_vary: OnceCell::new() })
        };
        Ok(Targets {
            setup: self,
            targets: self.run.watch.targets.iter().map(resolve).collect::<Result<_, _>>()?,
        })
    }

    /// For each output, whether its Greek in this input, or else its value, can differ between paths.
    fn can_vary(&self, input: Option<usize>) -> Vec<bool> {
        let graph = self.model.differentiated();
        let (inputs, outputs) = (graph.signature().inputs.len(), graph.signature().outputs as usize);
        let words = &self.inputs[..inputs];
        let Some(input) = input else { return passes::varying_outputs(graph, words) };
        let is_moved: Vec<bool> = (0..inputs).map(|other| other == input).collect();
        let direction = is_moved.iter().map(|&is_moved| f64::from(is_moved).to_word());
        let words: Vec<_> = words.iter().copied().chain(direction).collect();
        match passes::tangent(graph, &is_moved) {
            Ok(tangent) => passes::varying_outputs(&tangent, &words).split_off(outputs),
            Err(_) => vec![true; outputs],
        }
    }
}

impl Targets<'_> {
    /// Takes every outcome of the run. With weights, only the last one counts, which is their sum.
    pub fn are_met(&self, outcomes: &[Outcome]) -> bool {
        let is_met = |target: &Target| match self.setup.weights {
            Some(weights) => self.is_met(target, &outcomes[weights.len()], |output| weights[output] != 0.0),
            None => {
                (0..outcomes.len()).all(|own| self.is_met(target, &outcomes[own], |output| output == own))
            }
        };
        self.targets.iter().all(is_met)
    }

    /// `is_part` says which outputs the outcome is made of.
    fn is_met(&self, target: &Target, outcome: &Outcome, is_part: impl Fn(usize) -> bool) -> bool {
        let estimate = target.input.map_or(outcome.value, |input| outcome.gradient[input]);
        let is_constant = if target.input.is_some() { never_moved(estimate) } else { outcome.never_varied };
        let can_vary = || {
            let outputs = target.can_vary.get_or_init(|| self.setup.can_vary(target.input));
            outputs.iter().enumerate().any(|(output, &can_vary)| can_vary && is_part(output))
        };
        estimate.std_error <= target.std_error && !(is_constant && can_vary())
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
