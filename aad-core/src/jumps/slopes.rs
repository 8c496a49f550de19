//! A payoff's derivative along a direction, as a payoff of its own.
//!
//! Its gradient is the Hessian times that direction, and a kink of the first payoff is a jump of this one. So
//! the passes and the engine that serve first derivatives serve second ones as they are.

use super::kinks::Kinks;
use crate::Error;
use crate::autodiff::tangent_with;
use crate::ir::{Graph, Op, Signature};
use crate::passes::{Rewrite, simplify};

/// The graph with twice the inputs, whose outputs are its derivatives along the second half of them. That
/// direction must be 0 for all but the `moving` inputs.
///
/// # Errors
/// A derivative must pass through a call.
pub fn slopes(graph: &Graph, moving: &[usize]) -> Result<Graph, Error> {
    let Signature { inputs, outputs, .. } = graph.signature();
    let mut active = vec![false; inputs.len()];
    moving.iter().for_each(|&input| active[input] = true);
    let both = tangent_with(graph, &active, &mut Kinks::of(graph))?;
    let mut rewrite =
        Rewrite::with_signature(&both, Signature { outputs: *outputs, ..both.signature().clone() });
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
