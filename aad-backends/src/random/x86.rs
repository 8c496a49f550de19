//! The generator's lanes on AVX2 and AVX-512.
//!
//! Invariant: the two vector types are private, and only the functions that enable their instructions name
//! them. That is what makes their safe methods sound.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;

use super::generator::Task;
use super::lanes::Lanes;
use super::tails::Tails;
use crate::Group;

/// Does the task with AVX-512.
pub(super) fn with_avx512(task: impl Task, tails: &mut Tails, out: &mut [Group]) {
    #[target_feature(enable = "avx512f,avx512dq")]
    fn enabled(task: impl Task, tails: &mut Tails, out: &mut [Group]) {
        task.run::<Avx512, 4>(tails, out);
    }
    let supported = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
    assert!(supported, "AVX-512 was chosen on a CPU without it");
    // SAFETY: the CPU has the features, as just checked.
    unsafe { enabled(task, tails, out) }
}

/// Does the task with AVX2 and FMA.
pub(super) fn with_avx2(task: impl Task, tails: &mut Tails, out: &mut [Group]) {
    #[target_feature(enable = "avx2,fma")]
    fn enabled(task: impl Task, tails: &mut Tails, out: &mut [Group]) {
        task.run::<Avx2, 2>(tails, out);
    }
    let supported = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    assert!(supported, "AVX2 was chosen on a CPU without it");
    // SAFETY: the CPU has the features, as just checked.
    unsafe { enabled(task, tails, out) }
}

/// Defines methods of [`Lanes`] whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $method:ident($($params:tt)*) $(-> $result:ty)? $body:block)+) => {$(
        #[inline(always)]
        fn $method($($params)*) $(-> $result)? {
            // SAFETY: the instructions are enabled, by this module's invariant. Every pointer comes from a
            // slice that was first cut to the vector's width.
            unsafe { $body }
        }
    )+};
}

/// Defines a function that gives back its argument, which the compiler can neither move nor see through.
macro_rules! pin {
    ($name:ident, $feature:literal, $vector:ty, $class:ident) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(mut value: $vector) -> $vector {
            // SAFETY: the assembly is only a comment.
            unsafe { asm!("/* {0} */", inout($class) value, options(nomem, nostack, preserves_flags)) };
            value
        }
    };
}
pin!(pin_zmm, "avx512f", __m512d, zmm_reg);
pin!(pin_ymm, "avx", __m256d, ymm_reg);

#[derive(Clone, Copy)]
struct Avx512(__m512d);

impl Lanes for Avx512 {
    const WIDTH: usize = 8;

    intrinsics! {
        fn pinned(self) -> Self { Self(pin_zmm(self.0)) }
        fn from_bits(bits: u64) -> Self { Self(_mm512_castsi512_pd(_mm512_set1_epi64(bits.cast_signed()))) }
        fn load(from: &[f64]) -> Self { Self(_mm512_loadu_pd(from[..8].as_ptr())) }
        fn store(self, to: &mut [f64]) { _mm512_storeu_pd(to[..8].as_mut_ptr(), self.0) }
        fn add(self, b: Self) -> Self { Self(_mm512_add_pd(self.0, b.0)) }
        fn sub(self, b: Self) -> Self { Self(_mm512_sub_pd(self.0, b.0)) }
        fn mul(self, b: Self) -> Self { Self(_mm512_mul_pd(self.0, b.0)) }
        fn div(self, b: Self) -> Self { Self(_mm512_div_pd(self.0, b.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_pd(self.0)) }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm512_fmadd_pd(self.0, b.0, c.0)) }
        fn and(self, b: Self) -> Self { Self(_mm512_and_pd(self.0, b.0)) }
        fn or(self, b: Self) -> Self { Self(_mm512_or_pd(self.0, b.0)) }
        fn xor(self, b: Self) -> Self { Self(_mm512_xor_pd(self.0, b.0)) }
        fn shift_left(self, count: u32) -> Self {
            let counts = _mm512_set1_epi64(count.into());
            Self(_mm512_castsi512_pd(_mm512_sllv_epi64(_mm512_castpd_si512(self.0), counts)))
        }
        fn shift_right(self, count: u32) -> Self {
            let counts = _mm512_set1_epi64(count.into());
            Self(_mm512_castsi512_pd(_mm512_srlv_epi64(_mm512_castpd_si512(self.0), counts)))
        }
        fn widening_mul(self, b: Self) -> Self {
            Self(_mm512_castsi512_pd(_mm512_mul_epu32(_mm512_castpd_si512(self.0), _mm512_castpd_si512(b.0))))
        }
        fn exceeds(self, b: Self) -> u8 { _mm512_cmp_pd_mask::<_CMP_GT_OQ>(self.0, b.0) }
    }
}

#[derive(Clone, Copy)]
struct Avx2(__m256d);

impl Lanes for Avx2 {
    const WIDTH: usize = 4;

    intrinsics! {
        fn pinned(self) -> Self { Self(pin_ymm(self.0)) }
        fn from_bits(bits: u64) -> Self { Self(_mm256_castsi256_pd(_mm256_set1_epi64x(bits.cast_signed()))) }
        fn load(from: &[f64]) -> Self { Self(_mm256_loadu_pd(from[..4].as_ptr())) }
        fn store(self, to: &mut [f64]) { _mm256_storeu_pd(to[..4].as_mut_ptr(), self.0) }
        fn add(self, b: Self) -> Self { Self(_mm256_add_pd(self.0, b.0)) }
        fn sub(self, b: Self) -> Self { Self(_mm256_sub_pd(self.0, b.0)) }
        fn mul(self, b: Self) -> Self { Self(_mm256_mul_pd(self.0, b.0)) }
        fn div(self, b: Self) -> Self { Self(_mm256_div_pd(self.0, b.0)) }
        fn sqrt(self) -> Self { Self(_mm256_sqrt_pd(self.0)) }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm256_fmadd_pd(self.0, b.0, c.0)) }
        fn and(self, b: Self) -> Self { Self(_mm256_and_pd(self.0, b.0)) }
        fn or(self, b: Self) -> Self { Self(_mm256_or_pd(self.0, b.0)) }
        fn xor(self, b: Self) -> Self { Self(_mm256_xor_pd(self.0, b.0)) }
        fn shift_left(self, count: u32) -> Self {
            let counts = _mm256_set1_epi64x(count.into());
            Self(_mm256_castsi256_pd(_mm256_sllv_epi64(_mm256_castpd_si256(self.0), counts)))
        }
        fn shift_right(self, count: u32) -> Self {
            let counts = _mm256_set1_epi64x(count.into());
            Self(_mm256_castsi256_pd(_mm256_srlv_epi64(_mm256_castpd_si256(self.0), counts)))
        }
        fn widening_mul(self, b: Self) -> Self {
            Self(_mm256_castsi256_pd(_mm256_mul_epu32(_mm256_castpd_si256(self.0), _mm256_castpd_si256(b.0))))
        }
        fn exceeds(self, b: Self) -> u8 { _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_GT_OQ>(self.0, b.0)) as u8 }
    }
}
