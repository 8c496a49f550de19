//! The methods of `f64`. Those that are no primitive are composed as std composes them.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::f64::consts::PI;

use super::int::{bounds, constant, equal, less, raw};
use super::scalar::Raw;
use super::{Int, Mask, Merger, Opt, Order, Real, here, traps};
use crate::ir::Prim;

fn select(mask: Mask, yes: Real, no: Real) -> Real {
    Merger::of().select(mask, yes, no)
}

/// Methods whose bodies see `self` and each listed argument as a [`Real`].
macro_rules! methods {
    ($($name:ident($this:ident $(, $arg:ident)*) -> $result:ty = $body:expr;)+) => {$(
        #[track_caller]
        fn $name(self $(, $arg: impl Into<Real>)*) -> $result {
            here();
            let $this: Real = self.into();
            $(let $arg: Real = $arg.into();)*
            $body
        }
    )+};
}

macro_rules! primitives {
    ($($name:ident $prim:ident),+) => {
        methods!($($name(x) -> Real = x.unary(Prim::$prim);)+);
    };
}

/// Also for a plain `f64`, which can come out of a type that has no twin.
pub trait RealMethods: Into<Real> {
    primitives!(aad_abs Abs, aad_sqrt Sqrt, aad_cbrt Cbrt, aad_exp Exp, aad_exp2 Exp2, aad_exp_m1 ExpM1);
    primitives!(aad_ln Ln, aad_ln_1p Ln1p, aad_log2 Log2, aad_log10 Log10);
    primitives!(aad_floor Floor, aad_ceil Ceil, aad_trunc Trunc, aad_round Round, aad_round_ties_even RoundEven);
    primitives!(aad_sin Sin, aad_cos Cos, aad_tan Tan, aad_asin Asin, aad_acos Acos, aad_atan Atan);
    primitives!(aad_sinh Sinh, aad_cosh Cosh, aad_tanh Tanh, aad_asinh Asinh, aad_acosh Acosh, aad_atanh Atanh);

    methods! {
        aad_max(x, y) -> Real = x.binary(Prim::Max, y);
        aad_min(x, y) -> Real = x.binary(Prim::Min, y);
        aad_powf(x, y) -> Real = x.binary(Prim::Powf, y);
        aad_hypot(x, y) -> Real = x.binary(Prim::Hypot, y);
        aad_atan2(y, x) -> Real = y.binary(Prim::Atan2, x);
        aad_copysign(x, sign) -> Real = x.binary(Prim::Copysign, sign);
        aad_mul_add(x, a, b) -> Real = Real(Raw::compute(Prim::Fma, [x.0, a.0, b.0]));
        aad_clamp(x, low, high) -> Real = clamp(x, low, high);
        aad_recip(x) -> Real = 1.0 / x;
        aad_fract(x) -> Real = x - x.aad_trunc();
        aad_signum(x) -> Real = select(x.aad_is_nan(), Real::new(f64::NAN), 1.0.aad_copysign(x));
        aad_log(x, base) -> Real = x.aad_ln() / base.aad_ln();
        aad_sin_cos(x) -> (Real, Real) = (x.aad_sin(), x.aad_cos());
        aad_to_degrees(x) -> Real = x * (180.0 / PI);
        aad_to_radians(x) -> Real = x * (PI / 180.0);
        aad_div_euclid(x, y) -> Real = div_euclid(x, y);
        aad_rem_euclid(x, y) -> Real = select((x % y).test(Prim::Lt, 0.0), x % y + y.aad_abs(), x % y);
        aad_abs_sub(x, y) -> Real = select(x.test(Prim::Le, y), Real::new(0.0), x - y);
        aad_midpoint(x, y) -> Real = midpoint(x, y);
        aad_next_up(x) -> Real = next_up(x);
        aad_next_down(x) -> Real = -next_up(-x);

        aad_is_nan(x) -> Mask = x.test(Prim::Ne, x);
        aad_is_finite(x) -> Mask = x.aad_abs().test(Prim::Lt, f64::INFINITY);
        aad_is_infinite(x) -> Mask = x.aad_abs().test(Prim::Eq, f64::INFINITY);
        aad_is_normal(x) -> Mask = x.aad_is_finite() & !x.aad_abs().test(Prim::Lt, f64::MIN_POSITIVE);
        aad_is_subnormal(x) -> Mask = x.test(Prim::Ne, 0.0) & x.aad_abs().test(Prim::Lt, f64::MIN_POSITIVE);
        aad_is_sign_negative(x) -> Mask = 1.0.aad_copysign(x).test(Prim::Lt, 0.0);
        aad_is_sign_positive(x) -> Mask = !x.aad_is_sign_negative();
    }

