//! Finds a derivative that lacks a smoothed jump, because no path of the run fell on its ramp.
//!
//! The payoff is run on paths that the pilot has placed on the jump. One path with such a derivative `x`, among a run's
//! `n`, would give a standard error of about `|x| / n`. A run whose error is far below that has had none.

use std::sync::Arc;

use aad_backends::random::Draws;
use aad_core::Estimate;

use super::{Answer, Derivatives, Query, Run, terms};
use crate::compiled::CompiledPayoff;
use crate::jumps::{Point, SmoothedJump};

/// How many paths on each jump are run.
const MOST_PATHS: usize = 16;
/// One path's derivative on the jump is assumed to be at least the mean over those paths, divided by this.
const SPREAD: f64 = 8.0;

/// A smoothed jump, with the results of paths that lie on it.
pub(crate) struct OnJump {
    pub jump: SmoothedJump,
    /// Each of the run's answers on those paths, unless the jump does not reach it.
    answers: Vec<Option<Answer>>,
}

impl OnJump {
    /// Runs paths on each smoothed jump at this point.
    pub fn all(compiled: &CompiledPayoff, point: &Arc<Point>, weights: Option<&[f64]>) -> Vec<Self> {
        let run_on = |jump: SmoothedJump| {
            let normals: Vec<f64> = jump.finding.paths_on_jump().take(MOST_PATHS).flatten().collect();
            let run = Run::draws(&Draws::new(&normals, compiled.slots()).ok()?);
            let results =
                Query::new(compiled, point.clone(), &run, Derivatives::reverse(weights)).ok()?.run().ok()?;
            let is_reached = |number| terms(weights, number).iter().any(|&(output, _)| jump.outputs[output]);
            let answers = results.answers.into_iter().enumerate();
            let answers = answers.map(|(number, each)| is_reached(number).then_some(each)).collect();
            Some(Self { jump, answers })
        };
        compiled.analysis.smoothed_jumps(point).into_iter().filter_map(run_on).collect()
    }

    /// The standard error that one path on the jump would give a derivative, if a run of this many paths has missed it.
    ///
    /// The derivative is in `input`, and is of the answer's value if `row` is 0, or else of that row's Greek.
    pub fn missed_by(&self, found: Estimate, paths: u64, [answer, row, input]: [usize; 3]) -> Option<f64> {
        let serves = (row == 0) == (self.jump.order == 1);
        if !(serves && self.jump.inputs.binary_search(&input).is_ok()) {
            return None;
        }
        let there = self.answers[answer].as_ref()?.gradients().nth(row)?.1[input];
        let excess = (there.mean - found.mean).abs();
        // An input that moves the jump on a few paths only, as a far point of a grid does, tells nothing.
        let is_clear = excess > (2.0 * there.std_error).max(1e-6 * found.mean.abs());
        (is_clear && excess > SPREAD * found.std_error * paths as f64).then_some(excess / paths as f64)
    }
}
