//! Orders a template's nodes so that each finds an argument in the accumulator as often as possible.
//!
//! A value with one reader need never be stored, if that reader comes straight after it. So the nodes are cut
//! into trees of such values, and a tree starts only once all that it reads from other trees is there.
//!
//! Slow nodes are the exception. They start early and their readers wait, so that other work hides them.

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

/// Every node but the leaves, each after its arguments.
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
    /// Its nodes that read no other node in it.
    tips: SmallVec<[NodeId; 2]>,
    /// How many of its reads from other trees must still wait.
    missing: u32,
    /// The lowest goes first. Keeping close to the template's order keeps few values live.
    rank: usize,
}

struct Scheduler<'a> {
    nodes: &'a [Node],
    readers: &'a Readers,
    /// The last node of each node's tree.
    roots: Vec<NodeId>,
    /// By root.
    trees: Vec<Tree>,
    /// For each node, how many of its reads from its own tree must still wait.
    missing: Vec<u32>,
    /// Ranks and nodes.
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
            urgent[id] = node.is_slow() || readers[id].iter().any(|&reader| urgent[reader]);
            match readers[id][..] {
                [reader] if !node.is_slow() => roots[id] = roots[reader],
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
                tree.tips.push(id);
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
            } else if self.nodes[id].is_slow() && !self.nodes[reader].keeps_accumulator() {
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
        let Tree { ref tips, missing, rank } = self.trees[root];
        if missing == 0 {
            self.ready.extend(tips.iter().map(|&tip| Reverse((rank, tip))));
        }
    }

    fn is_ready(&self, id: NodeId) -> bool {
        !self.done[id] && self.missing[id] == 0 && self.trees[self.roots[id]].missing == 0
    }
}
