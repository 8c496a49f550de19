//! Finds the roundings that are fine enough at a market to be taken for the numbers that they round.

use std::collections::BTreeSet;

use aad_core::ir::{Op, Prim, Scalar, ValueId, Word};
use aad_core::jumps::{Edge, Role, Step, compared, rounded_by, unrounded};

use super::machine::{LANES, Visit};
use super::{Pilot, deviation};

/// A rounding is fine if its operand has a standard deviation of this many steps. Leaving it out then moves a boundary
/// by about half a step.
const FINE: f64 = 100.0;
/// By this factor another market may make a rounding finer or coarser before it needs the other treatment.
const LEEWAY: f64 = 4.0;
/// Without its fine roundings, an output must stay within this share of its deviation on nine paths in ten.
const CLOSE: f64 = 0.05;

impl Pilot {
    /// The nodes of the fine roundings, ascending, and a pilot for the graph without them. There are none if leaving
    /// them out changes the payoff much, as it does where the remainder is what counts.
    pub fn fine_roundings(&self, inputs: &[Word]) -> Option<(Vec<ValueId>, Self)> {
        let mut fine: Vec<ValueId> = self
            .steps(inputs)
            .into_iter()
            .filter(|&(_, steps)| steps >= FINE)
            .map(|(edge, _)| edge.node)
            .collect();
        if fine.is_empty() {
            return None;
        }
        // A rounded value can equal a level, and an exact one never does.
        let equated = compared(&self.graph, false);
        fine.retain(|node| !equated[node.index()]);
        let is_fine = |&id: &ValueId| {
            rounded_by(&self.graph, id).is_some()
                && self.edge_of(id).is_some_and(|edge| fine.binary_search(&edge.node).is_ok())
        };
        let nodes: Vec<ValueId> = self.graph.ids().filter(is_fine).collect();
        let without =
            nodes.first().map(|_| Self::new(&unrounded(&self.graph, &nodes), self.differentiable))?;
        let [own, other] = [self, &without].map(|pilot| pilot.sample(inputs, 1.0, |_| {}));
        let is_close = |output: usize| {
            let most = CLOSE * deviation(own.iter().map(|outputs| outputs[output]));
            let is_far = |path: &usize| (own[*path][output] - other[*path][output]).abs() > most;
            10 * (0..own.len()).filter(is_far).count() <= own.len()
        };
        (0..own[0].len()).all(is_close).then_some((nodes, without))
    }

    /// The edges of the roundings for which a search cannot be trusted at a market, if `left_out` are taken to be fine.
    pub fn misjudged_roundings(&self, inputs: &[Word], left_out: &[ValueId]) -> Vec<Edge> {
        let roundings = self.steps(inputs);
        if roundings.is_empty() {
            return Vec::new();
        }
        let left_out: BTreeSet<ValueId> =
            left_out.iter().filter_map(|&id| Some(self.edge_of(id)?.node)).collect();
        let compared = compared(&self.graph, true);
        let is_misjudged = |&(edge, steps): &(Edge, f64)| match left_out.contains(&edge.node) {
            true => 0.0 < steps && steps < FINE / LEEWAY,
            false => compared[edge.node.index()] && edge.role == Role::Boundary && steps > FINE * LEEWAY,
        };
        roundings.into_iter().filter(is_misjudged).map(|(edge, _)| edge).collect()
    }

    /// The edge of a rounding's node. For a cast to an integer and back, that is the edge of the first cast.
    pub fn edge_of(&self, id: ValueId) -> Option<Edge> {
        let node = if self.graph.op(id) == Op::Prim(Prim::ToReal) { self.graph.args(id)[0] } else { id };
        Some(self.edges.all[self.edges.all.binary_search_by_key(&node, |edge| edge.node).ok()?])
    }

    /// Each rounding that draws move, with the standard deviation of its position. Wider draws are tried for one that
    /// ordinary ones leave still, such as that of a coupon far out of the money.
    fn steps(&self, inputs: &[Word]) -> Vec<(Edge, f64)> {
        let is_rounding = |edge: &&Edge| matches!(edge.step, Step::Stairs(_)) && edge.role != Role::DrawFree;
        let edges: Vec<Edge> = self.edges.all.iter().filter(is_rounding).copied().collect();
        let mut steps = vec![0.0; edges.len()];
        for spread in [1.0, 3.0] {
            if !steps.contains(&0.0) {
                break;
            }
            let mut positions = vec![Vec::new(); edges.len()];
            self.sample(inputs, spread, |node| {
                if let Ok(place) = edges.binary_search_by_key(&node.id, |edge| edge.node) {
                    positions[place].extend(
                        (0..LANES)
                            .map(|lane| edges[place].step.position_on(node.operands(lane), 0.0.to_word())),
                    );
                }
            });
            let still = steps.iter_mut().zip(positions).filter(|(steps, _)| **steps == 0.0);
            still.for_each(|(steps, positions)| *steps = deviation(positions.into_iter()));
        }
        edges.into_iter().zip(steps).collect()
    }

    /// Runs some paths whose draws have this standard deviation, and gives the outputs of each.
    fn sample(&self, inputs: &[Word], spread: f64, mut visit: impl FnMut(Visit<'_>)) -> Vec<Vec<f64>> {
        let (mut machine, mut outputs) = (self.machine(inputs), Vec::new());
        for block in self.draws(2 * LANES, spread).chunks(LANES) {
            machine.run(self.graph.len(), |lane, slot| block[lane][slot], &mut visit);
            outputs.extend((0..LANES).map(|lane| machine.outputs(lane)));
        }
        outputs
    }
}
