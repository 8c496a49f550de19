//! The graphs whose gradients say how the inputs and the draws move a boundary.

use super::Edge;
use super::edges::reaching_outputs;
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Signature, Type, ValueId};
use crate::passes::{Rewrite, simplify, with_outputs};

/// The step of a central difference of a call, as a share of its argument. It balances rounding against curvature.
const CALL_STEP: f64 = 1e-6;

/// A graph with the first `kept` outputs of an exposed one, and then the position of each of these edges, which ascend.
pub fn positions(graph: &Graph, edges: &[Edge], kept: u32) -> Graph {
    let reaches = reaching_outputs(graph);
    let mut edges = edges.iter().peekable();
    let mut rewrite =
        Rewrite::with_signature(graph, Signature { outputs: kept, ..graph.signature().clone() });
    rewrite.each(|rewrite, id| {
        let is_ruleless = matches!(graph.op(id), Op::Call(_) | Op::Extra(_)) && graph.custom(id).is_none();
        match graph.op(id) {
            Op::Output(output) if output >= kept => {}
            Op::Trap(_) | Op::SkipDraw(_) => {}
            _ if is_ruleless && reaches[id.index()] && graph.varies(id) => differenced(rewrite, id),
            _ => rewrite.copy(id),
        }
        if let Some(edge) = edges.next_if(|edge| edge.node == id) {
            let args = rewrite.args(id);
            let position = edge.step.position(&mut rewrite.new, [args[0], args[args.len() - 1]]);
            rewrite.new.new_output(position);
        }
    });
    simplify(&rewrite.new.finish())
}

/// Takes the [`positions`] with their tangents, and leaves out the tangents of the `kept` outputs. What follows the values
/// is then each position's speed.
pub fn with_speeds(both: &Graph, kept: u32) -> Graph {
    let values = both.signature().outputs / 2;
    let wanted = with_outputs(both, |output| output < values || output >= values + kept);
    // The derivatives are only read, so the reverse sweep need not pass through them.
    let mut rewrite = Rewrite::new(&wanted);
    rewrite.each(|rewrite, id| match wanted.op(id) {
        Op::Output(output) if output >= values => {
            let args = rewrite.args(id);
            let stopped = rewrite.new.node(Op::StopGradient, &args);
            rewrite.copy_with(id, &[stopped]);
        }
        _ => rewrite.copy(id),
    });
    rewrite.new.finish()
}

/// Copies a result of a call that has no rule, and gives it slopes in the arguments that vary by central differences.
///
/// Such a call often transforms a draw alone, as a quantile function does. The payoff's own Greeks need no slope of
/// it, but the distance to a boundary does.
fn differenced(rewrite: &mut Rewrite<'_>, id: ValueId) {
    let graph = rewrite.old;
    let (call, result) = if let Op::Extra(k) = graph.op(id) { (graph.args(id)[0], k) } else { (id, 0) };
    let moving = rewrite.args(call);
    let ir = &mut rewrite.new;
    let is_varying_real = |&k: &usize| ir.graph().varies(moving[k]) && ir.graph().ty(moving[k]) == Type::Real;
    let varying: Vec<usize> = (0..moving.len()).filter(is_varying_real).collect();
    let mut held = moving.clone();
    varying.iter().for_each(|&k| held[k] = ir.node(Op::StopGradient, &[moving[k]]));
    let result_at = |ir: &mut Builder, args: &[ValueId]| {
        let first = ir.node(graph.op(call), args);
        if result == 0 { first } else { ir.node(Op::Extra(result), &[first]) }
    };
    let mut value = result_at(ir, &held);
    for &k in varying.iter().filter(|_| graph.ty(id) == Type::Real) {
        let size = ir.apply(Prim::Abs, &[held[k]]);
        let size = ir.with_real(Prim::Max, size, CALL_STEP);
        let step = ir.with_real(Prim::Mul, size, CALL_STEP);
        let [up, down] = [Prim::Add, Prim::Sub].map(|prim| {
            let mut args = held.clone();
            args[k] = ir.apply(prim, &[held[k], step]);
            result_at(ir, &args)
        });
        let (rise, run) = (ir.sub(up, down), ir.add(step, step));
        let (slope, change) = (ir.div(rise, run), ir.sub(moving[k], held[k]));
        let term = ir.chain(change, slope);
        value = ir.add(value, term);
    }
    rewrite.set(id, value);
}
