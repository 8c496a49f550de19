//! Removes the marks, which are the attributes of an `if` as `NoSmooth` and `RampWidth` nodes.

use crate::ir::Graph;
use crate::passes::bypass;

/// The simplified graph with each mark replaced by its mask, if it has any marks.
pub fn without_marks(graph: &Graph) -> Option<Graph> {
    graph.signature().has_marks.then(|| bypass(graph, |id| graph.op(id).is_mark().then(|| graph.args(id)[0])))
}
