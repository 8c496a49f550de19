//! `sin`, `cos` and `tan`, of what is left of an angle after a whole number of quarter turns.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{COS, QUARTER_TURN, SIN, TAN};
use super::exact::{ordered_sum, residual};
use super::format::ByPrecision;
use super::{Machine, polynomial};
use crate::ir::Prim;

/// Up to this angle, the number of quarter turns has so few bits that its products with [`QUARTER_TURN`] are exact.
const REACH: ByPrecision<f64> = ByPrecision { double: 1_048_576.0, single: 4096.0 };

/// Whether an angle is finite but too large to reduce.
#[inline(always)]
pub(super) fn is_beyond_reach<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    let is_large = m.real_with(Prim::Lt, REACH.on(m), size);
    let is_finite = m.with_real(Prim::Lt, size, f64::INFINITY);
    m.and(is_large, is_finite)
}

#[inline(always)]
pub(super) fn sin<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let of_size = Angle::of(m, x).sine(m);
    let bits = m.apply(Prim::ToBits, &[x]);
    negated_by(m, of_size, bits)
}

#[inline(always)]
pub(super) fn cos<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let angle = Angle::of(m, x);
    Angle { quarters: m.with_int(Prim::IntAdd, angle.quarters, 1), ..angle }.sine(m)
}

#[inline(always)]
pub(super) fn tan<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let angle @ Angle { quarters, r, rest, square } = Angle::of(m, x);
    // The slope that carries `rest` is close enough to 1 + r^2.
    let (cube, carried) = (m.mul(square, r), m.mul_add(rest, square, rest));
    let series = polynomial(m, square, TAN.on(m));
    let small = m.mul_add(cube, series, carried);
    let (tangent, lost) = ordered_sum(m, r, small);

    // An odd number of quarter turns takes the reciprocal, which is corrected for both roundings.
    let one = m.real(1.0);
    let reciprocal = m.div(one, tangent);
    let error = residual(m, one, reciprocal, tangent);
    let error = m.sub_product(error, reciprocal, lost);
    let cotangent = m.mul_add(reciprocal, error, reciprocal);
    let is_even = angle.is_even(m);
    let chosen = m.select(is_even, tangent, cotangent);
    let (if_odd, bits) = (m.with_int(Prim::Shl, quarters, m.format().bits - 1), m.apply(Prim::ToBits, &[x]));
    let sign = m.apply(Prim::BitXor, &[if_odd, bits]);
    negated_by(m, chosen, sign)
}

/// The size of an angle, as some quarter turns plus `r + rest`, with `|r| <= pi / 4`.
#[derive(Clone, Copy)]
struct Angle<V> {
    /// An integer whose low bits count the quarter turns.
    quarters: V,
    r: V,
    rest: V,
    /// `r^2`.
    square: V,
}

impl<V: Copy> Angle<V> {
    /// Cody and Waite's reduction. An infinite angle leaves a NaN.
    #[inline(always)]
    fn of<M: Machine<Value = V>>(m: &mut M, x: V) -> Self {
        let size = m.apply(Prim::Abs, &[x]);
        let (per_radian, rounder) = (m.real(FRAC_2_PI), m.real(m.format().rounder()));
        let rounded = m.mul_add(size, per_radian, rounder);
        let k = m.sub(rounded, rounder);

        let [first, second, third, fourth] = QUARTER_TURN.on(m);
        let (first, second, third, fourth) = (m.real(first), m.real(second), m.real(third), m.real(fourth));
        let exact = m.sub_product(size, k, first);
        let exact = m.sub_product(exact, k, second);
        let r = m.sub_product(exact, k, third);
        let taken = m.sub(exact, r);
        let rest = m.sub_product(taken, k, third);
        let rest = m.sub_product(rest, k, fourth);
        Self { quarters: m.apply(Prim::ToBits, &[rounded]), r, rest, square: m.mul(r, r) }
    }

    #[inline(always)]
    fn is_even<M: Machine<Value = V>>(&self, m: &mut M) -> V {
        let parity = m.with_int(Prim::BitAnd, self.quarters, 1);
        m.with_int(Prim::IntEq, parity, 0)
    }

    #[inline(always)]
    fn sine<M: Machine<Value = V>>(&self, m: &mut M) -> V {
        let &Self { quarters, r, rest, square } = self;
        let (cube, series) = (m.mul(square, r), polynomial(m, square, SIN.on(m)));
        let small = m.mul_add(cube, series, rest);
        let sine = m.add(r, small);

        let (carried, series) = (m.mul(r, rest), polynomial(m, square, COS.on(m)));
        let drop = m.sub_product(carried, square, series);
        let cosine = m.real_with(Prim::Sub, 1.0, drop);

        let is_even = self.is_even(m);
        let chosen = m.select(is_even, sine, cosine);
        let half_turns = m.with_int(Prim::Shl, quarters, m.format().bits - 2);
        negated_by(m, chosen, half_turns)
    }
}

/// `x`, negated where the integer `sign` has its highest bit set.
#[inline(always)]
fn negated_by<M: Machine>(m: &mut M, x: M::Value, sign: M::Value) -> M::Value {
    let (bits, sign) = (m.apply(Prim::ToBits, &[x]), m.with_int(Prim::BitAnd, sign, i64::MIN));
    let flipped = m.apply(Prim::BitXor, &[bits, sign]);
    m.apply(Prim::FromBits, &[flipped])
}
