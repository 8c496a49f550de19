//! Dead code elimination. Copying the live nodes that depend on a draw or a seed also folds and merges them again, which
//! finds more than the recorder did, because the segments are final by now.

use super::rewrite::Rewrite;
use crate::ir::{Algebra, Graph, Op, Signature, ValueId, Word};

/// The same function with no node that its effects do not need.
pub fn simplify(graph: &Graph) -> Graph {
    let live = live_nodes(graph, Op::is_effect);
    let mut rewrite = Rewrite::new(graph);
    rewrite.new.reserve(graph.len());
    rewrite.each(|rewrite, id| {
        if live[id.index()] {
            rewrite.keep(id);
        }
    });
    rewrite.new.finish()
}

/// For each node, whether it is a root or a root depends on it.
pub(crate) fn live_nodes(graph: &Graph, is_root: impl Fn(Op) -> bool) -> Vec<bool> {
    let mut live = vec![false; graph.len()];
    for id in graph.ids().rev() {
        live[id.index()] |= is_root(graph.op(id));
        if live[id.index()] {
            graph.args(id).iter().for_each(|arg| live[arg.index()] = true);
        }
    }
    live
}

/// The simplified graph, in which each node for which `source` names an earlier one is replaced by that one.
pub(crate) fn bypass(graph: &Graph, source: impl Fn(ValueId) -> Option<ValueId>) -> Graph {
    let mut rewrite = Rewrite::new(graph);
    rewrite.each(|rewrite, id| match source(id) {
        Some(source) => rewrite.set(id, rewrite.value(source)),
        None => rewrite.copy(id),
    });
    simplify(&rewrite.new.finish())
}

/// The simplified graph with only the outputs that are kept, which stay in their order.
pub fn with_outputs(graph: &Graph, is_kept: impl Fn(u32) -> bool) -> Graph {
    let kept: Vec<u32> = (0..graph.signature().outputs).filter(|&output| is_kept(output)).collect();
    let signature = Signature { outputs: kept.len() as u32, ..graph.signature().clone() };
    let mut rewrite = Rewrite::with_signature(graph, signature);
    rewrite.each(|rewrite, id| match graph.op(id) {
        Op::Output(output) => {
            if let Ok(place) = kept.binary_search(&output) {
                let args = rewrite.args(id);
                rewrite.new.effect(Op::Output(place as u32), &args);
            }
        }
        _ => rewrite.copy(id),
    });
    simplify(&rewrite.new.finish())
}

/// For each output, whether it can differ between paths when the inputs have these values. An output that the
/// draws reach only through arms which those values switch off cannot.
pub fn varying_outputs(graph: &Graph, inputs: &[Word]) -> Vec<bool> {
    let mut varies = vec![false; graph.signature().outputs as usize];
    Rewrite::new(graph).each(|rewrite, id| match graph.op(id) {
        Op::Input(index) => {
            let constant = rewrite.new.constant(graph.ty(id), inputs[index as usize]);
            rewrite.set(id, constant);
        }
        Op::Output(index) => varies[index as usize] = rewrite.new.graph().varies(rewrite.args(id)[0]),
        _ => rewrite.copy(id),
    });
    varies
}
