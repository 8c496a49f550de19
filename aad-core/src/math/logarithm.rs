//! The logarithms and `powf`, through `ln m = 2 atanh(s)` with `s = (m - 1) / (m + 1)`.

use std::f64::consts;

use super::coefficients::{LOG2_E, LOG10_2, LOG10_E};
use super::exact::{ordered_sum, residual, split_after};
use super::format::two_to;
use super::{Format, Machine, polynomial};
use crate::ir::Prim;

#[inline(always)]
pub(super) fn ln<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let series = Series::of(m, x);
    let small = m.with_real(Prim::Mul, series.exponent, m.format().ln_2[1]);
    series.ln(m, small)
}

#[inline(always)]
pub(super) fn ln_1p<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let log = ln_1p_of_sum(m, x, None, None);
    m.apply(Prim::Copysign, &[log, x])
}

/// `ln(1 + x + rest) + doublings * ln 2`, for a `rest` below the last place of `x`. A zero may lose its sign.
#[inline(always)]
pub(super) fn ln_1p_of_sum<M: Machine>(
    m: &mut M,
    x: M::Value,
    rest: Option<M::Value>,
    doublings: Option<M::Value>,
) -> M::Value {
    let one = m.real(1.0);
    // Taking 1 from the sum is exact even where `x` is the greater term, until `x` is too large for that to matter.
    let (sum, mut lost) = ordered_sum(m, one, x);
    if let Some(rest) = rest {
        lost = m.add(lost, rest);
    }
    let correction = m.div(lost, sum);
    let correction = without_nan(m, correction);
    let mut series = Series::of(m, sum);
    if let Some(doublings) = doublings {
        series.exponent = m.add(series.exponent, doublings);
    }
    let low = m.real(m.format().ln_2[1]);
    let small = m.mul_add(series.exponent, low, correction);
    series.ln(m, small)
}

#[inline(always)]
pub(super) fn log2<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let series = Series::of(m, x);
    let (high, low) = series.ln_of_mantissa_times(m, consts::LOG2_E, LOG2_E.on(m));
    add_small_last(m, series.exponent, high, low)
}

#[inline(always)]
pub(super) fn log10<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let series = Series::of(m, x);
    let (high, low) = series.ln_of_mantissa_times(m, consts::LOG10_E, LOG10_E.on(m));
    let [per_doubling, per_doubling_rest] = LOG10_2.on(m);
    let whole = m.with_real(Prim::Mul, series.exponent, per_doubling);
    let per_doubling_rest = m.real(per_doubling_rest);
    let low = m.mul_add(series.exponent, per_doubling_rest, low);
    add_small_last(m, whole, high, low)
}

/// `whole + high + low` with nearly one rounding, so that the logarithm of a power of the base is a whole number.
#[inline(always)]
fn add_small_last<M: Machine>(m: &mut M, whole: M::Value, high: M::Value, low: M::Value) -> M::Value {
    let (sum, lost) = ordered_sum(m, whole, high);
    let small = m.add(lost, low);
    let small = without_nan(m, small);
    m.add(sum, small)
}

/// Makes a small correction finite where it is NaN, as it is beside an infinite logarithm, which it must not spoil.
#[inline(always)]
fn without_nan<M: Machine>(m: &mut M, correction: M::Value) -> M::Value {
    m.with_real(Prim::Max, correction, -1.0)
}

/// The terms of `ln x = exponent * ln 2 + f - s * correction`, where `1 + f` is the mantissa.
struct Series<V> {
    exponent: V,
    f: V,
    s: V,
    correction: V,
}

impl<V: Copy> Series<V> {
    #[inline(always)]
    fn of<M: Machine<Value = V>>(m: &mut M, x: V) -> Self {
        let (mantissa, exponent) = m.split(x);
        let (f, divisor) = (m.with_real(Prim::Sub, mantissa, 1.0), m.with_real(Prim::Add, mantissa, 1.0));
        let s = m.div(f, divisor);
        let square = m.mul(s, s);
        // As 2 s = f - s f, the exact f leads, and the rounding of s reaches only the correction.
        let series = polynomial(m, square, m.format().atanh_from_cube);
        Self { exponent, f, s, correction: m.sub_product(f, square, series) }
    }

