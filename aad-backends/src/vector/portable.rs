//! The 128-bit register that every 64-bit CPU has.

use std::marker::PhantomData;

use aad_core::ir::{Prim, Word};
use aad_core::math::{Lane, Machine, OneLane};
use bytemuck::cast;

use super::{F64Vector, Vector};

/// Whether code that enables no instruction set has fused multiply-adds. Without the instruction, `mul_add` is
/// a library call that takes forty times as long.
pub(crate) const BASELINE_HAS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

// An array would be split into scalars wherever control flow merges.
#[cfg(target_arch = "x86_64")]
type Register = std::arch::x86_64::__m128d;
#[cfg(target_arch = "aarch64")]
type Register = std::arch::aarch64::float64x2_t;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Register = [Word; 2];

/// Two lanes of `f64` or four of `f32`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Portable<L = Word>(Register, PhantomData<L>);

impl<L> Portable<L> {
    #[inline(always)]
    pub fn new(words: [Word; 2]) -> Self {
        Self(cast(words), PhantomData)
    }

    #[inline(always)]
    pub fn words(self) -> [Word; 2] {
        cast(self.0)
    }
}

impl<L: Lane> Vector for Portable<L> {
    type Lane = L;

    #[inline(always)]
    fn splat(word: Word) -> Self {
        Self::new([word; 2])
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self(super::x86::sse2::<L>(prim, a.0, b.0, c.0), PhantomData);
        #[cfg(not(target_arch = "x86_64"))]
        Self::new(lane_by_lane::<L>(prim, a.words(), b.words(), c.words()))
    }

    #[inline(always)]
    #[cfg_attr(target_arch = "aarch64", allow(asm_sub_register))]
    fn barrier(mut self) -> Self {
        #[cfg(target_arch = "x86_64")]
        super::opaque!(self.0, xmm_reg);
        #[cfg(target_arch = "aarch64")]
        super::opaque!(self.0, vreg);
        self
    }
}

impl F64Vector for Portable {
    #[inline(always)]
    fn widening_mul(self, other: Self) -> Self {
        // SAFETY: every x86-64 has SSE2.
        #[cfg(target_arch = "x86_64")]
        return Self::new(cast(unsafe { std::arch::x86_64::_mm_mul_epu32(cast(self.0), cast(other.0)) }));
        // SAFETY: every AArch64 has NEON.
        #[cfg(target_arch = "aarch64")]
        return Self::new(cast(unsafe {
            use std::arch::aarch64::{vmovn_u64, vmull_u32};
            vmull_u32(vmovn_u64(cast(self.0)), vmovn_u64(cast(other.0)))
        }));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        Self::new([0, 1].map(|k| (self.words()[k] & 0xFFFF_FFFF) * (other.words()[k] & 0xFFFF_FFFF)))
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> u8 {
        let [a, b]: [[f64; 2]; 2] = cast([self.0, other.0]);
        u8::from(a[0] > b[0]) | u8::from(a[1] > b[1]) << 1
    }
}

/// Computes a primitive in plain Rust, whose lanes the compiler joins into vector instructions again. They are
/// written out, because unrolling a loop at each of a thousand inlined uses takes the compiler many seconds.
#[cfg_attr(optimised, inline(always))]
pub(super) fn lane_by_lane<L: Lane>(prim: Prim, a: [Word; 2], b: [Word; 2], c: [Word; 2]) -> [Word; 2] {
    macro_rules! lanes {
        ($count:literal: $($k:literal)+) => {{
            let [a, b, c]: [[L; $count]; 3] = [cast(a), cast(b), cast(c)];
            cast([$(one_lane(prim, a[$k], b[$k], c[$k])),+])
        }};
    }
    if const { size_of::<L>() == size_of::<Word>() } { lanes!(2: 0 1) } else { lanes!(4: 0 1 2 3) }
}

/// This is not forced inline, which would give an unoptimised build a copy of the whole match at every use.
#[inline]
fn one_lane<L: Lane>(prim: Prim, a: L, b: L, c: L) -> L {
    match prim {
        Prim::Fma => OneLane::new(BASELINE_HAS_FMA).mul_add(a, b, c),
        Prim::Select => (a & b) | (!a & c),
        _ => L::eval(prim, [a, b, c]),
    }
}
