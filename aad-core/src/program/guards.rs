//! Decides which sweeps may first be tried without their guards.
//!
//! A *guard* is the test in `chain(seed, partial)` that gives 0 for a zero seed, even if the partial is infinite
//! or NaN. A plain product is faster, and changes a result only by making a NaN. So it is safe to try first if
//! every such NaN either shows in an output or a sum, where it causes a second try, or is dropped as a 0 would be.

use super::pieces::{Piece, Pieces};
use crate::ir::{Graph, Op, Prim, ValueId};

/// The sweeps that may skip their guards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unguarded {
    /// Both sweeps always keep their guards.
    #[default]
    Neither,
    /// The reverse sweep may skip them.
    Reverse,
    /// So may the forward sweep, which carries tangents.
    Both,
}

impl Unguarded {
    pub(super) fn of(graph: &Graph, pieces: &Pieces) -> Self {
        let (forward, reverse) = pieces.all.split_at(pieces.forward);
        // A second try would ask a service twice.
        if graph.signature().has_remote_calls() {
            Self::Neither
        } else if forward.iter().flatten().any(|&id| has_guard(graph, id)) && keep_nans(graph, &pieces.all) {
            Self::Both
        } else if keep_nans(graph, reverse) {
            Self::Reverse
        } else {
            Self::Neither
        }
    }
}

fn has_guard(graph: &Graph, id: ValueId) -> bool {
    let is_finite = |partial| graph.as_const(partial).is_some_and(|bits| f64::from_bits(bits).is_finite());
    matches!(graph.op(id), Op::Prim(Prim::Chain | Prim::Gate)) && !is_finite(graph.args(id)[1])
}

/// Whether nothing in these pieces could turn a NaN from one of their guards into another number.
fn keep_nans(graph: &Graph, pieces: &[Piece]) -> bool {
    use Prim::{Add, Chain, Gate, Mul, Neg, Select, Sub};
    let mut tainted = vec![false; graph.len()];
    pieces.iter().flatten().all(|&id| {
        // A gate that is skipped has another value, which only the `chain` that it seeds makes up for.
        let skip = usize::from(graph.op(id) == Op::Prim(Chain));
        if graph.args(id)[skip..].iter().any(|&arg| graph.op(arg) == Op::Prim(Gate) && tainted[arg.index()]) {
            return false;
        }
        let is_reached = graph.args(id).iter().any(|arg| tainted[arg.index()]);
        tainted[id.index()] = is_reached || has_guard(graph, id);
        !is_reached
            || matches!(graph.op(id), Op::Prim(Add | Sub | Neg | Mul | Chain | Gate | Select))
            || matches!(graph.op(id), Op::Output(_) | Op::Accumulate(_) | Op::Scatter(_))
    })
}
