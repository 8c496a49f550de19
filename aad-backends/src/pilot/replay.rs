//! Runs a graph on a run's own paths with std's functions, which gives what the plain function does on them.

use aad_core::ir::{Graph, Op, Prim, Scalar, ValueId, Word};
use aad_core::jumps::Step;

use super::machine::{LANES, Machine, Slots, Visit};
use super::nans::{DroppedNan, NanTracker};
use crate::Group;
use crate::engine::Source;
use crate::random::Generator;
use crate::vector::isa::Isa;

/// The results of a replay.
pub struct Replayed {
    /// For each output, its value on each path. It is NaN on a path that fails.
    pub values: Vec<Vec<f64>>,
    /// The NaNs that decided an output, in the order of the blocks of paths.
    pub dropped: Vec<DroppedNan>,
}

/// Runs the paths `0..paths`, with the draws that an engine for this instruction set gives them.
pub fn replay(graph: &Graph, inputs: &[Word], source: Source<'_>, isa: Isa, paths: usize) -> Replayed {
    let slots = Slots::of(graph);
    let mut machine = Machine::new(graph, &slots, inputs);
    let mut nans = NanTracker::new(graph, &slots);
    let mut generator = Generator::new(isa);
    let per_path = graph.signature().draws as usize;
    let mut draws = vec![Group::default(); LANES / Group::LANES * per_path];
    let mut values = vec![Vec::with_capacity(paths); graph.signature().outputs as usize];
    for first in (0..paths).step_by(LANES) {
        let count = LANES.min(paths - first);
        if per_path > 0 {
            let groups = count.div_ceil(Group::LANES) * per_path;
            source.fill(&mut generator, first as u64, per_path, &mut draws[..groups]);
        }
        // The lanes after the last path repeat it, so that a native op sees no draws that the run did not have.
        let draw = |lane: usize, slot: usize| {
            let lane = lane.min(count - 1);
            draws[lane / Group::LANES * per_path + slot].0[lane % Group::LANES]
        };
        machine.run(graph.len(), draw, |node| nans.note(&node, first..first + count));
        for lane in 0..count {
            values.iter_mut().zip(machine.outputs(lane)).for_each(|(values, value)| values.push(value));
        }
    }
    Replayed { values, dropped: nans.dropped }
}

/// For each set of comparisons or roundings, the outputs of one path when all of that set are forced the other way.
pub fn forced(graph: &Graph, inputs: &[Word], draws: &[f64], sets: &[Vec<ValueId>]) -> Vec<Vec<f64>> {
    let slots = Slots::of(graph);
    let mut machine = Machine::new(graph, &slots, inputs);
    let mut outputs = Vec::new();
    for sets in sets.chunks(LANES) {
        let force = |node: Visit<'_>| {
            let Op::Prim(prim) = graph.op(node.id) else { return };
            let Some(step) = Step::of(prim) else { return };
            for lane in (0..sets.len()).filter(|&lane| sets[lane].binary_search(&node.id).is_ok()) {
                node.result[lane] = step.flipped(node.operands(lane), node.result[lane]);
            }
        };
        machine.run(graph.len(), |_, slot| draws[slot], force);
        outputs.extend((0..sets.len()).map(|lane| machine.outputs(lane)));
    }
    outputs
}

/// The nodes that are exactly at a kink, a step or an infinite slope at the first of these markets, and that are
/// off it at another. `draws` has some paths, on any of which this may be so.
pub fn ties(graph: &Graph, markets: [&[Word]; 3], draws: &[Vec<f64>]) -> Vec<ValueId> {
    let slots = Slots::of(graph);
    let mut found = Vec::new();
    // Each path has a lane for each market.
    let paths = draws.len().min(LANES / markets.len());
    let visit = |node: Visit<'_>| match graph.op(node.id) {
        Op::Input(input) => {
            *node.result = std::array::from_fn(|lane| markets[lane % markets.len()][input as usize])
        }
        Op::Prim(prim) => {
            let is_tied_on = |lane| is_tied(prim, node.operands(lane));
            let comes_apart =
                |first| is_tied_on(first) && !(first + 1..first + markets.len()).all(is_tied_on);
            if (0..paths).any(|path| comes_apart(path * markets.len())) {
                found.push(node.id);
            }
        }
        _ => {}
    };
    let draw = |lane: usize, slot: usize| draws[lane / markets.len() % paths][slot];
    Machine::new(graph, &slots, markets[0]).run(graph.len(), draw, visit);
    found
}

/// Whether a primitive has no derivative at these operands, of which a unary one ignores the second.
fn is_tied(prim: Prim, operands: [Word; 2]) -> bool {
    let [a, b] = operands.map(f64::from_word);
    match (prim, Step::of(prim)) {
        (Prim::Copysign, _) => a == 0.0 || b == 0.0,
        (_, Some(step)) => step.gap(step.position_on(operands, 0)) == 0.0,
        _ if prim.is_limit() => a == b,
        (Prim::Abs | Prim::Sqrt | Prim::Cbrt | Prim::Powf, _) => a == 0.0,
        (Prim::Hypot | Prim::Atan2, _) => a == 0.0 && b == 0.0,
        // `total_cmp` compares the bits of two reals.
        (Prim::IntLt, _) => operands[0] == operands[1],
        _ => false,
    }
}
