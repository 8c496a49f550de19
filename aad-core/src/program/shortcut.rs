//! Finds the points at which a block can stop early, because all of its paths have returned or left a loop.
//!
//! No hint is needed. At a few points, a mask that is carried from piece to piece is assumed to have settled,
//! and the rest of the graph is folded under that assumption. If that *remainder* is small, the point gets an exit.
//!
//! An autocall's loop carries `alive = alive && !called` and `paid = select(alive && called, coupon, paid)`. With
//! `alive` false after the third date, every later select folds to `paid`, and the simulation of the later dates
//! is dead code. The forward remainder then only copies `paid` to the output, and the reverse remainder hands the seed
//! to the third date.

use smallvec::SmallVec;

use super::rows::Layout;
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Scalar, Signature, Type, ValueId};
use crate::passes::simplify;

/// A test costs about as much as a few operations, so tests are at least this many operations apart.
const LEAST_GAP: usize = 128;
/// The first test comes after `1 / FIRST_TEST_DIVISOR` of the forward sweep. Each try costs a pass over the graph,
/// so the gaps grow from there, and there are about ten points at most.
const FIRST_TEST_DIVISOR: usize = 64;
/// A pass over a graph that has outgrown the caches is slower for each operation. So the gaps grow faster with each
/// multiple of this many operations, until there are about four points.
const LARGE_GRAPH: usize = 1 << 17;
const MASKS_PER_POINT: usize = 3;
const MOST_FAILURES: usize = 3;
/// A remainder must be this many times smaller than what it skips.
const LEAST_GAIN: usize = 4;

/// A shortcut, in terms of pieces and graphs.
pub(super) struct Exit {
    /// The first piece that is skipped.
    pub before: usize,
    /// The first reverse piece that is not.
    pub resume: usize,
    pub row: u32,
    pub when: bool,
    pub forward: RemainderGraph,
    pub reverse: RemainderGraph,
}

/// A graph that reads tape rows as its seeds and writes others as its outputs.
pub(super) struct RemainderGraph {
    pub graph: Graph,
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
}

pub(super) fn find_exits(graph: &Graph, layout: &Layout) -> Vec<Exit> {
    let forward = &layout.pieces[..layout.forward_pieces];
    let total: usize = forward.iter().map(Vec::len).sum();
    let mut exits = Vec::new();
    let mut masks: Vec<(ValueId, bool)> = Vec::new();
    let mut failures = 0;
    let mut done = 0;
    let mut next_test = LEAST_GAP.max(total / FIRST_TEST_DIVISOR);
    for (before, piece) in forward.iter().enumerate() {
        if failures == MOST_FAILURES || total - done < LEAST_GAP {
            break;
        }
        if done >= next_test {
            masks.retain(|(mask, _)| layout.last_readers[mask.index()] >= Some(before as u32));
            if !masks.is_empty() {
                let mut latest = masks.iter().rev().take(MASKS_PER_POINT);
                let exit =
                    latest.find_map(|&(mask, when)| Assumption { graph, layout, before, mask, when }.exit());
                failures += usize::from(exit.is_none());
                exits.extend(exit);
                next_test = done + LEAST_GAP.max(done / 2 * (1 + total / LARGE_GRAPH).min(4));
            }
        }
        // "Still running" only ever loses lanes, and "has finished" only ever gains them.
        masks.extend(piece.iter().filter_map(|&id| match graph.op(id) {
            Op::Prim(Prim::And) => Some((id, false)),
            Op::Prim(Prim::Or) => Some((id, true)),
            _ => None,
        }));
        done += piece.len();
    }
    exits
}

/// The assumption that `mask` is `when` on every lane, ahead of the piece `before`.
struct Assumption<'a> {
    graph: &'a Graph,
    layout: &'a Layout,
    before: usize,
    mask: ValueId,
    when: bool,
}

