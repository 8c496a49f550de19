//! Smooth stand-ins for kinks and jumps. Each is an ordinary function too.

use crate::differentiable;
use crate::math::{sigmoid, softplus};

/// A smooth `x.max(0.0)`.
#[differentiable]
pub fn ramp(x: f64, width: f64) -> f64 {
    softplus(x, width)
}

/// The slope of [`ramp`].
#[differentiable]
pub fn step(x: f64, width: f64) -> f64 {
    assert!(width > 0.0, "the width must be positive");
    sigmoid(x / width)
}

/// A smooth `a > b`.
#[differentiable]
pub fn gt(a: f64, b: f64, width: f64) -> f64 {
    step(a - b, width)
}

/// A smooth `low < x && x < high`.
#[differentiable]
pub fn between(x: f64, low: f64, high: f64, width: f64) -> f64 {
    step(x - low, width) - step(x - high, width)
}
