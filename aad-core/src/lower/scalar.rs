//! Runs the expansions on one lane of numbers.

use super::{Machine, expand};
use crate::ir::{Algebra, Numbers, Prim, Type, Word};

/// The machine that computes at once. Inlined into a loop over lanes, it vectorises.
#[derive(Clone, Copy, Debug)]
pub struct OneLane {
    /// Whether to use fused multiply-adds.
    pub fuses: bool,
}

impl OneLane {
    /// A primitive, by its expansion if it has one. Spare operands are ignored.
    #[inline(always)]
    pub fn eval(mut self, prim: Prim, operands: [Word; 3]) -> Word {
        match expand(&mut self, prim, &operands) {
            Some(result) => result,
            None => prim.eval(operands),
        }
    }
}

impl Algebra for OneLane {
    type Value = Word;

    #[inline(always)]
    fn constant(&mut self, _: Type, bits: Word) -> Word {
        bits
    }

    #[inline(always)]
    fn apply(&mut self, prim: Prim, args: &[Word]) -> Word {
        Numbers.apply(prim, args)
    }
}

impl Machine for OneLane {
    #[inline(always)]
    fn fuses(&self) -> bool {
        self.fuses
    }
}
