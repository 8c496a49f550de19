//! From random bits to a standard normal, by Wichura's AS 241.
//!
//! A uniform `u` is carried as its offset `u - 1/2`, which is exact and makes the two tails mirror images.

use std::f64::consts::{LN_2, SQRT_2};

use aad_core::special::as241::{self, Rational};

use super::lanes::{Lanes, each};

const FRACTION_BITS: u64 = (1 << 52) - 1;
/// `ln(SQRT_2)` for the rounded constant, which is not quite half of `ln 2`.
const LN_SQRT_2: f64 = 0.346_573_590_279_972_7;
/// `-2 atanh(s) / s` as a series in `s^2`. For `|s| < 0.172`, the terms left out add under 1e-17.
const MINUS_TWO_ATANH: [f64; 10] = {
    let mut terms = [0.0; 10];
    let mut k = 0;
    while k < terms.len() {
        terms[k] = -2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// The offset of the uniform `(k + 1/2) / 2^52`, for the low 52 bits `k`. It is never 0 or a half in size.
#[inline(always)]
pub(super) fn offset<L: Lanes>(bits: L) -> L {
    one_to_two(bits).sub(L::real(1.5)).add(L::real(f64::EPSILON / 2.0))
}

/// The lanes that need [`tail`] instead of [`centre`]: 15% of all.
#[inline(always)]
pub(super) fn in_tail<L: Lanes>(offset: L) -> u8 {
    offset.abs().exceeds(L::real(as241::CENTRE_EDGE))
}

/// The normal for offsets that are not in the tail.
#[inline(always)]
pub(super) fn centre<L: Lanes, const N: usize>(offsets: [L; N]) -> [L; N] {
    // Taking the excess and not the shortfall saves a negation, and only flips the signs of the odd terms.
    const MIRRORED: Rational =
        Rational { above: mirror(as241::CENTRE.above), below: mirror(as241::CENTRE.below) };
    let excess = each!(n < N, offsets[n].mul_add(offsets[n], L::real(-as241::CENTRE_EDGE_SQUARED)));
    let (above, below) = (polynomial(&MIRRORED.above, excess), polynomial(&MIRRORED.below, excess));
    each!(n < N, offsets[n].mul(above[n]).div(below[n]))
}

/// The normal for offsets in the tail.
#[inline(always)]
pub(super) fn tail<L: Lanes, const N: usize>(offsets: [L; N]) -> [L; N] {
    let squares = minus_ln(each!(n < N, L::real(0.5).sub(offsets[n].abs())));
    let depths = each!(n < N, squares[n].sqrt());
    let mut sizes = ratio(&as241::TAIL, depths, as241::TAIL_ORIGIN);
    for (size, depth) in sizes.iter_mut().zip(depths) {
        let far = depth.exceeds(L::real(as241::FAR_TAIL_ORIGIN));
        if far != 0 {
            std::hint::cold_path();
            let mut packed = [0.0; crate::Group::LANES];
            ratio(&as241::FAR_TAIL, [depth], as241::FAR_TAIL_ORIGIN)[0].pack(far, &mut packed);
            *size = size.unpack(far, &packed);
        }
    }
    each!(n < N, sizes[n].or(offsets[n].and(L::real(-0.0))))
}

/// `-ln p` for a normal positive `p` well below 1, where an absolute error of 1e-16 is all that is needed.
#[inline(always)]
fn minus_ln<L: Lanes, const N: usize>(p: [L; N]) -> [L; N] {
    // The exponent field, put in the fraction of 2^52, reads as a whole number.
    let (carrier, root) = ((1_u64 << 52) as f64, L::real(SQRT_2));
    let exponents = each!(n < N, p[n].shift_right(52).or(L::real(carrier)).sub(L::real(carrier + 1023.0)));
    let s = each!(n < N, one_to_two(p[n]).sub(root).div(one_to_two(p[n]).add(root)));
    let series = polynomial(&MINUS_TWO_ATANH, each!(n < N, s[n].mul(s[n])));
    each!(n < N, exponents[n].mul_add(L::real(-LN_2), s[n].mul_add(series[n], L::real(-LN_SQRT_2))))
}

/// The real in `[1, 2)` with these fraction bits.
#[inline(always)]
fn one_to_two<L: Lanes>(bits: L) -> L {
    bits.and(L::from_bits(FRACTION_BITS)).or(L::real(1.0))
}

#[inline(always)]
fn ratio<L: Lanes, const N: usize>(terms: &Rational, x: [L; N], origin: f64) -> [L; N] {
    let x = each!(n < N, x[n].sub(L::real(origin)));
    let (above, below) = (polynomial(&terms.above, x), polynomial(&terms.below, x));
    each!(n < N, above[n].div(below[n]))
}

#[inline(always)]
fn polynomial<L: Lanes, const N: usize, const TERMS: usize>(terms: &[f64; TERMS], x: [L; N]) -> [L; N] {
    let mut sums = [L::real(terms[TERMS - 1]); N];
    for &term in terms[..TERMS - 1].iter().rev() {
        sums = each!(n < N, sums[n].mul_add(x[n], L::real(term)));
    }
    sums
}

/// The terms of `p(-x)`.
const fn mirror([a, b, c, d, e, f, g, h]: [f64; 8]) -> [f64; 8] {
    [a, -b, c, -d, e, -f, g, -h]
}
