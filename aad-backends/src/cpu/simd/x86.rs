//! The machine's registers on AVX2 and AVX-512.
//!
//! Invariant: the two vector types are private, and only the functions that enable their instructions name
//! them. That is what makes their safe methods sound.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use aad_core::ir::{Prim, Word};
use aad_core::math::{self, Lane, Permutes};
use aad_core::precision::Half;
use bytemuck::cast;

use super::loops::Row;
use super::machine::{Start, execute};
use super::vector::{BUNDLE, Bundle, Interleaved, Vector, hide};
use crate::Group;
use crate::block::kernel::UNIFORM_PADDING;

/// An [`Executor`](super::machine::Executor) for `N` groups.
#[target_feature(enable = "avx512f,avx512dq,avx512vl,avx2,fma")]
pub(super) unsafe fn execute_avx512<L: Lane, const N: usize>(start: &Start<'_>) {
    // SAFETY: the caller of an `Executor` ensures the same conditions.
    unsafe { execute::<Avx512<L>, N>(start) }
}

/// An [`Executor`](super::machine::Executor) for `N` half groups.
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn execute_avx2<L: Lane, const N: usize>(start: &Start<'_>) {
    // SAFETY: the caller of an `Executor` ensures the same conditions.
    unsafe { execute::<Avx2<L>, N>(start) }
}

/// The longest table that [`lookup_avx512`] takes.
pub(super) const SMALL_TABLE: usize = 4 * Group::LANES;

/// One of two instructions, for lanes `L` of 64 bits or of 32. Operands and result are read as it needs them.
macro_rules! by_lane {
    ($double:expr, $single:expr; $($arg:expr),*) => {
        if const { is_single::<L>() } { cast($single($(cast($arg)),*)) } else { cast($double($(cast($arg)),*)) }
    };
}

const fn is_single<L>() -> bool {
    size_of::<L>() == size_of::<Half>()
}

