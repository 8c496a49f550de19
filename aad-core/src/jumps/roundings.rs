//! Roundings that are so fine, as that of a price to cents is, that they act as the number which they round.
//!
//! A search could follow their steps one by one. But a comparison of the result changes at one step in thousands, which
//! the arcs would seldom meet. So the search sees no rounding at all, and the pathwise Greeks give it a slope of 1.

use super::edges::{classifies, reaching_outputs, spread_upstream};
use super::feeds;
use crate::ir::{Algebra, Graph, Op, Prim, ValueId};
use crate::passes::{Rewrite, simplify};

/// The real that a node rounds, if its result is a real too.
pub fn rounded_by(graph: &Graph, id: ValueId) -> Option<ValueId> {
    use Prim::*;
    match (graph.op(id), graph.args(id)) {
        (Op::Prim(Floor | Ceil | Round | RoundEven | Trunc), &[x]) => Some(x),
        (Op::Prim(ToReal), &[int]) if graph.op(int) == Op::Prim(ToInt) => Some(graph.args(int)[0]),
        _ => None,
    }
}

/// The graph without the roundings at these nodes, which must be in ascending order.
pub fn unrounded(graph: &Graph, roundings: &[ValueId]) -> Graph {
    replace(graph, roundings, |rewrite, id, x| {
        // A directed rounding moves a number by half a step on average, but leaves a coupon of 0 where it is.
        let ir = &mut rewrite.new;
        let at_least = ir.with_real(Prim::Max, x, -1.0);
        let within = ir.with_real(Prim::Min, at_least, 1.0);
        let outward = ir.with_real(Prim::Mul, within, 0.5);
        let half = ir.apply(Prim::Abs, &[outward]);
        let mean = match graph.op(id) {
            Op::Prim(Prim::Round | Prim::RoundEven) => x,
            Op::Prim(Prim::Floor) => ir.sub(x, half),
            Op::Prim(Prim::Ceil) => ir.add(x, half),
            _ => ir.sub(x, outward),
        };
        rewrite.set(id, mean);
    })
}

/// The graph in which the roundings at these nodes keep their values and have a slope of 1. The nodes must be in
/// ascending order.
pub fn with_unit_slopes(graph: &Graph, roundings: &[ValueId]) -> Graph {
    replace(graph, roundings, |rewrite, id, x| {
        let args = rewrite.args(id);
        let ir = &mut rewrite.new;
        // The slope comes from a term that is the operand less itself. That is 0 only if the operand is finite.
        let x = ir.with_real(Prim::Max, x, f64::MIN);
        let x = ir.with_real(Prim::Min, x, f64::MAX);
        let [still, rounded] =
            [(Op::StopGradient, &[x][..]), (graph.op(id), &args)].map(|(op, args)| ir.node(op, args));
        let zero = ir.sub(still, x);
        let value = ir.sub(rounded, zero);
        rewrite.set(id, value);
    })
}

fn replace(graph: &Graph, roundings: &[ValueId], by: impl Fn(&mut Rewrite<'_>, ValueId, ValueId)) -> Graph {
    let mut rewrite = Rewrite::new(graph);
    rewrite.each(|rewrite, id| {
        match rounded_by(graph, id).filter(|_| roundings.binary_search(&id).is_ok()) {
            Some(x) => by(rewrite, id, rewrite.value(x)),
            None => rewrite.copy(id),
        }
    });
    simplify(&rewrite.new.finish())
}

/// For each node, whether it leads to a test that reaches an output: one for equality with anything but 0, or, with
/// `orders`, any comparison of two values.
pub fn compared(graph: &Graph, orders: bool) -> Vec<bool> {
    let reaches = reaching_outputs(graph);
    let compares = |id: ValueId| match graph.op(id) {
        _ if !reaches[id.index()] || classifies(graph, id) => false,
        Op::Prim(Prim::Eq | Prim::Ne) => {
            orders || graph.args(id).iter().all(|&arg| graph.as_const(arg) != Some(0))
        }
        op => orders && matches!(op, Op::Prim(Prim::Lt | Prim::Le | Prim::IntLt)),
    };
    let mut found: Vec<bool> = graph.ids().map(compares).collect();
    spread_upstream(graph, &mut found, feeds);
    found
}
