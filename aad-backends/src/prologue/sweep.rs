//! One sweep through the pieces of a serial program.
//!
//! Generated code goes from piece to piece by itself. It comes back here for a gather, and for a piece that calls an
//! op's Rust code, which the interpreter runs.

use aad_core::Error;
use aad_core::ir::{Scalar, Word};
use aad_core::serial::{Mode, Serial};

use super::interpreter::{self, Kept, Piece};
#[cfg(target_arch = "x86_64")]
use crate::cpu::x86::serial::SerialCode;

/// A sweep that carries `LANES` derivatives in each slot.
pub(super) struct Sweep<const LANES: usize> {
    mode: Mode,
    #[cfg(target_arch = "x86_64")]
    generated: Option<SerialCode>,
    /// How many words of scratch it needs.
    pub scratch: usize,
}

pub(super) struct Memory<'a> {
    pub values: &'a mut [Word],
    /// It is empty in a sweep for the values.
    pub derivatives: &'a mut [Word],
    pub scratch: &'a mut Vec<Word>,
    /// Where to keep the results of calls that depend on no derivative, if the sweep may be repeated.
    pub partials: Option<&'a mut Vec<Word>>,
}

impl<const LANES: usize> Sweep<LANES> {
    /// There is none if some routine has no code for the mode.
    pub fn new(serial: &std::sync::Arc<Serial>, mode: Mode, generates_code: bool) -> Option<Self> {
        let lengths = serial.routines.iter().map(|routine| Some(routine.code(mode)?.instrs.len()));
        let scratch = LANES * lengths.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        #[cfg(target_arch = "x86_64")]
        {
            let generated = generates_code.then(|| SerialCode::new(serial.clone(), mode, LANES)).flatten();
            Some(Self {
                mode,
                scratch: scratch.max(generated.as_ref().map_or(0, SerialCode::scratch)),
                generated,
            })
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            _ = generates_code;
            Some(Self { mode, scratch })
        }
    }

    /// Runs every piece. A trap in a sweep for the values gives no error of its own.
    pub fn run(&self, serial: &Serial, memory: Memory<'_>) -> Result<(), Option<Error>> {
        let Memory { values, derivatives, scratch, partials } = memory;
        let mut kept = Kept { words: partials, used: 0 };
        if scratch.len() < self.scratch {
            scratch.resize(self.scratch, 0);
        }
        let is_reverse = self.mode == Mode::Reverse;
        let mut cursor = serial.start_of(self.mode);
        loop {
            #[cfg(target_arch = "x86_64")]
            if self.generated.as_ref().is_some_and(|code| code.run(&mut cursor, values, derivatives, scratch))
            {
                return Err(None);
            }
            let kind = serial.order[cursor.piece];
            if kind == Serial::END {
                return Ok(());
            }
            let routine = &serial.routines[kind as usize];
            let (columns, own) = cursor.pass(serial, routine, is_reverse);
            let derivatives = derivatives.as_chunks_mut::<LANES>().0;
            if kind == Serial::GATHER {
                gather(self.mode, serial.gathered(columns, values), own, values, derivatives);
                continue;
            }
            let code = routine.code(self.mode).expect("the sweep was made");
            interpreter::run(
                code,
                Piece { columns, own, values, derivatives },
                scratch.as_chunks_mut().0,
                &mut kept,
            )
            .map_err(|error| error.into_error(code, self.mode))?;
        }
    }
}

fn gather<const LANES: usize>(
    mode: Mode,
    entry: usize,
    own: usize,
    values: &mut [Word],
    derivatives: &mut [[Word; LANES]],
) {
    match mode {
        Mode::Value => values[own] = values[entry],
        Mode::Tangent => derivatives[own] = derivatives[entry],
        Mode::Reverse => {
            let seeds = std::mem::replace(&mut derivatives[own], [0; LANES]);
            for (adjoint, seed) in derivatives[entry].iter_mut().zip(seeds) {
                *adjoint = (f64::from_word(*adjoint) + f64::from_word(seed)).to_word();
            }
        }
    }
}
