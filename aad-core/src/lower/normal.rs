//! `erfc`, `norm_cdf` and `norm_pdf`.
//!
//! A tail is a bell curve times `(1 + P(q)) / (1 + c x)`, with `q = (x - K) / (x + K)`. That form, after
//! Shepherd and Laframboise (1981), serves every `x >= 0` with one polynomial, whose errors matter little
//! because it is small.

use super::{Machine, polynomial, residual};
use crate::ir::Prim;
use crate::special::FRAC_1_SQRT_2PI;

struct Tail {
    /// The bell curve is `exp(-decay * x^2)`.
    decay: f64,
    /// From here on the bell curve is 0.
    reach: f64,
    /// `K`.
    pivot: f64,
    /// `c`, a power of two.
    growth: f64,
    /// `P`.
    coefficients: [f64; 23],
}

/// `erfc(x)`.
const ERFC: Tail = Tail {
    decay: 1.0,
    reach: 27.5,
    pivot: 4.0,
    growth: 2.0,
    coefficients: [
        0.2329951186255525,
        -0.13962111684056286,
        0.015379652102620996,
        0.06809705425473468,
        -0.10103906603636773,
        0.0937328349968727,
        -0.06633036581115447,
        0.03716751556148306,
        -0.016197734063710445,
        0.005031969762284736,
        -0.0007577733091379332,
        -0.00019925552619520982,
        0.00015062210715057866,
        -2.440316536962711e-5,
        -1.1224436722701745e-5,
        5.718019430428633e-6,
        3.00822697160671e-7,
        -8.355403600708081e-7,
        6.309931892048124e-8,
        1.1579545491817747e-7,
        -7.770852409868655e-9,
        -1.387063343675277e-8,
        -1.8822551750393533e-9,
    ],
};

/// `2 norm_cdf(-x)`.
const NORMAL: Tail = Tail {
    decay: 0.5,
    reach: 39.0,
    pivot: 5.0,
    growth: 1.0,
    coefficients: [
        -0.07696834029992446,
        -0.1831045636680176,
        0.06206073685192646,
        0.02000470477041016,
        -0.052802085932589914,
        0.04907392648891953,
        -0.030340830804971998,
        0.013044001312489692,
        -0.0033521446977012983,
        1.5583382400287515e-5,
        0.0003646684050306279,
        -0.00010721607629003164,
        -1.979293779256268e-5,
        1.8122411590794244e-5,
        -1.37913669024125e-7,
        -2.620017940045771e-6,
        2.4942840198497883e-7,
        3.979246585986667e-7,
        -4.391623077784636e-8,
        -6.417150994191192e-8,
        7.05631457947917e-10,
        8.075291626991687e-9,
        1.5438925343168027e-9,
    ],
};

#[inline(always)]
pub(super) fn erfc<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let tail = ERFC.at(m, x);
    let (negative, reflected) = (m.with_real(Prim::Lt, x, 0.0), m.real_with(Prim::Sub, 2.0, tail));
    m.select(negative, reflected, tail)
}

#[inline(always)]
pub(super) fn norm_cdf<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let both_tails = NORMAL.at(m, x);
    let tail = m.with_real(Prim::Mul, both_tails, 0.5);
    let (negative, reflected) = (m.with_real(Prim::Lt, x, 0.0), m.real_with(Prim::Sub, 1.0, tail));
    m.select(negative, tail, reflected)
}

#[inline(always)]
pub(super) fn norm_pdf<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let x = NORMAL.distance(m, x);
    let bell = NORMAL.bell(m, x);
    m.with_real(Prim::Mul, bell, FRAC_1_SQRT_2PI)
}

impl Tail {
    #[inline(always)]
    fn distance<M: Machine>(&self, m: &mut M, x: M::Value) -> M::Value {
        let size = m.apply(Prim::Abs, &[x]);
        m.with_real(Prim::AtMost, size, self.reach)
    }

    /// `exp` would turn the rounding of the square into hundreds of ulp, so it gets that too.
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

        let excess = polynomial(m, q, &self.coefficients);
        let ratio = m.mul_add(excess, over_divisor, over_divisor);
        let remainder = residual(m, one, ratio, grown);
        let remainder = m.sub(remainder, ratio);
        let remainder = m.add(remainder, excess);
        let ratio = m.mul_add(remainder, over_divisor, ratio);

        let bell = self.bell(m, x);
        m.mul(ratio, bell)
    }
}
