//! Rewrites the comparisons that hide their boundary, so that each has a position that passes through 0.
//!
//! Invariant: every output keeps its bits.

use crate::ir::{Algebra, Builder, Graph, Op, Prim, ValueId};
use crate::passes::{Rewrite, simplify};

/// The same function, in the form in which edges are found.
pub fn expose(graph: &Graph) -> Graph {
    let mut rewrite = Rewrite::new(graph);
    rewrite.each(|rewrite, id| {
        let args = rewrite.args(id);
        let ir = &mut rewrite.new;
        let exposed = match (graph.op(id), &args[..]) {
            _ if !graph.varies(id) => None,
            (Op::Prim(Prim::Eq), &[a, b]) => wins(ir, a, b).or_else(|| wins(ir, b, a)),
            (Op::Prim(Prim::IntLt), &[a, b]) => total_order(ir, a, b),
            _ => None,
        };
        match exposed {
            Some(value) => rewrite.set(id, value),
            None => rewrite.copy_with(id, &args),
        }
    });
    simplify(&rewrite.new.finish())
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

/// `this == best` as a comparison with the other operand, if `best` is a maximum or a minimum that has `this`
/// as an operand. That is how a payoff asks which one won, and how the slope of a maximum is written.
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
