//! The machine's registers on AVX2 and AVX-512.
//!
//! Invariant: the two vector types are private, and only the functions that enable their instructions name
//! them. That is what makes their safe methods sound.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use aad_core::ir::{Prim, Word};
use aad_core::lower::{self, Permutes};

use super::loops::Row;
use super::machine::{Start, execute};
use super::vector::{BUNDLE, Bundle, Interleaved, Vector, hide};
use crate::Group;
use crate::kernel::UNIFORM_PADDING;

/// An [`Executor`](super::machine::Executor) for `N` groups.
#[target_feature(enable = "avx512f,avx512dq,avx512vl,avx2,fma")]
pub(super) unsafe fn execute_avx512<const N: usize>(start: &Start<'_>) {
    // SAFETY: the caller of an `Executor` ensures the same conditions.
    unsafe { execute::<Avx512, N>(start) }
}

/// An [`Executor`](super::machine::Executor) for `N` half groups.
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn execute_avx2<const N: usize>(start: &Start<'_>) {
    // SAFETY: the caller of an `Executor` ensures the same conditions.
    unsafe { execute::<Avx2, N>(start) }
}

/// The longest table that [`lookup_avx512`] takes.
pub(super) const SMALL_TABLE: usize = 4 * Group::LANES;

/// A [`Loop`](super::loops::Loop) that looks a row of indices up in a table that fits in four registers.
#[target_feature(enable = "avx512f")]
pub(super) unsafe fn lookup_avx512([out, table, index, _]: &[Row; 4], groups: usize, len: u32) {
    const { assert!(SMALL_TABLE <= UNIFORM_PADDING) };
    // SAFETY: the caller vouches for the rows, and the padding of the uniforms covers the rest of the registers.
    unsafe {
        let [a, b, c, d] = table.start.cast::<[__m512i; 4]>().read_unaligned();
        let (out, index) = (out.start.cast::<__m512i>(), index.start.cast::<__m512i>());
        for group in 0..groups {
            let index = _mm512_min_epu64(index.add(group).read(), _mm512_set1_epi64(i64::from(len) - 1));
            let (low, high) =
                (_mm512_permutex2var_epi64(a, index, b), _mm512_permutex2var_epi64(c, index, d));
            let is_high = _mm512_test_epi64_mask(index, _mm512_set1_epi64(SMALL_TABLE as i64 / 2));
            out.add(group).write(_mm512_mask_blend_epi64(is_high, low, high));
        }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512(__m512d);

impl Vector for Avx512 {
    #[inline(always)]
    fn splat(word: Word) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { _mm512_set1_pd(f64::from_bits(word)) })
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { avx512(prim, a.0, b.0, c.0) })
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { pin_zmm(self.0) })
    }

    #[inline(always)]
    fn exp(x: Bundle<Self>) -> Bundle<Self> {
        lower::exp_by_table(&mut Interleaved(PhantomData), x, None)
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn avx512(prim: Prim, a: __m512d, b: __m512d, c: __m512d) -> __m512d {
    use Prim::*;
    let (m, n) = (_mm512_castpd_si512(a), _mm512_castpd_si512(b));
    let (real, mask) = (_mm512_castsi512_pd, |bits| _mm512_castsi512_pd(_mm512_movm_epi64(bits)));
    match prim {
        Add => _mm512_add_pd(a, b),
        Sub => _mm512_sub_pd(a, b),
        Mul => _mm512_mul_pd(a, b),
        Div => _mm512_div_pd(a, b),
        Sqrt => _mm512_sqrt_pd(a),
        Fma => _mm512_fmadd_pd(a, b, c),
        Neg => _mm512_xor_pd(a, _mm512_set1_pd(-0.0)),
        Chain => _mm512_maskz_mul_pd(_mm512_cmpneq_pd_mask(a, _mm512_setzero_pd()), a, b),
        // `max(x, y)` is `if x > y { x } else { y }`.
        AtLeast => _mm512_max_pd(b, a),
        AtMost => _mm512_min_pd(b, a),
        Max => _mm512_mask_max_pd(a, _mm512_cmpord_pd_mask(b, b), a, b),
        Min => _mm512_mask_min_pd(a, _mm512_cmpord_pd_mask(b, b), a, b),
        Lt => mask(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b)),
        Le => mask(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(a, b)),
        Eq => mask(_mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b)),
        Ne => mask(_mm512_cmp_pd_mask::<_CMP_NEQ_UQ>(a, b)),
        // The truth table of `if a { b } else { c }`.
        Select => real(_mm512_ternarylogic_epi64::<0b1100_1010>(m, n, _mm512_castpd_si512(c))),
        BitAnd => _mm512_and_pd(a, b),
        BitOr => _mm512_or_pd(a, b),
        BitXor => _mm512_xor_pd(a, b),
        IntAdd => real(_mm512_add_epi64(m, n)),
        IntMax => real(_mm512_max_epi64(m, n)),
        IntMin => real(_mm512_min_epi64(m, n)),
        _ => unreachable!("the primitive has no code"),
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2(__m256d);

impl Vector for Avx2 {
    #[inline(always)]
    fn splat(word: Word) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { _mm256_set1_pd(f64::from_bits(word)) })
    }

    #[inline(always)]
    fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { avx2(prim, a.0, b.0, c.0) })
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(unsafe { pin_ymm(self.0) })
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn avx2(prim: Prim, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
    use Prim::*;
    let (m, n, real) = (_mm256_castpd_si256(a), _mm256_castpd_si256(b), _mm256_castsi256_pd);
    match prim {
        Add => _mm256_add_pd(a, b),
        Sub => _mm256_sub_pd(a, b),
        Mul => _mm256_mul_pd(a, b),
        Div => _mm256_div_pd(a, b),
        Sqrt => _mm256_sqrt_pd(a),
        Fma => _mm256_fmadd_pd(a, b, c),
        Neg => _mm256_xor_pd(a, _mm256_set1_pd(-0.0)),
        Chain => _mm256_and_pd(_mm256_cmp_pd::<_CMP_NEQ_UQ>(a, _mm256_setzero_pd()), _mm256_mul_pd(a, b)),
        AtLeast => _mm256_max_pd(b, a),
        AtMost => _mm256_min_pd(b, a),
        Max => _mm256_blendv_pd(_mm256_max_pd(a, b), a, _mm256_cmp_pd::<_CMP_UNORD_Q>(b, b)),
        Min => _mm256_blendv_pd(_mm256_min_pd(a, b), a, _mm256_cmp_pd::<_CMP_UNORD_Q>(b, b)),
        Lt => _mm256_cmp_pd::<_CMP_LT_OQ>(a, b),
        Le => _mm256_cmp_pd::<_CMP_LE_OQ>(a, b),
        Eq => _mm256_cmp_pd::<_CMP_EQ_OQ>(a, b),
        Ne => _mm256_cmp_pd::<_CMP_NEQ_UQ>(a, b),
        Select => _mm256_blendv_pd(c, b, a),
        BitAnd => _mm256_and_pd(a, b),
        BitOr => _mm256_or_pd(a, b),
        BitXor => _mm256_xor_pd(a, b),
        IntAdd => real(_mm256_add_epi64(m, n)),
        IntSub => real(_mm256_sub_epi64(m, n)),
        IntMax => _mm256_blendv_pd(b, a, real(_mm256_cmpgt_epi64(m, n))),
        IntMin => _mm256_blendv_pd(a, b, real(_mm256_cmpgt_epi64(m, n))),
        Shl => real(_mm256_sllv_epi64(m, n)),
        Shr => real(_mm256_srlv_epi64(m, n)),
        ToBits | FromBits => a,
        _ => unreachable!("the primitive has no code"),
    }
}

