//! Finds the jumps that arithmetic makes with no comparison, as in `x / x.abs()` or a very tight call spread.
//!
//! It walks from one path to another, and zooms in on the step that stands out from its neighbours. A step that
//! keeps its size is followed back through the graph to where it starts.

use aad_core::ir::{Op, Prim, Scalar, Type, ValueId, Word};
use aad_core::jumps::feeds;

use super::machine::{LANES, Machine, Row, Visit};
use super::sample::Draws;
use super::{BUDGET, Pilot, deviation};

/// How many walks there are, if the budget allows.
const MOST_WALKS: usize = LANES;
/// The standard deviation of the draws at their ends.
const SPREAD: f64 = 1.5;
/// After these, a step is so short that a few paths in 100,000 would fall on it.
const ZOOMS: usize = 3;
/// A step below this share of the output's standard deviation along the walk is not followed.
const SMALLEST: f64 = 1e-3;
/// Nor is one below this share of the value itself, which could be rounding.
const ROUNDING: f64 = 1e-11;
/// A root has a cusp where this share of a step stands out.
const CUSP: f64 = 0.01;

/// A jump that belongs to no edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cliff {
    /// The node that jumps though its operands do not.
    pub node: ValueId,
    /// An output that jumps with it.
    pub output: usize,
}

/// What one node does across a step.
#[derive(Clone, Copy)]
struct Seen {
    is_abrupt: bool,
    /// Whether the cause may be rounding, or a root near 0, as of a variance. That is steep, but no jump.
    is_excused: bool,
    /// Whether the nodes that read it follow such a root.
    passes_cusp: bool,
    /// How much rounding may have moved it. A sum that cancels keeps that of its terms.
    rounding: f64,
}

/// Evenly spaced points between two paths, which are at 0 and 1.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    ends: &'a [Draws],
    start: f64,
    pace: f64,
}

impl Pilot {
    /// The largest graph that [`Pilot::cliffs`] can afford to walk.
    pub const MOST_SCANNED: usize = BUDGET / (ZOOMS * LANES);

    /// Each node that was seen to jump, with each output that it carried along.
    pub fn cliffs(&self, inputs: &[Word]) -> Vec<Cliff> {
        let walks = (Self::MOST_SCANNED / self.cost.max(1)).min(MOST_WALKS);
        if walks == 0 || self.graph.signature().draws == 0 {
            return Vec::new();
        }
        let (mut machine, mut cliffs) = (self.machine(inputs), Vec::new());
        for ends in self.draws(2 * MOST_WALKS, SPREAD).chunks(2).take(walks) {
            let Some((stretch, lane)) = zoom(&mut machine, ends) else { continue };
            let mut seen = Vec::with_capacity(self.graph.len());
            stretch.run(&mut machine, |node| seen.push(self.see(&node, lane, &seen)));
            for (output, values) in by_output(&machine).iter().enumerate() {
                if excess(values, lane) > SMALLEST * deviation(values.iter().copied()) {
                    let cliff = self.origin(output, &seen).map(|node| Cliff { node, output });
                    cliffs.extend(cliff.filter(|cliff| !cliffs.contains(cliff)));
                }
            }
        }
        cliffs
    }

    /// What a node does from a lane to the next.
    fn see(&self, Visit { id, result, .. }: &Visit<'_>, lane: usize, earlier: &[Seen]) -> Seen {
        let (op, mut args) =
            (self.graph.op(*id), self.graph.args(*id).iter().map(|arg| earlier[arg.index()]));
        let follows_cusp = args.clone().any(|arg| arg.passes_cusp);
        let plain = |is_abrupt| Seen {
            is_abrupt,
            is_excused: follows_cusp,
            passes_cusp: follows_cusp,
            rounding: 0.0,
        };
        if matches!(op, Op::Table | Op::Output(_)) {
            return plain(args.any(|arg| arg.is_abrupt));
        }
        if self.graph.ty(*id) != Type::Real {
            return plain(result[lane] != result[lane + 1]);
        }
        let values = Row::map(**result, f64::from_word);
        let (from, to) = (values[lane], values[lane + 1]);
        let own = if from.is_finite() { 16.0 * f64::EPSILON * from.abs() } else { 0.0 };
        let rounding = match op {
            Op::Prim(Prim::Add | Prim::Sub | Prim::Max | Prim::Min) => {
                args.map(|arg| arg.rounding).fold(own, f64::max)
            }
            _ => own,
        };
        let least = (0.5 * (to - from).abs()).max(SMALLEST * deviation(values.into_iter()));
        // A quotient by 0 leaps from one infinity to the other, and no comparison of it has a position to follow.
        let breaks = from.is_finite() != to.is_finite() || (from.is_infinite() && from == -to);
        let has_cusp = matches!(op, Op::Prim(Prim::Sqrt | Prim::Cbrt | Prim::Powf)) && has_cusp(values, lane);
        Seen {
            is_abrupt: breaks || excess(&values, lane) > least,
            is_excused: follows_cusp || (!breaks && (has_cusp || excess(&values, lane) <= rounding)),
            passes_cusp: follows_cusp || has_cusp,
            rounding,
        }
    }

