//! The graph's storage and its read-only views. Only a `Builder` makes one.
//!
//! Invariant: a node's arguments come before it, so one pass in order visits each definition before its uses.

use std::ops::Range;
use std::sync::Arc;

use super::{Function, Prim, Rule, Type, Word};
use crate::Site;

/// A node, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub(super) u32);

impl ValueId {
    /// The node's position in the graph, for tables with an entry per node.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Consecutive inputs or sums. An index past either end stands for the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first place.
    pub first: u32,
    /// How many places there are, which is at least 1.
    pub len: u32,
}

impl Span {
    /// The place that an index selects. It is inside the span whatever the index holds.
    #[inline(always)]
    pub fn at(self, index: Word) -> usize {
        self.first as usize + index.min(Word::from(self.len - 1)) as usize
    }

    /// Every place in the span.
    pub fn places(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }
}

/// A stretch of a body that is run as a unit, between an [`Op::Enter`] and an [`Op::Leave`]. Scopes nest, a reverse sweep
/// has each one again, and they change no result.
///
/// A scope with masks may be skipped by a block on all of whose paths the first mask has its settled value. The other masks
/// then have theirs too. A scope with no masks is a *window*, which may be run again in place of keeping its tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Scopes are numbered in the order in which the forward sweep enters them.
    pub number: u32,
    /// Bit `k` is the settled value of mask `k`.
    pub settled: u32,
}

/// What a node does. Each variant's arguments are listed in parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Const(Word),
    /// A value that is the same on every path, given with each run.
    Input(u32),
    /// The path's standard normal in this slot.
    Draw(u32),
    /// The path's seed for this output, in a reverse sweep.
    Seed(u32),
    /// A primitive (its operands).
    Prim(Prim),
    /// A list of values of one type (the entries), which only `Gather` reads.
    Table,
    /// The entry at a computed index (table, index). An index out of range reads the last entry.
    Gather,
    /// The input at a computed index (index).
    Lookup(Span),
    /// The first result of one of the signature's functions (mask, arguments..).
    Call(u32),
    /// The first of some results, which get their derivatives from one of the signature's rules and not from
    /// the nodes that compute them (mask, inputs.., attributes.., results..).
    Custom(u32),
    /// A further result of a call or of a custom node (that node).
    Extra(u32),
    /// A condition with `#[aad(no_smooth)]` on it (mask). Its value is the mask.
    NoSmooth,
    /// A real through which no derivative passes (real).
    StopGradient,
    /// Sets an output of the path (value).
    Output(u32),
    /// Adds to a sum over paths (real).
    Accumulate(u32),
    /// Adds to the sum at a computed index (index, real).
    Scatter(Span),
    /// Fails the path with one of the signature's messages (mask, a value for each `{}` in the message..).
    Trap(u32),
    /// Notes that the plain function does not take the draw in this slot (mask).
    SkipDraw(u32),
    /// Starts a scope (its masks..).
    Enter(Scope),
    /// Ends a scope (its masks..).
    Leave(Scope),
}

impl Op {
    /// Whether the node is there for what it does, and defines no value.
    pub fn is_effect(self) -> bool {
        matches!(self, Self::Output(_) | Self::Accumulate(_) | Self::Scatter(_) | Self::Trap(_))
            || matches!(self, Self::SkipDraw(_) | Self::Enter(_) | Self::Leave(_))
    }

    /// Whether the node only names a value that comes from outside.
    pub fn is_leaf(self) -> bool {
        matches!(self, Self::Const(_) | Self::Input(_) | Self::Draw(_) | Self::Seed(_))
    }
}

/// What a graph reads, writes and refers to.
#[derive(Clone, Default)]
pub struct Signature {
    /// The type of each input.
    pub inputs: Vec<Type>,
    /// How many draws a path has.
    pub draws: u32,
    /// How many seeds a path has.
    pub seeds: u32,
    /// How many outputs a path has.
    pub outputs: u32,
    /// How many sums the paths add to.
    pub sums: u32,
    /// The functions that `Call` nodes run.
    pub functions: Vec<Arc<dyn Function>>,
    /// The derivative rules of `Custom` nodes.
    pub rules: Vec<Arc<dyn Rule>>,
    /// The messages of `Trap` nodes.
    pub messages: Vec<Arc<str>>,
    /// For each NaN made of constants, the lines that made and dropped it. Folding leaves no other trace of it.
    pub dropped_nans: Vec<[Site; 2]>,
    /// Whether the plain function takes an error function, or the normal distribution's, from statrs.
    pub has_rough_erf: bool,
    /// Whether the recording called code that has no twin.
    pub has_plain_calls: bool,
    /// Whether a mark, which is a `NoSmooth` node, was added to this graph, or to one that it was made from.
    pub has_marks: bool,
}

