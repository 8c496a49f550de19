//! `exp`, `exp2` and `exp_m1`, as `2^k * exp(r)` with `r` small.

use std::f64::consts::LOG2_E;

use super::coefficients::{COSH, EXP2, SINH};
use super::{Machine, polynomial};
use crate::ir::Prim;

/// `(exp(r) - 1) / r` for `|r| <= ln 2 / 16`, in double precision.
const FOR_EIGHTHS: [f64; 7] = [
    1.0,
    0.5000000000000051,
    0.16666666666666724,
    0.04166666661752646,
    0.00833333332787334,
    0.0013889587108239542,
    0.00019842045637239258,
];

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

/// A machine in double precision that can look up eight integers, as AVX2 can.
pub trait Shuffles: Machine {
    /// The entry that the lowest three bits of `index` choose.
    fn shuffle(&mut self, table: &[i64; 8], index: Self::Value) -> Self::Value;

    /// One of two values, by the sign bit of `x`.
    fn by_sign(&mut self, x: Self::Value, negative: Self::Value, positive: Self::Value) -> Self::Value;
}

/// [`Machine::exp_of_sum`] with `k` a whole number.
#[inline(always)]
pub fn exp_by_polynomial<M: Machine>(m: &mut M, x: M::Value, rest: Option<M::Value>) -> M::Value {
    let format = m.format();
    let x = m.with_real(Prim::AtMost, x, format.exp_reach[1]);
    let Reduced { rounded, r, .. } = reduce(m, x, rest, format.rounder() + 2.0 * format.bias as f64);
    scaled_series(m, rounded, r, format.exp_whole)
}

#[inline(always)]
pub(super) fn exp2<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let format = m.format();
    let x = m.with_real(Prim::AtMost, x, (format.bias + 2) as f64);
    let x = m.with_real(Prim::AtLeast, x, -(format.bias + format.fraction_bits + 2) as f64);
    let rounder = m.real(format.rounder() + 2.0 * format.bias as f64);
    let rounded = m.add(x, rounder);
    let k = m.sub(rounded, rounder);
    let r = m.sub(x, k);
    scaled_series(m, rounded, r, EXP2.on(m))
}

/// `2^k (1 + r P(r))`. The low bits of `rounded` hold `k` plus the biases of two exponents.
#[inline(always)]
fn scaled_series<M: Machine>(m: &mut M, rounded: M::Value, r: M::Value, coefficients: &[f64]) -> M::Value {
    let (slope, one) = (polynomial(m, r, coefficients), m.real(1.0));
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
    let format = m.format();
    let Reduced { rounded, k, r } = reduce(m, x, rest, format.rounder() / 16.0);
    let power = m.permute(&SIXTEENTHS, rounded);
    let slope = polynomial(m, r, format.exp_sixteenths);
    let step = m.mul(power, r);
    let mantissa = m.mul_add(step, slope, power);
    m.scale(mantissa, k)
}

/// [`Machine::exp_of_sum`] with `k` a multiple of 1/8, which trades a quarter of the products for integer work.
pub fn exp_by_eighths<M: Shuffles>(m: &mut M, x: M::Value, rest: Option<M::Value>) -> M::Value {
    /// Moves the whole part of `k` to the exponent field.
    const SHIFT: i64 = 52 - 3;
    /// Moving `2^k` towards 1 by this factor keeps it normal.
    const SPARE: f64 = (1_u128 << 64) as f64;

    let format = m.format();
    let x = m.with_real(Prim::AtMost, x, format.exp_reach[1]);
    let Reduced { rounded, r, .. } = reduce(m, x, rest, format.rounder() / 8.0);
    let (small, large) = (m.real(1.0 / SPARE), m.real(SPARE));
    let factor = m.by_sign(x, small, large);

    // Each entry takes back the eighths that the shift brings along, and the bias of the factor.
    let bits = |real: f64| real.to_bits().cast_signed();
    let table = std::array::from_fn(|j| bits(SIXTEENTHS[2 * j]) - ((j as i64) << SHIFT) + bits(1.0));
    let (rounded, factor_bits) = (m.apply(Prim::ToBits, &[rounded]), m.apply(Prim::ToBits, &[factor]));
    let (entry, shifted) = (m.shuffle(&table, rounded), m.with_int(Prim::Shl, rounded, SHIFT));
    let exponent = m.apply(Prim::IntSub, &[shifted, factor_bits]);
    let power = m.apply(Prim::IntAdd, &[entry, exponent]);
    let power = m.apply(Prim::FromBits, &[power]);

    let slope = polynomial(m, r, &FOR_EIGHTHS);
    let step = m.mul(power, r);
    let scaled = m.mul_add(step, slope, power);
    m.mul(scaled, factor)
}