impl Assumption<'_> {
    fn exit(&self) -> Option<Exit> {
        let Layout { pieces, forward_pieces, last_readers, rows, .. } = self.layout;
        // The reverse sweep can take over once nothing reads what was never computed.
        let readers =
            pieces[self.before..*forward_pieces].iter().flatten().filter_map(|id| last_readers[id.index()]);
        let resume = readers.map(|reader| reader as usize + 1).fold(*forward_pieces, usize::max);
        let skipped: usize = pieces[self.before..resume].iter().map(Vec::len).sum();
        let is_small = |remainder: &RemainderGraph| LEAST_GAIN * remainder.graph.len() <= skipped;

        let forward = Some(self.remainder(self.before, *forward_pieces)).filter(is_small)?;
        let reverse = Some(self.remainder(*forward_pieces, resume)).filter(is_small)?;
        let row = rows[self.mask.index()]?;
        Some(Exit { before: self.before, resume, row, when: self.when, forward, reverse })
    }

    /// The effects of the pieces from `first` up to `end`, and the values that they leave for later ones.
    /// What they read from skipped pieces before `first` is computed again.
    fn remainder(&self, first: usize, end: usize) -> RemainderGraph {
        let Self { graph, layout, .. } = *self;
        let mut builder = RemainderBuilder::new(self);
        for (number, piece) in layout.pieces.iter().enumerate().take(end).skip(self.before) {
            // Most of what is copied is dead. Simplifying merges the rest, and a table of it all would be slow.
            builder.ir.forget_segment();
            let is_reverse = number >= layout.forward_pieces;
            for &id in piece.iter().filter(|&&id| number >= first || !graph.op(id).is_effect()) {
                builder.copy(id);
                if is_reverse && layout.last_readers[id.index()] >= Some(end as u32) {
                    let value = builder.value(id);
                    builder.write(value, layout.row(id));
                }
            }
        }
        RemainderGraph { graph: simplify(&builder.ir.finish()), reads: builder.reads, writes: builder.writes }
    }
}

struct RemainderBuilder<'a> {
    graph: &'a Graph,
    layout: &'a Layout,
    ir: Builder,
    /// For each node of the graph, what it has folded to.
    values: Vec<Option<ValueId>>,
    reads: Vec<u32>,
    writes: Vec<u32>,
}

impl<'a> RemainderBuilder<'a> {
    fn new(assumption: &Assumption<'a>) -> Self {
        let Assumption { graph, layout, mask, when, .. } = *assumption;
        let mut ir = Builder::new(Signature { seeds: 0, outputs: 0, ..graph.signature().clone() });
        let mut values = vec![None; graph.len()];
        values[mask.index()] = Some(ir.mask(when));
        Self { graph, layout, ir, values, reads: Vec::new(), writes: Vec::new() }
    }

    fn copy(&mut self, id: ValueId) {
        let graph = self.graph;
        let args: SmallVec<[ValueId; 4]> = graph.args(id).iter().map(|&arg| self.value(arg)).collect();
        let is_zero = |value| self.ir.graph().as_const(value).is_some_and(|bits| f64::from_word(bits) == 0.0);
        let value = match (graph.op(id), &args[..]) {
            (Op::Output(index), &[value]) => return self.write(value, graph.signature().seeds + index),
            // An adjoint's zero has no sign, and a -0.0 would hide from the folds that it is one.
            (Op::Prim(Prim::Neg), &[zero]) if graph.is_adjoint(id) && is_zero(zero) => Some(zero),
            (Op::Prim(Prim::Add), &[a, b]) if graph.is_adjoint(id) && (is_zero(a) || is_zero(b)) => {
                Some(if is_zero(a) { b } else { a })
            }
            _ => self.ir.copy(graph, id, &args),
        };
        self.values[id.index()] = value;
    }

    fn value(&mut self, id: ValueId) -> ValueId {
        if let Some(value) = self.values[id.index()] {
            return value;
        }
        let value = match self.graph.op(id) {
            Op::Seed(row) => self.read(row, Type::Real),
            op if op.is_leaf() => self.ir.copy(self.graph, id, &[]).expect("a leaf is a value"),
            _ => self.read(self.layout.row(id), self.graph.ty(id)),
        };
        self.values[id.index()] = Some(value);
        value
    }

    /// A tape row enters a remainder as a seed, which is a real, so other types are recovered from its bits.
    fn read(&mut self, row: u32, ty: Type) -> ValueId {
        self.reads.push(row);
        let real = self.ir.node(Op::Seed(self.reads.len() as u32 - 1), &[]);
        let bits = self.ir.apply(Prim::ToBits, &[real]);
        match ty {
            Type::Real => real,
            Type::Int => bits,
            Type::Mask => self.ir.with_int(Prim::IntLt, bits, 0),
        }
    }

    fn write(&mut self, value: ValueId, row: u32) {
        self.writes.push(row);
        self.ir.new_output(value);
    }
}
