//! Rewrites a graph so that fewer of its values read one mask twice.
//!
//! A mask that is read twice becomes a weight squared when it is smoothed, and a lopsided ramp has a bias of
//! the order of its width, where an even one has the width's square. So each arm of a choice, and each side
//! of a conjunction, is simplified by what is known where it counts: `alive && !(alive && hit)` becomes
//! `alive && !hit`.
//!
//! Invariant: every output keeps its bits, but for the sign of a zero that a rounding gives.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::facts::Facts;
use super::grids::grids;
use crate::ir::{Algebra, Builder, Graph, Op, Origin, Prim, Scalar, ValueId};
use crate::passes::{Rewrite, simplify};

/// How far below a node a mask is looked for. It bounds the recursion, and the work per node.
const DEPTH: u32 = 6;

/// The same function, in the form in which edges are found and smoothed.
pub fn untangle(graph: &Graph) -> Graph {
    let mut rewrite = Rewrite::new(graph);
    let cells: FxHashSet<ValueId> =
        grids(graph).iter().flat_map(|grid| &grid.nodes).map(|node| node.0).collect();
    rewrite.each(|rewrite, id| {
        let untangled = match graph.op(id) {
            Op::Prim(prim) if graph.varies(id) && !cells.contains(&id) => {
                let args = rewrite.args(id);
                untangled(&mut rewrite.new, prim, &args, graph.origin(id))
            }
            _ => None,
        };
        match untangled {
            Some(value) => rewrite.set(id, value),
            None => rewrite.copy(id),
        }
    });
    simplify(&rewrite.new.finish())
}

fn untangled(ir: &mut Builder, prim: Prim, args: &[ValueId], origin: Origin) -> Option<ValueId> {
    match (prim, args) {
        (Prim::And | Prim::Or, &[a, b]) => {
            let b = where_mask_is(ir, a, prim == Prim::And, b);
            let a = where_mask_is(ir, b, prim == Prim::And, a);
            Some(ir.at(origin).apply(prim, &[a, b]))
        }
        (Prim::Select, &[mask, yes, no]) => {
            let (yes, no) = (where_mask_is(ir, mask, true, yes), where_mask_is(ir, mask, false, no));
            Some(ir.at(origin).select(mask, yes, no))
        }
        (Prim::Eq, &[a, b]) => wins(ir, a, b).or_else(|| wins(ir, b, a)),
        (Prim::IntLt, &[a, b]) => total_order(ir.at(origin), a, b),
        (Prim::Floor | Prim::Ceil | Prim::Trunc | Prim::ToInt, &[a]) if !origin.is_ramp => {
            let widened = off_the_steps(ir.on_ramp(), prim, a, 2);
            Some(ir.at(origin).apply(prim, &[widened]))
        }
        _ => None,
    }
}

/// A value that is rounded as `id` is, with up to `depth` constant limits each moved to the middle of its step.
///
/// `x.clamp(0.0, 8.0) as usize` piles paths onto a step, and they would make the ramp of every step one-sided.
fn off_the_steps(ir: &mut Builder, rounding: Prim, id: ValueId, depth: u32) -> ValueId {
    use Prim::*;
    let graph = ir.graph();
    let (Op::Prim(prim @ (Max | Min | AtLeast | AtMost)), &[value, limit], 1..) =
        (graph.op(id), graph.args(id), depth)
    else {
        return id;
    };
    // Single precision must hold the half too.
    let Some(limit) = graph.as_const(limit).map(f64::from_word).filter(|limit| limit.abs() < 1e6) else {
        return id;
    };
    let middle = match rounding {
        Floor => limit.floor() + 0.5,
        Ceil => limit.ceil() - 0.5,
        _ => limit.trunc() + 0.5_f64.copysign(limit),
    };
    let value = off_the_steps(ir, rounding, value, depth - 1);
    ir.with_real(prim, value, middle)
}

