//! The registers that the machine computes in, and the kind that every CPU has.

use std::marker::PhantomData;

use aad_core::ir::{Algebra, Prim, Type, Word};
use aad_core::math::{self, Lane, Machine, OneLane};
use aad_core::precision::{Precision, spread};
use bytemuck::{cast_slice, cast_slice_mut};

/// One vector register. Each operation reads its lanes as the types that it takes.
///
/// The methods are inlined into a function that enables the instruction set. A closure would not inherit its
/// target features, hence the plain loops wherever vectors are used.
pub(super) trait Vector: Copy {
    type Lane: Lane;

    /// Fills it with a word, which in single precision is two lanes.
    fn splat(word: Word) -> Self;

    /// A primitive that has a [`Code`](super::code::Code), or [`Prim::Fma`], which may round twice. Spare
    /// operands are ignored.
    fn apply(prim: Prim, operands: [Self; 3]) -> Self;

    #[inline(always)]
    fn with(self, prim: Prim, other: Self) -> Self {
        Self::apply(prim, [self, other, other])
    }

    /// The same value, computed no later than here. Left alone, the compiler runs independent chains one
    /// after another, and the CPU cannot look far enough ahead to overlap them again.
    fn pinned(self) -> Self;

    #[inline(always)]
    fn exp(x: Bundle<Self>) -> Bundle<Self> {
        math::exp_by_polynomial(&mut Interleaved(PhantomData), x, None)
    }
}

/// Enough vectors to keep the CPU busy on a long chain of dependent instructions.
pub(super) type Bundle<V> = [V; BUNDLE];
pub(super) const BUNDLE: usize = 4;

/// Runs the expansions of `lower` on bundles.
pub(super) struct Interleaved<V>(pub PhantomData<V>);

impl<V: Vector> Algebra for Interleaved<V> {
    type Value = Bundle<V>;

    #[inline(always)]
    fn constant(&mut self, ty: Type, bits: Word) -> Bundle<V> {
        [V::splat(spread(V::Lane::PRECISION, ty, bits)); BUNDLE]
    }

    #[inline(always)]
    fn apply(&mut self, prim: Prim, args: &[Bundle<V>]) -> Bundle<V> {
        let results = apply(prim, &args[0], &args[args.len() / 2], &args[args.len() - 1]);
        // A negation merges into the multiply-add that reads it, unless it is pinned.
        if matches!(prim, Prim::Neg) {
            return results;
        }
        let [a, b, c, d] = results;
        [a.pinned(), b.pinned(), c.pinned(), d.pinned()]
    }
}

impl<V: Vector> Machine for Interleaved<V> {
    /// Its multiply-adds may round twice, which `exp` allows.
    #[inline(always)]
    fn fuses(&self) -> bool {
        true
    }

    #[inline(always)]
    fn precision(&self) -> Precision {
        V::Lane::PRECISION
    }
}

/// A primitive on each vector.
#[inline(always)]
pub(super) fn apply<V: Vector, const N: usize>(prim: Prim, a: &[V; N], b: &[V; N], c: &[V; N]) -> [V; N] {
    let mut results = *a;
    for k in 0..N {
        results[k] = V::apply(prim, [a[k], b[k], c[k]]);
    }
    results
}

/// Hides from the compiler what a variable holds, which is in a register of this class.
macro_rules! hide {
    ($variable:expr, $class:ident) => {
        // SAFETY: the assembly is only a comment.
        unsafe {
            std::arch::asm!("/* {0} */", inout($class) $variable, options(nomem, nostack, preserves_flags))
        }
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use hide;

/// Whether code that enables no instruction set has fused multiply-adds.
pub(super) const BASELINE_FUSES: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// How many portable vectors make an accumulator: half of the registers.
pub(super) const PORTABLE_COUNT: usize = if cfg!(target_arch = "aarch64") { 16 } else { 8 };

/// An array would be split into scalars wherever control flow merges.
#[cfg(target_arch = "x86_64")]
type Register = std::arch::x86_64::__m128d;
#[cfg(target_arch = "aarch64")]
type Register = std::arch::aarch64::float64x2_t;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Register = [Word; 2];

/// The lanes of 128 bits in plain Rust, which the compiler joins into one instruction.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Portable<L>(Register, PhantomData<L>);

impl<L> Portable<L> {
    #[inline(always)]
    fn new(lanes: [Word; 2]) -> Self {
        // SAFETY: the sizes agree, and any bits are a valid register.
        Self(unsafe { std::mem::transmute::<[Word; 2], Register>(lanes) }, PhantomData)
    }

    #[inline(always)]
    fn lanes(self) -> [Word; 2] {
        // SAFETY: the sizes agree, and a register has no padding.
        unsafe { std::mem::transmute(self.0) }
    }
}

impl<L: Lane> Vector for Portable<L> {
    type Lane = L;

    #[inline(always)]
    #[cfg_attr(target_arch = "aarch64", allow(asm_sub_register))]
    fn pinned(mut self) -> Self {
        #[cfg(target_arch = "x86_64")]
        hide!(self.0, xmm_reg);
        #[cfg(target_arch = "aarch64")]
        hide!(self.0, vreg);
        self
    }

    #[inline(always)]
    fn splat(word: Word) -> Self {
        Self::new([word; 2])
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(result) = super::x86::sse2::<L>(prim, a.0, b.0) {
            return Self(result, PhantomData);
        }
        let (a, b, c) = (a.lanes(), b.lanes(), c.lanes());
        let mut results = [0; 2];
        for (k, result) in cast_slice_mut::<_, L>(&mut results).iter_mut().enumerate() {
            *result = lane(prim, cast_slice(&a)[k], cast_slice(&b)[k], cast_slice(&c)[k]);
        }
        Self::new(results)
    }
}

/// Not forced inline, which would give an unoptimised build a copy of the whole match at every use.
#[inline]
fn lane<L: Lane>(prim: Prim, a: L, b: L, c: L) -> L {
    match prim {
        Prim::Fma => OneLane::new(BASELINE_FUSES).mul_add(a, b, c),
        Prim::Select => (a & b) | (!a & c),
        _ => L::eval(prim, [a, b, c]),
    }
}
