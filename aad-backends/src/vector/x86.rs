//! The registers of AVX2 and AVX-512, and the instructions of SSE2 for the portable one.
//!
//! Invariant: [`Avx2`] and [`Avx512`] are named only inside functions that enable their instructions, which are
//! the entry points of `cpu::simd` and of `random::generator`. That is what makes their safe methods sound.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use aad_core::ir::{Prim, Word};
use aad_core::math::{self, Lane, Permutes};
use aad_core::precision::Precision::F64;
use bytemuck::cast;

use super::bundle::Interleaved;
use super::portable::lane_by_lane;
use super::{BASELINE_HAS_FMA, BUNDLE, Bundle, F64Vector, Vector, each, opaque};

/// Applies the first intrinsic if the lanes `L` have 64 bits and the second if they have 32, with any casts.
macro_rules! by_lane {
    ($on_f64:expr, $on_f32:expr; $($arg:expr),*) => {
        if const { is_f32::<L>() } { cast($on_f32($(cast($arg)),*)) } else { cast($on_f64($(cast($arg)),*)) }
    };
}

const fn is_f32<L>() -> bool {
    size_of::<L>() == size_of::<f32>()
}

/// Defines a register type whose primitives are computed by `$apply`. `$extra` overrides provided methods.
macro_rules! register {
    ($name:ident($raw:ty) in $class:ident if $feature:literal, $splat:ident, $apply:ident; $($extra:item)?) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(crate) struct $name<L = Word>($raw, PhantomData<L>);

        impl<L: Lane> Vector for $name<L> {
            type Lane = L;

            #[inline(always)]
            fn splat(word: Word) -> Self {
                // SAFETY: the instructions are enabled, by this module's invariant.
                Self(unsafe { $splat(f64::from_bits(word)) }, PhantomData)
            }

            #[inline(always)]
            fn apply(prim: Prim, [a, b, c]: [Self; 3]) -> Self {
                // SAFETY: the instructions are enabled, by this module's invariant.
                Self(unsafe { $apply::<L>(prim, a.0, b.0, c.0) }, PhantomData)
            }

            #[inline(always)]
            fn barrier(self) -> Self {
                #[inline]
                #[target_feature(enable = $feature)]
                fn enabled(mut vector: $raw) -> $raw {
                    opaque!(vector, $class);
                    vector
                }
                // SAFETY: the instructions are enabled, by this module's invariant.
                Self(unsafe { enabled(self.0) }, PhantomData)
            }

            $($extra)?
        }
    };
}

register!(Avx2(__m256d) in ymm_reg if "avx", _mm256_set1_pd, avx2;);
register! {
    Avx512(__m512d) in zmm_reg if "avx512f", _mm512_set1_pd, avx512;

    #[inline(always)]
    fn exp(x: Bundle<Self>) -> Bundle<Self> {
        math::exp_by_table(&mut Interleaved(PhantomData), x, None)
    }
}

impl F64Vector for Avx2 {
    #[inline(always)]
    fn widening_mul(self, other: Self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(cast(unsafe { _mm256_mul_epu32(cast(self.0), cast(other.0)) }), PhantomData)
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> u8 {
        // SAFETY: the instructions are enabled, by this module's invariant.
        unsafe { _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_GT_OQ>(self.0, other.0)) as u8 }
    }
}

impl F64Vector for Avx512 {
    #[inline(always)]
    fn widening_mul(self, other: Self) -> Self {
        // SAFETY: the instructions are enabled, by this module's invariant.
        Self(cast(unsafe { _mm512_mul_epu32(cast(self.0), cast(other.0)) }), PhantomData)
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> u8 {
        // SAFETY: the instructions are enabled, by this module's invariant.
        unsafe { _mm512_cmp_pd_mask::<_CMP_GT_OQ>(self.0, other.0) }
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
        Shl => by_lane!(_mm512_sllv_epi64, _mm512_sllv_epi32; a, b),
        Shr => by_lane!(_mm512_srlv_epi64, _mm512_srlv_epi32; a, b),
        _ => unreachable!("no vector code asks for this primitive"),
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
        _ => unreachable!("no vector code asks for this primitive"),
    }
}

/// Spells out the primitives for which the compiler misses the best instruction. In `f64` it also spells out
/// those of the generator, which the compiler would take seconds to rebuild from their lanes, and only in part.
#[inline]
pub(super) fn sse2<L: Lane>(prim: Prim, a: __m128d, b: __m128d, c: __m128d) -> __m128d {
    use Prim::*;
    // SAFETY: every x86-64 has SSE2.
    unsafe {
        let dropping_nan = |chosen| {
            let is_number = by_lane!(_mm_cmpord_pd, _mm_cmpord_ps; b, b);
            _mm_or_pd(_mm_and_pd(is_number, chosen), _mm_andnot_pd(is_number, a))
        };
        match (prim, L::PRECISION) {
            (AtLeast, _) => by_lane!(_mm_max_pd, _mm_max_ps; b, a),
            (AtMost, _) => by_lane!(_mm_min_pd, _mm_min_ps; b, a),
            (Max, _) => dropping_nan(by_lane!(_mm_max_pd, _mm_max_ps; a, b)),
            (Min, _) => dropping_nan(by_lane!(_mm_min_pd, _mm_min_ps; a, b)),
            // With these in `f32` too, the compiler keeps part of the interpreter's accumulator on the stack.
            (Add, F64) => _mm_add_pd(a, b),
            (Sub, F64) => _mm_sub_pd(a, b),
            (Mul, F64) => _mm_mul_pd(a, b),
            (Div, F64) => _mm_div_pd(a, b),
            (Sqrt, F64) => _mm_sqrt_pd(a),
            (Fma, F64) if !BASELINE_HAS_FMA => _mm_add_pd(_mm_mul_pd(a, b), c),
            (BitAnd, F64) => _mm_and_pd(a, b),
            (BitOr, F64) => _mm_or_pd(a, b),
            (BitXor, F64) => _mm_xor_pd(a, b),
            // Both shifts take their count from the first lane.
            (Shl, F64) => cast(_mm_sll_epi64(cast(a), cast(b))),
            (Shr, F64) => cast(_mm_srl_epi64(cast(a), cast(b))),
            _ => cast(lane_by_lane::<L>(prim, cast(a), cast(b), cast(c))),
        }
    }
}

impl<L: Lane> Permutes for Interleaved<Avx512<L>> {
    #[inline(always)]
    fn permute(&mut self, table: &[f64; 16], mut indices: Bundle<Avx512<L>>) -> Bundle<Avx512<L>> {
        let [low, high]: [[f64; 8]; 2] = cast(*table);
        for Avx512(vector, _) in &mut indices {
            // SAFETY: the instructions are enabled, by this module's invariant.
            *vector = unsafe {
                if const { is_f32::<L>() } {
                    cast(_mm512_permutexvar_ps(cast(*vector), cast(each!(k < 16, table[k] as f32))))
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
