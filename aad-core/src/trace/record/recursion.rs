//! Ends a recursion that a condition on reals ends, as in `if x >= 0.0 { .. } else { 1.0 - f(-x) }`.
//!
//! Both arms of a branch are recorded, so such a function would call itself for ever. But the conditions under which
//! the inner call is made bound its argument: here `x < 0`, so `-x > 0`, and the inner comparison holds on every live
//! path. Rounding is monotonic, so bounds that are computed in floating point are exact.

use super::{Mask, Raw, recorder, traps};
use crate::ir::{Graph, Op, Prim, Scalar, ValueId};

/// How many operations are looked through in search of a bounded value.
const SEARCH_DEPTH: u32 = 4;
/// How many conditions are looked at, which keeps a deep recursion from taking quadratic time.
const MOST_FACTS: usize = 64;

/// The result of a comparison, as a constant if it is made within a recursion whose conditions settle it.
pub(super) fn settled(comparison: Mask) -> Mask {
    let Raw::Node(node) = comparison.0 else { return comparison };
    let answer = recorder::with(|recorder| {
        let (graph, frames) = (recorder.builder.graph(), &mut recorder.frames);
        let facts = frames.is_recursing().then(|| frames.facts(graph, MOST_FACTS).into_iter())?;
        let known =
            Known { graph, orders: facts.filter_map(|(mask, holds)| order(graph, mask, holds)).collect() };
        [true, false]
            .into_iter()
            .find(|&holds| order(graph, recorder.id(node), holds).is_some_and(|it| known.implies(it)))
    });
    let Some(holds) = answer else { return comparison };
    if holds {
        // The bounds say nothing of a NaN, for which every comparison is false.
        traps::trap(comparison.negated(), "this compares a NaN in a function that calls itself", &[]);
    }
    Mask::new(holds)
}

/// The statement that one real is below another, unless either is NaN.
#[derive(Clone, Copy)]
struct Order {
    lesser: ValueId,
    greater: ValueId,
    is_strict: bool,
}

/// What it means for a mask to have this value, if it compares two reals.
fn order(graph: &Graph, mask: ValueId, holds: bool) -> Option<Order> {
    let (Op::Prim(prim @ (Prim::Lt | Prim::Le)), &[a, b]) = (graph.op(mask), graph.args(mask)) else {
        return None;
    };
    let (lesser, greater) = if holds { (a, b) } else { (b, a) };
    Some(Order { lesser, greater, is_strict: holds == (prim == Prim::Lt) })
}

/// What holds on the live paths.
struct Known<'a> {
    graph: &'a Graph,
    orders: Vec<Order>,
}

impl Known<'_> {
    fn implies(&self, claim: Order) -> bool {
        let is_stated = |fact: &Order| {
            (fact.lesser, fact.greater) == (claim.lesser, claim.greater)
                && (fact.is_strict || !claim.is_strict)
        };
        let [_, high] = self.bounds(claim.lesser, SEARCH_DEPTH);
        let [low, _] = self.bounds(claim.greater, SEARCH_DEPTH);
        self.orders.iter().any(is_stated) || high < low || (high == low && !claim.is_strict)
    }

    /// The least and the greatest value of a real that is not NaN.
    fn bounds(&self, id: ValueId, depth: u32) -> [f64; 2] {
        let [mut low, mut high] =
            self.bounds_from_operands(id, depth).unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let constant = |id| self.graph.as_const(id).map(f64::from_word);
        for &Order { lesser, greater, is_strict } in &self.orders {
            if let Some(limit) = constant(greater).filter(|_| lesser == id) {
                high = high.min(if is_strict { limit.next_down() } else { limit });
            } else if let Some(limit) = constant(lesser).filter(|_| greater == id) {
                low = low.max(if is_strict { limit.next_up() } else { limit });
            }
        }
        [low, high]
    }

    fn bounds_from_operands(&self, id: ValueId, depth: u32) -> Option<[f64; 2]> {
        if let Some(word) = self.graph.as_const(id) {
            return Some([f64::from_word(word); 2]);
        }
        let (Op::Prim(prim), depth) = (self.graph.op(id), depth.checked_sub(1)?) else { return None };
        let operand = |k: usize| self.bounds(self.graph.args(id)[k], depth);
        let from_corners = |operation: fn(f64, f64) -> f64| {
            let ([a, b], [c, d]) = (operand(0), operand(1));
            let mut corners = [operation(a, c), operation(a, d), operation(b, c), operation(b, d)];
            corners.sort_by(f64::total_cmp);
            (!corners.iter().any(|corner| corner.is_nan())).then_some([corners[0], corners[3]])
        };
        match prim {
            Prim::Neg => Some([-operand(0)[1], -operand(0)[0]]),
            Prim::Abs => Some([operand(0)[0].max(-operand(0)[1]).max(0.0), f64::INFINITY]),
            Prim::Add => from_corners(|a, b| a + b),
            Prim::Sub => from_corners(|a, b| a - b),
            Prim::Mul => from_corners(|a, b| a * b),
            Prim::Div if operand(1)[0] > 0.0 || operand(1)[1] < 0.0 => from_corners(|a, b| a / b),
            _ => None,
        }
    }
}
