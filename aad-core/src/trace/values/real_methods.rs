//! The methods of `f64`. Those that are not primitives are composed as std composes them.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::f64::consts::PI;

use super::int::{bounds, equal, less};
use super::{Int, Opt, Order, Real, binary, constant, select};
use crate::ir::Prim;
use crate::trace::record::{Mask, Raw, here, traps};

/// Declares the twin of each method, whose body sees `self` and each argument as a [`Real`].
///
/// No macro sees a closure that is registered at run time, so `as name` also gives the method `f64`'s public name.
macro_rules! methods {
    ($($twin:ident($this:ident $(, $arg:ident)*) $(as $name:ident)? -> $result:ty = $body:expr;)+) => {
        /// The methods of `f64`. A plain `f64` has them too, since one can come out of a type that has no twin.
        pub trait RealMethods: Into<Real> {
            $(
                #[track_caller]
                fn $twin(self $(, $arg: impl Into<Real>)*) -> $result {
                    here();
                    let $this: Real = self.into();
                    $(let $arg: Real = $arg.into();)*
                    $body
                }
            )+

            #[track_caller]
            fn aad_powi(self, exponent: Int<i32>) -> Real {
                here();
                powi(self.into(), exponent)
            }
        }

        /// The same methods on an `f32`, none of which compiles.
        pub trait SingleMethods<'a>: Sized {
            $(fn $twin<Any>(self $(, _: methods!(@any $arg))*) -> Any where &'a (): ComputesInF32 {
                unreachable!("the bound never holds")
            })+
        }

        impl Real {
            $(methods!(@public $twin($($arg),*) $($name)?);)+
        }
    };
    (@any $arg:ident) => { f32 };
    (@public $twin:ident $args:tt) => {};
    (@public $twin:ident($($arg:ident),*) $name:ident) => {
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[must_use]
        #[track_caller]
        pub fn $name(self $(, $arg: impl Into<Self>)*) -> Self {
            self.$twin($($arg),*)
        }
    };
}

methods! {
    aad_abs(x) as abs -> Real = x.unary(Prim::Abs);
    aad_sqrt(x) as sqrt -> Real = x.unary(Prim::Sqrt);
    aad_cbrt(x) as cbrt -> Real = x.unary(Prim::Cbrt);
    aad_exp(x) as exp -> Real = x.unary(Prim::Exp);
    aad_exp2(x) as exp2 -> Real = x.unary(Prim::Exp2);
    aad_exp_m1(x) as exp_m1 -> Real = x.unary(Prim::ExpM1);
    aad_ln(x) as ln -> Real = x.unary(Prim::Ln);
    aad_ln_1p(x) as ln_1p -> Real = x.unary(Prim::Ln1p);
    aad_log2(x) as log2 -> Real = x.unary(Prim::Log2);
    aad_log10(x) as log10 -> Real = x.unary(Prim::Log10);
    aad_floor(x) as floor -> Real = x.unary(Prim::Floor);
    aad_ceil(x) as ceil -> Real = x.unary(Prim::Ceil);
    aad_trunc(x) as trunc -> Real = x.unary(Prim::Trunc);
    aad_round(x) as round -> Real = x.unary(Prim::Round);
    aad_round_ties_even(x) -> Real = x.unary(Prim::RoundEven);
    aad_sin(x) as sin -> Real = x.unary(Prim::Sin);
    aad_cos(x) as cos -> Real = x.unary(Prim::Cos);
    aad_tan(x) as tan -> Real = x.unary(Prim::Tan);
    aad_asin(x) as asin -> Real = x.unary(Prim::Asin);
    aad_acos(x) as acos -> Real = x.unary(Prim::Acos);
    aad_atan(x) as atan -> Real = x.unary(Prim::Atan);
    aad_sinh(x) as sinh -> Real = x.unary(Prim::Sinh);
    aad_cosh(x) as cosh -> Real = x.unary(Prim::Cosh);
    aad_tanh(x) as tanh -> Real = x.unary(Prim::Tanh);
    aad_asinh(x) as asinh -> Real = x.unary(Prim::Asinh);
    aad_acosh(x) as acosh -> Real = x.unary(Prim::Acosh);
    aad_atanh(x) as atanh -> Real = x.unary(Prim::Atanh);

    aad_max(x, other) as max -> Real = x.binary(Prim::Max, other);
    aad_min(x, other) as min -> Real = x.binary(Prim::Min, other);
    aad_powf(x, exponent) as powf -> Real = x.binary(Prim::Powf, exponent);
    aad_hypot(x, other) as hypot -> Real = x.binary(Prim::Hypot, other);
    aad_atan2(y, other) as atan2 -> Real = y.binary(Prim::Atan2, other);
    aad_copysign(x, sign) as copysign -> Real = x.binary(Prim::Copysign, sign);
    aad_mul_add(x, a, b) as mul_add -> Real = Real(Raw::compute(Prim::Fma, [x.0, a.0, b.0]));
    aad_clamp(x, min, max) as clamp -> Real = clamp(x, min, max);
    aad_recip(x) as recip -> Real = 1.0 / x;
    aad_fract(x) as fract -> Real = x - x.aad_trunc();
    aad_signum(x) as signum -> Real = select(x.aad_is_nan(), Real::new(f64::NAN), Real::new(1.0).aad_copysign(x));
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
    aad_is_sign_negative(x) -> Mask = Real::new(1.0).aad_copysign(x).test(Prim::Lt, 0.0);
    aad_is_sign_positive(x) -> Mask = !x.aad_is_sign_negative();
}

