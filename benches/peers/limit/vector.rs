//! Interleaved AVX-512 vectors, with arithmetic, `exp` and `ln` for finite arguments.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

/// U independent 8-lane vectors, interleaved operation by operation.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct V<const U: usize>(pub [__m512d; U]);

/// The `V<U>` whose vector number `$u` is an expression in intrinsics that touch no memory.
macro_rules! each {
    ($u:ident => $e:expr) => {
        // SAFETY: the program is compiled for this processor, and only if it has AVX-512.
        unsafe {
            let mut out = [_mm512_setzero_pd(); U];
            for $u in 0..U {
                out[$u] = $e;
            }
            V::<U>(out)
        }
    };
}

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl<const U: usize> $name for V<U> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, b: Self) -> Self {
                each!(u => $intrinsic(self.0[u], b.0[u]))
            }
        }
    };
}
operator!(Add, add, _mm512_add_pd);
operator!(Sub, sub, _mm512_sub_pd);
operator!(Mul, mul, _mm512_mul_pd);
operator!(Div, div, _mm512_div_pd);

/// `x` in every lane.
#[inline(always)]
pub fn sp<const U: usize>(x: f64) -> V<U> {
    each!(u => _mm512_set1_pd(x))
}

#[inline(always)]
pub fn fma<const U: usize>(a: V<U>, b: V<U>, c: V<U>) -> V<U> {
    each!(u => _mm512_fmadd_pd(a.0[u], b.0[u], c.0[u]))
}

#[inline(always)]
pub fn fnma<const U: usize>(a: V<U>, b: V<U>, c: V<U>) -> V<U> {
    each!(u => _mm512_fnmadd_pd(a.0[u], b.0[u], c.0[u]))
}

#[inline(always)]
pub fn sqrt<const U: usize>(a: V<U>) -> V<U> {
    each!(u => _mm512_sqrt_pd(a.0[u]))
}

#[inline(always)]
pub fn abs<const U: usize>(a: V<U>) -> V<U> {
    each!(u => _mm512_abs_pd(a.0[u]))
}

/// if a > 0 { b } else { 0 }
#[inline(always)]
pub fn ifpos<const U: usize>(a: V<U>, b: V<U>) -> V<U> {
    each!(u => _mm512_maskz_mov_pd(_mm512_cmp_pd_mask::<_CMP_GT_OQ>(a.0[u], _mm512_setzero_pd()), b.0[u]))
}

#[inline(always)]
pub fn poly<const U: usize, const N: usize>(x: V<U>, c: &[f64; N]) -> V<U> {
    let mut p = sp(c[N - 1]);
    for i in (0..N - 1).rev() {
        p = fma(p, x, sp(c[i]));
    }
    p
}

pub fn hsum<const U: usize>(a: V<U>) -> f64 {
    flat(&[a]).iter().sum()
}

/// acc += a * b, folding the U vectors into one accumulator
#[inline(always)]
pub fn accum<const U: usize>(acc: &mut V<1>, a: V<U>, b: V<U>) {
    let mut t = *acc;
    for u in 0..U {
        t = fma(V([a.0[u]]), V([b.0[u]]), t);
    }
    *acc = t;
}

pub fn flat<const U: usize>(v: &[V<U>]) -> &[f64] {
    // SAFETY: a `V<U>` is `8 * U` doubles, with no padding.
    unsafe { std::slice::from_raw_parts(v.as_ptr().cast(), v.len() * 8 * U) }
}

// Chebyshev fits, and the table of 2^(k/16).
const EXP_P: [f64; 5] =
    [0.5, 0.1666666666530169, 0.04166666666496045, 0.008333449701253456, 0.0013889034348599464];
const EXP_T: [f64; 16] = [
    1.0,
    1.0442737824274138,
    1.0905077326652577,
    1.1387886347566916,
    1.189207115002721,
    1.241857812073484,
    1.2968395546510096,
    1.3542555469368927,
    1.4142135623730951,
    1.4768261459394993,
    1.5422108254079407,
    1.6104903319492543,
    1.681792830507429,
    1.7562521603732995,
    1.8340080864093424,
    1.9152065613971474,
];
const LOG_P: [f64; 8] = [
    0.6666666666666666,
    0.400000000000078,
    0.2857142856733919,
    0.22222223037807243,
    0.18181738454723026,
    0.15388834677801916,
    0.1321036048513262,
    0.13604015707124079,
];
const LN2_HI: f64 = std::f64::consts::LN_2;
const LN2_LO: f64 = 2.3190468138462996e-17;

/// 13 instructions: 16-entry table in two registers, degree 6, vscalefpd.
#[inline(always)]
pub unsafe fn exp<const U: usize>(x: V<U>) -> V<U> {
    let magic = sp(1.5 * (1u64 << 48) as f64);
    let kd = fma(x, sp(std::f64::consts::LOG2_E), magic);
    let k = kd - magic;
    let r = fnma(k, sp(LN2_LO), fnma(k, sp(LN2_HI), x));
    let (t0, t1) = (_mm512_loadu_pd(EXP_T.as_ptr()), _mm512_loadu_pd(EXP_T.as_ptr().add(8)));
    let t = each!(u => _mm512_permutex2var_pd(t0, _mm512_castpd_si512(kd.0[u]), t1));
    let y = fma(t * r, fma(poly(r, &EXP_P), r, sp(1.0)), t);
    each!(u => _mm512_scalef_pd(y.0[u], k.0[u]))
}

#[inline(always)]
pub unsafe fn ln<const U: usize>(x: V<U>) -> V<U> {
    let m = each!(u => _mm512_getmant_pd::<_MM_MANT_NORM_P75_1P5, _MM_MANT_SIGN_SRC>(x.0[u]));
    let e = each!(u => _mm512_getexp_pd(x.0[u])) - each!(u => _mm512_getexp_pd(m.0[u]));
    let s = (m - sp(1.0)) / (m + sp(1.0));
    let w = s * s;
    fma(e, sp(LN2_HI), s * fma(poly(w, &LOG_P), w, sp(2.0)))
}
