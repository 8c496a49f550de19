//! Finds the roots, powers and logarithms whose operand comes to 0 on some paths, where their slope has a pole.

use aad_core::ir::{Graph, Op, Prim, Scalar, ValueId, Word};

use super::machine::{LANES, Machine, Slots, Visit};

/// An operand is near the pole below this share of its mean over a block of paths.
const NEAR: f64 = 1e-3;

/// Those nodes, in no order and with repeats, on the whole blocks among these paths. `draws` gives a path's.
pub fn near_poles(
    graph: &Graph,
    inputs: &[Word],
    paths: usize,
    draws: impl Fn(usize) -> Vec<f64>,
) -> Vec<ValueId> {
    use Prim::*;
    let has_pole =
        |id| graph.varies(id) && matches!(graph.op(id), Op::Prim(Sqrt | Cbrt | Powf | Ln | Log2 | Log10));
    let mut found = Vec::new();
    let Some(last) = graph.ids().rfind(|&id| has_pole(id)) else { return found };
    let slots = Slots::of(graph);
    let mut machine = Machine::new(graph, &slots, inputs);
    for block in 0..paths / LANES {
        let draws: Vec<Vec<f64>> = (0..LANES).map(|lane| draws(block * LANES + lane)).collect();
        let visit = |node: Visit<'_>| {
            if has_pole(node.id) {
                let operands = node.args[0].map(f64::from_word);
                let mean = operands.iter().map(|operand| operand.max(0.0)).sum::<f64>() / LANES as f64;
                // A power of 1 or more has a finite slope at 0.
                let is_steep = graph.op(node.id) != Op::Prim(Powf) || f64::from_word(node.args[1][0]) < 1.0;
                if is_steep && mean > 0.0 && operands.iter().any(|&operand| operand < NEAR * mean) {
                    found.push(node.id);
                }
            }
        };
        machine.run(last.index() + 1, |lane, slot| draws[lane][slot], visit);
    }
    found
}
