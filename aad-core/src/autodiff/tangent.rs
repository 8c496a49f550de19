//! Forward mode: carries a tangent of the inputs alongside every value.
//!
//! Invariant: a missing tangent is zero. Formulas are in `rules`.

use rustc_hash::FxHashMap;

use super::activity::{active_nodes, no_rule};
use super::rules::Slope;
use super::{custom, rules};
use crate::Error;
use crate::ir::{Algebra, Graph, Op, Prim, Signature, Span, Type, ValueId};
use crate::passes::{Rewrite, simplify};

/// The graph with twice the inputs, outputs and sums: the second half of each is the tangent of the first.
/// The tangents of inactive inputs must be given as 0.
///
/// # Errors
/// A derivative must pass through a call.
pub fn tangent(graph: &Graph, active_inputs: &[bool]) -> Result<Graph, Error> {
    struct Usual;
    impl TangentWriter for Usual {}
    tangent_with(graph, active_inputs, &mut Usual)
}

/// Another way to write some nodes and their tangents.
pub(crate) trait TangentWriter {
    /// Adds a node's value to the new graph.
    fn copy(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId) {
        rewrite.copy(id);
    }

    /// A node's tangent, given those of the nodes before it and its own usual one.
    fn tangent(&mut self, _: &mut Rewrite<'_>, id: ValueId, tangents: &[Option<ValueId>]) -> Option<ValueId> {
        tangents[id.index()]
    }
}

/// [`tangent`], with some of the tangents written the caller's way.
pub(crate) fn tangent_with(
    graph: &Graph,
    active_inputs: &[bool],
    writer: &mut dyn TangentWriter,
) -> Result<Graph, Error> {
    let old = graph.signature();
    let mut signature = Signature { outputs: 2 * old.outputs, sums: 2 * old.sums, ..old.clone() };
    signature.inputs.resize(2 * old.inputs.len(), Type::Real);
    let active = active_nodes(graph, active_inputs);
    let wanted = wanted_tangents(graph, &active)?;

    let mut tangents = Tangents(vec![None; graph.len()]);
    let mut rewrite = Rewrite::with_signature(graph, signature);
    let mut from_rules = FxHashMap::<ValueId, Vec<Option<ValueId>>>::default();
    let mut failure = None;
    rewrite.each(|rewrite, id| {
        writer.copy(rewrite, id);
        if !wanted[id.index()] || failure.is_some() {
            return;
        }
        tangents.0[id.index()] = match graph.op(id) {
            Op::Custom(_) => match tangents.through_rule(rewrite, id, &active) {
                Ok(results) => from_rules.entry(id).or_insert(results)[0],
                Err(error) => return failure = Some(error),
            },
            Op::Extra(index) => from_rules[&graph.args(id)[0]][index as usize],
            _ => tangents.push_forward(rewrite, id),
        };
        tangents.0[id.index()] = writer.tangent(rewrite, id, &tangents.0);
    });
    failure.map_or_else(|| Ok(simplify(&rewrite.new.finish())), Err)
}

