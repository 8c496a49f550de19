//! What the value of one mask says about the masks that it is made of.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Graph, Op, Prim, ValueId};

/// The mask of a loop that paths leave is a conjunction as long as the loop. Its latest terms are enough.
const MOST_FACTS: usize = 16;
/// How many levels of logic a question is followed through.
const LOGIC_DEPTH: u32 = 3;

/// Some masks, each with the value that it must have.
pub(super) struct Facts(SmallVec<[(ValueId, bool); MOST_FACTS + 1]>);

impl Facts {
    /// What holds where `mask` is `value`.
    pub fn given(graph: &Graph, mask: ValueId, value: bool) -> Self {
        let mut facts: SmallVec<_> = smallvec![(mask, value)];
        let mut next = 0;
        while next < facts.len() && facts.len() < MOST_FACTS {
            let (id, value) = facts[next];
            match (graph.op(id), value) {
                (Op::Prim(Prim::Not), _) => facts.push((graph.args(id)[0], !value)),
                (Op::Prim(Prim::And), true) | (Op::Prim(Prim::Or), false) => {
                    facts.extend(graph.args(id).iter().map(|&arg| (arg, value)));
                }
                _ => {}
            }
            next += 1;
        }
        Self(facts)
    }

    /// No node before this one can depend on a fact.
    pub fn earliest(&self) -> ValueId {
        self.0.iter().map(|&(id, _)| id).min().expect("the given mask is a fact")
    }

    /// A mask's value, if it is one of the facts.
    pub fn stated(&self, mask: ValueId) -> Option<bool> {
        self.0.iter().find(|&&(id, _)| id == mask).map(|&(_, value)| value)
    }

    /// Whether the facts are seen to make `mask` equal to `value`.
    pub fn imply(&self, graph: &Graph, mask: ValueId, value: bool) -> bool {
        self.imply_within(graph, mask, value, LOGIC_DEPTH)
    }

    /// What a value is where the facts hold, by way of the choices at its top that they decide.
    pub fn resolve(&self, graph: &Graph, mut id: ValueId) -> ValueId {
        for _ in 0..MOST_FACTS {
            id = match (graph.op(id), graph.args(id)) {
                (Op::Prim(Prim::Select), &[mask, yes, _]) if self.imply(graph, mask, true) => yes,
                (Op::Prim(Prim::Select), &[mask, _, no]) if self.imply(graph, mask, false) => no,
                _ => break,
            };
        }
        id
    }

    fn imply_within(&self, graph: &Graph, mask: ValueId, value: bool, depth: u32) -> bool {
        if let Some(stated) = self.stated(mask) {
            return stated == value;
        }
        let holds = |arg, value| depth > 0 && self.imply_within(graph, arg, value, depth - 1);
        let mut args = graph.args(mask).iter();
        match (graph.op(mask), value) {
            (Op::Prim(Prim::Not), _) => args.all(|&arg| holds(arg, !value)),
            (Op::Prim(Prim::And), true) | (Op::Prim(Prim::Or), false) => args.all(|&arg| holds(arg, value)),
            (Op::Prim(Prim::And | Prim::Or), _) => args.any(|&arg| holds(arg, value)),
            _ => false,
        }
    }
}
