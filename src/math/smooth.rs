//! Smooth approximations of kinks and jumps. Each is an ordinary function too, and has an `adjoint` as those of
//! [`math`](crate::math) do.
//!
//! They change the payoff, by an amount that the width sets. To keep the value exact and smooth only the Greeks,
//! see [`smooth_jumps`](crate::PricerBuilder::smooth_jumps). Each panics if its width is not positive.
//!
//! | Function | Approximates | Differs from that by at most, at a distance `d` from the nearest edge |
//! |---|---|---|
//! | [`ramp()`] | `x.max(0.0)` | `width * exp(-d / width)`, and never more than `width * ln(2)` |
//! | [`step()`] | 1 if `x > 0`, else 0 | `exp(-d / width)`, and never more than a half |
//! | [`gt()`] | 1 if `a > b`, else 0 | the same |
//! | [`between()`] | 1 if `low < x && x < high`, else 0 | `2 * exp(-d / width)` |

use crate::custom_op;
use crate::math::{sigmoid, unit_softplus};

/// `width * ln(1 + exp(x / width))`: a smooth `x.max(0.0)`.
///
/// ```
/// use aad::smooth::{ramp, step};
///
/// let (value, (slope,)) = ramp::adjoint(0.5, 0.25, 1.0);
/// assert_eq!((value, slope), (ramp(0.5, 0.25), step(0.5, 0.25)));
/// ```
#[custom_op(__needs_module)]
#[inline]
pub fn ramp(x: f64, #[attr(check = width > 0.0)] width: f64) -> f64 {
    width * unit_softplus(x / width)
}

/// The slope of [`ramp()`], which rises from 0 to 1.
#[custom_op(__needs_module)]
#[inline]
pub fn step(x: f64, #[attr(check = width > 0.0)] width: f64) -> f64 {
    sigmoid(x / width)
}

/// A smooth `a > b`, from 0 to 1.
#[custom_op(__needs_module)]
#[inline]
pub fn gt(a: f64, b: f64, #[attr(check = width > 0.0)] width: f64) -> f64 {
    sigmoid((a - b) / width)
}

/// A smooth `low < x && x < high`, from 0 to 1. It is `gt(x, low, width) * gt(high, x, width)`.
#[custom_op(__needs_module)]
#[inline]
pub fn between(x: f64, low: f64, high: f64, #[attr(check = width > 0.0)] width: f64) -> f64 {
    sigmoid((x - low) / width) * sigmoid((high - x) / width)
}
