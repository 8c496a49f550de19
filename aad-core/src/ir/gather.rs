//! Reading a table at a computed index.
//!
//! Invariant: an index out of range, a negative one included, reads the last entry. [`Span::at`] says so for numbers
//! and [`Builder::selects`] for graphs. The trap for such an index is a separate node.

use super::{Algebra, Builder, Graph, IntRange, Op, Prim, Span, ValueId, Word};

impl Graph {
    /// The entry of a `Table` node that a gather reads at this index.
    #[inline]
    pub fn entry_at(&self, table: ValueId, index: Word) -> ValueId {
        let entries = self.args(table);
        entries[Span { first: 0, len: entries.len() as u32 }.at(index)]
    }

    /// About how many nodes the passes turn this one into, beyond itself. A gather becomes a select for each entry,
    /// unless only its index differs between paths.
    pub fn expansion_of(&self, id: ValueId) -> usize {
        match (self.op(id), self.args(id)) {
            (Op::Gather, &[table, index]) if self.varies(table) || !self.varies(index) => {
                self.args(table).len()
            }
            _ => 0,
        }
    }
}

impl Builder {
    /// `entry(index)`, out of `len > 0` entries of one type. Only those that the index can reach are asked
    /// for. An index out of range reads one of them, so the caller adds the trap.
    pub fn gather(
        &mut self,
        len: usize,
        index: ValueId,
        mut entry: impl FnMut(&mut Self, usize) -> ValueId,
    ) -> ValueId {
        let IntRange { low, high } = self.int_range(index);
        let last = len as i64 - 1;
        let (low, high) = (low.clamp(0, last), high.clamp(0, last));
        let entries: Vec<ValueId> = (low..=high).map(|k| entry(self, k as usize)).collect();
        let index = self.with_int(Prim::IntSub, index, low);
        let table = self.node(Op::Table, &entries);
        self.node(Op::Gather, &[table, index])
    }

    /// A gather written as a chain of selects, for entries that a program cannot index.
    pub(crate) fn select_among(&mut self, entries: &[ValueId], index: ValueId) -> ValueId {
        let (&last, others) = entries.split_last().expect("a table has entries");
        others.iter().enumerate().fold(last, |chosen, (position, &entry)| {
            let is_here = self.selects(index, position, entries.len());
            self.select(is_here, entry, chosen)
        })
    }

    /// The mask of the paths on which `index` reads the entry at `position` of a table of `len` entries.
    pub(crate) fn selects(&mut self, index: ValueId, position: usize, len: usize) -> ValueId {
        if position + 1 < len {
            return self.with_int(Prim::IntEq, index, position as i64);
        }
        let is_negative = self.with_int(Prim::IntLt, index, 0);
        let is_before = self.with_int(Prim::IntLt, index, position as i64);
        let is_past = self.not(is_before);
        self.or(is_negative, is_past)
    }
}
