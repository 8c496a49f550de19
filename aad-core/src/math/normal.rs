//! The error functions, and the normal density, distribution function and quantile.
//!
//! A tail is a bell curve times `(1 + P(q)) / (1 + c x)`, with `q = (x - K) / (x + K)`. That form, after
//! Shepherd and Laframboise (1981), serves every `x >= 0` with one polynomial, whose errors matter little
//! because it is small.

use std::f64::consts::TAU;

use super::coefficients::{ERF, ERF_TAIL, ERF_TAIL_REACH, QUANTILE_ABOVE, QUANTILE_BELOW};
use super::exact::residual;
use super::format::Tail;
use super::logarithm::ln;
use super::{Machine, polynomial};
use crate::ir::Prim;
use crate::ir::special::FRAC_1_SQRT_2PI;

#[inline(always)]
pub(super) fn erf<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let square = m.mul(x, x);
    let excess = polynomial(m, square, ERF.on(m));
    let near = m.mul_add(x, excess, x);

    // The tail is taken from 1, so it needs far less than the accuracy of `erfc`.
    let size = m.apply(Prim::Abs, &[x]);
    let beyond = m.with_real(Prim::Sub, size, 1.0);
    let beyond = m.with_real(Prim::AtMost, beyond, ERF_TAIL_REACH.on(m));
    let log = polynomial(m, beyond, ERF_TAIL.on(m));
    let tail = m.exp_of_sum(log, None);
    let far = m.real_with(Prim::Sub, 1.0, tail);
    let (is_near, far) = (m.with_real(Prim::Lt, square, 1.0), m.apply(Prim::Copysign, &[far, x]));
    m.select(is_near, near, far)
}

#[inline(always)]
pub(super) fn erfc<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let tail = m.format().erfc.at(m, x);
    let (negative, reflected) = (m.with_real(Prim::Lt, x, 0.0), m.real_with(Prim::Sub, 2.0, tail));
    m.select(negative, reflected, tail)
}

#[inline(always)]
pub(super) fn norm_cdf<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let both_tails = m.format().normal.at(m, x);
    let tail = m.with_real(Prim::Mul, both_tails, 0.5);
    let (negative, reflected) = (m.with_real(Prim::Lt, x, 0.0), m.real_with(Prim::Sub, 1.0, tail));
    m.select(negative, tail, reflected)
}

#[inline(always)]
pub(super) fn norm_pdf<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let x = m.format().normal.distance(m, x);
    let bell = m.format().normal.bell(m, x);
    m.with_real(Prim::Mul, bell, FRAC_1_SQRT_2PI)
}

/// `(p - 1/2) sqrt(2 pi + 8 w - w R(w))`, with `w = -ln(4 p (1 - p))` and a rational function `R`.
///
/// The radicand is `2 pi` at the centre and tends to `8 w` in the tails, so one `R` serves every `p`. It gives less
/// than half of the radicand, and the root halves its error again.
#[inline(always)]
pub(super) fn inv_norm_cdf<M: Machine>(m: &mut M, p: M::Value) -> M::Value {
    let complement = m.real_with(Prim::Sub, 1.0, p);
    let tail = m.apply(Prim::AtMost, &[p, complement]);
    let fourfold = m.with_real(Prim::Mul, tail, 4.0);
    let product = m.sub_product(fourfold, fourfold, tail);
    let log = ln(m, product);
    let w = m.neg(log);

    // At 0 and 1, only the term 8 w may be infinite.
    let finite = m.with_real(Prim::AtMost, w, -m.format().exp_reach[0]);
    let (above, below) =
        (polynomial(m, finite, QUANTILE_ABOVE.on(m)), polynomial(m, finite, QUANTILE_BELOW.on(m)));
    let ratio = m.div(above, below);
    let (at_centre, eight) = (m.real(TAU), m.real(8.0));
    let radicand = m.sub_product(at_centre, finite, ratio);
    let radicand = m.mul_add(w, eight, radicand);
    let (root, offset) = (m.apply(Prim::Sqrt, &[radicand]), m.with_real(Prim::Sub, p, 0.5));
    m.mul(offset, root)
}

impl Tail {
    #[inline(always)]
    fn distance<M: Machine>(&self, m: &mut M, x: M::Value) -> M::Value {
        let size = m.apply(Prim::Abs, &[x]);
        m.with_real(Prim::AtMost, size, self.reach)
    }

    /// The bell curve. `exp` is also given the square's rounding error, which would cost hundreds of ulp.
    #[inline(always)]
    fn bell<M: Machine>(&self, m: &mut M, x: M::Value) -> M::Value {
        let scaled = m.with_real(Prim::Mul, x, -self.decay);
        let exponent = m.mul(scaled, x);
        let excess = residual(m, exponent, scaled, x);
        let rest = m.neg(excess);
        m.exp_of_sum(exponent, Some(rest))
    }

    /// The tail beyond `|x|`.
    #[inline(always)]
    fn at<M: Machine>(&self, m: &mut M, x: M::Value) -> M::Value {
        let x = self.distance(m, x);
        let (grown, one) = (m.with_real(Prim::Mul, x, self.growth), m.real(1.0));
        let (above_pivot, divisor) = (m.with_real(Prim::Add, x, self.pivot), m.add(grown, one));
        // One division gives both reciprocals.
        let product = m.mul(above_pivot, divisor);
        let reciprocal = m.div(one, product);
        let (over_above_pivot, over_divisor) = (m.mul(reciprocal, divisor), m.mul(reciprocal, above_pivot));

        // Each quotient is corrected by its remainder. That of q is (x - K) - q (x + K) = 2 x - (q + 1) (x + K).
        let (twice, pivot) = (m.add(x, x), m.real(self.pivot));
        let shifted = m.mul(twice, over_above_pivot);
        let remainder = m.sub_product(twice, shifted, x);
        let remainder = m.sub_product(remainder, shifted, pivot);
        let q = m.sub(shifted, one);
        let q = m.mul_add(remainder, over_above_pivot, q);

        let excess = polynomial(m, q, self.coefficients);
        let ratio = m.mul_add(excess, over_divisor, over_divisor);
        let remainder = residual(m, one, ratio, grown);
        let remainder = m.sub(remainder, ratio);
        let remainder = m.add(remainder, excess);
        let ratio = m.mul_add(remainder, over_divisor, ratio);

        let bell = self.bell(m, x);
        m.mul(ratio, bell)
    }
}
