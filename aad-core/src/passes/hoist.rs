//! Splits a graph into the work that is the same on every path and the work that is not.
//!
//! Invariant: the body holds no `Table`, `Gather` or `SkipDraw`, and each of its operations depends on a draw
//! or a seed.

use rustc_hash::FxHashMap;

use super::rewrite::{Rewrite, needed};
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Signature, Span, ValueId};

/// A graph in two parts.
pub struct Hoisted {
    /// Runs once. It has the graph's inputs, and its outputs are the body's inputs.
    pub prologue: Graph,
    /// Runs on every path. It has the graph's draws, seeds, outputs and sums.
    pub body: Graph,
}

/// Moves everything that depends on no draw and no seed into a prologue.
pub fn hoist(graph: &Graph) -> Hoisted {
    let is_root = |id| graph.op(id).is_effect() && !matches!(graph.op(id), Op::SkipDraw(_));
    let live = needed(graph, is_root, |_| true);
    let in_body = |id| match graph.op(id) {
        Op::Output(_) | Op::Accumulate(_) | Op::Scatter(_) => true,
        _ => graph.varies(id),
    };

    let mut shared =
        Shared { values: Vec::new(), places: vec![None; graph.len()], spans: FxHashMap::default() };
    let mut body = Rewrite::new(graph, Signature { inputs: Vec::new(), ..graph.signature().clone() });
    body.each(|body, id| {
        if live[id.index()] && in_body(id) {
            shared.move_to_body(body, id);
        }
    });

    let signature = Signature { draws: 0, seeds: 0, outputs: 0, sums: 0, ..graph.signature().clone() };
    let mut prologue = Rewrite::new(graph, signature);
    for id in graph.ids().filter(|&id| live[id.index()] && !in_body(id)) {
        prologue.copy(id);
    }
    for &id in &shared.values {
        let value = prologue.value(id);
        prologue.new.at(graph.site(id)).new_output(value);
    }
    Hoisted { prologue: prologue.new.finish(), body: body.new.finish() }
}

/// Whether a gather at `index`, from a table of `len` entries, reads the one at `position`.
pub(crate) fn selects(ir: &mut Builder, index: ValueId, position: usize, len: usize) -> ValueId {
    if position + 1 < len {
        return ir.with_int(Prim::IntEq, index, position as i64);
    }
    let (negative, before) =
        (ir.with_int(Prim::IntLt, index, 0), ir.with_int(Prim::IntLt, index, position as i64));
    let past = ir.not(before);
    ir.or(negative, past)
}

/// The draw-free values that the body reads, in the order of its inputs.
struct Shared {
    values: Vec<ValueId>,
    /// For each node of the graph, the latest input that holds its value.
    places: Vec<Option<u32>>,
    spans: FxHashMap<ValueId, Span>,
}

impl Shared {
    fn move_to_body(&mut self, body: &mut Rewrite<'_>, id: ValueId) {
        let graph = body.old;
        match (graph.op(id), graph.args(id)) {
            (Op::Table, _) => {}
            (Op::Gather, &[table, index]) => {
                let index = self.operand(body, index);
                let entry = self.gather(body, table, index);
                body.set(id, entry);
            }
            (Op::Lookup(_), _) => panic!("a graph is hoisted once"),
            (_, args) => {
                for &arg in args {
                    self.operand(body, arg);
                }
                body.copy(id);
            }
        }
    }

    fn gather(&mut self, body: &mut Rewrite<'_>, table: ValueId, index: ValueId) -> ValueId {
        let entries = body.old.args(table);
        if !body.old.varies(table) {
            let span = self.spans.get(&table).copied().unwrap_or_else(|| self.lay_out(body, entries));
            self.spans.insert(table, span);
            return body.new.node(Op::Lookup(span), &[index]);
        }
        // Entries that differ between paths lie anywhere on the tape, so each one is tried in turn.
        let mut chosen = self.operand(body, entries[entries.len() - 1]);
        for (position, &entry) in entries[..entries.len() - 1].iter().enumerate() {
            let entry = self.operand(body, entry);
            let here = selects(&mut body.new, index, position, entries.len());
            chosen = body.new.select(here, entry, chosen);
        }
        chosen
    }

    /// Consecutive inputs that hold the entries. Tables that overlap, such as two windows on one row of a
    /// grid, share their inputs, and so their sums in a reverse sweep.
    fn lay_out(&mut self, body: &mut Rewrite<'_>, entries: &[ValueId]) -> Span {
        let fits = |first: &u32| self.values[*first as usize..].iter().zip(entries).all(|(a, b)| a == b);
        let first = self.places[entries[0].index()].filter(fits).unwrap_or(self.values.len() as u32);
        for &entry in entries.iter().skip(self.values.len() - first as usize) {
            self.declare_input(body, entry);
        }
        Span { first, len: entries.len() as u32 }
    }

    fn operand(&mut self, body: &mut Rewrite<'_>, id: ValueId) -> ValueId {
        if let Some(value) = body.find(id) {
            return value;
        }
        let value = match body.old.as_const(id) {
            Some(bits) => body.new.constant(body.old.ty(id), bits),
            None => {
                let place = self.places[id.index()].unwrap_or_else(|| self.declare_input(body, id));
                body.new.input(place)
            }
        };
        body.set(id, value);
        value
    }

    fn declare_input(&mut self, body: &mut Rewrite<'_>, id: ValueId) -> u32 {
        let place = body.new.declare_input(body.old.ty(id));
        self.places[id.index()] = Some(place);
        self.values.push(id);
        place
    }
}
