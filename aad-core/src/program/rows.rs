//! Gives a tape row to each value that crosses from one piece to another.
//!
//! With checkpointing, a value that only its own window reads, in either sweep, takes a row that every window uses in turn.
//! The reverse sweep runs each window again to fill those rows. What passes from one window to another is the checkpoint.

use rustc_hash::{FxHashMap, FxHashSet};

use super::nesting::Nesting;
use super::pieces::Pieces;
use crate::ir::{Graph, Op, ValueId};

/// The tape's rows.
pub(super) struct Rows {
    /// The row of each node that has one.
    pub of_nodes: Vec<Option<u32>>,
    /// How many rows there are, the seeds and outputs included.
    pub count: u32,
}

/// How long a value keeps its row.
enum Lifetime {
    /// Up to and including this piece.
    Until(usize),
    /// Until the next window starts.
    Window,
    Always,
}

pub(super) fn assign(graph: &Graph, pieces: &Pieces, nesting: &Nesting) -> Rows {
    let lifetimes = Lifetimes::new(graph, pieces, nesting);
    let mut rows = Rows {
        of_nodes: output_rows(graph, pieces),
        count: graph.signature().seeds + graph.signature().outputs,
    };
    let (mut free, mut released_by) = (Vec::new(), vec![Vec::new(); pieces.all.len()]);
    let (mut window_rows, mut taken, mut current) = (Vec::new(), 0, None);
    for (number, piece) in pieces.all.iter().enumerate() {
        let window = nesting.window_of_piece(number);
        if std::mem::replace(&mut current, window) != window {
            taken = 0;
        }
        // A window that runs again writes the forward sweep's temporary rows.
        if number == pieces.forward && nesting.has_windows() {
            free.clear();
        }
        for &id in piece {
            let Some(lifetime) = lifetimes.of(id, number).filter(|_| rows.of_nodes[id.index()].is_none())
            else {
                continue;
            };
            // What the reverse sweep reads gets fresh rows, so that both sweeps walk memory in order. Other
            // values reuse the row that was freed last, which is still in the cache.
            let row = match lifetime {
                Lifetime::Always => rows.count,
                Lifetime::Window => {
                    window_rows.extend((taken == window_rows.len()).then_some(rows.count));
                    taken += 1;
                    window_rows[taken - 1]
                }
                Lifetime::Until(reader) => {
                    let row = free.pop().unwrap_or(rows.count);
                    released_by[reader].push(row);
                    row
                }
            };
            rows.count = rows.count.max(row + 1);
            rows.of_nodes[id.index()] = Some(row);
        }
        free.extend(std::mem::take(&mut released_by[number]));
    }
    rows
}

struct Lifetimes<'a> {
    pieces: &'a Pieces,
    nesting: &'a Nesting,
    /// For each value that a remainder reads, the last piece of the last scope whose remainder does. A remainder stands for
    /// its whole scope, and may not write a row that it reads.
    remainder_reads: FxHashMap<ValueId, usize>,
    /// The values that are written by a remainder which stands for whole windows, and so is never run again.
    outside_windows: FxHashSet<ValueId>,
}

impl<'a> Lifetimes<'a> {
    fn new(graph: &Graph, pieces: &'a Pieces, nesting: &'a Nesting) -> Self {
        let (mut remainder_reads, mut outside_windows) = (FxHashMap::default(), FxHashSet::default());
        for (number, remainders) in nesting.skips() {
            let scope = &pieces.scopes[number];
            for (remainder, end) in remainders.iter().zip([scope.forward.end, scope.reverse.end]) {
                for id in remainder.reads().filter(|&id| !graph.op(id).is_leaf()) {
                    let last: &mut usize = remainder_reads.entry(id).or_default();
                    *last = (end - 1).max(*last);
                }
            }
            if nesting.has_windows() && nesting.window_of(Some(number)).is_none() {
                outside_windows.extend(remainders[0].results.iter().map(|&(id, _)| id));
            }
        }
        Self { pieces, nesting, remainder_reads, outside_windows }
    }

    /// The lifetime of a value of this piece, if any other piece reads it.
    fn of(&self, id: ValueId, piece: usize) -> Option<Lifetime> {
        let Self { pieces, nesting, .. } = *self;
        let readers = pieces.readers[id.index()];
        let last = readers.last()?.max(self.remainder_reads.get(&id).copied().unwrap_or(0));
        let window = nesting.window_of_piece(piece).map(|window| &pieces.scopes[window]);
        let is_local =
            window.is_some_and(|window| readers.are_within(window)) && !self.outside_windows.contains(&id);
        let runs_again = nesting.has_windows() && pieces.forward < pieces.all.len();
        Some(match (piece < pieces.forward, readers.has_reverse()) {
            (true, true) if is_local => Lifetime::Window,
            (true, true) => Lifetime::Always,
            (true, false) if runs_again && !is_local => Lifetime::Always,
            _ => Lifetime::Until(last),
        })
    }
}

/// A value that crosses pieces to become an output goes straight to that output's row.
fn output_rows(graph: &Graph, pieces: &Pieces) -> Vec<Option<u32>> {
    let mut rows = vec![None; graph.len()];
    for piece in &pieces.all[..pieces.forward] {
        for &id in piece {
            if let (Op::Output(index), &[value]) = (graph.op(id), graph.args(id))
                && value < piece[0]
                && !graph.op(value).is_leaf()
            {
                rows[value.index()] = Some(graph.signature().seeds + index);
            }
        }
    }
    rows
}