    /// Where an output's jump starts, unless an edge, a marked condition, an op or a root answers for it.
    fn origin(&self, output: usize, seen: &[Seen]) -> Option<ValueId> {
        let graph = &self.graph;
        let mut reaches: Vec<bool> =
            graph.ids().map(|id| graph.op(id) == Op::Output(output as u32)).collect();
        let mut origin = None;
        for id in graph.ids().rev().filter(|id| seen[id.index()].is_abrupt) {
            if !reaches[id.index()] {
                continue;
            }
            let causes = || feeds(graph, id).iter().filter(|arg| seen[arg.index()].is_abrupt);
            causes().for_each(|arg| reaches[arg.index()] = true);
            if causes().next().is_none() {
                let is_edge = self.edges.all.binary_search_by_key(&id, |edge| edge.node).is_ok();
                let is_arithmetic = matches!(graph.op(id), Op::Prim(_)) && graph.ty(id) == Type::Real;
                if is_edge || !is_arithmetic || seen[id.index()].is_excused {
                    return None;
                }
                origin = origin.or(Some(id));
            }
        }
        origin
    }
}

impl Stretch<'_> {
    fn run(self, machine: &mut Machine<'_>, visit: impl FnMut(Visit<'_>)) {
        let draw = |lane: usize, slot: usize| {
            let (from, to) = (self.ends[0][slot], self.ends[1][slot]);
            from + (self.start + lane as f64 * self.pace) * (to - from)
        };
        machine.run(usize::MAX, draw, visit);
    }

    /// The step after a lane, with a new step to spare on each side.
    fn inside(self, lane: usize) -> Self {
        let pace = self.pace / (LANES - 3) as f64;
        Self { start: self.start + lane as f64 * self.pace - pace, pace, ..self }
    }
}

/// The last stretch and the lane in it, if some step keeps its size through every zoom.
fn zoom<'a>(machine: &mut Machine<'_>, ends: &'a [Draws]) -> Option<(Stretch<'a>, usize)> {
    let mut stretch = Stretch { ends, start: 0.0, pace: 1.0 }.inside(0);
    let (mut spreads, mut least) = (Vec::new(), SMALLEST);
    for zoom in 1.. {
        stretch.run(machine, |_| {});
        let outputs = by_output(machine);
        if zoom == 1 {
            spreads = outputs.iter().map(|values| deviation(values.iter().copied())).collect();
        }
        let shares =
            |lane| outputs.iter().zip(&spreads).map(move |(values, spread)| excess(values, lane) / spread);
        let sizes = (1..LANES - 2).map(|lane| (lane, shares(lane).fold(0.0, f64::max)));
        let (lane, size) = sizes.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, size)| size > least)?;
        if zoom == ZOOMS {
            return Some((stretch, lane));
        }
        (stretch, least) = (stretch.inside(lane), least.max(0.5 * size));
    }
    None
}

fn by_output(machine: &Machine<'_>) -> Vec<[f64; LANES]> {
    let lanes: [Vec<f64>; LANES] = std::array::from_fn(|lane| machine.outputs(lane));
    (0..lanes[0].len()).map(|output| lanes.each_ref().map(|lane| lane[output])).collect()
}

/// How far the step after a lane lies outside the range of its two neighbours. At a kink that is 0.
fn excess(values: &[f64; LANES], lane: usize) -> f64 {
    let [before, step, after] = [lane - 1, lane, lane + 1].map(|k| values[k + 1] - values[k]);
    let excess = (step - before.max(after)).max(before.min(after) - step);
    let is_real = (before + step + after).is_finite() && excess > ROUNDING * values[lane].abs();
    if is_real { excess } else { 0.0 }
}

/// Whether a root's operand comes to 0 in the step after a lane, or in one beside it.
fn has_cusp(values: [f64; LANES], lane: usize) -> bool {
    let values = values.map(|value| if value.is_nan() { 0.0 } else { value });
    let stands_out = |lane: usize| excess(&values, lane) > CUSP * (values[lane + 1] - values[lane]).abs();
    ((lane - 1).max(1)..(lane + 2).min(LANES - 2)).any(stands_out)
}
