//! Finds the values that can have a derivative.

use super::rules;
use crate::ir::{Graph, Op, Prim, Type, ValueId};
use crate::{Error, ErrorKind};

/// For each node, whether a change in an active input, or in a draw if those are active, can reach it through slopes.
pub(crate) fn active_nodes(graph: &Graph, active_inputs: &[bool], active_draws: bool) -> Vec<bool> {
    let has_slope: Vec<bool> = Prim::ALL.iter().map(|&prim| rules::has_slope(prim)).collect();
    let mut active = vec![false; graph.len()];
    for id in graph.ids() {
        let any_active = |args: &[ValueId]| args.iter().any(|arg| active[arg.index()]);
        let reached = match graph.op(id) {
            Op::Input(index) => active_inputs[index as usize],
            Op::Draw(_) => active_draws,
            Op::Lookup(span) => active_inputs[span.places()].contains(&true),
            Op::Prim(prim) => has_slope[prim as usize] && any_active(graph.args(id)),
            Op::StopGradient => false,
            _ => any_active(graph.sources(id)),
        };
        active[id.index()] = reached && graph.ty(id) == Type::Real;
    }
    active
}

/// For each output, whether a change in an active input can reach it.
pub fn active_outputs(graph: &Graph, active_inputs: &[bool]) -> Vec<bool> {
    let active = active_nodes(graph, active_inputs, false);
    graph.output_nodes().iter().map(|id| active[id.index()]).collect()
}

/// For each node, whether it is active and a seed of one of the `seeded` outputs can reach it.
pub(crate) fn reached_nodes(graph: &Graph, active_inputs: &[bool], seeded: &[bool]) -> Vec<bool> {
    let active = active_nodes(graph, active_inputs, false);
    let mut reached = vec![false; graph.len()];
    for id in graph.ids().rev() {
        let sources = match graph.op(id) {
            Op::Output(output) if seeded.get(output as usize) == Some(&true) => {
                reached[id.index()] = active[id.index()];
                graph.args(id)
            }
            _ if !reached[id.index()] => continue,
            Op::Prim(Prim::Copysign | Prim::Gate) => &graph.args(id)[..1],
            _ => graph.sources(id),
        };
        sources.iter().for_each(|source| reached[source.index()] = active[source.index()]);
    }
    reached
}

/// The error for a derivative that must pass through a result of a call.
pub(super) fn no_rule(graph: &Graph, result: ValueId) -> Error {
    let call = if let Op::Extra(_) = graph.op(result) { graph.args(result)[0] } else { result };
    let Op::Call(function) = graph.op(call) else { unreachable!("only a call lacks a rule") };
    let name = graph.signature().functions[function as usize].name();
    let cause = format!("a derivative must pass through `{name}`, which is not traced and has no rule");
    Error::new(ErrorKind::Unsupported, cause).at(graph.site(call)).help(
        "give a native op a `pullback` or a `pushforward`; for second derivatives, put `#[differentiable]` \
         on that rule. Or mark the inputs that reach this line `#[aad(data)]`",
    )
}