/// `2^(k - 1) ((2 - 2^(1 - k)) + 2 (exp(r) - 1))`. The factor 2 keeps the power finite wherever the result is.
#[inline(always)]
pub(super) fn exp_m1<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let format = m.format();
    // Below this the result rounds to -1.
    let clamped = m.with_real(Prim::AtLeast, x, -(format.fraction_bits as f64));
    let clamped = m.with_real(Prim::AtMost, clamped, format.exp_reach[1]);
    let Halves { k_bits, r, even, odd } = Halves::of(m, clamped);
    let k_field = m.with_int(Prim::Shl, k_bits, format.fraction_bits);
    let (power, inverse) =
        (power_of_two(m, -1, Prim::IntAdd, k_field), power_of_two(m, 1, Prim::IntSub, k_field));

    // The two terms that can cancel are exact, and are added first.
    let two = m.real(2.0);
    let (start, small) = (m.sub(two, inverse), m.add(even, odd));
    let large = m.mul_add(r, two, start);
    let sum = m.mul_add(small, two, large);
    let result = m.mul(sum, power);
    m.apply(Prim::Copysign, &[result, x])
}

/// The even and odd halves of the exponential: `exp(x) = 2^k ((1 + even) + (r + odd))`, where `r` is exact.
pub(super) struct Halves<V> {
    /// An integer whose low bits hold `k`.
    pub k_bits: V,
    pub r: V,
    pub even: V,
    pub odd: V,
}

impl<V: Copy> Halves<V> {
    /// The caller has clamped `x`, so that `k` is small.
    #[inline(always)]
    pub fn of<M: Machine<Value = V>>(m: &mut M, x: V) -> Self {
        let format = m.format();
        let (log2_e, rounder) = (m.real(LOG2_E), m.real(format.rounder()));
        let rounded = m.mul_add(x, log2_e, rounder);
        let (k, high) = (m.sub(rounded, rounder), m.real(format.ln_2[0]));
        let (r, rest) = (m.sub_product(x, k, high), m.with_real(Prim::Mul, k, -format.ln_2[1]));
        let whole = m.add(r, rest);
        let square = m.mul(whole, whole);
        let cube = m.mul(square, whole);
        let (even, odd) = (polynomial(m, square, COSH.on(m)), polynomial(m, square, SINH.on(m)));
        let (even, odd) = (m.mul(square, even), m.mul_add(cube, odd, rest));
        Self { k_bits: m.apply(Prim::ToBits, &[rounded]), r, even, odd }
    }
}

/// `2^(exponent + n)` or `2^(exponent - n)`, as `combine` says, where `field` has `n` in the place of an exponent.
#[inline(always)]
pub(super) fn power_of_two<M: Machine>(m: &mut M, exponent: i64, combine: Prim, field: M::Value) -> M::Value {
    let start = m.int(m.format().power_bits(exponent));
    let bits = m.apply(combine, &[start, field]);
    m.apply(Prim::FromBits, &[bits])
}

struct Reduced<V> {
    /// `k + rounder`.
    rounded: V,
    k: V,
    r: V,
}

/// Range reduction, `x = k ln 2 + r`. Adding `rounder` rounds `x / ln 2` to the last place of `rounder`.
#[inline(always)]
fn reduce<M: Machine>(m: &mut M, x: M::Value, rest: Option<M::Value>, rounder: f64) -> Reduced<M::Value> {
    let format = m.format();
    let x = m.with_real(Prim::AtLeast, x, format.exp_reach[0]);
    let (log2_e, rounder) = (m.real(LOG2_E), m.real(rounder));
    let rounded = m.mul_add(x, log2_e, rounder);
    let k = m.sub(rounded, rounder);
    let (high, low) = (m.real(format.ln_2[0]), m.real(format.ln_2[1]));
    let r = m.sub_product(x, k, high);
    let r = m.sub_product(r, k, low);
    let r = match rest {
        Some(rest) => m.add(r, rest),
        None => r,
    };
    Reduced { rounded, k, r }
}

/// The low bits of `biased` are the sign and exponent field of the power.
#[inline(always)]
fn times_power_of_two<M: Machine>(m: &mut M, x: M::Value, biased: M::Value) -> M::Value {
    let bits = m.with_int(Prim::Shl, biased, m.format().fraction_bits);
    let power = m.apply(Prim::FromBits, &[bits]);
    m.mul(x, power)
}
