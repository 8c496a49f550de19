//! Folds a graph at one market.

use super::rewrite::Rewrite;
use crate::ir::{Algebra, Graph, Op, Word};

/// For each output, whether it can differ between paths when the inputs have these values. An output that the
/// draws reach only through arms which those values switch off cannot.
pub fn varying_outputs(graph: &Graph, inputs: &[Word]) -> Vec<bool> {
    let mut varies = vec![false; graph.signature().outputs as usize];
    Rewrite::new(graph, graph.signature().clone()).each(|rewrite, id| match graph.op(id) {
        Op::Input(index) => {
            let constant = rewrite.new.constant(graph.ty(id), inputs[index as usize]);
            rewrite.set(id, constant);
        }
        Op::Output(index) => varies[index as usize] = rewrite.new.graph().varies(rewrite.args(id)[0]),
        _ => rewrite.copy(id),
    });
    varies
}
