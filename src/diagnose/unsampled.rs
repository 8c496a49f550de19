//! Warns of a derivative that lacks a smoothed jump, because no path of the run fell on its ramp.
//!
//! Such a derivative was the same on every path, so its error is 0. To tell it from one that no path can move, the
//! payoff is run on paths that the pilot has placed on the jump.

use aad_backends::engine::Outcome;

use super::{Diagnosis, Search};
use crate::jumps::{Hessian, SmoothedJump, listed};
use crate::runs::{Results, never_moved};
use crate::{Draws, Estimate, Run};

/// How many paths on each jump are run.
const MOST_PATHS: usize = 16;
/// A derivative that differs by this share of itself on those paths can be moved.
const LEAST_CHANGE: f64 = 1e-6;

impl Search<'_> {
    /// Each smoothed jump, with the results of paths that lie on it.
    fn on_jumps(&self) -> Vec<(SmoothedJump, Results)> {
        let Diagnosis { analysis, graph, inputs, .. } = self.of;
        let run_on = |jump: SmoothedJump| {
            let normals: Vec<f64> = jump.finding.paths_on_jump().take(MOST_PATHS).flatten().collect();
            let draws = Draws::new(&normals, graph.signature().draws as usize).ok()?;
            Some((jump, self.rerun(inputs.clone(), &Run::draws(&draws)).ok()?))
        };
        analysis.smoothed_jumps(inputs).into_iter().filter_map(run_on).collect()
    }
}

impl Diagnosis {
    /// A warning for each such jump of the result with this number, which has these derivatives.
    pub fn unsampled_jumps(&self, result: usize, outcome: &Outcome, hessian: &Hessian) -> Vec<String> {
        let rows = hessian.0.iter().map(|(_, row)| &row[..]);
        let gradients: Vec<&[Estimate]> = std::iter::once(&outcome.gradient[..]).chain(rows).collect();
        if !gradients.iter().copied().flatten().copied().any(never_moved) {
            return Vec::new();
        }
        let warning = |(jump, on_jump): &(SmoothedJump, Results)| {
            // The first gradient takes the ramps of order 1, and the rows of second derivatives those of order 2.
            let is_served = |(number, _): &(usize, _)| (*number == 0) == (jump.order == 1);
            let pairs = || gradients.iter().zip(on_jump.of_result(result)).enumerate().filter(is_served);
            let is_missed = |input: &&usize| {
                pairs().any(|(_, (gradient, on_jump))| {
                    let (found, there) = (gradient[**input], on_jump.gradient[**input]);
                    never_moved(found) && (there.mean - found.mean).abs() > LEAST_CHANGE * found.mean.abs()
                })
            };
            let names = &self.recipe.names;
            let missed = jump.inputs.iter().filter(|&&input| input < names.len()).filter(is_missed);
            let missed: Vec<String> = missed.map(|&input| names[input].clone()).collect();
            let is_reached = self.terms(result).iter().any(|&(output, _)| jump.outputs[output]);
            let (what, derivatives) = match jump.order {
                1 => ("jump", "the Greeks of"),
                _ => ("jump or kink", "the second derivatives in"),
            };
            (is_reached && !missed.is_empty()).then(|| {
                format!(
                    "{}: no path came near enough to this {what}, so {derivatives} {} leave it out, and their errors \
                     of 0 say nothing\n  help: run more paths",
                    jump.site,
                    listed(&missed)
                )
            })
        };
        let mut warnings: Vec<String> =
            self.on_jumps.get_or_init(|| self.search().on_jumps()).iter().filter_map(warning).collect();
        warnings.dedup();
        warnings
    }
}
