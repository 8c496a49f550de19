//! Expands functions into what a vector unit has: arithmetic, multiply-adds, bit operations and look-ups.
//!
//! Each expansion is written once, against [`Machine`]. A code generator runs it to emit instructions, once per
//! template; the vector interpreter runs it on numbers. They have no branches and take every operand, NaN and
//! infinities included. The only exceptions are a few huge operands, which [`needs_scalar`] marks.

mod circular;
mod coefficients;
mod exact;
mod exponential;
mod format;
mod hyperbolic;
mod integers;
mod inverse_circular;
mod logarithm;
mod normal;
mod remainder;
mod roots;
mod scalar;

pub use exponential::{Permutes, Shuffles, exp_by_eighths, exp_by_polynomial, exp_by_table};
pub use format::Format;
pub use integers::{SMALL_BITS, small_to_int, small_to_real, to_int, to_int_by_halves, to_real};
pub use logarithm::split_by_bits;
pub use scalar::{Lane, OneLane};

use crate::ir::{Algebra, Prim};
use crate::precision::Precision;

/// Whether vector code computes a primitive itself. No vector unit divides integers, so that becomes a call.
pub const fn is_inline(prim: Prim) -> bool {
    !matches!(prim, Prim::IntDiv | Prim::IntRem)
}

/// `prim(args)` in simpler primitives, or `None` if it is simple already. The result is wrong on the lanes that
/// [`needs_scalar`] marks.
#[inline(always)]
pub fn expand<M: Machine>(m: &mut M, prim: Prim, args: &[M::Value]) -> Option<M::Value> {
    let x = args[0];
    Some(match prim {
        Prim::Exp => m.exp_of_sum(x, None),
        Prim::Exp2 => exponential::exp2(m, x),
        Prim::ExpM1 => exponential::exp_m1(m, x),
        Prim::Ln => logarithm::ln(m, x),
        Prim::Ln1p => logarithm::ln_1p(m, x),
        Prim::Log2 => logarithm::log2(m, x),
        Prim::Log10 => logarithm::log10(m, x),
        Prim::Powf => logarithm::powf(m, x, args[1]),
        Prim::Cbrt => roots::cbrt(m, x),
        Prim::Hypot => roots::hypot(m, x, args[1]),
        Prim::Sin => circular::sin(m, x),
        Prim::Cos => circular::cos(m, x),
        Prim::Tan => circular::tan(m, x),
        Prim::Asin => inverse_circular::asin(m, x),
        Prim::Acos => inverse_circular::acos(m, x),
        Prim::Atan => inverse_circular::atan(m, x),
        Prim::Atan2 => inverse_circular::atan2(m, x, args[1]),
        Prim::Sinh => hyperbolic::sinh(m, x),
        Prim::Cosh => hyperbolic::cosh(m, x),
        Prim::Tanh => hyperbolic::tanh(m, x),
        Prim::Asinh => hyperbolic::asinh(m, x),
        Prim::Acosh => hyperbolic::acosh(m, x),
        Prim::Atanh => hyperbolic::atanh(m, x),
        Prim::Erf => normal::erf(m, x),
        Prim::Erfc => normal::erfc(m, x),
        Prim::NormCdf => normal::norm_cdf(m, x),
        Prim::NormPdf => normal::norm_pdf(m, x),
        Prim::InvNormCdf => normal::inv_norm_cdf(m, x),
        Prim::Rem => remainder::rem(m, x, args[1]),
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

/// The mask of the lanes that [`expand`] cannot serve, or `None` if it serves every operand of this primitive.
///
/// A back end branches if any lane is marked, and has [`OneLane::patch`] compute those. That is slow, so the mask
/// never holds for an infinity, a NaN or a zero, which an arm that is not taken often has.
#[inline(always)]
pub fn needs_scalar<M: Machine>(m: &mut M, prim: Prim, args: &[M::Value]) -> Option<M::Value> {
    match prim {
        Prim::Sin | Prim::Cos | Prim::Tan => Some(circular::is_beyond_reach(m, args[0])),
        Prim::Rem => Some(remainder::is_beyond_reach(m, args[0], args[1])),
        _ => None,
    }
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