/// A [`Loop`](super::loops::Loop) that looks a row of indices up in a table that fits in four registers.
#[target_feature(enable = "avx512f")]
pub(super) unsafe fn lookup_avx512<L>([out, table, index, _]: &[Row; 4], groups: usize, len: u32) {
    const { assert!(SMALL_TABLE <= UNIFORM_PADDING) };
    let last = len - 1;
    // SAFETY: the caller vouches for the rows, and the padding of the uniforms covers the rest of the registers.
    unsafe {
        let [a, b, c, d] = table.start.cast::<[__m512i; 4]>().read_unaligned();
        let (out, index) = (out.start.cast::<__m512i>(), index.start.cast::<__m512i>());
        for group in 0..groups {
            let index = index.add(group).read();
            out.add(group).write(if const { is_single::<L>() } {
                // Each uniform has two lanes, so the even ones of four registers fit in two.
                let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
                let (low, high) =
                    (_mm512_permutex2var_epi32(a, even, b), _mm512_permutex2var_epi32(c, even, d));
                _mm512_permutex2var_epi32(
                    low,
                    _mm512_min_epu32(index, _mm512_set1_epi32(last.cast_signed())),
                    high,
                )
            } else {
                let index = _mm512_min_epu64(index, _mm512_set1_epi64(last.into()));
                let (low, high) =
                    (_mm512_permutex2var_epi64(a, index, b), _mm512_permutex2var_epi64(c, index, d));
                let is_high = _mm512_test_epi64_mask(index, _mm512_set1_epi64(SMALL_TABLE as i64 / 2));
                _mm512_mask_blend_epi64(is_high, low, high)
            });
        }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512<L>(__m512d, PhantomData<L>);

impl<L: Lane> Vector for Avx512<L> {
    type Lane = L;

    #[inline(always)]
    fn splat(word: Word) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { _mm512_set1_pd(f64::from_bits(word)) }, PhantomData)
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { avx512::<L>(prim, a.0, b.0, c.0) }, PhantomData)
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { pin_zmm(self.0) }, PhantomData)
    }

    #[inline(always)]
    fn exp(x: Bundle<Self>) -> Bundle<Self> {
        math::exp_by_table(&mut Interleaved(PhantomData), x, None)
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn avx512<L>(prim: Prim, a: __m512d, b: __m512d, c: __m512d) -> __m512d {
    use Prim::*;
    // The compiler turns a mask in a vector back into a mask register where it can.
    macro_rules! compare {
        ($predicate:ident, $x:expr, $y:expr) => {
            by_lane!(
                |x, y| _mm512_movm_epi64(_mm512_cmp_pd_mask::<$predicate>(x, y)),
                |x, y| _mm512_movm_epi32(_mm512_cmp_ps_mask::<$predicate>(x, y));
                $x, $y
            )
        };
    }
    // The truth table of `if mask { yes } else { no }`.
    let select = |mask: __m512d, yes: __m512d, no: __m512d| {
        cast(_mm512_ternarylogic_epi64::<0b1100_1010>(cast(mask), cast(yes), cast(no)))
    };
    match prim {
        Add => by_lane!(_mm512_add_pd, _mm512_add_ps; a, b),
        Sub => by_lane!(_mm512_sub_pd, _mm512_sub_ps; a, b),
        Mul => by_lane!(_mm512_mul_pd, _mm512_mul_ps; a, b),
        Div => by_lane!(_mm512_div_pd, _mm512_div_ps; a, b),
        Sqrt => by_lane!(_mm512_sqrt_pd, _mm512_sqrt_ps; a),
        Fma => by_lane!(_mm512_fmadd_pd, _mm512_fmadd_ps; a, b, c),
        Neg => {
            by_lane!(|a| _mm512_xor_pd(a, _mm512_set1_pd(-0.0)), |a| _mm512_xor_ps(a, _mm512_set1_ps(-0.0)); a)
        }
        Chain => by_lane!(
            |a, b| _mm512_maskz_mul_pd(_mm512_cmpneq_pd_mask(a, _mm512_setzero_pd()), a, b),
            |a, b| _mm512_maskz_mul_ps(_mm512_cmpneq_ps_mask(a, _mm512_setzero_ps()), a, b);
            a, b
        ),
        // `max(x, y)` is `if x > y { x } else { y }`.
        AtLeast => by_lane!(_mm512_max_pd, _mm512_max_ps; b, a),
        AtMost => by_lane!(_mm512_min_pd, _mm512_min_ps; b, a),
        Max => select(compare!(_CMP_ORD_Q, b, b), by_lane!(_mm512_max_pd, _mm512_max_ps; a, b), a),
        Min => select(compare!(_CMP_ORD_Q, b, b), by_lane!(_mm512_min_pd, _mm512_min_ps; a, b), a),
        Lt => compare!(_CMP_LT_OQ, a, b),
        Le => compare!(_CMP_LE_OQ, a, b),
        Eq => compare!(_CMP_EQ_OQ, a, b),
        Ne => compare!(_CMP_NEQ_UQ, a, b),
        Select => select(a, b, c),
        BitAnd => _mm512_and_pd(a, b),
        BitOr => _mm512_or_pd(a, b),
        BitXor => _mm512_xor_pd(a, b),
        IntAdd => by_lane!(_mm512_add_epi64, _mm512_add_epi32; a, b),
        IntMax => by_lane!(_mm512_max_epi64, _mm512_max_epi32; a, b),
        IntMin => by_lane!(_mm512_min_epi64, _mm512_min_epi32; a, b),
        _ => unreachable!("the primitive has no code"),
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2<L>(__m256d, PhantomData<L>);

impl<L: Lane> Vector for Avx2<L> {
    type Lane = L;

    #[inline(always)]
    fn splat(word: Word) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { _mm256_set1_pd(f64::from_bits(word)) }, PhantomData)
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { avx2::<L>(prim, a.0, b.0, c.0) }, PhantomData)
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { pin_ymm(self.0) }, PhantomData)
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn avx2<L>(prim: Prim, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
    use Prim::*;
    macro_rules! compare {
        ($predicate:ident, $x:expr, $y:expr) => {
            by_lane!(_mm256_cmp_pd::<$predicate>, _mm256_cmp_ps::<$predicate>; $x, $y)
        };
    }
    let select = |mask: __m256d, yes: __m256d, no: __m256d| by_lane!(_mm256_blendv_pd, _mm256_blendv_ps; no, yes, mask);
    let is_greater = || by_lane!(_mm256_cmpgt_epi64, _mm256_cmpgt_epi32; a, b);
    match prim {
        Add => by_lane!(_mm256_add_pd, _mm256_add_ps; a, b),
        Sub => by_lane!(_mm256_sub_pd, _mm256_sub_ps; a, b),
        Mul => by_lane!(_mm256_mul_pd, _mm256_mul_ps; a, b),
        Div => by_lane!(_mm256_div_pd, _mm256_div_ps; a, b),
        Sqrt => by_lane!(_mm256_sqrt_pd, _mm256_sqrt_ps; a),
        Fma => by_lane!(_mm256_fmadd_pd, _mm256_fmadd_ps; a, b, c),
        Neg => {
            by_lane!(|a| _mm256_xor_pd(a, _mm256_set1_pd(-0.0)), |a| _mm256_xor_ps(a, _mm256_set1_ps(-0.0)); a)
        }
        Chain => _mm256_and_pd(
            compare!(_CMP_NEQ_UQ, a, _mm256_setzero_pd()),
            by_lane!(_mm256_mul_pd, _mm256_mul_ps; a, b),
        ),
        AtLeast => by_lane!(_mm256_max_pd, _mm256_max_ps; b, a),
        AtMost => by_lane!(_mm256_min_pd, _mm256_min_ps; b, a),
        Max => select(compare!(_CMP_UNORD_Q, b, b), a, by_lane!(_mm256_max_pd, _mm256_max_ps; a, b)),
        Min => select(compare!(_CMP_UNORD_Q, b, b), a, by_lane!(_mm256_min_pd, _mm256_min_ps; a, b)),
        Lt => compare!(_CMP_LT_OQ, a, b),
        Le => compare!(_CMP_LE_OQ, a, b),
        Eq => compare!(_CMP_EQ_OQ, a, b),
        Ne => compare!(_CMP_NEQ_UQ, a, b),
        Select => select(a, b, c),
        BitAnd => _mm256_and_pd(a, b),
        BitOr => _mm256_or_pd(a, b),
        BitXor => _mm256_xor_pd(a, b),
        IntAdd => by_lane!(_mm256_add_epi64, _mm256_add_epi32; a, b),
        IntSub => by_lane!(_mm256_sub_epi64, _mm256_sub_epi32; a, b),
        IntMax => select(is_greater(), a, b),
        IntMin => select(is_greater(), b, a),
        Shl => by_lane!(_mm256_sllv_epi64, _mm256_sllv_epi32; a, b),
        Shr => by_lane!(_mm256_srlv_epi64, _mm256_srlv_epi32; a, b),
        ToBits | FromBits => a,
        _ => unreachable!("the primitive has no code"),
    }
}

/// The primitives for which the compiler misses the best instruction of the baseline.
#[inline]
pub(super) fn sse2<L>(prim: Prim, a: __m128d, b: __m128d) -> Option<__m128d> {
    // SAFETY: every x86-64 has SSE2.
    unsafe {
        let dropping_nan = |chosen| {
            let is_number = by_lane!(_mm_cmpord_pd, _mm_cmpord_ps; b, b);
            _mm_or_pd(_mm_and_pd(is_number, chosen), _mm_andnot_pd(is_number, a))
        };
        match prim {
            Prim::AtLeast => Some(by_lane!(_mm_max_pd, _mm_max_ps; b, a)),
            Prim::AtMost => Some(by_lane!(_mm_min_pd, _mm_min_ps; b, a)),
            Prim::Max => Some(dropping_nan(by_lane!(_mm_max_pd, _mm_max_ps; a, b))),
            Prim::Min => Some(dropping_nan(by_lane!(_mm_min_pd, _mm_min_ps; a, b))),
            _ => None,
        }
    }
}

impl<L: Lane> Permutes for Interleaved<Avx512<L>> {
    #[inline(always)]
    fn permute(&mut self, table: &[f64; 16], mut indices: Bundle<Avx512<L>>) -> Bundle<Avx512<L>> {
        let [low, high]: [Group; 2] = cast(*table);
        for Avx512(vector, _) in &mut indices {
            // SAFETY: the instructions are enabled, by this module's invariant.
            *vector = unsafe {
                if const { is_single::<L>() } {
                    cast(_mm512_permutexvar_ps(cast(*vector), cast(Group::of_singles(&low, &high))))
                } else {
                    _mm512_permutex2var_pd(cast(low), cast(*vector), cast(high))
                }
            };
        }
        indices
    }

    #[inline(always)]
    fn scale(&mut self, mut x: Bundle<Avx512<L>>, exponents: Bundle<Avx512<L>>) -> Bundle<Avx512<L>> {
        for k in 0..BUNDLE {
            // SAFETY: the instructions are enabled, by this module's invariant.
            x[k].0 = unsafe { by_lane!(_mm512_scalef_pd, _mm512_scalef_ps; x[k].0, exponents[k].0) };
        }
        x
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn pin_zmm(mut vector: __m512d) -> __m512d {
    hide!(vector, zmm_reg);
    vector
}

#[inline]
#[target_feature(enable = "avx")]
fn pin_ymm(mut vector: __m256d) -> __m256d {
    hide!(vector, ymm_reg);
    vector
}