    #[track_caller]
    fn aad_powi(self, exponent: Int<i32>) -> Real {
        here();
        powi(self.into(), exponent)
    }
}

impl RealMethods for Real {}
impl RealMethods for f64 {}

#[doc(hidden)]
impl Real {
    #[track_caller]
    pub fn aad_partial_cmp(&self, other: &Self) -> Opt<Order> {
        here();
        let ordered = self.test(Prim::Le, *other) | other.test(Prim::Le, *self);
        ordered.aad_then_some(Order::new(self.test(Prim::Lt, *other), other.test(Prim::Lt, *self)))
    }

    #[track_caller]
    pub fn aad_total_cmp(&self, other: &Self) -> Order {
        here();
        let (a, b) = (total_key(*self), total_key(*other));
        Order::new(less(a, b), less(b, a))
    }
}

fn bits(x: Real) -> Raw {
    Raw::compute(Prim::ToBits, [x.0])
}

/// An integer that orders reals as `total_cmp` does: by their bits, with the negative ones reversed.
fn total_key(x: Real) -> Raw {
    let bits = bits(x);
    less(bits, constant(0)).choose(raw(Prim::BitXor, bits, constant(i64::MAX)), bits)
}

fn clamp(x: Real, low: Real, high: Real) -> Real {
    let message = "`clamp` needs min <= max, but min = {} and max = {}";
    traps::trap(!low.test(Prim::Le, high), message, &[low.0, high.0]);
    x.binary(Prim::AtLeast, low).binary(Prim::AtMost, high)
}

fn div_euclid(x: Real, y: Real) -> Real {
    let quotient = (x / y).aad_trunc();
    let further = select(Real::new(0.0).test(Prim::Lt, y), quotient - 1.0, quotient + 1.0);
    select((x % y).test(Prim::Lt, 0.0), further, quotient)
}

fn midpoint(x: Real, y: Real) -> Real {
    let can_be_added = |a: Real| a.aad_abs().test(Prim::Le, f64::MAX / 2.0);
    select(can_be_added(x) & can_be_added(y), (x + y) / 2.0, x / 2.0 + y / 2.0)
}

/// As `x` plus the gap to its neighbour, which is exact and keeps a slope of 1.
fn next_up(x: Real) -> Real {
    let from_bits = |bits| Real(Raw::apply(Prim::FromBits, &[bits]));
    let bits = bits(x + 0.0);
    let next = from_bits(raw(Prim::IntAdd, bits, less(bits, constant(0)).choose(constant(-1), constant(1))));
    let stepped = (x + (next - from_bits(bits))).aad_copysign(next);
    select(x.aad_is_finite(), stepped, select(x.test(Prim::Lt, 0.0), Real::new(f64::MIN), x))
}

/// By repeated squaring, in the order that `f64::powi` uses.
fn powi(x: Real, exponent: Int<i32>) -> Real {
    if let (Some(x), Some(exponent)) = (x.known(), exponent.known()) {
        return Real::new(x.powi(exponent));
    }
    let exponent = exponent.live();
    let size = raw(Prim::IntMax, exponent, raw(Prim::IntSub, constant(0), exponent));
    let (mut power, mut square) = (Real::new(1.0), x);
    for bit in 0..64 - bounds(size).high.min(1 << 31).leading_zeros() {
        if bit > 0 {
            square = square.binary(Prim::Mul, square);
        }
        let is_set = !equal(raw(Prim::BitAnd, size, constant(1 << bit)), constant(0));
        if !is_set.is_false() {
            power = select(is_set, power * square, power);
        }
    }
    let is_negative = less(exponent, constant(0));
    if is_negative.is_false() { power } else { select(is_negative, 1.0 / power, power) }
}
