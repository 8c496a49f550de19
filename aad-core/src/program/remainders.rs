//! Works out the little that remains of a scope, in each sweep, for a block that skips it.
//!
//! The scope is folded with its masks at their settled values. An autocall's loop carries `alive = alive && !called` and
//! `paid = select(alive && called, coupon, paid)`. With `alive` false after the third date, every later select folds to `paid`,
//! and the simulation of the later dates is dead code. The forward remainder then only copies `paid`. In reverse, each later
//! date's seed folds to 0, and the remainder hands the seed of the payment to the third date.
//!
//! Invariant: a remainder writes each value of its scope that is read where the scope is skipped. Nothing reads a stale row.

use std::ops::Range;

use smallvec::SmallVec;

use super::pieces::{Pieces, ScopePieces};
use crate::ir::{DRAW_COST, Graph, Op, Prim, Scalar, Type, ValueId, Word};

/// The remainders must be this many times cheaper than what they skip.
const LEAST_GAIN: usize = 2;
/// A remainder is not rolled into loops, so it may compute only this many nodes.
const MOST_NODES: usize = 1_024;

/// What a node has folded to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Node(ValueId),
    Const(Type, Word),
}

/// What a block does in place of a scope in one sweep.
#[derive(Default)]
pub(super) struct Remainder {
    /// The nodes that are still computed, with their new operands. The scope's `Output` nodes are all among them.
    pub nodes: Vec<(ValueId, SmallVec<[Operand; 3]>)>,
    /// The values that are read later, and what each has become.
    pub results: Vec<(ValueId, Operand)>,
}

impl Remainder {
    /// Each node that it reads.
    pub fn reads(&self) -> impl Iterator<Item = ValueId> {
        let operands = self.nodes.iter().flat_map(|(_, operands)| operands);
        operands.chain(self.results.iter().map(|(_, value)| value)).filter_map(|operand| match *operand {
            Operand::Node(id) => Some(id),
            Operand::Const(..) => None,
        })
    }
}

/// For each scope that is worth a test, its forward and its reverse remainder.
pub(super) fn of_scopes(graph: &Graph, pieces: &Pieces) -> Vec<Option<[Remainder; 2]>> {
    let mut folder = Folder { graph, pieces, folded: Vec::new(), is_needed: Vec::new() };
    pieces.scopes.iter().map(|scope| folder.remainders(scope)).collect()
}

struct Folder<'a> {
    graph: &'a Graph,
    pieces: &'a Pieces,
    /// For each node of the current scope, and each of its masks, what it has folded to if it is simpler now.
    folded: Vec<Option<Operand>>,
    /// For each node of the current scope, whether a remainder reads it.
    is_needed: Vec<bool>,
}

