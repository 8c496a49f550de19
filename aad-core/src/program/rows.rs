//! Cuts a graph into pieces, and gives a tape row to each value that crosses from one piece to another.

use rustc_hash::FxHashMap;

use crate::ir::{Graph, Op, ValueId};

/// The nodes of one instance of a template, or one call with its extra results. Leaves belong to no piece.
pub(super) type Piece = Vec<ValueId>;

pub(super) struct Layout {
    pub pieces: Vec<Piece>,
    /// How many of the pieces come before the first seed.
    pub forward_pieces: usize,
    /// The row of each node that has one.
    pub rows: Vec<Option<u32>>,
    /// For each node, the last piece other than its own that reads it.
    pub last_readers: Vec<Option<u32>>,
    /// How many rows there are, the seeds and outputs included.
    pub row_count: u32,
}

impl Layout {
    pub fn row(&self, id: ValueId) -> u32 {
        self.rows[id.index()].expect("a value that crosses pieces has a row")
    }
}

pub(super) fn lay_out(graph: &Graph) -> Layout {
    let (pieces, forward_pieces) = cut(graph);
    let last_readers = last_readers(graph, &pieces);
    let mut rows = output_rows(graph, &pieces[..forward_pieces], &last_readers);
    let mut row_count = graph.signature().seeds + graph.signature().outputs;
    let mut free = Vec::new();
    let mut released_by = vec![Vec::new(); pieces.len()];
    for (number, piece) in pieces.iter().enumerate() {
        for id in piece {
            let Some(reader) = last_readers[id.index()].filter(|_| rows[id.index()].is_none()) else {
                continue;
            };
            // What the reverse sweep reads gets fresh rows, so that both sweeps walk memory in order. Other
            // values reuse the row that was freed last, which is still in the cache.
            let kept = number < forward_pieces && reader as usize >= forward_pieces;
            let row = (!kept).then(|| free.pop()).flatten().unwrap_or(row_count);
            row_count = row_count.max(row + 1);
            rows[id.index()] = Some(row);
            if !kept {
                released_by[reader as usize].push(row);
            }
        }
        free.extend(std::mem::take(&mut released_by[number]));
    }
    Layout { pieces, forward_pieces, rows, last_readers, row_count }
}

/// A value that crosses pieces to become an output goes straight to that output's row.
fn output_rows(graph: &Graph, forward: &[Piece], last_readers: &[Option<u32>]) -> Vec<Option<u32>> {
    let mut rows = vec![None; graph.len()];
    for piece in forward {
        for &id in piece {
            if let (Op::Output(index), &[value]) = (graph.op(id), graph.args(id))
                && value < piece[0]
                && last_readers[value.index()].is_some()
            {
                rows[value.index()] = Some(graph.signature().seeds + index);
            }
        }
    }
    rows
}

/// Pieces end where segments do, around each call, and at the first seed.
fn cut(graph: &Graph) -> (Vec<Piece>, usize) {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut forward_pieces = None;
    let mut call_pieces = FxHashMap::default();
    for segment in graph.segments() {
        let mut open = false;
        for id in segment {
            match graph.op(id) {
                Op::Seed(_) if forward_pieces.is_none() => {
                    forward_pieces = Some(pieces.len());
                    open = false;
                }
                op if op.is_leaf() => {}
                Op::Call(_) => {
                    call_pieces.insert(id, pieces.len());
                    pieces.push(vec![id]);
                    open = false;
                }
                Op::Extra(_) => pieces[call_pieces[&graph.args(id)[0]]].push(id),
                _ if open => pieces.last_mut().expect("a piece is open").push(id),
                _ => {
                    pieces.push(vec![id]);
                    open = true;
                }
            }
        }
    }
    let forward_pieces = forward_pieces.unwrap_or(pieces.len());
    (pieces, forward_pieces)
}

fn last_readers(graph: &Graph, pieces: &[Piece]) -> Vec<Option<u32>> {
    let mut homes = vec![None; graph.len()];
    let mut readers = vec![None; graph.len()];
    for (piece, number) in pieces.iter().zip(0..) {
        for &id in piece {
            homes[id.index()] = Some(number);
            for arg in graph.args(id).iter().filter(|arg| homes[arg.index()].is_some_and(|k| k != number)) {
                readers[arg.index()] = Some(number);
            }
        }
    }
    readers
}