    /// Adds up the terms. `small` holds the exponent's product with the low part of `ln 2`.
    #[inline(always)]
    fn ln<M: Machine<Value = V>>(&self, m: &mut M, small: V) -> V {
        let small = m.sub_product(small, self.s, self.correction);
        let (rest, high) = (m.add(self.f, small), m.real(m.format().ln_2[0]));
        m.mul_add(self.exponent, high, rest)
    }

    /// The logarithm of the mantissa times a factor, as an exact product and a smaller rest. The factor is also given
    /// in two parts, of which the first has half the bits.
    #[inline(always)]
    fn ln_of_mantissa_times<M: Machine<Value = V>>(
        &self,
        m: &mut M,
        factor: f64,
        [high, low]: [f64; 2],
    ) -> (V, V) {
        let (f_high, f_low) = split_after(m, self.f, (m.format().fraction_bits + 1) / 2);
        let small = m.sub_product(f_low, self.s, self.correction);
        let (rest, factor) = (m.with_real(Prim::Mul, f_high, low), m.real(factor));
        (m.with_real(Prim::Mul, f_high, high), m.mul_add(small, factor, rest))
    }
}

/// `exp(b ln |a|)`, with the logarithm to about ten more bits than the result, since `exp` multiplies its
/// error by up to 700.
#[inline(always)]
pub(super) fn powf<M: Machine>(m: &mut M, a: M::Value, b: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[a]);
    let (mantissa, exponent) = m.split(size);
    let (high, low) = (m.real(m.format().ln_2[0]), m.real(m.format().ln_2[1]));
    let (log_mantissa, log_mantissa_rest) = precise_ln(m, mantissa);
    let whole = m.mul(exponent, high);
    let (rough, rest) = ordered_sum(m, whole, log_mantissa);
    let rest = m.add(rest, log_mantissa_rest);
    let rest = m.mul_add(exponent, low, rest);
    let (log, log_rest) = ordered_sum(m, rough, rest);

    let product = m.mul(b, log);
    let excess = residual(m, product, b, log);
    let product_rest = m.mul(b, log_rest);
    let product_rest = m.sub(product_rest, excess);

    // Far out, the low parts may be NaN, and the rough product decides alone.
    let rough = m.mul(b, rough);
    let distance = m.apply(Prim::Abs, &[rough]);
    let (near, zero) = (m.with_real(Prim::Lt, distance, 1000.0), m.real(0.0));
    let (product, product_rest) = (m.select(near, product, rough), m.select(near, product_rest, zero));
    let power = m.exp_of_sum(product, Some(product_rest));

    let (unit_base, no_exponent) = (m.with_real(Prim::Eq, size, 1.0), m.with_real(Prim::Eq, b, 0.0));
    let (is_one, one) = (m.or(unit_base, no_exponent), m.real(1.0));
    let power = m.select(is_one, one, power);
    with_sign_of_base(m, power, a, b)
}

/// An odd power keeps the sign of its base, and a fractional power of a finite negative base is NaN.
#[inline(always)]
fn with_sign_of_base<M: Machine>(m: &mut M, power: M::Value, a: M::Value, b: M::Value) -> M::Value {
    let half = m.with_real(Prim::Mul, b, 0.5);
    let (is_whole, is_even) = (is_whole(m, b), is_whole(m, half));
    let (is_fraction, is_uneven) = (m.not(is_whole), m.not(is_even));
    let (is_odd, signed) = (m.and(is_whole, is_uneven), m.apply(Prim::Copysign, &[power, a]));
    let power = m.select(is_odd, signed, power);

    let (negative, finite) = (m.with_real(Prim::Lt, a, 0.0), m.real_with(Prim::Lt, f64::NEG_INFINITY, a));
    let finite_negative = m.and(negative, finite);
    let (undefined, nan) = (m.and(finite_negative, is_fraction), m.real(f64::NAN));
    m.select(undefined, nan, power)
}

