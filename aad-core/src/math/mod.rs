//! Expands functions into what a vector unit has: arithmetic, multiply-adds, bit operations and look-ups.
//!
//! Each expansion is written once, against [`Machine`]. A code generator runs it to emit instructions, once per
//! template; the vector interpreter runs it on numbers. They have no branches and take every operand, NaN and
//! infinities included. Coefficients are Chebyshev fits (mpmath's `chebyfit`), constant term first.

mod exponential;
mod format;
mod integers;
mod logarithm;
mod normal;
mod scalar;

pub use exponential::{Permutes, Shuffles, exp_by_eighths, exp_by_polynomial, exp_by_table};
pub use format::Format;
pub use integers::{SMALL_BITS, small_to_int, small_to_real, to_int, to_int_by_halves, to_real};
pub use logarithm::split_by_bits;
pub use scalar::{Lane, OneLane};

use crate::ir::{Algebra, Prim};
use crate::precision::Precision;

/// Whether vector code computes a primitive itself. The rest are rare, and become calls to std.
pub const fn is_inline(prim: Prim) -> bool {
    use Prim::*;
    !matches!(prim, Rem | Exp2 | ExpM1 | Ln1p | Log2 | Log10 | Cbrt | Hypot | Erf | InvNormCdf)
        && !matches!(prim, Sin | Cos | Tan | Asin | Acos | Atan | Atan2)
        && !matches!(prim, Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | IntDiv | IntRem)
}

/// `prim(args)` in simpler primitives, or `None` if it is simple already.
#[inline(always)]
pub fn expand<M: Machine>(m: &mut M, prim: Prim, args: &[M::Value]) -> Option<M::Value> {
    let x = args[0];
    Some(match prim {
        Prim::Exp => m.exp_of_sum(x, None),
        Prim::Ln => logarithm::ln(m, x),
        Prim::Powf => logarithm::powf(m, x, args[1]),
        Prim::Erfc => normal::erfc(m, x),
        Prim::NormCdf => normal::norm_cdf(m, x),
        Prim::NormPdf => normal::norm_pdf(m, x),
        Prim::Gate => {
            let (is_open, zero) = (m.with_real(Prim::Ne, args[1], 0.0), m.real(0.0));
            m.select(is_open, x, zero)
        }
        // Adding a whole half would round the greatest value below a half up.
        Prim::Round => {
            let nearly_half = m.real_with(Prim::Copysign, 0.5 - 0.25 / m.format().units(), x);
            let pushed = m.add(x, nearly_half);
            m.apply(Prim::Trunc, &[pushed])
        }
        _ => return None,
    })
}

/// A vector unit. It overrides the provided methods where it has a better way.
pub trait Machine: Algebra + Sized {
    /// Whether [`Prim::Fma`] is fast.
    fn fuses(&self) -> bool;

    /// The width of the machine's lanes. It rounds the constants that it is given to that width.
    fn precision(&self) -> Precision;

    /// The constants and coefficients for the machine's precision.
    #[inline(always)]
    fn format(&self) -> &'static Format {
        Format::of(self.precision())
    }

    /// `a * b + c`, rounded once or twice.
    #[inline(always)]
    fn mul_add(&mut self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value {
        if self.fuses() {
            return self.apply(Prim::Fma, &[a, b, c]);
        }
        let product = self.mul(a, b);
        self.add(product, c)
    }

    /// `c - a * b`, rounded once or twice.
    #[inline(always)]
    fn sub_product(&mut self, c: Self::Value, a: Self::Value, b: Self::Value) -> Self::Value {
        let a = self.neg(a);
        self.mul_add(a, b, c)
    }

    /// `exp(x + rest)`, for a finite `rest` far below 1.
    #[inline(always)]
    fn exp_of_sum(&mut self, x: Self::Value, rest: Option<Self::Value>) -> Self::Value {
        exp_by_polynomial(self, x, rest)
    }

    /// The mantissa `m` in `[0.75, 1.5)` and the exponent `e` with `x = m * 2^e`. Where `ln(x)` is infinite,
    /// so is `e`; where it is NaN, so is one of them.
    #[inline(always)]
    fn split(&mut self, x: Self::Value) -> (Self::Value, Self::Value) {
        split_by_bits(self, x)
    }
}

/// Horner's rule.
#[inline(always)]
fn polynomial<M: Machine>(m: &mut M, x: M::Value, coefficients: &[f64]) -> M::Value {
    let mut sum = m.real(coefficients[coefficients.len() - 1]);
    for k in (0..coefficients.len() - 1).rev() {
        let coefficient = m.real(coefficients[k]);
        sum = m.mul_add(sum, x, coefficient);
    }
    sum
}

/// `c - a * b` with the product exact, for a `c` close to it.
#[inline(always)]
fn residual<M: Machine>(m: &mut M, c: M::Value, a: M::Value, b: M::Value) -> M::Value {
    if m.fuses() {
        return m.sub_product(c, a, b);
    }
    // Dekker's product: the parts have half the bits, so their four products are exact.
    let (a_high, a_low) = veltkamp_split(m, a);
    let (b_high, b_low) = veltkamp_split(m, b);
    let rest = m.sub_product(c, a_high, b_high);
    let rest = m.sub_product(rest, a_high, b_low);
    let rest = m.sub_product(rest, a_low, b_high);
    m.sub_product(rest, a_low, b_low)
}

/// Veltkamp's split of a real into a high and a low part, each with half the bits.
#[inline(always)]
fn veltkamp_split<M: Machine>(m: &mut M, x: M::Value) -> (M::Value, M::Value) {
    let spread = m.with_real(Prim::Mul, x, ((1 << (m.format().fraction_bits / 2 + 1)) + 1) as f64);
    let excess = m.sub(spread, x);
    let high = m.sub(spread, excess);
    (high, m.sub(x, high))
}
