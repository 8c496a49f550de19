//! Finds a derivative that lacks a jump or a kink, because none of the run's arcs crossed it.
//!
//! The survey has found the crossing on wider draws, and measured its term. One such crossing in the run would have
//! given the derivative a standard error of about its own share. A run whose error is below that says too little.

use std::cell::LazyCell;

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
    /// The unsampled jumps of a weighted sum of outputs, in a run at this point with so many paths and these tallies.
    pub fn unsampled(
        &self,
        outputs: &[(usize, f64)],
        (point, paths): (&Point, u64),
        tallies: &Tallies,
    ) -> Vec<Unsampled> {
        let mut found = Vec::new();
        for order in Order::ALL {
            let Some(pilot) = self.analysis.pilot_for(order) else { continue };
            let of_groups = self.findings[order as usize].iter().zip(&tallies[order as usize]).enumerate();
            for (group, (finding, tally)) in of_groups {
                if finding.verdict != Verdict::Jump
                    || finding.per_crossing == 0.0
                    || tally.jumps + tally.blocked > 0.0
                {
                    continue;
                }
                let edges = &pilot.edges().groups[group];
                let radians = paths as f64 * point.radians_per_path(order, edges.edges[0]);
                // A jump that was not measured counts for every input that moves it.
                let moving = LazyCell::new(|| pilot.edges().inputs_of(pilot.graph(), group));
                let error = |input: usize| {
                    let term = |&(output, weight): &(usize, f64)| match finding.terms.get(output) {
                        Some(terms) => weight * terms[input].mean,
                        None => f64::from(finding.jumping[output] && moving.binary_search(&input).is_ok()),
                    };
                    let sum = outputs.iter().map(term).sum::<f64>().abs();
                    if sum > 0.0 { sum * finding.per_crossing / radians } else { 0.0 }
                };
                found.push(Unsampled {
                    site: edges.site,
                    order,
                    errors: (0..pilot.differentiable()).map(error).collect(),
                });
            }
        }
        found
    }
}
