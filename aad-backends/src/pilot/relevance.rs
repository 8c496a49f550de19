//! Finds the nodes that a market has switched off: by a flag, by a factor of 0, or by making two arms equal.

use aad_core::ir::{Graph, Op, Prim, Scalar};
use aad_core::jumps::feeds;

use super::machine::Visit;

pub(super) struct Relevance<'a> {
    graph: &'a Graph,
    /// For each node, a bit for each of its first operands that has made no difference so far.
    idle: Vec<u8>,
}

impl<'a> Relevance<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, idle: vec![u8::MAX; graph.len()] }
    }

    /// Takes in one node's values on a block of paths.
    #[inline]
    pub fn note(&mut self, Visit { id, args, .. }: &Visit<'_>) {
        let idle = &mut self.idle[id.index()];
        if *idle == 0 {
            return;
        }
        let fixed = |k: usize| (!self.graph.varies(self.graph.args(*id)[k])).then_some(args[k][0]);
        let absorbing = |absorbs: fn(u64) -> bool| {
            u8::from(fixed(1).is_some_and(absorbs)) | u8::from(fixed(0).is_some_and(absorbs)) << 1
        };
        *idle &= match self.graph.op(*id) {
            Op::Prim(Prim::Mul | Prim::Chain) => absorbing(|word| f64::from_word(word) == 0.0),
            Op::Prim(Prim::And) => absorbing(|word| !bool::from_word(word)),
            Op::Prim(Prim::Or) => absorbing(bool::from_word),
            Op::Prim(Prim::Select) => {
                let untaken = fixed(0).map_or(0, |mask| if bool::from_word(mask) { 0b100 } else { 0b010 });
                untaken | u8::from(args[1] == args[2])
            }
            _ => 0,
        };
    }

    /// For each node, whether it can still reach an output.
    pub fn nodes(&self) -> Vec<bool> {
        let graph = self.graph;
        let mut relevant: Vec<bool> = graph.ids().map(|id| matches!(graph.op(id), Op::Output(_))).collect();
        for id in graph.ids().rev() {
            if relevant[id.index()] {
                for (k, arg) in feeds(graph, id).iter().enumerate() {
                    relevant[arg.index()] |= k >= 3 || self.idle[id.index()] >> k & 1 == 0;
                }
            }
        }
        relevant
    }
}
