//! Orders a template's nodes so that each finds an argument in the accumulator as often as possible.
//!
//! A value with one reader need never be stored, if that reader comes straight after it. So the nodes are cut
//! into trees of such values, and a tree starts only once all that it reads from other trees is there.
//! Thus `a = x * y; b = exp(z); c = a + 1; d = c * b` runs as `a, c, b, d`, and only `c` is stored.
//!
//! A slow node is one that uses the divider. It ends its tree, starts early, and has its readers wait, so that
//! other work hides it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use smallvec::SmallVec;

use super::nodes::{Node, NodeId};

/// How many nodes earlier than in the template the work for a slow node may start.
const HEAD_START: usize = 64;
/// How many nodes should come between a slow node and its readers.
const DELAY: usize = 8;

/// For each node, the nodes that read it, once for each time that they do.
pub(super) type Readers = Vec<SmallVec<[NodeId; 2]>>;

pub(super) fn readers_of(nodes: &[Node]) -> Readers {
    let mut readers = vec![SmallVec::new(); nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        node.args.iter().for_each(|&arg| readers[arg].push(id));
    }
    readers
}

/// Returns every node but the leaves, each after its arguments.
pub(super) fn schedule(nodes: &[Node], readers: &Readers) -> Vec<NodeId> {
    let mut scheduler = Scheduler::new(nodes, readers);
    while let Some(first) = scheduler.next_start() {
        let mut next = Some(first);
        while let Some(id) = next {
            scheduler.place(id);
            next = scheduler.follow(id);
        }
    }
    scheduler.order
}

#[derive(Clone, Default)]
struct Tree {
    /// The nodes of the tree that read no other node in it.
    starts: SmallVec<[NodeId; 2]>,
    /// How many of the values that it reads from other trees are not yet computed.
    missing: u32,
    /// The tree of lowest rank goes first. Keeping close to the template's order keeps few values live.
    rank: usize,
}

struct Scheduler<'a> {
    nodes: &'a [Node],
    readers: &'a Readers,
    /// The last node of each node's tree.
    roots: Vec<NodeId>,
    /// The tree of each node that is a root.
    trees: Vec<Tree>,
    /// For each node, how many of the values that it reads from its own tree are not yet computed.
    missing: Vec<u32>,
    /// The nodes that can be placed, each after the rank of its tree.
    ready: BinaryHeap<Reverse<(usize, NodeId)>>,
    /// The readers of slow nodes, each with the length of the order at which its wait ends.
    delayed: VecDeque<(usize, NodeId)>,
    done: Vec<bool>,
    order: Vec<NodeId>,
}

impl<'a> Scheduler<'a> {
    fn new(nodes: &'a [Node], readers: &'a Readers) -> Self {
        let mut roots: Vec<NodeId> = (0..nodes.len()).collect();
        let mut trees = vec![Tree::default(); nodes.len()];
        let mut urgent = vec![false; nodes.len()];
        for (id, node) in nodes.iter().enumerate().rev() {
            urgent[id] = node.uses_divider() || readers[id].iter().any(|&reader| urgent[reader]);
            match readers[id][..] {
                [reader] if !node.uses_divider() => roots[id] = roots[reader],
                _ => trees[id].rank = if urgent[id] { id } else { id + HEAD_START },
            }
        }
        let done: Vec<bool> = nodes.iter().map(|node| node.leaf().is_some()).collect();
        let mut missing = vec![0; nodes.len()];
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| !done[id]) {
            let tree = &mut trees[roots[id]];
            for &arg in node.args.iter().filter(|&&arg| !done[arg]) {
                *if roots[arg] == roots[id] { &mut missing[id] } else { &mut tree.missing } += 1;
            }
            if missing[id] == 0 {
                tree.starts.push(id);
            }
        }
        let (ready, delayed, order) = Default::default();
        let mut scheduler = Self { nodes, readers, roots, trees, missing, ready, delayed, done, order };
        (0..nodes.len()).for_each(|root| scheduler.start_if_ready(root));
        scheduler
    }

    /// The node to go on with, when none can take the value in the accumulator.
    fn next_start(&mut self) -> Option<NodeId> {
        loop {
            let is_over =
                |&mut (end, _): &mut (usize, NodeId)| end <= self.order.len() || self.ready.is_empty();
            if let Some((_, reader)) = self.delayed.pop_front_if(is_over) {
                self.supply_from_outside(reader);
                continue;
            }
            let Reverse((_, id)) = self.ready.pop()?;
            if !self.done[id] {
                return Some(id);
            }
        }
    }

    fn place(&mut self, id: NodeId) {
        self.done[id] = true;
        self.order.push(id);
        for &reader in &self.readers[id] {
            if self.roots[reader] == self.roots[id] {
                self.missing[reader] -= 1;
                if self.is_ready(reader) {
                    self.ready.push(Reverse((self.trees[self.roots[id]].rank, reader)));
                }
            } else if self.nodes[id].uses_divider() && !self.nodes[reader].keeps_accumulator() {
                self.delayed.push_back((self.order.len() + DELAY, reader));
            } else {
                self.supply_from_outside(reader);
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

    fn supply_from_outside(&mut self, reader: NodeId) {
        self.trees[self.roots[reader]].missing -= 1;
        self.start_if_ready(self.roots[reader]);
    }

    fn start_if_ready(&mut self, root: NodeId) {
        let Tree { ref starts, missing, rank } = self.trees[root];
        if missing == 0 {
            self.ready.extend(starts.iter().map(|&start| Reverse((rank, start))));
        }
    }

    fn is_ready(&self, id: NodeId) -> bool {
        !self.done[id] && self.missing[id] == 0 && self.trees[self.roots[id]].missing == 0
    }
}
