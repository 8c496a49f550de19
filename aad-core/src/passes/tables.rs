//! Replaces the tables of a graph that is not hoisted with what a program can index.

use super::rewrite::Rewrite;
use crate::ir::{Graph, Op, Span, ValueId};

/// Turns a gather of consecutive inputs into a `Lookup`, and any other into selects, since a program can index
/// only its uniforms. It also drops the `SkipDraw` nodes, which no program needs.
pub fn without_tables(graph: &Graph) -> Graph {
    let mut rewrite = Rewrite::new(graph);
    rewrite.each(|rewrite, id| match (graph.op(id), graph.args(id)) {
        (Op::Table | Op::SkipDraw(_), _) => {}
        (Op::Gather, &[table, index]) => {
            let index = rewrite.value(index);
            let entry = match span_of(graph, graph.args(table)) {
                Some(span) => rewrite.new.node(Op::Lookup(span), &[index]),
                None => rewrite.new.select_among(&rewrite.args(table), index),
            };
            rewrite.set(id, entry);
        }
        _ => rewrite.copy(id),
    });
    rewrite.new.finish()
}

/// The inputs that the entries are, if they are consecutive ones.
fn span_of(graph: &Graph, entries: &[ValueId]) -> Option<Span> {
    let Op::Input(first) = graph.op(entries[0]) else { return None };
    let consecutive = entries.iter().zip(first..).all(|(&entry, input)| graph.op(entry) == Op::Input(input));
    consecutive.then_some(Span { first, len: entries.len() as u32 })
}
