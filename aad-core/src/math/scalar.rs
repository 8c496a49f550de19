//! Runs the expansions on one lane of numbers.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, Not};

use super::{Machine, expand, needs_scalar};
use crate::ir::{Algebra, Prim, Type, Word};
use crate::precision::{self, Precision, Word32};

/// The bits of one value on one path: a [`Word`] or a [`Word32`].
pub trait Lane:
    bytemuck::Pod + Into<Word> + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// The precision whose lanes these are.
    const PRECISION: Precision;

    /// A constant, given in double precision.
    fn constant(ty: Type, bits: Word) -> Self;

    /// The lane of a word that has one value on all of its lanes.
    fn of_uniform(word: Word) -> Self;

    /// A primitive, with std's functions. Spare operands are ignored.
    fn eval(prim: Prim, operands: [Self; 3]) -> Self;
}

impl Lane for Word {
    const PRECISION: Precision = Precision::F64;

    #[inline(always)]
    fn constant(_: Type, bits: Word) -> Self {
        bits
    }

    #[inline(always)]
    fn of_uniform(word: Word) -> Self {
        word
    }

    #[inline(always)]
    fn eval(prim: Prim, operands: [Self; 3]) -> Self {
        prim.eval(operands)
    }
}

impl Lane for Word32 {
    const PRECISION: Precision = Precision::F32;

    #[inline(always)]
    fn constant(ty: Type, bits: Word) -> Self {
        precision::uniform_to_f32(ty, bits)
    }

    #[inline(always)]
    fn of_uniform(word: Word) -> Self {
        word as Self
    }

    #[inline(always)]
    fn eval(prim: Prim, operands: [Self; 3]) -> Self {
        precision::eval(prim, operands)
    }
}

/// The machine that computes at once. Inlined into a loop over lanes, it vectorises.
#[derive(Clone, Copy, Debug)]
pub struct OneLane<L> {
    fuses: bool,
    lane: PhantomData<L>,
}

impl<L: Lane> OneLane<L> {
    /// A machine that uses fused multiply-adds if `fuses` is true.
    #[inline(always)]
    pub const fn new(fuses: bool) -> Self {
        Self { fuses, lane: PhantomData }
    }

    /// A primitive, by its expansion if it has one. Spare operands are ignored. [`Self::patch`] must follow where
    /// [`Self::needs_scalar`] holds.
    #[inline(always)]
    pub fn eval(mut self, prim: Prim, operands: [L; 3]) -> L {
        match expand(&mut self, prim, &operands) {
            Some(result) => result,
            None => L::eval(prim, operands),
        }
    }

    /// Whether these operands are beyond the reach of the primitive's expansion.
    #[inline(always)]
    pub fn needs_scalar(mut self, prim: Prim, operands: [L; 2]) -> bool {
        needs_scalar(&mut self, prim, &operands).is_some_and(|mask| mask.into() != 0)
    }

    /// Gives std's result to each lane that is beyond the reach of the expansion. The other lanes keep theirs, so that
    /// no lane's bits depend on its neighbours.
    #[cold]
    #[inline(never)]
    pub fn patch(self, prim: Prim, results: &mut [L], [a, b]: [&[L]; 2]) {
        for ((result, &a), &b) in results.iter_mut().zip(a).zip(b) {
            if self.needs_scalar(prim, [a, b]) {
                *result = L::eval(prim, [a, b, b]);
            }
        }
    }
}

impl<L: Lane> Algebra for OneLane<L> {
    type Value = L;

    #[inline(always)]
    fn constant(&mut self, ty: Type, bits: Word) -> L {
        L::constant(ty, bits)
    }

    #[inline(always)]
    fn apply(&mut self, prim: Prim, args: &[L]) -> L {
        L::eval(prim, [args[0], args[args.len() / 2], args[args.len() - 1]])
    }
}

impl<L: Lane> Machine for OneLane<L> {
    #[inline(always)]
    fn fuses(&self) -> bool {
        self.fuses
    }

    #[inline(always)]
    fn precision(&self) -> Precision {
        L::PRECISION
    }
}