#[inline(always)]
fn is_whole<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let whole = m.apply(Prim::Trunc, &[x]);
    m.apply(Prim::Eq, &[whole, x])
}

/// The logarithm of a mantissa, as a sum of two numbers.
#[inline(always)]
fn precise_ln<M: Machine>(m: &mut M, mantissa: M::Value) -> (M::Value, M::Value) {
    let (f, two) = (m.with_real(Prim::Sub, mantissa, 1.0), m.real(2.0));
    let (divisor, divisor_rest) = ordered_sum(m, two, f);
    let reciprocal = m.real_with(Prim::Div, 1.0, divisor);
    let s = m.mul(f, reciprocal);
    let remainder = residual(m, f, s, divisor);
    let remainder = m.sub_product(remainder, s, divisor_rest);
    let s_rest = m.mul(remainder, reciprocal);

    // The second term, 2 s^3 / 3, with what each of its three roundings added.
    let (two_thirds, two_thirds_rest) = (m.real(m.format().two_thirds[0]), m.real(m.format().two_thirds[1]));
    let square = m.mul(s, s);
    let cube = m.mul(square, s);
    let second = m.mul(cube, two_thirds);
    let (square_excess, cube_excess) = (residual(m, square, s, s), residual(m, cube, square, s));
    let cube_excess = m.mul_add(square_excess, s, cube_excess);
    let second_excess = residual(m, second, cube, two_thirds);
    let second_excess = m.mul_add(cube_excess, two_thirds, second_excess);

    let series = polynomial(m, square, m.format().atanh_from_fifth_power);
    let series = m.mul_add(series, square, two_thirds_rest);
    // The slope of 2 atanh(s) is 2 / (1 - s^2), which carries the rest of s.
    let slope = polynomial(m, square, &[2.0; 3]);
    let small = m.mul(s_rest, slope);
    let small = m.sub(small, second_excess);
    let first = m.add(s, s);
    let (sum, sum_rest) = ordered_sum(m, first, second);
    let small = m.add(small, sum_rest);
    (sum, m.mul_add(cube, series, small))
}

/// [`Machine::split`] by integer arithmetic on the bits.
#[inline(always)]
pub fn split_by_bits<M: Machine>(m: &mut M, x: M::Value) -> (M::Value, M::Value) {
    let format @ &Format { fraction_bits, bias, .. } = m.format();
    let (units, least_mantissa) = (format.units(), format.power_bits(-1) | 1 << (fraction_bits - 1));
    let least_normal = two_to(1 - bias);

    let subnormal = m.with_real(Prim::Lt, x, least_normal);
    let raised = m.with_real(Prim::Mul, x, units);
    let normal = m.select(subnormal, raised, x);
    let bits = m.apply(Prim::ToBits, &[normal]);
    // The carry moves a mantissa of 1.5 or more into the next exponent.
    let bits = m.with_int(Prim::IntAdd, bits, format.power_bits(0) - least_mantissa);
    let fraction = m.with_int(Prim::BitAnd, bits, (1 << fraction_bits) - 1);
    let mantissa = m.with_int(Prim::IntAdd, fraction, least_mantissa);

    let field = m.with_int(Prim::Shr, bits, fraction_bits);
    let field = m.with_int(Prim::BitOr, field, format.power_bits(fraction_bits));
    let field = m.apply(Prim::FromBits, &[field]);
    let (bias, raised_bias) = (m.real(units + bias as f64), m.real(units + (bias + fraction_bits) as f64));
    let bias = m.select(subnormal, raised_bias, bias);
    let exponent = m.sub(field, bias);

    let finite = m.with_real(Prim::Lt, x, f64::INFINITY);
    let exponent = m.select(finite, exponent, x);
    let is_zero = m.with_real(Prim::Eq, x, 0.0);
    let (minus_infinity, nan) = (m.real(f64::NEG_INFINITY), m.real(f64::NAN));
    let not_positive = m.with_real(Prim::Le, x, 0.0);
    let outside = m.select(is_zero, minus_infinity, nan);
    (m.apply(Prim::FromBits, &[mantissa]), m.select(not_positive, outside, exponent))
}
