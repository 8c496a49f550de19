//! Removes the marks, which are the `NoSmooth` nodes that `#[aad(no_smooth)]` leaves.

use crate::ir::{Graph, Op};
use crate::passes::bypass;

/// The simplified graph with each mark replaced by its mask, if it has any marks.
pub fn without_marks(graph: &Graph) -> Option<Graph> {
    let source = |id| (graph.op(id) == Op::NoSmooth).then(|| graph.args(id)[0]);
    graph.signature().has_marks.then(|| bypass(graph, source))
}
