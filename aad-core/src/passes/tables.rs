//! Replaces the tables of a graph that is not hoisted with what a program can index.

use crate::ir::{Algebra, Builder, Graph, Op, Prim, Span, ValueId};

/// A program can index nothing but its uniforms, and needs no list of the draws that a path skips.
pub fn without_tables(graph: &Graph) -> Graph {
    let mut ir = Builder::new(graph.signature().clone());
    let mut moved: Vec<Option<ValueId>> = vec![None; graph.len()];
    for segment in graph.segments() {
        ir.start_segment();
        for id in segment {
            let value = |old: ValueId| moved[old.index()].expect("a value is copied before its uses");
            moved[id.index()] = match (graph.op(id), graph.args(id)) {
                (Op::Table | Op::SkipDraw(_), _) => None,
                (Op::Gather, &[table, index]) => Some(match span_of(graph, graph.args(table)) {
                    Some(span) => ir.node(Op::Lookup(span), &[value(index)]),
                    None => select_among(
                        &mut ir,
                        graph.args(table).iter().map(|&entry| value(entry)),
                        value(index),
                    ),
                }),
                (_, args) => ir.copy(graph, id, &args.iter().map(|&arg| value(arg)).collect::<Vec<_>>()),
            };
        }
    }
    ir.finish()
}

/// The inputs that the entries are, if they are consecutive ones.
fn span_of(graph: &Graph, entries: &[ValueId]) -> Option<Span> {
    let Op::Input(first) = graph.op(entries[0]) else { return None };
    let consecutive = entries.iter().zip(first..).all(|(&entry, input)| graph.op(entry) == Op::Input(input));
    consecutive.then_some(Span { first, len: entries.len() as u32 })
}

/// An index out of range chooses the last entry.
fn select_among(
    ir: &mut Builder,
    mut entries: impl DoubleEndedIterator<Item = ValueId>,
    index: ValueId,
) -> ValueId {
    let last = entries.next_back().expect("a table has entries");
    entries.zip(0..).fold(last, |other, (entry, position)| {
        let here = ir.with_int(Prim::IntEq, index, position);
        ir.select(here, entry, other)
    })
}
