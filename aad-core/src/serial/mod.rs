//! The [`Serial`] program: draw-free work, rolled up for one lane.
//!
//! The graph is cut into *pieces* of a few loop iterations each, and equal pieces share a [`Routine`]. Only the routines
//! are differentiated, so the work of a build is one pass over the nodes, however long the loops are.
//!
//! Every value that outlives its piece has a *slot*, and a derivative in the same slot of a second array. The inputs
//! come first. A piece reads the slots that its columns of the table name, and owns the next few. For `v[j] = df * v[j + 1]`:
//!
//! ```text
//! forward:  own[0] = value[c0] * value[c1]
//! reverse:  adjoint[c0] += adjoint of own[0] * value[c1];  adjoint[c1] += adjoint of own[0] * value[c0]
//! ```
//!
//! Invariant: no slot is written twice, so any number of sweeps can follow one forward sweep.
//! Invariant: a reverse sweep leaves an adjoint of 0 in every slot of a piece that it has read.

mod code;
mod pieces;
mod routine;

use std::ops::Range;

pub use self::code::{CallSite, Code, Instr, Slot};
pub use self::routine::{Mode, Routine};
use crate::Site;
use crate::ir::Word;

/// A graph without draws, as a sequence of pieces.
#[derive(Default)]
pub struct Serial {
    /// What the pieces run. The first two are placeholders for [`Serial::END`] and [`Serial::GATHER`].
    pub routines: Vec<Routine>,
    /// What each piece is, between two [`Serial::END`]s: a routine's index, or [`Serial::GATHER`].
    pub order: Vec<u32>,
    /// The columns of each piece in turn.
    pub table: Vec<u32>,
    /// The slots of the tables that gathers read, end to end.
    pub entries: Vec<u32>,
    /// How many inputs there are. The constants follow them.
    pub inputs: usize,
    /// The values of the constants.
    pub constants: Vec<Word>,
    /// For each slot after the constants, the line at which an infinite slope was taken as 0 if its adjoint is not 0.
    pub infinite_slopes: Vec<Site>,
    /// How many slots there are.
    pub slots: usize,
    /// The slot of each output, and whether it takes a seed.
    pub outputs: Vec<(u32, bool)>,
}

impl Serial {
    /// Stands before the first piece and after the last.
    pub const END: u32 = 0;
    /// A piece that reads a table into its one slot. Its columns are the index's slot, and a range of the entries.
    pub const GATHER: u32 = 1;

    /// The slots of [`Serial::infinite_slopes`]. The pieces own those that follow.
    pub fn infinite_slope_slots(&self) -> Range<usize> {
        let first = self.inputs + self.constants.len();
        first..first + self.infinite_slopes.len()
    }

    /// The slot that a gather with these columns reads. An index out of range stands for the last entry.
    pub fn gathered(&self, columns: &[u32], values: &[Word]) -> usize {
        let span = crate::ir::Span { first: columns[1], len: columns[2] };
        self.entries[span.at(values[columns[0] as usize])] as usize
    }
}

/// The place that a sweep has reached.
pub struct Cursor {
    /// The position in [`Serial::order`] of the piece that comes next.
    pub piece: usize,
    /// Where that piece's columns start in the table, or in reverse where they end.
    pub column: usize,
    /// Where its own slots start, or in reverse where they end.
    pub slot: usize,
}

impl Serial {
    /// Whether the pieces use up the table and the slots exactly, and name no slot beyond them. Generated code checks nothing.
    pub fn stays_in_bounds(&self) -> bool {
        let mut cursor = self.start_of(Mode::Value);
        let [Self::END, pieces @ .., Self::END] = &self.order[..] else { return false };
        let is_inside = |&kind: &u32| {
            let (columns, _) = cursor.pass(self, &self.routines[kind as usize], false);
            kind == Self::GATHER || columns.iter().all(|&slot| (slot as usize) < self.slots)
        };
        pieces.iter().all(is_inside) && (cursor.column, cursor.slot) == (self.table.len(), self.slots)
    }

    /// Where a sweep starts.
    #[inline]
    pub fn start_of(&self, mode: Mode) -> Cursor {
        match mode {
            Mode::Reverse => {
                Cursor { piece: self.order.len() - 2, column: self.table.len(), slot: self.slots }
            }
            _ => Cursor { piece: 1, column: 0, slot: self.infinite_slope_slots().end },
        }
    }
}

impl Cursor {
    /// Moves past the next piece, and gives its columns and its first own slot.
    #[inline]
    pub fn pass<'a>(
        &mut self,
        serial: &'a Serial,
        routine: &Routine,
        is_reverse: bool,
    ) -> (&'a [u32], usize) {
        let Self { piece, column, slot } = *self;
        let (column, slot) = if is_reverse {
            *self = Self { piece: piece - 1, column: column - routine.columns, slot: slot - routine.owned };
            (self.column, self.slot)
        } else {
            *self = Self { piece: piece + 1, column: column + routine.columns, slot: slot + routine.owned };
            (column, slot)
        };
        (&serial.table[column..][..routine.columns], slot)
    }
}
