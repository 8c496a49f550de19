//! Checks that smoothing has removed a jump, by walking the smoothed graph across each ramp.
//!
//! A jump survives if an arm is not finite on the other side, or if a blend reaches something that cannot be
//! blended, such as an integer argument of a native op.

use aad_core::ir::{Graph, Word};

use super::crossing::Crossing;
use super::machine::{LANES, Machine, Slots};
use super::{Finding, Pilot};

/// How many of a group's crossings are walked, at most.
const MOST_WALKS: usize = 8;
/// Each zooms in on the one of a block's steps that stands out the most.
const ZOOMS: u32 = 4;
/// The share of the jump that may be left.
const TOLERANCE: f64 = 0.02;

impl Pilot {
    /// For each finding, whether the `blended` graph still jumps where this one did. `reach` gives how far
    /// from its step an edge's ramp extends.
    pub fn surviving(
        &self,
        findings: &[Finding],
        blended: &Graph,
        inputs: &[Word],
        reach: impl Fn(usize) -> Option<f64>,
    ) -> Vec<bool> {
        let slots = Slots::of(blended);
        let mut machine = Machine::new(blended, &slots, inputs);
        let most = (self.affordable(LANES, usize::MAX) / (ZOOMS as usize * LANES)).clamp(1, MOST_WALKS);
        let survives = |finding: &Finding| {
            let walks = finding.jumps.iter().step_by(finding.jumps.len().div_ceil(most).max(1));
            let still_jumps = |(crossing, output): &&(Crossing, usize)| {
                reach(crossing.line.place).is_none_or(|reach| {
                    let left = largest_step(&mut machine, crossing, *output, reach);
                    left > TOLERANCE * crossing.outputs[*output].narrow
                })
            };
            // Now and then a walk meets some other comparison, which is meant to stay exact.
            3 * walks.clone().filter(still_jumps).count() > walks.count()
        };
        findings.iter().map(survives).collect()
    }
}

/// The largest abrupt change in an output, along the stretch of a line that lies on the ramp.
fn largest_step(machine: &mut Machine<'_>, crossing: &Crossing, output: usize, reach: f64) -> f64 {
    // On a flat side the speed is too low, and with no width the stretch must still hold the step.
    let half = (1.1 * reach / crossing.speed).clamp(1e-6, 0.5);
    let (mut start, mut pace, mut largest) = (crossing.at - half, 2.0 * half / (LANES - 1) as f64, 0.0);
    for _ in 0..ZOOMS {
        let draw = |lane: usize, slot| crossing.line.draw(start + lane as f64 * pace, slot);
        machine.run(usize::MAX, draw, |_| {});
        let values: Vec<f64> = (0..LANES).map(|lane| machine.outputs(lane)[output]).collect();
        let steps = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).enumerate();
        let Some((lane, step)) =
            steps.filter(|(_, step)| step.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            return f64::INFINITY;
        };
        (start, pace, largest) = (start + lane as f64 * pace, pace / (LANES - 1) as f64, step);
    }
    largest
}