impl RealMethods for Real {}
impl RealMethods for f64 {}
impl SingleMethods<'_> for f32 {}

/// A trait with no implementation, which carries the error for arithmetic in `f32`.
#[diagnostic::on_unimplemented(
    message = "a payoff is written in `f64`",
    label = "this is computed in `f32`",
    note = "write `f64`, and to run the paths in `f32` build the pricer with `.precision(Precision::F32)`"
)]
pub trait ComputesInF32 {}

macro_rules! comparisons {
    ($($name:ident $symbol:literal |$this:ident, $other:ident| $prim:ident($a:ident, $b:ident);)+) => {$(
        #[doc = concat!("The paths on which `self ", $symbol, " other`, for [`Real::select`].")]
        #[track_caller]
        pub fn $name(self, $other: impl Into<Self>) -> Mask {
            here();
            let ($this, $other) = (self, $other.into());
            $a.test(Prim::$prim, $b)
        }
    )+};
}

impl Real {
    comparisons! {
        lt "<" |this, other| Lt(this, other);
        le "<=" |this, other| Le(this, other);
        gt ">" |this, other| Lt(other, this);
        ge ">=" |this, other| Le(other, this);
    }

    /// As [`f64::powi`].
    #[must_use]
    #[track_caller]
    pub fn powi(self, exponent: i32) -> Self {
        self.aad_powi(Int::new(exponent))
    }

    /// `yes` on the paths where the condition holds, and `no` on the others. The side that is not chosen
    /// contributes nothing, even if it is NaN.
    #[track_caller]
    pub fn select(condition: Mask, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        here();
        Self(condition.choose(yes.into().0, no.into().0))
    }
}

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
    less(bits, constant(0)).choose(binary(Prim::BitXor, bits, constant(i64::MAX)), bits)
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

/// Computes `x` plus the gap to its neighbour, which is exact and keeps a slope of 1.
fn next_up(x: Real) -> Real {
    let from_bits = |bits| Real(Raw::apply(Prim::FromBits, &[bits]));
    let bits = bits(x + 0.0);
    let next =
        from_bits(binary(Prim::IntAdd, bits, less(bits, constant(0)).choose(constant(-1), constant(1))));
    let stepped = (x + (next - from_bits(bits))).aad_copysign(next);
    select(x.aad_is_finite(), stepped, select(x.test(Prim::Lt, 0.0), Real::new(f64::MIN), x))
}

/// Raises to a power by repeated squaring, in the order that `f64::powi` uses.
fn powi(x: Real, exponent: Int<i32>) -> Real {
    if let (Some(x), Some(exponent)) = (x.known(), exponent.known()) {
        return Real::new(x.powi(exponent));
    }
    let exponent = exponent.live();
    let size = binary(Prim::IntMax, exponent, binary(Prim::IntSub, constant(0), exponent));
    let mut power = Real::new(1.0);
    let mut square = x;
    for bit in 0..64 - bounds(size).high.min(1 << 31).leading_zeros() {
        if bit > 0 {
            square = square.binary(Prim::Mul, square);
        }
        let is_set = !equal(binary(Prim::BitAnd, size, constant(1 << bit)), constant(0));
        if !is_set.is_false() {
            power = select(is_set, power * square, power);
        }
    }
    let is_negative = less(exponent, constant(0));
    if is_negative.is_false() { power } else { select(is_negative, 1.0 / power, power) }
}
