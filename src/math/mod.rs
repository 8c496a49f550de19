//! Functions that payoffs need and `f64` lacks. Each is an ordinary function too, and all but the solvers have an `adjoint`.
//!
//! `name::adjoint(arguments.., seed)` gives the value and a tuple with each input's adjoint, and `name::try_adjoint`
//! gives an error where that would panic:
//!
//! ```
//! assert_eq!(aad::math::sigmoid::adjoint(0.0, 2.0), (0.5, (0.5,)));
//! ```
//!
//! | Function | Error, as a plain function or on a path |
//! |---|---|
//! | [`erf()`], [`erfc()`], [`norm_pdf()`], [`norm_cdf()`], [`sigmoid()`] | 8 ulp, in the tails too, until underflow |
//! | [`inv_norm_cdf()`] | 8 ulp |
//! | [`softplus()`] | 8 ulp, and up to `-x / width` more below 0, from rounding that quotient |
//! | [`relu()`] | none |
//! | [`interpolate()`] | 4 ulp of the greater of the two values that it lies between, and none at a knot |

mod interpolation;
mod solvers;

use aad_core::ir::special;

pub use self::interpolation::Knots;
use self::interpolation::{piece, piece_at};
pub use self::solvers::{cholesky, root, solve_dense, solve_tridiagonal};
use crate::custom_op;

/// The error function.
#[custom_op(__needs_module, __primitive = Erf)]
#[inline]
pub fn erf(x: f64) -> f64 {
    special::erf(x)
}

/// `1 - erf(x)`, without the cancellation.
#[custom_op(__needs_module, __primitive = Erfc)]
#[inline]
pub fn erfc(x: f64) -> f64 {
    special::erfc(x)
}

/// The standard normal density.
#[custom_op(__needs_module, __primitive = NormPdf)]
#[inline]
pub fn norm_pdf(x: f64) -> f64 {
    special::norm_pdf(x)
}

/// The standard normal distribution function.
///
/// ```
/// use aad::math::{norm_cdf, norm_pdf};
///
/// assert_eq!(norm_cdf(0.0), 0.5);
/// assert_eq!(norm_cdf::adjoint(0.0, 1.0), (0.5, (norm_pdf(0.0),)));
/// ```
#[custom_op(__library, __primitive = NormCdf, alias = "normCdf")]
#[inline]
pub fn norm_cdf(x: f64) -> f64 {
    special::norm_cdf(x)
}

/// The standard normal quantile: infinite at 0 and 1, and NaN outside them.
#[custom_op(__needs_module, __primitive = InvNormCdf)]
#[inline]
pub fn inv_norm_cdf(p: f64) -> f64 {
    special::inv_norm_cdf(p)
}

/// `1 / (1 + exp(-x))`, which never overflows.
#[custom_op(__library, __primitive = Sigmoid)]
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    special::sigmoid(x)
}

/// `width * ln(1 + exp(x / width))`, which does not overflow where that formula would.
///
/// # Panics
/// If the width is not positive.
#[custom_op(__library)]
#[inline]
pub fn softplus(x: f64, #[attr(default = 0.05, check = width > 0.0)] width: f64) -> f64 {
    width * unit_softplus(x / width)
}

/// [`softplus()`] of width 1, which is the primitive.
#[custom_op(__unlisted, __primitive = Softplus)]
#[inline]
pub(crate) fn unit_softplus(x: f64) -> f64 {
    special::softplus(x)
}

/// `x.max(0.0)`. Its slope at 0 is a half.
#[custom_op(__library)]
#[inline]
pub fn relu(x: f64) -> f64 {
    x.max(0.0)
}

/// The straight lines through the points `(xs[k], ys[k])`, flat beyond the ends.
///
/// At an inner knot the slope is that of the piece to its right, and at an end half that of the piece beside it.
///
/// # Panics
/// If there is no point, the slices differ in length, or `xs` does not strictly ascend.
///
/// ```
/// use aad::math::interpolate;
///
/// let (xs, ys) = ([0.0, 1.0, 3.0], [5.0, 6.0, 10.0]);
/// assert_eq!(interpolate(&xs, &ys, 2.0), 8.0);
/// let (_, (_by_knot, by_value, slope)) = interpolate::adjoint(&xs, &ys, 2.0, 1.0);
/// assert_eq!((by_value, slope), ([0.0, 0.5, 0.5], 2.0));
/// ```
#[custom_op(__needs_module, __own_adjoint)]
pub fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let Some(k) = piece_at(xs, ys, x) else { return ys[0] };
    piece([xs[0], xs[k], xs[k + 1], xs[xs.len() - 1]], [ys[k], ys[k + 1]], x)
}
