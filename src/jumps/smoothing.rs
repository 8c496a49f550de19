//! One use of the smoothing pass: which edges of a graph it chose, and what that needs at each market.

use std::collections::HashSet;
use std::sync::Arc;

use aad_backends::pilot::{Bandwidth, Finding, Pilot, Verdict};
use aad_core::Error;
use aad_core::ir::{Graph, Op, Prim, Scalar, Word};
use aad_core::jumps::{Edge, Outputs, RampShape, Role, Smoothed, Step};
use aad_core::pipeline::smooth;

/// The shape and the size of a smoothing's ramps.
#[derive(Clone, Copy)]
pub(super) struct Style(RampShape, Bandwidth);

impl Style {
    /// At 0.07, a barrier's vega is already 4% off near the barrier.
    pub const FIRST_ORDER: Self = Self(RampShape::Linear, Bandwidth(0.03));
    /// The variance of a second derivative through a jump grows as the inverse cube of the width.
    pub const SECOND_ORDER: Self = Self(RampShape::Cubic, Bandwidth(0.25));
    /// A volga is a small difference of large terms. A straight ramp as quiet as this one would bias it
    /// badly.
    pub const KINKS: Self = Self(RampShape::Overshooting, Bandwidth(0.15));
}

pub(super) struct Smoothing {
    pub pilot: Arc<Pilot>,
    /// For each group of edges, whether it has ramps.
    pub chosen: Vec<bool>,
    /// For each ramp, its place among the edges.
    ramps: Vec<usize>,
    style: Style,
    /// For each node, whether only first derivatives pass through it. It may be empty.
    first_order: Vec<bool>,
}

impl Smoothing {
    /// Smooths whatever jumps, or might at another market.
    pub fn new(pilot: &Arc<Pilot>, findings: &[Finding], style: Style, outputs: Outputs) -> (Self, Graph) {
        let needs_ramps = |verdict| matches!(verdict, Verdict::Jump | Verdict::Undecided | Verdict::Idle);
        let mut chosen: Vec<bool> = (pilot.edges().groups.iter().zip(findings))
            .map(|(group, finding)| needs_ramps(finding.verdict) && !matches!(group.step, Step::Opaque(_)))
            .collect();
        if style.0 == Style::KINKS.0 {
            choose_followers(pilot, findings, &mut chosen);
        }
        let Smoothed { graph, ramps, .. } = smooth(pilot.graph(), pilot.edges(), &chosen, style.0, outputs);
        (Self { pilot: pilot.clone(), chosen, ramps, style, first_order: Vec::new() }, graph)
    }

    /// Keeps the wide ramps for what these rows' inputs reach. No other edge is differentiated twice, and a
    /// narrow ramp there has far less bias.
    pub fn for_rows(self, rows: &[usize]) -> Self {
        let graph = self.pilot.graph();
        let rows: HashSet<usize> = rows.iter().copied().collect();
        let mut first_order = Vec::with_capacity(graph.len());
        for id in graph.ids() {
            let is_row = matches!(graph.op(id), Op::Input(input) if rows.contains(&(input as usize)));
            first_order.push(!is_row && graph.args(id).iter().all(|arg| first_order[arg.index()]));
        }
        Self { first_order, ..self }
    }

    /// The edge of each ramp.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = &Edge> {
        self.ramps.iter().map(|&edge| &self.pilot.edges().all[edge])
    }

    /// How many inputs its ramps add to the graph.
    pub fn words(&self) -> usize {
        2 * self.ramps.len()
    }

    /// The two ends of each ramp, from a pilot run at these values of the unsmoothed graph's inputs.
    pub fn widths(&self, inputs: &[Word]) -> Result<Vec<Word>, Error> {
        let share = |edge: &Edge| match self.first_order.get(edge.node.index()) {
            Some(true) => Style::FIRST_ORDER.1,
            _ => self.style.1,
        };
        let ends = self.pilot.widths(inputs, &self.ramps, share)?;
        Ok(ends.into_iter().flatten().map(f64::to_word).collect())
    }

    /// For each group, whether a jump that was found in it is still there after smoothing.
    pub fn surviving(&self, findings: &[Finding], inputs: &[Word], widths: &[Word]) -> Vec<bool> {
        if findings.iter().all(|finding| finding.verdict != Verdict::Jump) {
            return vec![false; findings.len()];
        }
        let Self { pilot, chosen, ramps, style, .. } = self;
        let blended = smooth(pilot.graph(), pilot.edges(), chosen, style.0, Outputs::Blended).graph;
        let reach = |edge: usize| {
            let ramp = ramps.binary_search(&edge).ok()?;
            Some(f64::from_word(widths[2 * ramp + 1]).max(-f64::from_word(widths[2 * ramp])))
        };
        pilot.surviving(findings, &blended, &[inputs, widths].concat(), reach)
    }
}

/// A ramp moves a tangent and not its value. So a kink that shows no jump in the slope may show one beside another's
/// ramp, as in the lesser of two calls on one path. Every maximum gets a ramp for that reason, since it leaves values
/// alone, and so does each comparison that meets one.
fn choose_followers(pilot: &Pilot, findings: &[Finding], chosen: &mut [bool]) {
    let edges = pilot.edges();
    let mut comparisons = Vec::new();
    for (index, (group, finding)) in edges.groups.iter().zip(findings).enumerate() {
        match (group.step, group.role, finding.verdict) {
            (Step::Single(Prim::Beats), Role::Boundary, Verdict::Continuous) => chosen[index] = true,
            (Step::Single(Prim::Lt | Prim::Le), Role::Boundary, Verdict::Continuous) => {
                comparisons.push(index)
            }
            _ => {}
        }
    }
    while !comparisons.is_empty() {
        let meets = edges.meeting_ramps(pilot.graph(), chosen);
        let followers: Vec<usize> = comparisons.extract_if(.., |group| meets[*group]).collect();
        if followers.is_empty() {
            break;
        }
        followers.into_iter().for_each(|group| chosen[group] = true);
    }
}
