//! Checks that smoothing has removed a jump, by walking the smoothed graph across each ramp.
//!
//! A jump survives if an arm is not finite on the other side, or if a blend reaches something that cannot be
//! blended, such as an integer argument of a native op.

use std::collections::BTreeMap;

use aad_core::ir::{Graph, Word};
use aad_core::jumps::Step;

use super::crossing::{Crossing, Line};
use super::machine::{LANES, Machine, Slots};
use super::{Finding, Pilot};

/// How many of a group's crossings are walked, at most.
const MOST_WALKS: usize = 8;
/// How many steps of a rounding are then walked on their own, and how many walks must agree to condemn one.
const MOST_STEPS: usize = 64;
const WALKS_PER_STEP: usize = 3;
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
        let affordable = self.affordable(LANES, usize::MAX) / (ZOOMS as usize * LANES);
        let mut still_jumps = |(crossing, output): &(Crossing, usize)| {
            reach(crossing.line.place).is_none_or(|reach| {
                let left = largest_step(&mut machine, crossing, *output, reach);
                left > TOLERANCE * crossing.outputs[*output].narrow
            })
        };
        let survives = |finding: &Finding| {
            let stride = finding.jumps.len().div_ceil(affordable.clamp(1, MOST_WALKS)).max(1);
            let walks = finding.jumps.iter().step_by(stride);
            // Now and then a walk meets some other comparison, which is meant to stay exact.
            3 * walks.clone().filter(|jump| still_jumps(jump)).count() > walks.count()
                || (by_step(finding).into_values().take(affordable.min(MOST_STEPS))).any(|jumps| {
                    jumps.len() > 1 && jumps.into_iter().take(WALKS_PER_STEP).all(&mut still_jumps)
                })
        };
        findings.iter().map(survives).collect()
    }
}

/// The jumps at each step of a rounding. One alone may survive, as where a table has an infinite entry.
fn by_step(finding: &Finding) -> BTreeMap<i64, Vec<&(Crossing, usize)>> {
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    for jump in &finding.jumps {
        let Line { edge, positions: [start, end], .. } = jump.0.line;
        if let Step::Stairs(_) = edge.step {
            steps.entry(edge.step.level(start) as i64 + i64::from(end > start)).or_default().push(jump);
        }
    }
    steps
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
