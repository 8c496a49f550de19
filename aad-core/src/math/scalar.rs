//! Runs the expansions on one lane of numbers.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, Not};

use super::{Machine, expand};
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

    /// A primitive, by its expansion if it has one. Spare operands are ignored.
    #[inline(always)]
    pub fn eval(mut self, prim: Prim, operands: [L; 3]) -> L {
        match expand(&mut self, prim, &operands) {
            Some(result) => result,
            None => L::eval(prim, operands),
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
