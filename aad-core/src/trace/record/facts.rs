//! What follows from a mask's being true: `!a & b` says that `a` is false and `b` is true.
//!
//! A flag that a loop carries is a chain as long as the loop, and each iteration may open a frame on it. Following the whole
//! chain each time would be quadratic, so it is followed only as far back as the mask that is asked about.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::ir::{Graph, Op, Prim, ValueId};

#[derive(Default)]
pub(super) struct Facts {
    known: FxHashMap<ValueId, bool>,
    /// The facts that are yet to be followed, latest mask first. A mask's operands are earlier than it is.
    pending: BinaryHeap<(ValueId, bool)>,
}

impl Facts {
    pub fn assume(&mut self, mask: ValueId) {
        self.pending.push((mask, true));
    }

    pub fn value_of(&mut self, graph: &Graph, mask: ValueId) -> Option<bool> {
        while self.pending.peek().is_some_and(|&(latest, _)| latest >= mask) {
            self.follow_latest(graph);
        }
        self.known.get(&mask).copied()
    }

    pub fn all(&mut self, graph: &Graph) -> impl Iterator<Item = (ValueId, bool)> + use<'_> {
        while !self.pending.is_empty() {
            self.follow_latest(graph);
        }
        self.known.iter().map(|(&mask, &value)| (mask, value))
    }

    fn follow_latest(&mut self, graph: &Graph) {
        let Some((mask, value)) = self.pending.pop() else { return };
        if self.known.insert(mask, value).is_some() {
            return;
        }
        match (graph.op(mask), value) {
            (Op::Prim(Prim::Not), _) => self.pending.push((graph.args(mask)[0], !value)),
            (Op::Prim(Prim::And), true) | (Op::Prim(Prim::Or), false) => {
                self.pending.extend(graph.args(mask).iter().map(|&arg| (arg, value)));
            }
            _ => {}
        }
    }
}
