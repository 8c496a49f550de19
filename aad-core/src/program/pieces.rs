//! Cuts a graph into pieces, and finds the pieces that each scope holds and that read each value.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Graph, Op, Scope, ValueId};

/// The nodes of one instance of a template, or one call with its extra results. Leaves belong to no piece.
pub(super) type Piece = Vec<ValueId>;

/// A graph as pieces.
pub(super) struct Pieces {
    pub all: Vec<Piece>,
    /// How many of the pieces are in the forward sweep.
    pub forward: usize,
    /// The scopes, by their numbers.
    pub scopes: Vec<ScopePieces>,
    /// The ends of the scopes, in order.
    pub boundaries: Vec<Boundary>,
    /// For each node, the pieces other than its own that read it.
    pub readers: Vec<Readers>,
}

/// The pieces of a scope in each sweep.
pub(super) struct ScopePieces {
    /// The node at which the forward sweep enters the scope.
    pub entry: ValueId,
    pub forward: Range<usize>,
    pub reverse: Range<usize>,
}

/// One end of a scope in one sweep.
#[derive(Clone, Copy)]
pub(super) struct Boundary {
    /// The piece that follows the boundary.
    pub piece: usize,
    pub scope: usize,
    pub is_entry: bool,
    pub is_reverse: bool,
}

/// The pieces that read a value. The test of a scope's mask counts as a read by the scope's first piece.
#[derive(Clone, Copy, Default)]
pub(super) struct Readers {
    /// One more than the last forward piece, or 0 for none.
    forward_end: u32,
    /// From the first reverse piece to one past the last, which is 0 for none.
    reverse: [u32; 2],
}

impl Readers {
    /// The last piece, if there is one.
    pub fn last(self) -> Option<usize> {
        (self.forward_end.max(self.reverse[1]) as usize).checked_sub(1)
    }

    pub fn has_reverse(self) -> bool {
        self.reverse[1] > 0
    }

    /// Whether every reader of a value that a scope computes is in that scope too, in one sweep or the other.
    pub fn are_within(self, scope: &ScopePieces) -> bool {
        let [first, end] = self.reverse.map(|piece| piece as usize);
        self.forward_end as usize <= scope.forward.end
            && (!self.has_reverse() || scope.reverse.start <= first && end <= scope.reverse.end)
    }

    fn add(&mut self, piece: usize, is_reverse: bool) {
        let piece = piece as u32;
        match (is_reverse, self.has_reverse()) {
            (false, _) => self.forward_end = self.forward_end.max(piece + 1),
            (true, false) => self.reverse = [piece, piece + 1],
            (true, true) => self.reverse = [self.reverse[0].min(piece), self.reverse[1].max(piece + 1)],
        }
    }
}

impl ScopePieces {
    /// The masks that are settled where the scope is skipped, with their values.
    pub fn settled<'a>(&self, graph: &'a Graph) -> impl Iterator<Item = (ValueId, bool)> + use<'a> {
        let Op::Enter(Scope { settled, .. }) = graph.op(self.entry) else {
            unreachable!("a scope starts at its entry")
        };
        graph.args(self.entry).iter().enumerate().map(move |(bit, &mask)| (mask, settled >> bit & 1 == 1))
    }

    /// The mask that is tested, and the value for which the scope is skipped. A window has none.
    pub fn test(&self, graph: &Graph) -> Option<(ValueId, bool)> {
        self.settled(graph).next()
    }

    pub fn of_sweep(&self, is_reverse: bool) -> &Range<usize> {
        if is_reverse { &self.reverse } else { &self.forward }
    }
}

impl Pieces {
    /// Pieces end where segments do, around each call, at each end of a scope, and where the reverse sweep starts.
    pub fn of(graph: &Graph) -> Self {
        let (all, scopes, boundaries, readers) = Default::default();
        let mut pieces = Self { all, forward: usize::MAX, scopes, boundaries, readers };
        let mut call_pieces = FxHashMap::default();
        for segment in graph.segments() {
            let mut is_open = false;
            for id in segment {
                match graph.op(id) {
                    Op::Seed(_) => is_open &= !pieces.start_reverse(),
                    op if op.is_leaf() => {}
                    op @ (Op::Enter(scope) | Op::Leave(scope)) => {
                        pieces.add_boundary(id, scope.number as usize, matches!(op, Op::Enter(_)));
                        is_open = false;
                    }
                    Op::Call(_) => {
                        call_pieces.insert(id, pieces.all.len());
                        pieces.all.push(vec![id]);
                        is_open = false;
                    }
                    Op::Extra(_) => pieces.all[call_pieces[&graph.args(id)[0]]].push(id),
                    _ if is_open => pieces.all.last_mut().expect("a piece is open").push(id),
                    _ => {
                        pieces.all.push(vec![id]);
                        is_open = true;
                    }
                }
            }
        }
        pieces.start_reverse();
        pieces.readers = pieces.find_readers(graph);
        pieces
    }

    /// The nodes of some consecutive pieces.
    pub fn nodes(&self, pieces: &Range<usize>) -> impl DoubleEndedIterator<Item = ValueId> + Clone + use<'_> {
        self.all[pieces.clone()].iter().flatten().copied()
    }

    /// Ends the forward sweep here, and says whether it had not ended yet.
    fn start_reverse(&mut self) -> bool {
        let is_first = self.forward == usize::MAX;
        self.forward = self.forward.min(self.all.len());
        is_first
    }

    fn add_boundary(&mut self, id: ValueId, scope: usize, is_entry: bool) {
        let piece = self.all.len();
        if scope == self.scopes.len() {
            self.scopes.push(ScopePieces { entry: id, forward: 0..0, reverse: 0..0 });
        } else if is_entry {
            self.start_reverse();
        }
        let is_reverse = self.forward != usize::MAX;
        let ScopePieces { forward, reverse, .. } = &mut self.scopes[scope];
        let pieces = if is_reverse { reverse } else { forward };
        *pieces = if is_entry { piece } else { pieces.start }..piece;
        self.boundaries.push(Boundary { piece, scope, is_entry, is_reverse });
    }

    fn find_readers(&self, graph: &Graph) -> Vec<Readers> {
        let mut homes = vec![None; graph.len()];
        let mut readers = vec![Readers::default(); graph.len()];
        for (piece, number) in self.all.iter().zip(0_u32..) {
            for &id in piece {
                homes[id.index()] = Some(number);
                for arg in graph.args(id).iter().filter(|arg| homes[arg.index()].is_some_and(|k| k != number))
                {
                    readers[arg.index()].add(number as usize, number as usize >= self.forward);
                }
            }
        }
        for boundary in self.boundaries.iter().filter(|boundary| boundary.is_entry) {
            let scope = &self.scopes[boundary.scope];
            if let Some((mask, _)) =
                scope.test(graph).filter(|_| !scope.of_sweep(boundary.is_reverse).is_empty())
            {
                readers[mask.index()].add(boundary.piece, boundary.is_reverse);
            }
        }
        readers
    }
}
