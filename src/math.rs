//! Functions that payoffs need and `f64` lacks. Each is an ordinary function too.

use aad_core::ir::Prim;
use aad_core::special;
use aad_core::trace::{Annotated, Real, Unused};

use crate::differentiable;

macro_rules! primitive {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $prim:ident $function:ident) => {
        $(#[$doc])*
        #[inline]
        $visibility fn $name(x: f64) -> f64 {
            special::$function(x)
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        $visibility enum $name {
            __plain(Unused),
        }

        #[doc(hidden)]
        #[allow(dead_code)]
        impl $name {
            pub const __KIND: Annotated = Annotated;

            #[track_caller]
            pub fn __call(x: Real) -> Real {
                x.unary(Prim::$prim)
            }
        }
    };
}

primitive!(/** The error function. */ pub erf = Erf erf);
primitive!(/** `1 - erf(x)`. */ pub erfc = Erfc erfc);
primitive!(/** The standard normal density. */ pub norm_pdf = NormPdf norm_pdf);
primitive!(/** The standard normal distribution function. */ pub norm_cdf = NormCdf norm_cdf);
primitive!(/** The standard normal quantile. */ pub inv_norm_cdf = InvNormCdf inv_norm_cdf);
primitive!(/** `1 / (1 + exp(-x))`. */ pub sigmoid = Sigmoid sigmoid);
primitive!(unit_softplus = Softplus softplus);

/// `width * ln(1 + exp(x / width))`.
#[differentiable]
pub fn softplus(x: f64, width: f64) -> f64 {
    assert!(width > 0.0, "the width must be positive");
    width * unit_softplus(x / width)
}

/// `x.max(0.0)`.
#[differentiable]
pub fn relu(x: f64) -> f64 {
    x.max(0.0)
}

/// The line through the points `(xs[k], ys[k])`, flat beyond the ends.
#[differentiable]
pub fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    assert!(!xs.is_empty() && xs.len() == ys.len(), "`interpolate` needs as many values as knots");
    let last = xs.len() - 1;
    if last == 0 {
        return ys[0];
    }
    let x = x.clamp(xs[0], xs[last]);
    let k = xs[1..last].partition_point(|&knot| knot <= x);
    let share = (x - xs[k]) / (xs[k + 1] - xs[k]);
    (1.0 - share) * ys[k] + share * ys[k + 1]
}
