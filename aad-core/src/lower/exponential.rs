//! `exp`, as `2^k * exp(r)` with `r` small.

use std::f64::consts::LOG2_E;

use super::{LN_2_PARTS, Machine, polynomial};
use crate::ir::Prim;

/// Beyond these, `exp` is 0 and infinity.
const REACH: [f64; 2] = [-746.0, 710.0];

/// `(exp(r) - 1) / r` for `|r| <= ln 2 / 2`, fitted from its second term on.
const WIDE: [f64; 11] = [
    1.0,
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662413,
    0.008333333333330062,
    0.0013888888917213717,
    0.00019841269863053618,
    2.4801521295954376e-5,
    2.7557268459997064e-6,
    2.7620088445409746e-7,
    2.510038549551032e-8,
];

/// The same for `|r| <= ln 2 / 32`.
const NARROW: [f64; 6] =
    [1.0, 0.5, 0.16666666665301144, 0.041666666664959766, 0.008333449724528355, 0.0013889034377693012];

/// `2^(j / 16)`.
const SIXTEENTHS: [f64; 16] = [
    1.0,
    1.0442737824274138,
    1.0905077326652577,
    1.1387886347566916,
    1.189207115002721,
    1.241857812073484,
    1.2968395546510096,
    1.3542555469368927,
    std::f64::consts::SQRT_2,
    1.4768261459394993,
    1.5422108254079407,
    1.6104903319492543,
    1.681792830507429,
    1.7562521603732995,
    1.8340080864093424,
    1.9152065613971474,
];

/// A machine that holds a small table in registers and scales by powers of two, as AVX-512 does.
pub trait Permutes: Machine {
    /// The entry that the lowest four bits of `index` choose.
    fn permute(&mut self, table: &[f64; 16], index: Self::Value) -> Self::Value;

    /// `x * 2^floor(exponent)`. An infinite exponent gives infinity even for a NaN `x`.
    fn scale(&mut self, x: Self::Value, exponent: Self::Value) -> Self::Value;
}

/// [`Machine::exp_of_sum`] with `k` a whole number.
#[inline(always)]
pub fn exp_by_polynomial<M: Machine>(m: &mut M, x: M::Value, rest: Option<M::Value>) -> M::Value {
    let x = m.with_real(Prim::AtMost, x, REACH[1]);
    // The low bits of `rounded` hold `k` plus the biases of two exponents.
    let Reduced { rounded, r, .. } = reduce(m, x, rest, 1.5 * (1_u64 << 52) as f64 + 2046.0);
    let (slope, one) = (polynomial(m, r, &WIDE), m.real(1.0));
    let near_one = m.mul_add(slope, r, one);

    // Two factors, because `2^k` alone can overflow or be subnormal where the result is not.
    let both = m.apply(Prim::ToBits, &[rounded]);
    let first = m.with_int(Prim::Shr, both, 1);
    let second = m.apply(Prim::IntSub, &[both, first]);
    let scaled = times_power_of_two(m, near_one, first);
    times_power_of_two(m, scaled, second)
}

/// [`Machine::exp_of_sum`] with `k` a multiple of 1/16, which halves the polynomial.
///
/// A huge `x` needs no clamp: whatever `r` comes out as, a polynomial of even degree keeps the mantissa positive.
#[inline(always)]
pub fn exp_by_table<M: Permutes>(m: &mut M, x: M::Value, rest: Option<M::Value>) -> M::Value {
    let Reduced { rounded, k, r } = reduce(m, x, rest, 1.5 * (1_u64 << 48) as f64);
    let power = m.permute(&SIXTEENTHS, rounded);
    let slope = polynomial(m, r, &NARROW);
    let step = m.mul(power, r);
    let mantissa = m.mul_add(step, slope, power);
    m.scale(mantissa, k)
}

struct Reduced<V> {
    /// `k + rounder`.
    rounded: V,
    k: V,
    r: V,
}

/// Adding `rounder` rounds `x / ln 2` to the last place of `rounder`.
#[inline(always)]
fn reduce<M: Machine>(m: &mut M, x: M::Value, rest: Option<M::Value>, rounder: f64) -> Reduced<M::Value> {
    let x = m.with_real(Prim::AtLeast, x, REACH[0]);
    let (log2_e, rounder) = (m.real(LOG2_E), m.real(rounder));
    let rounded = m.mul_add(x, log2_e, rounder);
    let k = m.sub(rounded, rounder);
    let (high, low) = (m.real(LN_2_PARTS[0]), m.real(LN_2_PARTS[1]));
    let r = m.sub_product(x, k, high);
    let r = m.sub_product(r, k, low);
    let r = match rest {
        Some(rest) => m.add(r, rest),
        None => r,
    };
    Reduced { rounded, k, r }
}

/// The low twelve bits of `biased` are the exponent field of the power.
#[inline(always)]
fn times_power_of_two<M: Machine>(m: &mut M, x: M::Value, biased: M::Value) -> M::Value {
    let bits = m.with_int(Prim::Shl, biased, 52);
    let power = m.apply(Prim::FromBits, &[bits]);
    m.mul(x, power)
}
