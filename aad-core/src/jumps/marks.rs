//! Adds the attributes of an `if` to a graph, as `NoSmooth` and `RampWidth` nodes, and removes them again.

use crate::ir::{Builder, Graph, Op, ValueId};
use crate::passes::bypass;

/// What the user says about a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// `#[aad(no_smooth)]`.
    Exact,
    /// `#[aad(width = w)]`, with the half-width.
    Width(ValueId),
}

impl Mark {
    /// The same mask, with this mark on it.
    pub fn put_on(self, ir: &mut Builder, mask: ValueId) -> ValueId {
        match self {
            _ if ir.graph().as_const(mask).is_some() => mask,
            Self::Exact => ir.node(Op::NoSmooth, &[mask]),
            Self::Width(width) => ir.node(Op::RampWidth, &[mask, width]),
        }
    }
}

/// The simplified graph with each mark replaced by its mask, if it has any marks.
pub fn without_marks(graph: &Graph) -> Option<Graph> {
    graph.signature().has_marks.then(|| bypass(graph, |id| graph.op(id).is_mark().then(|| graph.args(id)[0])))
}