/// `total_cmp`'s comparison of bits, as one of reals wherever the two agree. That gives it a position.
fn total_order(ir: &mut Builder, a: ValueId, b: ValueId) -> Option<ValueId> {
    let reals = [a, b].map(|key| real_of_key(ir.graph(), key));
    if reals == [None, None] {
        return None;
    }
    let mut real = |key, real: Option<ValueId>| {
        real.or_else(|| {
            let key = ir.graph().as_const(key)? as i64;
            Some(ir.real(f64::from_bits(if key < 0 { key ^ i64::MAX } else { key } as u64)))
        })
    };
    let (x, y) = (real(a, reals[0])?, real(b, reals[1])?);
    let [less, greater] = [[x, y], [y, x]].map(|pair| ir.apply(Prim::Lt, &pair));
    let (differ, by_bits) = (ir.apply(Prim::Or, &[less, greater]), ir.apply(Prim::IntLt, &[a, b]));
    let exact =
        |mask| if ir.graph().as_const(mask).is_some() { mask } else { ir.node(Op::NoSmooth, &[mask]) };
    let [differ, by_bits] = [differ, by_bits].map(exact);
    Some(ir.select(differ, less, by_bits))
}

/// The real that an integer is the key of, in the total order: its bits, with the negative ones reversed.
fn real_of_key(graph: &Graph, key: ValueId) -> Option<ValueId> {
    let args = |id, prim| (graph.op(id) == Op::Prim(prim)).then(|| graph.args(id));
    let &[sign, reversed, bits] = args(key, Prim::Select)? else { return None };
    let is_int = |id, value: i64| graph.as_const(id) == Some(value as u64);
    let is_sign = matches!(*args(sign, Prim::IntLt)?, [of, zero] if of == bits && is_int(zero, 0));
    let flips = args(reversed, Prim::BitXor)?;
    let is_reversed = flips.contains(&bits) && flips.iter().any(|&arg| is_int(arg, i64::MAX));
    (is_sign && is_reversed).then_some(args(bits, Prim::ToBits)?[0])
}

/// A value that equals `id` wherever `mask` is `value`.
fn where_mask_is(ir: &mut Builder, mask: ValueId, value: bool, id: ValueId) -> ValueId {
    if !ir.graph().varies(mask) {
        return id;
    }
    let facts = Facts::given(ir.graph(), mask, value);
    restrict(ir, id, (&facts, facts.earliest()), DEPTH)
}

fn restrict(ir: &mut Builder, id: ValueId, known: (&Facts, ValueId), depth: u32) -> ValueId {
    let (graph, (facts, earliest)) = (ir.graph(), known);
    if id < earliest || !graph.varies(id) {
        return id;
    }
    if let Some(value) = facts.stated(id) {
        return ir.mask(value);
    }
    let (op, origin) = (graph.op(id), graph.origin(id));
    if depth == 0 || !(matches!(op, Op::Prim(_) | Op::StopGradient) || op.is_mark()) {
        return id;
    }
    let depth = depth.saturating_sub(op.cost());
    let old: SmallVec<[ValueId; 3]> = graph.args(id).into();
    let new: SmallVec<[ValueId; 3]> = old.iter().map(|&arg| restrict(ir, arg, known, depth)).collect();
    if new == old { id } else { ir.at(origin).node(op, &new) }
}

/// `this == best` as a comparison with the other operand, if `best` is a maximum or a minimum that has `this`
/// as an operand. That is how a payoff asks which one won, and it then has two sides for a ramp to span.
fn wins(ir: &mut Builder, this: ValueId, best: ValueId) -> Option<ValueId> {
    let (Op::Prim(prim), &[first, second]) = (ir.graph().op(best), ir.graph().args(best)) else {
        return None;
    };
    let other = [(first, second), (second, first)].into_iter().find(|pair| pair.0 == this)?.1;
    let [low, high] = match prim {
        Prim::Max | Prim::AtLeast => [other, this],
        Prim::Min | Prim::AtMost => [this, other],
        _ => return None,
    };
    // A clamp keeps a NaN, so its limit never beats one.
    if matches!(prim, Prim::AtLeast | Prim::AtMost) && this != first {
        return Some(ir.apply(Prim::Le, &[low, high]));
    }
    let (loses, is_number) = (ir.apply(Prim::Lt, &[high, low]), ir.apply(Prim::Eq, &[this, this]));
    let holds = ir.not(loses);
    Some(ir.and(holds, is_number))
}
