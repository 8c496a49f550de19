//! Loop fusion: moves each iteration of a cheap loop into the iteration of an earlier loop whose values it reads.
//!
//! Payoffs often simulate a whole path into a vector and then sum it. As two loops, every price and its adjoint go through the
//! tape once more, which costs more than the sum does. As one loop they stay in registers.
//!
//! Only the order of the nodes changes, so every value keeps its bits. A costly loop stays where it is, because memory is a small
//! part of its time, and because a block can skip it only while it is in one piece.

use super::rewrite::Rewrite;
use crate::ir::{Graph, Op, Type, ValueId};

/// The most [cost](Op::cost) that may be moved into one iteration. It also keeps a nest of loops from becoming one long segment.
const MOST_MOVED_COST: usize = 12;
/// The shortest loop that is moved. A fused iteration needs machine code of its own, and a shorter loop saves too little to pay for it.
const FEWEST_ITERATIONS: usize = 16;

/// The per-path graph with its loops fused, or `None` if no loop can move.
///
/// Call this before the `scopes` module marks what a block may skip, since a node must not move across those marks.
pub fn fuse_loops(body: &Graph) -> Option<Graph> {
    let segments: Vec<_> = body.segments().map(|ids| ids.filter(|&id| !body.op(id).is_leaf())).collect();
    let segments: Vec<_> = segments.into_iter().filter(|ids| ids.clone().next().is_some()).collect();
    let mut fusion = Fusion { body, places: vec![None; body.len()], hosts: Vec::new() };
    let mut next = 0;
    while next < segments.len() {
        let moved = fusion.move_loop(&segments[next..]);
        if moved == 0 {
            fusion.add_host(segments[next].clone().collect());
        }
        next += moved.max(1);
    }
    let fused = (fusion.hosts.len() < segments.len()).then(|| fusion.into_graph())?;
    // Fusion merges a comparison that both loops make, which can turn a condition into a constant and leave operations that
    // depend on no draw. `hoist` promises that the body has none. A run with Greeks would compute them with the scalar
    // functions and a run without with the vector ones, so the two values would differ in their last bits.
    let mut operations = fused.ids().filter(|&id| !fused.op(id).is_leaf() && !fused.op(id).is_effect());
    operations.all(|id| fused.varies(id)).then_some(fused)
}

/// A segment of the new graph.
struct Host {
    /// Its own operations, and then those that have moved into it.
    nodes: Vec<ValueId>,
    /// How much more cost may move into it.
    room: usize,
}

struct Fusion<'a> {
    body: &'a Graph,
    /// The host of each operation that has been placed. Leaves have none, since they can be read anywhere.
    places: Vec<Option<usize>>,
    hosts: Vec<Host>,
}

impl Fusion<'_> {
    /// Keeps a segment where it is.
    fn add_host(&mut self, nodes: Vec<ValueId>) {
        // An iteration that reads an earlier one's mask may be skipped once the paths have left its loop. Work that moved
        // into it would still be needed then, and would keep the rest of the loop from being skipped in one piece.
        let mut args = nodes.iter().flat_map(|&id| self.body.args(id));
        let is_guarded =
            args.any(|&arg| self.body.ty(arg) == Type::Mask && self.places[arg.index()].is_some());
        self.place(nodes.iter().copied(), self.hosts.len());
        self.hosts.push(Host { nodes, room: if is_guarded { 0 } else { MOST_MOVED_COST } });
    }

    /// Moves the leading segments into consecutive hosts, one into each, if enough of them fit. Returns how many have moved.
    fn move_loop(&mut self, segments: &[impl Iterator<Item = ValueId> + Clone]) -> usize {
        let mut moves: Vec<(usize, usize)> = Vec::new();
        for segment in segments {
            let follows =
                |&(host, _): &(usize, usize)| moves.last().is_none_or(|&(last, _)| host == last + 1);
            let Some((host, cost)) = self.host_for(segment.clone()).filter(follows) else { break };
            self.place(segment.clone(), host);
            moves.push((host, cost));
        }
        if moves.len() < FEWEST_ITERATIONS {
            // These segments will be placed again, and must not find their own nodes in the hosts that were tried.
            segments[..moves.len()].iter().cloned().flatten().for_each(|id| self.places[id.index()] = None);
            return 0;
        }
        for (segment, &(host, cost)) in segments.iter().zip(&moves) {
            self.hosts[host].nodes.extend(segment.clone());
            self.hosts[host].room -= cost;
        }
        moves.len()
    }

    /// The host that computes the last of a segment's operands, and the segment's cost, if the segment may move there.
    ///
    /// Only arithmetic moves, so calls and traps keep their order, and no draw is made sooner than it was.
    fn host_for(&self, segment: impl Iterator<Item = ValueId>) -> Option<(usize, usize)> {
        let (body, mut host, mut cost) = (self.body, None, 0);
        for id in segment {
            cost += body.op(id).cost();
            let reads_draw = body.args(id).iter().any(|&arg| matches!(body.op(arg), Op::Draw(_)));
            if cost > MOST_MOVED_COST || reads_draw || !matches!(body.op(id), Op::Prim(_)) {
                return None;
            }
            host = body.args(id).iter().map(|arg| self.places[arg.index()]).fold(host, Option::max);
        }
        host.filter(|&host| cost <= self.hosts[host].room).map(|host| (host, cost))
    }

    fn place(&mut self, segment: impl Iterator<Item = ValueId>, host: usize) {
        segment.for_each(|id| self.places[id.index()] = Some(host));
    }

    fn into_graph(self) -> Graph {
        let mut rewrite = Rewrite::new(self.body);
        rewrite.new.reserve(self.body.len());
        for host in self.hosts {
            rewrite.new.start_segment();
            for id in host.nodes {
                // A leaf goes before its first reader, which may now be an earlier one.
                for &arg in self.body.args(id) {
                    if rewrite.find(arg).is_none() {
                        rewrite.copy(arg);
                    }
                }
                rewrite.copy(id);
            }
        }
        rewrite.new.finish()
    }
}
