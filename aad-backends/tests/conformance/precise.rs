//! References within an ulp, for the functions whose scalar versions are too coarse to judge a bound by.
//!
//! They work on pairs of `f64`s, which carry about 100 bits. An inverse takes one Newton step from a scalar value.

use std::f64::consts::TAU;
use std::ops::{Add, Div, Mul, Sub};

use aad_core::ir::{Prim, special};

/// The value of a primitive, or `None` where the scalar function is good enough, as it is at every special value.
pub fn value(prim: Prim, x: f64) -> Option<f64> {
    let size = x.abs();
    let odd = |of_size: Pair| of_size.0.copysign(x);
    let value = match prim {
        Prim::Log10 => libm::log10(x),
        Prim::InvNormCdf => quantile(x),
        Prim::Sinh | Prim::Tanh | Prim::Asinh | Prim::Atanh if size < 1e-9 => x,
        // std overflows in these near the greatest `f64`.
        Prim::Asinh if size > 1e150 => libm::asinh(x),
        Prim::Acosh if x > 1e150 => libm::acosh(x),
        Prim::Sinh => odd(sinh_cosh(size).0),
        Prim::Cosh => sinh_cosh(size).1.0,
        Prim::Tanh if size < 40.0 => {
            let (sinh, cosh) = sinh_cosh(size);
            odd(sinh / cosh)
        }
        Prim::Asinh => odd(newton(libm::asinh(size), size, sinh_cosh)),
        Prim::Acosh if x > 1.0 => {
            let cosh_and_slope = |y| {
                let (sinh, cosh) = sinh_cosh(y);
                (cosh, sinh)
            };
            newton(libm::acosh(x), x, cosh_and_slope).0
        }
        Prim::Atanh => odd(newton(libm::atanh(size), size, |y| {
            let (sinh, cosh) = sinh_cosh(y);
            (sinh / cosh, Pair::from(1.0) / (cosh * cosh))
        })),
        _ => return None,
    };
    value.is_finite().then_some(value)
}

/// Improves a guess at where a function, which also gives its slope, reaches a target.
fn newton(guess: f64, target: f64, function: impl Fn(f64) -> (Pair, Pair)) -> Pair {
    let (value, slope) = function(guess);
    Pair::from(guess) - (value - target) / slope
}

/// Goes through half of the argument, so that nothing overflows before the results do.
fn sinh_cosh(x: f64) -> (Pair, Pair) {
    let excess = exp_m1(Pair::from(x / 2.0));
    let sinh_of_half = (excess + excess / (excess + 1.0)) * 0.5;
    let cosh_of_half = excess + 1.0 - sinh_of_half;
    (sinh_of_half * cosh_of_half * 2.0, sinh_of_half * sinh_of_half * 2.0 + 1.0)
}

/// Sums Taylor's series for a small fraction of `x`, and then doubles the argument until it is `x`.
fn exp_m1(x: Pair) -> Pair {
    const DOUBLINGS: i32 = 16;
    let small = x * 0.5_f64.powi(DOUBLINGS);
    let series = (1..12).rev().fold(Pair::from(0.0), |sum, n| (sum + 1.0) * small / f64::from(n));
    (0..DOUBLINGS).fold(series, |excess, _| excess * (excess + 2.0))
}

fn quantile(p: f64) -> f64 {
    const SQRT_TAU: Pair = Pair(2.506_628_274_631_000_7, -1.832_857_998_045_916_7e-16);
    let y = special::inv_norm_cdf(p);
    let square = Pair::from(y) * y;
    if y.abs() < 5.0 {
        // This series is `(norm_cdf(y) - 1/2) / norm_pdf(y)`.
        let series =
            (1..100).rev().fold(Pair::from(1.0), |sum, n| sum * square / f64::from(2 * n + 1) + 1.0) * y;
        let target = (Pair::from(p) - 0.5) * SQRT_TAU * (exp_m1(square * 0.5) + 1.0);
        return y - (series - target).0;
    }
    // Laplace's continued fraction gives the density over the tail, which is the slope of the tail's logarithm.
    let hazard = (1..100).rev().fold(y.abs(), |below, n| y.abs() + f64::from(n) / below);
    let miss = square * 0.5 + p.min(1.0 - p).ln() + (hazard * TAU.sqrt()).ln();
    y - y.signum() * miss.0 / hazard
}

/// A number as its nearest `f64` and the rest.
#[derive(Clone, Copy)]
struct Pair(f64, f64);

impl Pair {
    /// The exact sum of two numbers, by Knuth's method.
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let from_b = sum - a;
        Self(sum, (a - (sum - from_b)) + (b - from_b))
    }
}

impl From<f64> for Pair {
    fn from(x: f64) -> Self {
        Self(x, 0.0)
    }
}

impl<T: Into<Self>> Add<T> for Pair {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let Self(sum, lost) = Self::sum(self.0, other.0);
        Self::sum(sum, lost + self.1 + other.1)
    }
}

impl<T: Into<Self>> Sub<T> for Pair {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.into();
        self.add(Self(-other.0, -other.1))
    }
}

impl<T: Into<Self>> Mul<T> for Pair {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let product = self.0 * other.0;
        Self::sum(product, self.0.mul_add(other.0, -product) + self.0 * other.1 + self.1 * other.0)
    }
}

impl<T: Into<Self>> Div<T> for Pair {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        let quotient = self.0 / other.0;
        Self::sum(quotient, (self - other * quotient).0 / other.0)
    }
}