impl Signature {
    /// Whether some call asks a service, so that no part of the graph may be run twice.
    pub(crate) fn has_remote_calls(&self) -> bool {
        self.functions.iter().any(|function| function.is_remote())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub op: Op,
    pub ty: Type,
    pub varies: bool,
    pub is_adjoint: bool,
    pub starts_iteration: bool,
    /// Its arguments run from the last node's `args_end` to here.
    pub args_end: u32,
    pub site: Site,
}

/// One path's computation, with every loop unrolled and every branch turned into masks.
#[derive(Clone, Default)]
pub struct Graph {
    pub(super) signature: Signature,
    pub(super) nodes: Vec<Node>,
    pub(super) args: Vec<ValueId>,
    /// Where each segment but the first starts, ascending.
    pub(super) cuts: Vec<u32>,
}

impl Graph {
    /// What the graph reads, writes and refers to.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the graph has no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every node, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(ValueId)
    }

    /// The nodes after this one, in order.
    pub fn ids_after(&self, id: ValueId) -> impl Iterator<Item = ValueId> + use<> {
        (id.0 + 1..self.nodes.len() as u32).map(ValueId)
    }

    /// The nodes in order, cut into loop iterations and the stretches between loops.
    ///
    /// Segments never change a result. They tell later passes where shapes are likely to repeat.
    pub fn segments(
        &self,
    ) -> impl DoubleEndedIterator<Item = impl DoubleEndedIterator<Item = ValueId> + Clone + use<>> {
        (0..=self.cuts.len()).map(|k| {
            let start = if k == 0 { 0 } else { self.cuts[k - 1] };
            let end = self.cuts.get(k).copied().unwrap_or(self.nodes.len() as u32);
            (start..end).map(ValueId)
        })
    }

    /// What a node does.
    #[inline]
    pub fn op(&self, id: ValueId) -> Op {
        self.nodes[id.index()].op
    }

    /// A node's arguments.
    #[inline]
    pub fn args(&self, id: ValueId) -> &[ValueId] {
        let start = if id.0 == 0 { 0 } else { self.nodes[id.index() - 1].args_end };
        &self.args[start as usize..self.nodes[id.index()].args_end as usize]
    }

    /// The type of a node's value. A table has that of its entries, and an effect that of its last argument.
    #[inline]
    pub fn ty(&self, id: ValueId) -> Type {
        self.nodes[id.index()].ty
    }

    /// The user's line that a node comes from.
    #[inline]
    pub fn site(&self, id: ValueId) -> Site {
        self.nodes[id.index()].site
    }

    /// Whether a node depends on a draw or a seed, and so may differ between paths.
    #[inline]
    pub fn varies(&self, id: ValueId) -> bool {
        self.nodes[id.index()].varies
    }

    /// Whether a node depends on a seed.
    #[inline]
    pub fn is_adjoint(&self, id: ValueId) -> bool {
        self.nodes[id.index()].is_adjoint
    }

    /// Whether a node is the first draw-free operation of a loop iteration. Like a segment, that is only a hint.
    #[inline]
    pub fn starts_iteration(&self, id: ValueId) -> bool {
        self.nodes[id.index()].starts_iteration
    }

    /// The `Output` nodes, in the order of the outputs that they set.
    pub fn output_nodes(&self) -> Vec<ValueId> {
        let mut nodes = vec![ValueId(0); self.signature.outputs as usize];
        for id in self.ids() {
            if let Op::Output(index) = self.op(id) {
                nodes[index as usize] = id;
            }
        }
        nodes
    }

    /// Drops, in place, each node that is not live. The graph has one segment, and no live node reads a dead one.
    pub(crate) fn retain(&mut self, live: &[bool]) {
        debug_assert!(self.cuts.is_empty());
        let mut moved = Vec::with_capacity(self.nodes.len());
        let (mut nodes, mut args, mut old_args, mut is_at_iteration) = (0, 0, 0, false);
        for (position, &is_live) in live.iter().enumerate() {
            let node = self.nodes[position];
            let own_args = std::mem::replace(&mut old_args, node.args_end)..node.args_end;
            moved.push(ValueId(nodes));
            is_at_iteration |= node.starts_iteration;
            if is_live {
                for arg in own_args {
                    self.args[args as usize] = moved[self.args[arg as usize].index()];
                    args += 1;
                }
                let starts_iteration = !node.op.is_leaf() && std::mem::take(&mut is_at_iteration);
                self.nodes[nodes as usize] = Node { args_end: args, starts_iteration, ..node };
                nodes += 1;
            }
        }
        self.nodes.truncate(nodes as usize);
        self.args.truncate(args as usize);
        self.nodes.shrink_to_fit();
        self.args.shrink_to_fit();
    }

    /// A node's bits, if it is a constant.
    #[inline]
    pub fn as_const(&self, id: ValueId) -> Option<Word> {
        match self.op(id) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }
}
