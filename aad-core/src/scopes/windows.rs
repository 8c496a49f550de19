//! Cuts a body into the windows that checkpointing runs again.
//!
//! With `n` nodes, and `s` values alive between two segments, windows of `w` nodes keep about `s n / w + w` values. That is
//! least for `w = sqrt(s n)`.

use std::cmp::Reverse;

use super::{Stretch, segment_starts};
use crate::ir::Graph;

/// The skippable stretches together with windows. A long stretch holds whole windows, and a short one lies inside a window.
pub(super) fn add(graph: &Graph, skips: Vec<Stretch>) -> Vec<Stretch> {
    let cuts: Vec<usize> = segment_starts(graph).collect();
    let length = (mean_state(graph, &cuts) * graph.len()).isqrt();
    let (mut stretches, short): (Vec<_>, Vec<_>) =
        skips.into_iter().partition(|skip| skip.nodes.len() > length);

    // Each place where a window may end, and whether it must.
    let edges = stretches.iter().flat_map(|long| [long.nodes.start, long.nodes.end]).chain([graph.len()]);
    let mut ends: Vec<(usize, bool)> = edges.map(|edge| (edge, true)).collect();
    let (mut starting, mut covered) = (short.iter().peekable(), 0);
    for cut in cuts {
        while let Some(skip) = starting.next_if(|skip| skip.nodes.start < cut) {
            covered = covered.max(skip.nodes.end);
        }
        ends.extend((cut >= covered).then_some((cut, false)));
    }
    ends.sort_unstable();

    let mut start = 0;
    for (end, is_forced) in ends {
        if end > start && (is_forced || end - start >= length) {
            stretches.push(Stretch { nodes: start..end, ..Stretch::default() });
            start = end;
        }
    }
    stretches.extend(short);
    // The sort is stable, so a window goes inside a long stretch with the same nodes, and around a short one.
    stretches.sort_by_key(|stretch| (stretch.nodes.start, Reverse(stretch.nodes.end)));
    stretches
}

/// How many computed values are alive at the start of a segment, on average and at least 1.
fn mean_state(graph: &Graph, cuts: &[usize]) -> usize {
    let mut is_read_later = vec![false; graph.len()];
    let (mut alive, mut total, mut cuts_left) = (0, 0, cuts.iter().rev().peekable());
    for id in graph.ids().rev() {
        alive -= usize::from(is_read_later[id.index()]);
        for &arg in graph.args(id).iter().filter(|&&arg| !graph.op(arg).is_leaf()) {
            alive += usize::from(!std::mem::replace(&mut is_read_later[arg.index()], true));
        }
        if cuts_left.next_if(|&&cut| cut == id.index()).is_some() {
            total += alive;
        }
    }
    total.div_ceil(cuts.len()).max(1)
}
