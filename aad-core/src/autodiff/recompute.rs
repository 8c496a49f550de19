//! Chooses which values a reverse sweep computes again, and which it reads from the tape.
//!
//! Memory is slower than arithmetic, so only what crosses a segment or is costly is stored. A value computed
//! again has the same bits, so comparisons fall the same way in both sweeps.

use crate::ir::{Graph, Op, Prim};

/// The longest chain of operations that is run again. It also bounds the reverse pass's recursion.
const MAX_DEPTH: u8 = 32;

/// For each node, whether the reverse of its segment computes it again.
pub(super) fn recomputed_nodes(graph: &Graph) -> Vec<bool> {
    let crosses = crosses_segments(graph);
    let mut depths = vec![0_u8; graph.len()];
    for id in graph.ids() {
        let cheap = matches!(graph.op(id), Op::Prim(prim) if is_cheap(prim));
        if cheap && graph.varies(id) && !crosses[id.index()] {
            let depth = 1 + graph.args(id).iter().map(|arg| depths[arg.index()]).max().unwrap_or(0);
            depths[id.index()] = if depth <= MAX_DEPTH { depth } else { 0 };
        }
    }
    depths.into_iter().map(|depth| depth > 0).collect()
}

fn crosses_segments(graph: &Graph) -> Vec<bool> {
    let mut crosses = vec![false; graph.len()];
    for segment in graph.segments() {
        let Some(start) = segment.clone().next() else { continue };
        for &arg in segment.flat_map(|id| graph.args(id)).filter(|&&arg| arg < start) {
            crosses[arg.index()] = true;
        }
    }
    crosses
}

/// Whether a primitive takes a few vector instructions at most.
pub(crate) fn is_cheap(prim: Prim) -> bool {
    use Prim::*;
    matches!(prim, Add | Sub | Mul | Neg | Abs | Copysign | Max | Min | AtLeast | AtMost | Chain | Gate)
        || matches!(prim, Floor | Ceil | Trunc | RoundEven | ToReal | ToBits)
        || matches!(prim, Lt | Le | Eq | Ne | And | Or | Xor | Not | Select)
        || matches!(prim, IntAdd | IntSub | IntMax | IntMin | IntLt | IntEq | BitAnd | BitOr | BitXor)
}
