//! The hyperbolic functions, from the exponential, and their inverses, from `ln_1p`.

use super::coefficients::TANH;
use super::exact::ordered_sum;
use super::exponential::{Halves, power_of_two};
use super::format::two_to;
use super::logarithm::ln_1p_of_sum;
use super::{Machine, polynomial};
use crate::ir::Prim;

/// Below this, `tanh` is a polynomial.
const TANH_PIVOT: f64 = 0.625;

#[inline(always)]
pub(super) fn sinh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let Scaled { halves: Halves { r, even, odd, .. }, power, sum, difference, .. } = Scaled::of(m, x);
    // The two terms that can cancel are added first.
    let large = m.mul_add(sum, r, difference);
    let small = m.mul(sum, odd);
    let small = m.mul_add(difference, even, small);
    let total = m.add(large, small);
    let size = m.mul(total, power);
    m.apply(Prim::Copysign, &[size, x])
}

#[inline(always)]
pub(super) fn cosh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let Scaled { halves: Halves { r, even, odd, .. }, power, t, sum, difference } = Scaled::of(m, x);
    // The leading term is added as `t` and 2, because `sum` may have been rounded.
    let small = m.mul_add(difference, odd, t);
    let small = m.mul_add(sum, even, small);
    let rest = m.mul_add(difference, r, small);
    let total = m.with_real(Prim::Add, rest, 2.0);
    m.mul(total, power)
}

/// The parts of `sinh |x|` and `cosh x`, which need no division:
///
/// ```text
/// sinh |x| = 2^(k - 2) ((2 - t) (1 + even) + (2 + t) (r + odd)),  with t = 2^(1 - 2 k)
/// cosh x   = 2^(k - 2) ((2 + t) (1 + even) + (2 - t) (r + odd))
/// ```
struct Scaled<V> {
    halves: Halves<V>,
    /// `2^(k - 2)`, which is finite wherever the results are.
    power: V,
    t: V,
    /// `2 + t`.
    sum: V,
    /// `2 - t`.
    difference: V,
}

impl<V: Copy> Scaled<V> {
    #[inline(always)]
    fn of<M: Machine<Value = V>>(m: &mut M, x: V) -> Self {
        let format = m.format();
        let size = m.apply(Prim::Abs, &[x]);
        // This is past the point of overflow, and keeps `power` finite.
        let size = m.with_real(Prim::AtMost, size, (format.bias as f64 + 2.25) * std::f64::consts::LN_2);
        let halves = Halves::of(m, size);
        let k_field = m.with_int(Prim::Shl, halves.k_bits, format.fraction_bits);
        let power = power_of_two(m, -2, Prim::IntAdd, k_field);

        // Limiting `k` keeps `t` normal, at a size that no longer matters.
        let rounded = m.apply(Prim::FromBits, &[halves.k_bits]);
        let limited = m.with_real(Prim::AtMost, rounded, format.rounder() + format.fraction_bits as f64);
        let limited = m.apply(Prim::ToBits, &[limited]);
        let twice_k_field = m.with_int(Prim::Shl, limited, format.fraction_bits + 1);
        let t = power_of_two(m, 1, Prim::IntSub, twice_k_field);
        Self {
            halves,
            power,
            t,
            sum: m.real_with(Prim::Add, 2.0, t),
            difference: m.real_with(Prim::Sub, 2.0, t),
        }
    }
}

/// `1 - 2 / (exp(2 |x|) + 1)`, or a polynomial where that would cancel.
#[inline(always)]
pub(super) fn tanh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    // The result has long been 1 by here, and a larger exponential would make the quotient subnormal, which is slow.
    let size = m.with_real(Prim::AtMost, size, 32.0);
    let twice = m.add(size, size);
    let growth = m.exp_of_sum(twice, None);
    let divisor = m.with_real(Prim::Add, growth, 1.0);
    let shortfall = m.real_with(Prim::Div, 2.0, divisor);
    let far = m.real_with(Prim::Sub, 1.0, shortfall);

    let square = m.mul(size, size);
    let (cube, series) = (m.mul(square, size), polynomial(m, square, TANH.on(m)));
    let near = m.mul_add(cube, series, size);
    let is_near = m.with_real(Prim::Lt, size, TANH_PIVOT);
    let result = m.select(is_near, near, far);
    m.apply(Prim::Copysign, &[result, x])
}

/// `ln_1p(|x| + x^2 / (1 + sqrt(1 + x^2)))`.
#[inline(always)]
pub(super) fn asinh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    let (square, one) = (m.mul(x, x), m.real(1.0));
    let radicand = m.mul_add(x, x, one);
    let root = m.apply(Prim::Sqrt, &[radicand]);
    let divisor = m.add(root, one);
    let excess = m.div(square, divisor);
    let result = ln_1p_or_of_double(m, size, size, excess);
    m.apply(Prim::Copysign, &[result, x])
}

/// `ln_1p(sqrt(t^2 + 2 t) + t)`, with `t = x - 1`.
#[inline(always)]
pub(super) fn acosh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    // Below -1 the radicand would be positive again, and the result would not be NaN.
    let x = m.with_real(Prim::AtLeast, x, 0.0);
    let t = m.with_real(Prim::Sub, x, 1.0);
    let twice = m.add(t, t);
    let radicand = m.mul_add(t, t, twice);
    let root = m.apply(Prim::Sqrt, &[radicand]);
    ln_1p_or_of_double(m, x, root, t)
}

/// `ln_1p(big + small)`, or `ln(2 x)` for an `x` so large that they are equal, since those terms may have overflowed.
#[inline(always)]
fn ln_1p_or_of_double<M: Machine>(m: &mut M, x: M::Value, big: M::Value, small: M::Value) -> M::Value {
    let (sum, rest) = ordered_sum(m, big, small);
    let is_huge = m.real_with(Prim::Lt, two_to(m.format().fraction_bits + 2), x);
    let (zero, one) = (m.real(0.0), m.real(1.0));
    let (sum, rest) = (m.select(is_huge, x, sum), m.select(is_huge, zero, rest));
    let doublings = m.select(is_huge, one, zero);
    ln_1p_of_sum(m, sum, Some(rest), Some(doublings))
}

/// `ln_1p(2 |x| + 2 x^2 / (1 - |x|)) / 2`.
#[inline(always)]
pub(super) fn atanh<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    // Far outside the domain, the two terms would cancel to a number instead of giving NaN.
    let size = m.with_real(Prim::AtMost, size, 2.0);
    let (twice, gap) = (m.add(size, size), m.real_with(Prim::Sub, 1.0, size));
    let numerator = m.mul(twice, size);
    let excess = m.div(numerator, gap);
    // Above 1/2 the terms are out of order and `rest` is inexact, but the logarithm is then too flat for it to show.
    let (sum, rest) = ordered_sum(m, twice, excess);
    let log = ln_1p_of_sum(m, sum, Some(rest), None);
    let half = m.real_with(Prim::Copysign, 0.5, x);
    m.mul(log, half)
}
