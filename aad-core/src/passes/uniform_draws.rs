//! Finds the draws that a payoff reads only as uniform numbers, so that a generator need not go to a normal and back.

use super::bypass;
use crate::ir::{Graph, Op, Prim, ValueId};

/// For each slot, whether the graph reads its draw, and only through the normal distribution function.
pub fn uniform_slots(graph: &Graph) -> Vec<bool> {
    let mut slots = vec![None; graph.signature().draws as usize];
    for id in graph.ids() {
        for &arg in graph.args(id) {
            if let Op::Draw(slot) = graph.op(arg) {
                *slots[slot as usize].get_or_insert(true) &= graph.op(id) == Op::Prim(Prim::NormCdf);
            }
        }
    }
    slots.into_iter().map(|is_uniform| is_uniform == Some(true)).collect()
}

/// The graph in which the draw in each of those slots stands for its uniform number.
pub fn with_uniform_draws(graph: &Graph, is_uniform: &[bool]) -> Graph {
    let is_uniform_draw =
        |&arg: &ValueId| matches!(graph.op(arg), Op::Draw(slot) if is_uniform[slot as usize]);
    bypass(graph, |id| match graph.op(id) {
        Op::Prim(Prim::NormCdf) => Some(graph.args(id)[0]).filter(is_uniform_draw),
        _ => None,
    })
}
