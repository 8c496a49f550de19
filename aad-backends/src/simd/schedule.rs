//! Orders a template's nodes so that each finds an argument in the accumulator as often as possible.
//!
//! A value with one reader need never be stored, if that reader comes straight after it. So the nodes are cut
//! into trees of such values, and a tree starts only once all that it reads from other trees is there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::nodes::{Node, NodeId};

/// For each node, the nodes that read it, once for each time that they do.
pub(super) type Readers = Vec<SmallVec<[NodeId; 2]>>;

pub(super) fn readers_of(nodes: &[Node]) -> Readers {
    let mut readers = vec![SmallVec::new(); nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        node.args.iter().for_each(|&arg| readers[arg].push(id));
    }
    readers
}

/// Every node but the leaves, each after its arguments.
pub(super) fn schedule(nodes: &[Node], readers: &Readers) -> Vec<NodeId> {
    let mut scheduler = Scheduler::new(nodes, readers);
    while let Some(Reverse((_, first))) = scheduler.ready.pop() {
        let mut next = Some(first).filter(|&first| !scheduler.done[first]);
        while let Some(id) = next {
            scheduler.place(id);
            next = scheduler.follow(id);
        }
    }
    scheduler.order
}

struct Scheduler<'a> {
    nodes: &'a [Node],
    readers: &'a Readers,
    /// The last node of each node's tree.
    roots: Vec<NodeId>,
    /// For each root, the nodes of its tree that read no other node in it.
    tips: Vec<SmallVec<[NodeId; 2]>>,
    /// For each root, how many reads from other trees are still to be computed.
    missing_outside: Vec<u32>,
    /// For each node, the same for its own reads from its own tree.
    missing_inside: Vec<u32>,
    /// Roots and nodes. Taking the earliest keeps close to the template's order, and so keeps few values live.
    ready: BinaryHeap<Reverse<(NodeId, NodeId)>>,
    done: Vec<bool>,
    order: Vec<NodeId>,
}

impl<'a> Scheduler<'a> {
    fn new(nodes: &'a [Node], readers: &'a Readers) -> Self {
        let mut roots: Vec<NodeId> = (0..nodes.len()).collect();
        for id in (0..nodes.len()).rev() {
            if let [reader] = readers[id][..] {
                roots[id] = roots[reader];
            }
        }
        let done: Vec<bool> = nodes.iter().map(|node| node.leaf().is_some()).collect();
        let (mut missing_outside, mut missing_inside) = (vec![0; nodes.len()], vec![0; nodes.len()]);
        let mut tips = vec![SmallVec::new(); nodes.len()];
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| !done[id]) {
            for &arg in node.args.iter().filter(|&&arg| !done[arg]) {
                if roots[arg] == roots[id] {
                    missing_inside[id] += 1;
                } else {
                    missing_outside[roots[id]] += 1;
                }
            }
            if missing_inside[id] == 0 {
                tips[roots[id]].push(id);
            }
        }
        let (ready, order) = Default::default();
        let mut scheduler =
            Self { nodes, readers, roots, tips, missing_outside, missing_inside, ready, done, order };
        (0..nodes.len()).for_each(|root| scheduler.start_if_ready(root));
        scheduler
    }

    fn start_if_ready(&mut self, root: NodeId) {
        if self.missing_outside[root] == 0 {
            self.ready.extend(self.tips[root].iter().map(|&tip| Reverse((root, tip))));
        }
    }

    fn is_ready(&self, id: NodeId) -> bool {
        !self.done[id] && self.missing_inside[id] == 0 && self.missing_outside[self.roots[id]] == 0
    }

    fn place(&mut self, id: NodeId) {
        self.done[id] = true;
        self.order.push(id);
        for &reader in &self.readers[id] {
            let root = self.roots[reader];
            if root == self.roots[id] {
                self.missing_inside[reader] -= 1;
                if self.is_ready(reader) {
                    self.ready.push(Reverse((root, reader)));
                }
            } else {
                self.missing_outside[root] -= 1;
                self.start_if_ready(root);
            }
        }
    }

    /// Places the readers that leave this value in the accumulator, and chooses one to take it from there.
    fn follow(&mut self, id: NodeId) -> Option<NodeId> {
        let (nodes, readers) = (self.nodes, &self.readers[id]);
        for &reader in readers {
            if nodes[reader].keeps_accumulator() && self.is_ready(reader) {
                self.place(reader);
            }
        }
        readers
            .iter()
            .copied()
            .find(|&reader| self.is_ready(reader) && nodes[reader].takes_in_accumulator(id))
    }
}
