//! Adds up chunks as they arrive from the device, in the executors' fixed tree of sums.

use std::ops::Range;

use crate::executor::{COLUMNS, Subtree, Totals};

pub(super) struct SubtreeSums<'a> {
    subtrees: &'a [Subtree],
    /// For each subtree, the sums of its finished parts, largest first: one for each bit of its count so far.
    parts: Vec<Vec<Totals>>,
    /// For each column, the subtree that took its last chunk.
    current: [usize; COLUMNS as usize],
    /// Cleared totals, whose memory the next chunks take.
    pub spare: Vec<Totals>,
}

impl<'a> SubtreeSums<'a> {
    pub fn new(subtrees: &'a [Subtree]) -> Self {
        let parts = vec![Vec::new(); subtrees.len()];
        Self { subtrees, parts, current: Default::default(), spare: Vec::new() }
    }

    /// The chunks that the subtrees cover.
    pub fn chunks(&self) -> Range<u64> {
        let first =
            self.subtrees.iter().map(|tree| tree.rows.start * COLUMNS + tree.column).min().unwrap_or(0);
        first..first + self.subtrees.iter().map(Subtree::chunks).sum::<u64>()
    }

    pub fn add(&mut self, chunk: u64, mut totals: Totals) {
        let (column, row) = (chunk % COLUMNS, chunk / COLUMNS);
        let holds = |tree: &Subtree| tree.column == column && tree.rows.contains(&row);
        let current = &mut self.current[column as usize];
        if !holds(&self.subtrees[*current]) {
            *current = self.subtrees.iter().position(holds).expect("the subtrees cover one range of chunks");
        }
        let parts = &mut self.parts[*current];
        for _ in 0..(row - self.subtrees[*current].rows.start).trailing_ones() {
            let mut left = parts.pop().expect("chunks arrive in order");
            left.take_from(&mut totals);
            self.spare.push(std::mem::replace(&mut totals, left));
        }
        parts.push(totals);
    }

    /// The totals of each subtree.
    pub fn finish(self) -> Vec<Totals> {
        assert!(self.parts.iter().all(|parts| parts.len() == 1), "a subtree has a power of two of chunks");
        self.parts.into_iter().flatten().collect()
    }
}
