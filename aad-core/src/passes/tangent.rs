//! Forward mode: carries a tangent of the inputs alongside every value.
//!
//! Invariant: a missing tangent is zero. Formulas are in `rules`.

use super::activity::{active_nodes, no_rule};
use super::rewrite::{Rewrite, needed};
use super::simplify;
use crate::ir::{Algebra, Graph, Op, Prim, Signature, Span, Type, ValueId};
use crate::{Error, rules};

/// The graph with twice the inputs, outputs and sums: the second half of each is the tangent of the first.
/// The tangents of inactive inputs must be given as 0.
///
/// # Errors
/// A derivative must pass through a call.
pub fn tangent(graph: &Graph, active_inputs: &[bool]) -> Result<Graph, Error> {
    let old = graph.signature();
    let mut signature = Signature { outputs: 2 * old.outputs, sums: 2 * old.sums, ..old.clone() };
    signature.inputs.resize(2 * old.inputs.len(), Type::Real);
    let active = active_nodes(graph, active_inputs);
    refuse_calls(graph, &active)?;

    let mut tangents = Tangents(vec![None; graph.len()]);
    let mut rewrite = Rewrite::new(graph, signature);
    rewrite.each(|rewrite, id| {
        rewrite.copy(id);
        if active[id.index()] || matches!(graph.op(id), Op::Output(_)) {
            tangents.0[id.index()] = tangents.push_forward(rewrite, id);
        }
    });
    Ok(simplify(&rewrite.new.finish()))
}

/// Fails if the tangent of a call's result would reach an output or a sum.
fn refuse_calls(graph: &Graph, active: &[bool]) -> Result<(), Error> {
    let is_result = |id| matches!(graph.op(id), Op::Output(_) | Op::Accumulate(_) | Op::Scatter(_));
    let wanted = needed(graph, is_result, |id| active[id.index()]);
    let is_call = |id| matches!(graph.op(id), Op::Call(_) | Op::Extra(_));
    let blocked = graph.ids().find(|&id| wanted[id.index()] && active[id.index()] && is_call(id));
    blocked.map_or(Ok(()), |id| Err(no_rule(graph, id)))
}

struct Tangents(Vec<Option<ValueId>>);

impl Tangents {
    fn push_forward(&self, rewrite: &mut Rewrite<'_>, id: ValueId) -> Option<ValueId> {
        let graph = rewrite.old;
        let old = graph.signature();
        let shifted = |span: Span, by: u32| Span { first: span.first + by, ..span };
        let inputs = old.inputs.len() as u32;
        let (op, differentiated) = match graph.op(id) {
            Op::Prim(prim) => return self.through_prim(rewrite, id, prim),
            Op::Input(index) => (Op::Input(inputs + index), 0..0),
            Op::Lookup(span) => (Op::Lookup(shifted(span, inputs)), 0..0),
            Op::Table => (Op::Table, 0..graph.args(id).len()),
            Op::Gather => (Op::Gather, 0..1),
            Op::Output(index) => (Op::Output(old.outputs + index), 0..1),
            Op::Accumulate(index) => (Op::Accumulate(old.sums + index), 0..1),
            Op::Scatter(span) => (Op::Scatter(shifted(span, old.sums)), 1..2),
            Op::Const(_) | Op::Draw(_) | Op::Seed(_) | Op::Trap(_) | Op::SkipDraw(_) => return None,
            // `refuse_calls` has shown that no result needs this tangent.
            Op::Call(_) | Op::Extra(_) => return None,
        };
        let mut args = rewrite.args(id);
        for position in differentiated {
            args[position] =
                self.0[graph.args(id)[position].index()].unwrap_or_else(|| rewrite.new.real(0.0));
        }
        if op.is_effect() {
            rewrite.new.effect(op, &args);
            return None;
        }
        Some(rewrite.new.node(op, &args))
    }

    fn through_prim(&self, rewrite: &mut Rewrite<'_>, id: ValueId, prim: Prim) -> Option<ValueId> {
        let (args, result) = (rewrite.args(id), rewrite.value(id));
        let ir = &mut rewrite.new;
        let mut total = None;
        for (operand, arg) in rewrite.old.args(id).iter().enumerate() {
            if let Some(tangent) = self.0[arg.index()]
                && let Some(share) = rules::slope(ir, prim, &args, result, operand).carry(ir, tangent)
            {
                total = Some(total.map_or(share, |sum| ir.add(sum, share)));
            }
        }
        total
    }
}
