//! A payoff's derivative along a direction, as a payoff of its own.
//!
//! Its gradient is the Hessian times that direction, and a kink of the first payoff is a jump of this one. So
//! the passes and the engine that serve first derivatives serve second ones as they are.

use crate::Error;
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Signature, ValueId};
use crate::passes::rewrite::Rewrite;
use crate::passes::{simplify, tangent_with};

/// The graph with twice the inputs, whose outputs are its derivatives along the second half of them. That
/// direction must be 0 for all but the `moving` inputs.
///
/// # Errors
/// A derivative must pass through a call.
pub fn slopes(graph: &Graph, moving: &[usize]) -> Result<Graph, Error> {
    let Signature { inputs, outputs, .. } = graph.signature();
    let mut active = vec![false; inputs.len()];
    moving.iter().for_each(|&input| active[input] = true);
    let both = tangent_with(graph, &active, by_shares)?;
    let mut rewrite = Rewrite::new(&both, Signature { outputs: *outputs, ..both.signature().clone() });
    rewrite.each(|rewrite, id| match both.op(id) {
        Op::Output(index) if index >= *outputs => {
            let args = rewrite.args(id);
            rewrite.new.effect(Op::Output(index - outputs), &args);
        }
        Op::Output(_) => {}
        _ => rewrite.copy(id),
    });
    Ok(simplify(&rewrite.new.finish()))
}

/// The tangent of a maximum or a minimum on a path, as each operand's times its share of 0, 1/2 or 1.
///
/// It equals the usual one. But it has one comparison for both operands, and a ramp there moves only the shares.
fn by_shares(ir: &mut Builder, prim: Prim, args: &[(ValueId, Option<ValueId>)]) -> Option<ValueId> {
    let &[mut first, mut second] = args else { return None };
    if matches!(prim, Prim::Max | Prim::Min) && !ir.graph().varies(first.0) {
        (first, second) = (second, first);
    }
    if !ir.graph().varies(first.0) && !ir.graph().varies(second.0) {
        return None;
    }
    let share = share_of_first(ir, prim, first.0, second.0)?;
    let rest = ir.real_with(Prim::Sub, 1.0, share);
    let terms = [(share, first.1), (rest, second.1)].map(|(share, tangent)| Some(ir.chain(share, tangent?)));
    terms.into_iter().flatten().reduce(|a, b| ir.add(a, b))
}

fn share_of_first(ir: &mut Builder, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
    let wins = match prim {
        Prim::Max => {
            let b = unless_nan(ir, b, f64::NEG_INFINITY);
            ir.apply(Prim::Lt, &[b, a])
        }
        Prim::Min => {
            let b = unless_nan(ir, b, f64::INFINITY);
            ir.apply(Prim::Lt, &[a, b])
        }
        Prim::AtLeast => ir.apply(Prim::Lt, &[b, a]),
        Prim::AtMost => ir.apply(Prim::Lt, &[a, b]),
        _ => return None,
    };
    let [none, half, all] = [0.0, 0.5, 1.0].map(|share| ir.real(share));
    let (is_tie, share) = (ir.apply(Prim::Eq, &[a, b]), ir.select(wins, all, none));
    Some(ir.select(is_tie, half, share))
}

/// A maximum drops a NaN, as it does the least of all values.
fn unless_nan(ir: &mut Builder, value: ValueId, loser: f64) -> ValueId {
    let (is_number, loser) = (ir.apply(Prim::Eq, &[value, value]), ir.real(loser));
    ir.select(is_number, value, loser)
}
