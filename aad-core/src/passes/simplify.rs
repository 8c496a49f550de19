//! Removes dead nodes, and folds and shares the rest again within their final segments.

use super::rewrite::{Rewrite, needed};
use crate::ir::Graph;

/// The same function with no node that its effects do not need.
pub fn simplify(graph: &Graph) -> Graph {
    let needed = needed(graph, |id| graph.op(id).is_effect(), |_| true);
    let mut rewrite = Rewrite::new(graph, graph.signature().clone());
    rewrite.new.reserve_for(graph);
    rewrite.each(|rewrite, id| {
        if needed[id.index()] {
            rewrite.copy(id);
        }
    });
    rewrite.new.finish()
}