/// The outputs, and the active nodes whose tangents reach an output or a sum. None may be a call's result.
fn wanted_tangents(graph: &Graph, active: &[bool]) -> Result<Vec<bool>, Error> {
    let mut wanted = vec![false; graph.len()];
    let mut blocked = None;
    for id in graph.ids().rev() {
        match graph.op(id) {
            Op::Output(_) => wanted[id.index()] = true,
            Op::Accumulate(_) | Op::Scatter(_) => wanted[id.index()] = active[id.index()],
            _ if !wanted[id.index()] => continue,
            Op::Call(_) | Op::Extra(_) if graph.custom(id).is_none() => blocked = Some(id),
            // The node's first result may be an integer, and so inactive itself.
            Op::Extra(_) => wanted[graph.args(id)[0].index()] = true,
            _ => {}
        }
        for arg in graph.sources(id) {
            wanted[arg.index()] |= active[arg.index()];
        }
    }
    blocked.map_or(Ok(wanted), |id| Err(no_rule(graph, id)))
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
            Op::NoSmooth | Op::RampWidth | Op::StopGradient => return None,
            Op::Call(_) | Op::Custom(_) | Op::Extra(_) => unreachable!("their tangents come from rules"),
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

    fn through_rule(
        &self,
        rewrite: &mut Rewrite<'_>,
        id: ValueId,
        active: &[bool],
    ) -> Result<Vec<Option<ValueId>>, Error> {
        let graph = rewrite.old;
        let node = graph.custom(id).expect("the node is custom");
        custom::active_inputs(graph, id, active)?;
        let tangents: Vec<_> = node.inputs.iter().map(|input| self.0[input.index()]).collect();
        let args = graph.sources(id).iter().map(|&arg| rewrite.value(arg)).collect();
        let call = custom::Use { rule: node.rule, live: rewrite.value(node.live), args };
        let first = rewrite.value(id);
        let results = rewrite.new.results_of(first, node.results.len());
        call.push_forward(&mut rewrite.new, &results, &tangents)
    }

    fn through_prim(&self, rewrite: &mut Rewrite<'_>, id: ValueId, prim: Prim) -> Option<ValueId> {
        let (graph, args, result) = (rewrite.old, rewrite.args(id), rewrite.value(id));
        let old_args = graph.args(id);
        if let (Prim::Select, &[_, yes, no]) = (prim, old_args)
            && let (Some(yes), Some(no)) = (self.0[yes.index()], self.0[no.index()])
        {
            return Some(rewrite.new.select(args[0], yes, no));
        }
        let mut total = None;
        for (operand, &arg) in old_args.iter().enumerate() {
            let through = self.slope_through(rewrite, prim, arg, result);
            let Some((tangent, slope)) = through.or_else(|| {
                let tangent = self.of_operand(rewrite, id, prim, operand)?;
                Some((tangent, rules::slope(&mut rewrite.new, prim, &args, result, operand)))
            }) else {
                continue;
            };
            let ir = &mut rewrite.new;
            if let Some(share) = slope.carry(ir, tangent) {
                total = Some(total.map_or(share, |sum| ir.add(sum, share)));
            }
        }
        total
    }

    /// The tangent of an operand of the node `id`. It is 0 where the operand is infinite and `prim` has levelled off,
    /// as `norm_cdf(d1)` has in Black's formula with no volatility.
    fn of_operand(
        &self,
        rewrite: &mut Rewrite<'_>,
        id: ValueId,
        prim: Prim,
        operand: usize,
    ) -> Option<ValueId> {
        let arg = rewrite.old.args(id)[operand];
        let tangent = self.0[arg.index()]?;
        if !rules::levels_off(prim, operand) {
            return Some(tangent);
        }
        let (value, ir) = (rewrite.value(arg), &mut rewrite.new);
        let is_finite = if prim == Prim::Exp {
            // Only one end is flat, and this saves an operation in the step of nearly every model.
            ir.real_with(Prim::Lt, f64::NEG_INFINITY, value)
        } else {
            let size = ir.apply(Prim::Abs, &[value]);
            ir.with_real(Prim::Lt, size, f64::INFINITY)
        };
        let zero = ir.real(0.0);
        Some(ir.select(is_finite, tangent, zero))
    }

    /// The tangent of the operand of `arg` and the slope in it, if a rule reaches through `arg`.
    fn slope_through(
        &self,
        rewrite: &mut Rewrite<'_>,
        prim: Prim,
        arg: ValueId,
        result: ValueId,
    ) -> Option<(ValueId, Slope<ValueId>)> {
        let graph = rewrite.old;
        let Op::Prim(inner) = graph.op(arg) else { return None };
        let slope = rules::slope_through(prim, inner, result).filter(|_| graph.varies(arg))?;
        Some((self.of_operand(rewrite, arg, inner, 0)?, slope))
    }
}
