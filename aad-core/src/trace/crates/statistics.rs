//! The normal and lognormal distributions of statrs, and its error functions.
//!
//! statrs computes `erf` and `erfc` to a relative error of about 1e-10. A payoff gets the full precision, and its graph
//! notes that the plain function does not, so that the checks allow for the difference.

use std::f64::consts::{PI, SQRT_2};

use statrs::distribution::{LogNormal, LogNormalError, Normal, NormalError};
use statrs::function::erf;
use statrs::statistics::Distribution;

use super::functions::first_of;
use super::laws::{Parametric, checked_chance, parametric};
use super::macros::associated;
use crate::ir::Prim;
use crate::trace::record::{Mask, here, recorder};
use crate::trace::values::{Opt, Real, RealMethods, TracedResult, select};

/// The twin of the function whose type is `F`.
pub(super) fn function<F>() -> Option<fn(Real) -> Real> {
    first_of!(F:
        erf::erf => |x| rough(x, Prim::Erf, erf::erf),
        erf::erfc => |x| rough(x, Prim::Erfc, erf::erfc),
        erf::erf_inv => inverse_erf,
        erf::erfc_inv => |x| -(0.5 * x.aad_clamp(0.0, 2.0)).unary(Prim::InvNormCdf) / SQRT_2,
    )
}

/// Applies a primitive that statrs computes roughly. A constant takes that value, as it does in the plain function.
fn rough(x: Real, prim: Prim, plain: fn(f64) -> f64) -> Real {
    x.known().map(plain).map_or_else(
        || {
            recorder::with(|recorder| recorder.builder.note_rough_erf());
            x.unary(prim)
        },
        Real::new,
    )
}

/// The normal quantile loses the digits of a small argument to the sum `1 + x`, and a Newton step restores them.
fn inverse_erf(x: Real) -> Real {
    let first = (0.5 + 0.5 * x.aad_clamp(-1.0, 1.0)).unary(Prim::InvNormCdf) / SQRT_2;
    let step = (first.unary(Prim::Erf) - x) * (first * first).aad_exp() * (PI.sqrt() / 2.0);
    select(x.aad_abs().lt(0.5), first - step, first)
}

fn standard_cdf(z: Real) -> Real {
    rough(z, Prim::NormCdf, |z| 0.5 * erf::erfc(-z / SQRT_2))
}

fn standard_quantile(chance: Real) -> Real {
    checked_chance(chance).unary(Prim::InvNormCdf)
}

fn is_valid(centre: Real, spread: Real) -> Mask {
    !centre.aad_is_nan() & spread.gt(0.0)
}

const VALID: &str = "the parameters were checked";

parametric!([] Normal => Real, |law| [law.mean(), law.std_dev()].map(|it| it.expect("a normal has moments")), |a, b| Normal::new(a, b).expect(VALID));
parametric!([] LogNormal => Real, |law| [law.location(), law.scale()], |a, b| LogNormal::new(a, b).expect(VALID));

associated!(impl[] Normal => Parametric<Normal> {
    fn aad_new(mean: Real => f64, deviation: Real => f64)
        -> TracedResult<Parametric<Normal>, NormalError> => Result<Normal, NormalError> {
        Parametric::checked([mean, deviation], is_valid(mean, deviation), Normal::new)
    }
});

associated!(impl[] LogNormal => Parametric<LogNormal> {
    fn aad_new(location: Real => f64, scale: Real => f64)
        -> TracedResult<Parametric<LogNormal>, LogNormalError> => Result<LogNormal, LogNormalError> {
        Parametric::checked([location, scale], is_valid(location, scale), LogNormal::new)
    }
});

/// Declares the twins of a distribution's methods, whose bodies see its two parameters.
macro_rules! methods {
    ($law:ty, |$centre:ident, $spread:ident| $($name:ident($($x:ident)?) -> $result:ty = $body:expr;)+) => {
        #[allow(missing_docs, unused_variables)]
        impl Parametric<$law> {$(
            #[track_caller]
            pub fn $name(&self $(, $x: Real)?) -> $result {
                here();
                let [$centre, $spread] = self.parameters;
                $body
            }
        )+}
    };
}

methods!(Normal, |mean, deviation|
    aad_cdf(x) -> Real = standard_cdf((x - mean) / deviation);
    aad_sf(x) -> Real = standard_cdf((mean - x) / deviation);
    aad_pdf(x) -> Real = ((x - mean) / deviation).unary(Prim::NormPdf) / deviation;
    aad_ln_pdf(x) -> Real = -0.5 * ((x - mean) / deviation).powi(2) - (deviation * (2.0 * PI).sqrt()).aad_ln();
    aad_inverse_cdf(chance) -> Real = mean + deviation * standard_quantile(chance);
    aad_mean() -> Opt<Real> = Opt::some(mean);
    aad_median() -> Real = mean;
    aad_std_dev() -> Opt<Real> = Opt::some(deviation);
    aad_variance() -> Opt<Real> = Opt::some(deviation * deviation);
);

/// A function of a positive number's logarithm, which is `elsewhere` for any other number.
fn of_logarithm(x: Real, elsewhere: f64, function: impl FnOnce(Real) -> Real) -> Real {
    select(x.le(0.0), Real::new(elsewhere), function(x.aad_ln()))
}

fn lognormal_variance(location: Real, scale: Real) -> Real {
    (scale * scale).aad_exp_m1() * (2.0 * location + scale * scale).aad_exp()
}

methods!(LogNormal, |location, scale|
    aad_cdf(x) -> Real = of_logarithm(x, 0.0, |y| standard_cdf((y - location) / scale));
    aad_sf(x) -> Real = of_logarithm(x, 1.0, |y| standard_cdf((location - y) / scale));
    aad_pdf(x) -> Real = of_logarithm(x, 0.0, |y| ((y - location) / scale).unary(Prim::NormPdf) / (x * scale));
    aad_ln_pdf(x) -> Real = of_logarithm(x, f64::NEG_INFINITY, |y| {
        -0.5 * ((y - location) / scale).powi(2) - (x * scale * (2.0 * PI).sqrt()).aad_ln()
    });
    aad_inverse_cdf(chance) -> Real = (location + scale * standard_quantile(chance)).aad_exp();
    aad_mean() -> Opt<Real> = Opt::some((location + 0.5 * scale * scale).aad_exp());
    aad_median() -> Real = location.aad_exp();
    aad_std_dev() -> Opt<Real> = Opt::some(lognormal_variance(location, scale).aad_sqrt());
    aad_variance() -> Opt<Real> = Opt::some(lognormal_variance(location, scale));
    aad_location() -> Real = location;
    aad_scale() -> Real = scale;
);

/// statrs samples from the generators of rand 0.10.
#[cfg(feature = "rand")]
mod sampling {
    use super::{LogNormal, Normal, Real, RealMethods};
    use crate::trace::crates::generators::distributions::Law;
    use crate::trace::crates::generators::rand_0_10::Version;
    use crate::trace::crates::samplers;

    impl Law<Real> for Normal {
        type Version = Version;

        fn draw([mean, deviation]: [Real; 2]) -> Real {
            mean + deviation * samplers::normal()
        }
    }

    impl Law<Real> for LogNormal {
        type Version = Version;

        fn draw(parameters: [Real; 2]) -> Real {
            Normal::draw(parameters).aad_exp()
        }
    }
}
