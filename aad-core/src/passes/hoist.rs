//! Splits a graph into the work that is the same on every path and the work that is not.
//!
//! In `spot * exp(vol * sqrt(dt) * draw)`, the prologue computes `vol * sqrt(dt)` once and outputs it beside
//! `spot`. The body is `input[1] * exp(input[0] * draw)`.
//!
//! Invariant: the body holds no `Table`, `Gather` or `SkipDraw`, and each of its operations depends on a draw
//! or a seed.

use rustc_hash::FxHashMap;

use super::rewrite::Rewrite;
use super::simplify::live_nodes;
use crate::ir::{Algebra, Builder, Graph, Op, Signature, Span, ValueId};

/// A graph in two parts.
pub struct Hoisted {
    /// The part that runs once. It has the graph's inputs, and its outputs are the body's inputs.
    pub prologue: Graph,
    /// The part that runs on every path. It has the graph's draws, seeds, outputs and sums.
    pub body: Graph,
}

/// Moves everything that depends on no draw and no seed into a prologue.
pub fn hoist(graph: &Graph) -> Hoisted {
    let live = live_nodes(graph, |op| op.is_effect() && !matches!(op, Op::SkipDraw(_)));
    let in_body = |id| match graph.op(id) {
        Op::Output(_) | Op::Accumulate(_) | Op::Scatter(_) => true,
        _ => graph.varies(id),
    };

    let mut inputs = BodyInputs { places: vec![None; graph.len()], ..BodyInputs::default() };
    let mut body =
        Rewrite::with_signature(graph, Signature { inputs: Vec::new(), ..graph.signature().clone() });
    body.each(|body, id| {
        if live[id.index()] && in_body(id) {
            inputs.move_to_body(body, id);
        }
    });

    let signature = Signature { draws: 0, seeds: 0, outputs: 0, sums: 0, ..graph.signature().clone() };
    let mut prologue = Rewrite::with_signature(graph, signature);
    prologue.new.reserve(graph.ids().filter(|&id| !in_body(id)).count() + inputs.values.len());
    for id in graph.ids() {
        prologue.new.follow(graph, id);
        if live[id.index()] && !in_body(id) {
            prologue.keep(id);
        }
    }
    for &id in &inputs.values {
        let value = prologue.value(id);
        prologue.new.at(graph.site(id)).new_output(value);
    }
    Hoisted { prologue: prologue.new.finish(), body: body.new.finish() }
}

/// Moves into the prologue the draw-free partial derivatives that differentiating its body has added to that body.
/// Both keep what they have, and gain further outputs and inputs.
pub fn rehoist(prologue: Graph, body: &Graph) -> Hoisted {
    let outputs: Vec<ValueId> = prologue.output_nodes().iter().map(|&id| prologue.args(id)[0]).collect();

    // Calls and traps index the body's signature, so they stay in the body.
    let mut moved = vec![false; body.len()];
    let mut prologue = Rewrite::onto(body, Builder::extending(prologue));
    let mut rest = Rewrite::new(body);
    rest.each(|rest, id| {
        let is_draw_free = |arg: &ValueId| prologue.find(*arg).is_some() || body.as_const(*arg).is_some();
        match body.op(id) {
            Op::Input(index) => prologue.set(id, outputs[index as usize]),
            Op::Prim(_) | Op::StopGradient if body.args(id).iter().all(is_draw_free) => {
                moved[id.index()] = true;
                let constants = body.args(id).iter().filter(|&&arg| body.as_const(arg).is_some());
                constants.for_each(|&constant| prologue.copy(constant));
                return prologue.copy(id);
            }
            _ => {}
        }
        for &arg in body.args(id) {
            if moved[arg.index()] && rest.find(arg).is_none() {
                let (value, input) = (prologue.value(arg), rest.new.new_input(body.ty(arg)));
                prologue.new.new_output(value);
                rest.set(arg, input);
            }
        }
        rest.copy(id);
    });
    Hoisted { prologue: prologue.new.finish(), body: rest.new.finish() }
}

/// The draw-free values that the body reads, in the order of its inputs.
#[derive(Default)]
struct BodyInputs {
    values: Vec<ValueId>,
    /// For each node of the graph, the latest input that holds its value.
    places: Vec<Option<u32>>,
    spans: FxHashMap<ValueId, Span>,
}

impl BodyInputs {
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
        // Inputs are numbered in the order of their first use, and the chain of selects uses the last entry first.
        self.operand(body, entries[entries.len() - 1]);
        let entries: Vec<ValueId> = entries.iter().map(|&entry| self.operand(body, entry)).collect();
        body.new.select_among(&entries, index)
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