impl Folder<'_> {
    fn remainders(&mut self, scope: &ScopePieces) -> Option<[Remainder; 2]> {
        let Self { graph, pieces, .. } = *self;
        scope.test(graph).filter(|&(mask, _)| graph.as_const(mask).is_none())?;
        self.folded.resize(graph.len(), None);
        self.is_needed.resize(graph.len(), false);

        for (mask, value) in scope.settled(graph) {
            self.folded[mask.index()] = Some(Operand::Const(Type::Mask, value.to_word()));
        }
        let skipped = self.fold_all(&scope.forward) + self.fold_all(&scope.reverse);
        let reverse = self.remainder(&scope.reverse, |id| {
            pieces.readers[id.index()].last().is_some_and(|last| last >= scope.reverse.end)
        });
        let mut exported: Vec<ValueId> = reverse.reads().collect();
        exported.sort_unstable();
        let forward = self.remainder(&scope.forward, |id| {
            !pieces.readers[id.index()].are_within(scope) || exported.binary_search(&id).is_ok()
        });

        let remainders = [forward, reverse];
        let nodes = pieces.nodes(&scope.forward).chain(pieces.nodes(&scope.reverse));
        nodes.chain(scope.settled(graph).map(|(mask, _)| mask)).for_each(|id| self.folded[id.index()] = None);
        remainders.iter().flat_map(Remainder::reads).for_each(|id| self.is_needed[id.index()] = false);
        self.are_worthwhile(&remainders, skipped).then_some(remainders)
    }

    fn are_worthwhile(&self, remainders: &[Remainder; 2], skipped: usize) -> bool {
        let nodes = remainders.iter().flat_map(|remainder| &remainder.nodes).map(|&(id, _)| id);
        let computed = nodes.filter(|&id| !matches!(self.graph.op(id), Op::Output(_)));
        let copies: usize = remainders.iter().map(|remainder| remainder.results.len()).sum();
        computed.clone().count() <= MOST_NODES
            && !computed.clone().any(|id| matches!(self.graph.op(id), Op::Call(_) | Op::Extra(_)))
            && LEAST_GAIN * computed.map(|id| self.cost(id)).sum::<usize>() + copies <= skipped
    }

    /// A node's cost, in which a draw counts each time that it is read.
    fn cost(&self, id: ValueId) -> usize {
        let draws = self.graph.args(id).iter().filter(|&&arg| matches!(self.graph.op(arg), Op::Draw(_)));
        self.graph.op(id).cost() + DRAW_COST * draws.count()
    }

    /// Folds the nodes of some pieces, and returns what they cost unfolded.
    fn fold_all(&mut self, pieces: &Range<usize>) -> usize {
        let mut cost = 0;
        for id in self.pieces.nodes(pieces) {
            cost += self.cost(id);
            self.folded[id.index()] = self.fold(id);
        }
        cost
    }

    /// What a node reads for one of its arguments.
    fn operand(&self, reader: ValueId, arg: ValueId) -> Operand {
        match (self.graph.op(arg), self.folded[arg.index()]) {
            (Op::Const(bits), _) => Operand::Const(self.graph.ty(arg), bits),
            // The reverse sweep finds a forward copy in its own row, since the original may not have been kept.
            (_, Some(Operand::Node(_))) if self.is_in_reverse(reader) && !self.is_in_reverse(arg) => {
                Operand::Node(arg)
            }
            (_, folded) => folded.unwrap_or(Operand::Node(arg)),
        }
    }

    fn is_in_reverse(&self, id: ValueId) -> bool {
        self.pieces.all.get(self.pieces.forward).is_some_and(|first| id >= first[0])
    }

    /// The simpler value of a node, if it has one. An effect that does nothing folds to a constant.
    fn fold(&self, id: ValueId) -> Option<Operand> {
        use Prim::*;
        let (graph, ty) = (self.graph, self.graph.ty(id));
        let arg = |k: usize| self.operand(id, graph.args(id)[k]);
        let bits = |k: usize| if let Operand::Const(_, bits) = arg(k) { Some(bits) } else { None };
        let is_zero = |k: usize| bits(k).is_some_and(|bits| f64::from_word(bits) == 0.0);
        let zero = Operand::Const(ty, 0);
        let prim = match graph.op(id) {
            Op::Accumulate(_) => return is_zero(0).then_some(zero),
            Op::Scatter(_) => return is_zero(1).then_some(zero),
            // Nothing uses the results of a call on the paths that do not make it.
            Op::Call(_) | Op::Extra(_) => return (bits(0) == Some(0)).then_some(zero),
            Op::Prim(prim) => prim,
            _ => return None,
        };
        // An adjoint's zero has no sign, and a -0.0 would hide from the folds that it is one.
        let is_adjoint = graph.is_adjoint(id);
        match prim {
            Select => bits(0)
                .map(|mask| arg(if mask == 0 { 2 } else { 1 }))
                .or_else(|| (arg(1) == arg(2)).then(|| arg(1))),
            And | Or => (0..2)
                .find_map(|k| bits(k).map(|mask| arg(if (mask == 0) == (prim == And) { k } else { 1 - k }))),
            Chain | Gate if is_zero(0) => Some(zero),
            Gate if is_zero(1) => Some(zero),
            Neg if is_adjoint && is_zero(0) => Some(zero),
            Add | Sub if is_adjoint && is_zero(1) => Some(arg(0)),
            Add if is_adjoint && is_zero(0) => Some(arg(1)),
            // Arithmetic on constants is left to the back end, whose functions and precision decide the bits.
            Not | Xor | Eq | Ne | ToBits | FromBits => {
                let [a, b] = [bits(0)?, bits(graph.args(id).len() - 1)?];
                let is_exact = matches!(prim, Not | Xor) || a | b == 0;
                is_exact.then(|| Operand::Const(ty, prim.eval([a, b, 0])))
            }
            _ => None,
        }
    }

    /// The nodes of some folded pieces that their effects and their results need.
    fn remainder(&mut self, pieces: &Range<usize>, is_result: impl Fn(ValueId) -> bool) -> Remainder {
        let mut remainder = Remainder::default();
        for id in self.pieces.nodes(pieces).rev() {
            let (folded, is_effect) = (self.folded[id.index()], self.graph.op(id).is_effect());
            if !is_effect && is_result(id) {
                let value = folded.unwrap_or(Operand::Node(id));
                self.need(value);
                remainder.results.push((id, value));
            }
            if folded.is_none() && (is_effect || self.is_needed[id.index()]) {
                let operands: SmallVec<_> =
                    self.graph.args(id).iter().map(|&arg| self.operand(id, arg)).collect();
                operands.iter().for_each(|&operand| self.need(operand));
                remainder.nodes.push((id, operands));
            }
        }
        remainder.nodes.reverse();
        remainder.results.reverse();
        remainder
    }

    fn need(&mut self, operand: Operand) {
        if let Operand::Node(id) = operand {
            self.is_needed[id.index()] = true;
        }
    }
}
