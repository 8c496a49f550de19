//! Scalar special functions that std lacks.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

pub use libm::{erf, erfc};

/// `1 / sqrt(2 pi)`.
pub const FRAC_1_SQRT_2PI: f64 = 0.398_942_280_401_432_7;
/// What `FRAC_1_SQRT_2` lacks of its exact value.
const FRAC_1_SQRT_2_REST: f64 = -4.833_646_656_726_457e-17;
/// Beyond this, the normal density and tail are below the least `f64`.
const NORMAL_REACH: f64 = 40.0;

/// The standard normal density.
pub fn norm_pdf(x: f64) -> f64 {
    let x = x.clamp(-NORMAL_REACH, NORMAL_REACH);
    // `exp` turns the rounding of the square into a relative error of up to 700 ulp, so it is put back.
    let square = x * x;
    let rounding = x.mul_add(x, -square);
    let density = FRAC_1_SQRT_2PI * (-0.5 * square).exp();
    density - density * (0.5 * rounding)
}

/// The standard normal distribution function, with full relative accuracy in the lower tail.
pub fn norm_cdf(x: f64) -> f64 {
    let x = -x.clamp(-NORMAL_REACH, NORMAL_REACH);
    // As in `norm_pdf`, the tail magnifies the rounding of the argument.
    let t = x * FRAC_1_SQRT_2;
    let rounding = x.mul_add(FRAC_1_SQRT_2, -t) + x * FRAC_1_SQRT_2_REST;
    0.5 * (erfc(t) - rounding * FRAC_2_SQRT_PI * (-t * t).exp())
}

/// The standard normal quantile: infinite at 0 and 1, NaN outside them.
pub fn inv_norm_cdf(p: f64) -> f64 {
    use as241::{CENTRE, CENTRE_EDGE, CENTRE_EDGE_SQUARED, FAR_TAIL, FAR_TAIL_ORIGIN, TAIL, TAIL_ORIGIN};
    let q = p - 0.5;
    if q.abs() <= CENTRE_EDGE {
        return q * CENTRE.at(CENTRE_EDGE_SQUARED - q * q);
    }
    let r = (-p.min(1.0 - p).ln()).sqrt();
    let size = match r {
        f64::INFINITY => r,
        ..=FAR_TAIL_ORIGIN => TAIL.at(r - TAIL_ORIGIN),
        _ => FAR_TAIL.at(r - FAR_TAIL_ORIGIN),
    };
    size.copysign(q)
}

/// `1 / (1 + exp(-x))`, with full relative accuracy in the lower tail.
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    let tail = (-x.abs()).exp();
    (if x < 0.0 { tail } else { 1.0 }) / (1.0 + tail)
}

/// `ln(1 + exp(x))`, without overflow.
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The coefficients of M. J. Wichura's algorithm AS 241 (Applied Statistics 37, 1988).
pub mod as241 {
    /// A ratio of two polynomials, each with its constant term first.
    pub struct Rational {
        /// The numerator.
        pub above: [f64; 8],
        /// The denominator.
        pub below: [f64; 8],
    }

    impl Rational {
        pub(super) fn at(&self, x: f64) -> f64 {
            let polynomial = |terms: &[f64; 8]| terms.iter().rfold(0.0, |sum, term| sum * x + term);
            polynomial(&self.above) / polynomial(&self.below)
        }
    }

    /// [`CENTRE`] serves `|p - 1/2|` up to this.
    pub const CENTRE_EDGE: f64 = 0.425;
    /// [`CENTRE`] takes this less `(p - 1/2)^2`.
    pub const CENTRE_EDGE_SQUARED: f64 = 0.180625;
    /// [`TAIL`] takes `sqrt(-ln p)` less this.
    pub const TAIL_ORIGIN: f64 = 1.6;
    /// [`FAR_TAIL`] serves `sqrt(-ln p)` above this, and takes the excess.
    pub const FAR_TAIL_ORIGIN: f64 = 5.0;

    /// The quantile over `p - 1/2`.
    pub const CENTRE: Rational = Rational {
        above: [
            3.3871328727963665,
            133.14166789178438,
            1971.5909503065513,
            13731.69376550946,
            45921.95393154987,
            67265.7709270087,
            33430.57558358813,
            2509.0809287301227,
        ],
        below: [
            1.0,
            42.31333070160091,
            687.1870074920579,
            5394.196021424751,
            21213.794301586597,
            39307.89580009271,
            28729.085735721943,
            5226.495278852854,
        ],
    };

    /// The quantile's size in the near tail.
    pub const TAIL: Rational = Rational {
        above: [
            1.4234371107496835,
            4.630337846156546,
            5.769497221460691,
            3.6478483247632045,
            1.2704582524523684,
            0.2417807251774506,
            0.022723844989269184,
            0.0007745450142783414,
        ],
        below: [
            1.0,
            2.053191626637759,
            1.6763848301838038,
            0.6897673349851,
            0.14810397642748008,
            0.015198666563616457,
            0.0005475938084995345,
            1.0507500716444169e-9,
        ],
    };

    /// The quantile's size in the far tail.
    pub const FAR_TAIL: Rational = Rational {
        above: [
            6.657904643501103,
            5.463784911164114,
            1.7848265399172913,
            0.29656057182850487,
            0.026532189526576124,
            0.0012426609473880784,
            2.7115555687434876e-5,
            2.0103343992922881e-7,
        ],
        below: [
            1.0,
            0.599832206555888,
            0.1369298809227358,
            0.014875361290850615,
            0.0007868691311456133,
            1.8463183175100548e-5,
            1.421511758316446e-7,
            2.0442631033899397e-15,
        ],
    };
}
