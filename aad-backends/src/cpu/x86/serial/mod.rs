//! Generates scalar or AVX2 code for one sweep of a serial program.
//!
//! The code is threaded: each routine ends by jumping to that of the next piece. A piece that has no code here leads to
//! the exit. A function such as `exp` is a call of std's, so values keep the bits that the plain function gives them.

mod emit;
mod select;

use std::sync::Arc;

use aad_core::ir::Word;
use aad_core::serial::{Cursor, Mode, Serial};
use memmap2::Mmap;

use self::emit::Emitter;

pub(crate) struct SerialCode {
    serial: Arc<Serial>,
    code: Mmap,
    literals: Vec<Word>,
    /// How many words of derivatives and of scratch it uses.
    derivatives: usize,
    scratch: usize,
}

/// What the entry point takes, in the order in which it loads them.
#[repr(C)]
struct Arguments {
    piece: *const u32,
    column: *const u32,
    slot: usize,
    values: *mut Word,
    derivatives: *mut Word,
    scratch: *mut Word,
    literals: *const Word,
}

impl SerialCode {
    /// There is none if executable memory is denied. The processor must have AVX2.
    pub fn new(serial: Arc<Serial>, mode: Mode, lanes: usize) -> Option<Self> {
        assert!(serial.stays_in_bounds(), "a serial program stays inside its memory");
        let mut emitter = Emitter::new(lanes, serial.routines.len());
        let mut starts = vec![emitter.position; serial.routines.len()];
        emitter.exit();
        for (start, routine) in starts.iter_mut().zip(&serial.routines).skip(1 + Serial::GATHER as usize) {
            if let Some(steps) = select::select(routine.code(mode)?, lanes, mode == Mode::Value) {
                *start = emitter.position;
                emitter.routine(routine, &steps, mode == Mode::Reverse);
            }
        }
        let code = super::executable(&emitter.code()).ok()?;
        let Emitter { mut literals, scratch, .. } = emitter;
        for (address, start) in literals.iter_mut().zip(starts) {
            *address = (&raw const code[start]).expose_provenance() as Word;
        }
        let derivatives = if mode == Mode::Value { 0 } else { serial.slots * lanes };
        Some(Self { serial, code, literals, derivatives, scratch: scratch / size_of::<Word>() })
    }

    pub fn scratch(&self) -> usize {
        self.scratch
    }

    /// Runs pieces until one has no code, and says whether a trap has fired. The cursor is one that the program made
    /// for this sweep, and that has been moved only from piece to piece.
    #[inline]
    pub fn run(
        &self,
        cursor: &mut Cursor,
        values: &mut [Word],
        derivatives: &mut [Word],
        scratch: &mut [Word],
    ) -> bool {
        let Serial { order, table, slots, .. } = &*self.serial;
        assert!(
            values.len() >= *slots && derivatives.len() >= self.derivatives && scratch.len() >= self.scratch
        );
        scratch[0] = 0;
        let mut arguments = Arguments {
            piece: order.as_ptr().wrapping_add(cursor.piece),
            column: table.as_ptr().wrapping_add(cursor.column),
            slot: cursor.slot,
            values: values.as_mut_ptr(),
            derivatives: derivatives.as_mut_ptr(),
            scratch: scratch.as_mut_ptr(),
            literals: self.literals.as_ptr(),
        };
        // SAFETY: the emitter put a function of this type at the start. `new` has checked that every piece stays inside
        // the table and the slots, the lengths have been checked above, and the order has an end on each side.
        unsafe {
            let entry: unsafe extern "sysv64" fn(&mut Arguments) = std::mem::transmute(self.code.as_ptr());
            entry(&mut arguments);
        }
        let position =
            |pointer: *const u32, list: &[u32]| (pointer.addr() - list.as_ptr().addr()) / size_of::<u32>();
        *cursor = Cursor {
            piece: position(arguments.piece, order),
            column: position(arguments.column, table),
            slot: arguments.slot,
        };
        scratch[0] != 0
    }
}