/// The primitives for which the compiler misses the best instruction of the baseline.
#[inline]
pub(super) fn sse2(prim: Prim, a: __m128d, b: __m128d) -> Option<__m128d> {
    // SAFETY: every x86-64 has SSE2.
    unsafe {
        let dropping_nan = |chosen| {
            let is_number = _mm_cmpord_pd(b, b);
            _mm_or_pd(_mm_and_pd(is_number, chosen), _mm_andnot_pd(is_number, a))
        };
        match prim {
            Prim::AtLeast => Some(_mm_max_pd(b, a)),
            Prim::AtMost => Some(_mm_min_pd(b, a)),
            Prim::Max => Some(dropping_nan(_mm_max_pd(a, b))),
            Prim::Min => Some(dropping_nan(_mm_min_pd(a, b))),
            _ => None,
        }
    }
}

impl Permutes for Interleaved<Avx512> {
    #[inline(always)]
    fn permute(&mut self, table: &[f64; 16], mut indices: Bundle<Avx512>) -> Bundle<Avx512> {
        // SAFETY: the instructions are enabled, by this module's invariant, and the table fills two vectors.
        unsafe {
            let (low, high) = (_mm512_loadu_pd(table.as_ptr()), _mm512_loadu_pd(table[8..].as_ptr()));
            for Avx512(vector) in &mut indices {
                *vector = _mm512_permutex2var_pd(low, _mm512_castpd_si512(*vector), high);
            }
        }
        indices
    }

    #[inline(always)]
    fn scale(&mut self, mut x: Bundle<Avx512>, exponents: Bundle<Avx512>) -> Bundle<Avx512> {
        for k in 0..BUNDLE {
            // SAFETY: the instructions are enabled, by this module's invariant.
            x[k].0 = unsafe { _mm512_scalef_pd(x[k].0, exponents[k].0) };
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
