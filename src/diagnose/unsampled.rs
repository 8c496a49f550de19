//! Finds a derivative that lacks a smoothed jump, because no path of the run fell on its ramp.
//!
//! The payoff is run on paths that the pilot has placed on the jump. One path with such a derivative `x`, among a run's
//! `n`, would give a standard error of about `|x| / n`. A run whose error is far below that has had none.

use aad_backends::engine::Outcome;
use aad_core::ir::Word;

use super::Diagnosis;
use crate::jumps::{Hessian, SmoothedJump, listed};
use crate::model::Model;
use crate::runs::{Results, terms};
use crate::{Draws, Estimate, Run};

/// How many paths on each jump are run.
const MOST_PATHS: usize = 16;
/// How many times smaller than the mean of those a path's derivative on the jump is taken to be at least.
const SPREAD: f64 = 8.0;

/// A smoothed jump, with the results of paths that lie on it.
pub(crate) struct OnJump {
    jump: SmoothedJump,
    results: Results,
    /// For each result, whether the jump reaches it.
    reaches: Vec<bool>,
}

impl Model {
    /// Each smoothed jump at these inputs.
    pub(crate) fn on_jumps(&self, inputs: &[Word], weights: Option<&[f64]>) -> Vec<OnJump> {
        let run_on = |jump: SmoothedJump| {
            let normals: Vec<f64> = jump.finding.paths_on_jump().take(MOST_PATHS).flatten().collect();
            let run = Run::draws(&Draws::new(&normals, self.slots()).ok()?);
            let results = self.results(inputs.to_vec(), &run, weights).ok()?;
            let reaches = |result| terms(weights, result).iter().any(|&(output, _)| jump.outputs[output]);
            Some(OnJump { reaches: (0..results.outcomes.len()).map(reaches).collect(), jump, results })
        };
        self.analysis.smoothed_jumps(inputs).into_iter().filter_map(run_on).collect()
    }
}

impl OnJump {
    /// If a run of this many paths has missed the jump in a derivative, the standard error that one path on it would give.
    ///
    /// The derivative is in `input`, and is of the result's value if `row` is 0, or else of that row's Greek.
    pub fn missed_by(&self, found: Estimate, paths: u64, [result, row, input]: [usize; 3]) -> Option<f64> {
        let serves = (row == 0) == (self.jump.order == 1);
        if !(serves && self.reaches[result] && self.jump.inputs.binary_search(&input).is_ok()) {
            return None;
        }
        let there = self.results.of_result(result).nth(row)?.gradient[input];
        let excess = (there.mean - found.mean).abs();
        // An input that moves the jump on a few paths only, as a far point of a grid does, tells nothing.
        let is_clear = excess > (2.0 * there.std_error).max(1e-6 * found.mean.abs());
        (is_clear && excess > SPREAD * found.std_error * paths as f64).then_some(excess / paths as f64)
    }
}

impl Diagnosis {
    /// A warning for each such jump of the result with this number, which has these derivatives.
    pub fn unsampled_jumps(&self, result: usize, outcome: &Outcome, hessian: &Hessian) -> Vec<String> {
        if outcome.gradient.is_empty() || self.analysis.ramp_words() == 0 {
            return Vec::new();
        }
        let gradients =
            || std::iter::once(&outcome.gradient).chain(hessian.0.iter().map(|(_, row)| row)).enumerate();
        let warning = |on_jump: &OnJump| {
            let is_missed = |&(input, _): &(usize, &String)| {
                gradients().any(|(row, found)| {
                    on_jump.missed_by(found[input], self.paths, [result, row, input]).is_some()
                })
            };
            let missed = self.recipe.names.iter().enumerate().filter(is_missed);
            let missed: Vec<String> = missed.map(|(_, name)| name.clone()).collect();
            let (what, derivatives) = match on_jump.jump.order {
                1 => ("jump", "the Greeks of"),
                _ => ("jump or kink", "the second derivatives in"),
            };
            (!missed.is_empty()).then(|| {
                format!(
                    "{}: no path came near enough to this {what}, so {derivatives} {} and their errors leave it \
                     out\n  help: run more paths",
                    on_jump.jump.site,
                    listed(&missed)
                )
            })
        };
        let find = || {
            self.search()
                .model()
                .map_or(Vec::new(), |model| model.on_jumps(&self.inputs, self.weights.as_deref()))
        };
        let mut warnings: Vec<String> = self.on_jumps.get_or_init(find).iter().filter_map(warning).collect();
        warnings.dedup();
        warnings
    }
}
