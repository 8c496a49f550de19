//! Finds a derivative that lacks a jump or a kink, because none of the run's arcs crossed it.
//!
//! The survey has found the crossing on wider draws, and measured its term. One such crossing in the run would have
//! given the derivative a standard error of about its own share. A run whose error is below that says too little.

use aad_backends::crossings::Verdict;
use aad_core::Site;

use super::{Order, Point, Survey, Tallies};

/// A jump or a kink that a run has not met.
pub(crate) struct Unsampled {
    pub site: Site,
    pub order: Order,
    /// For each input, the standard error that one crossing would give the derivative in it. For the second order, that
    /// is the derivative of the Greeks along every row.
    pub errors: Vec<f64>,
}

impl Survey {
    /// Those of a weighted sum of outputs, in a run at this point with so many paths and these tallies.
    pub fn unsampled(
        &self,
        outputs: &[(usize, f64)],
        (point, paths): (&Point, u64),
        tallies: &Tallies,
    ) -> Vec<Unsampled> {
        let mut found = Vec::new();
        for order in Order::ALL {
            let Some(pilot) = self.analysis.pilot_for(order) else { continue };
            let groups =
                pilot.edges().groups.iter().zip(&self.findings[order as usize]).zip(&tallies[order as usize]);
            for ((group, finding), tally) in groups {
                if finding.verdict != Verdict::Jump
                    || finding.terms.is_empty()
                    || tally.jumps + tally.blocked > 0.0
                {
                    continue;
                }
                let radians = paths as f64 * point.radians_per_path(order, group.edges[0]);
                let term = |input: usize| {
                    outputs.iter().map(move |&(output, weight)| weight * finding.terms[output][input].mean)
                };
                let errors = (0..pilot.differentiable())
                    .map(|input| term(input).sum::<f64>().abs() * finding.per_crossing / radians);
                found.push(Unsampled { site: group.site, order, errors: errors.collect() });
            }
        }
        found
    }
}
