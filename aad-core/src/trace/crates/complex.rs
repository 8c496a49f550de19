//! The twin of num-complex's `Complex`.
//!
//! Its arithmetic is that crate's own. Its functions are not, since those branch on whether a part is 0 and return a
//! shortcut there, whose derivative in that part would be wrong.
#![allow(missing_docs, reason = "each method is the twin of the one that num-complex has under its name")]

use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use num_complex::Complex;
use num_traits::Float;

use super::macros::forwarded;
use super::numbers::{float, real};
use crate::ir::Prim;
use crate::trace::glue::Family;
use crate::trace::record::{Mask, frames, here};
use crate::trace::values::{Choice, Consumers, Int, Lift, Lower, Merge, Merger, Real, RealMethods, select};

/// A complex number whose parts are twins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TracedComplex<T> {
    pub re: T,
    pub im: T,
}

type Parts = Complex<Real>;

impl Lift for Complex<f64> {
    type Twin = TracedComplex<Real>;

    fn lift(&self) -> Self::Twin {
        TracedComplex { re: self.re.lift(), im: self.im.lift() }
    }
}

impl Lower for TracedComplex<Real> {
    type Plain = Complex<f64>;

    fn lower(&self) -> Complex<f64> {
        Complex::new(self.re.lower(), self.im.lower())
    }
}

impl<T> Family for Complex<T> {
    type Twin = TracedComplex<T>;
}

impl<T: Float> Merge for TracedComplex<T> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        let re = choice.part(values, Merger::refusing(), |number| &number.re);
        Self { re, im: choice.part(values, Merger::refusing(), |number| &number.im) }
    }
}

impl<T: fmt::Display> fmt::Display for TracedComplex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{}+{}i", self.re, self.im).replace("+-", "-"))
    }
}

impl<T: Float> From<T> for TracedComplex<T> {
    fn from(re: T) -> Self {
        Self { re, im: T::zero() }
    }
}

fn polar(size: Real, angle: Real) -> Parts {
    Complex::new(size * angle.aad_cos(), size * angle.aad_sin())
}

fn norm(z: Parts) -> Real {
    z.re.aad_hypot(z.im)
}

fn angle(z: Parts) -> Real {
    z.im.aad_atan2(z.re)
}

fn exp(z: Parts) -> Parts {
    polar(z.re.aad_exp(), z.im)
}

fn ln(z: Parts) -> Parts {
    Complex::new(norm(z).aad_ln(), angle(z))
}

/// Declares the twins of methods, whose bodies see the number's parts as [`Real`]s.
macro_rules! methods {
    ($wrap:expr => $result:ty: $($name:ident($z:ident $(, $x:ident)?) = $body:expr;)+) => {$(
        #[track_caller]
        pub fn $name(self $(, $x: T)?) -> $result {
            here();
            let $z = self.parts();
            $(let $x = real($x);)?
            $wrap($body)
        }
    )+};
}

impl<T: Float> TracedComplex<T> {
    fn parts(self) -> Parts {
        Complex::new(real(self.re), real(self.im))
    }

    fn of(z: Parts) -> Self {
        Self { re: float(z.re), im: float(z.im) }
    }

    pub fn aad_new(re: T, im: T) -> Self {
        Self { re, im }
    }

    pub fn aad_from(re: T) -> Self {
        re.into()
    }

    pub fn aad_i() -> Self {
        Self::of(Complex::i())
    }

    pub fn aad_zero() -> Self {
        T::zero().into()
    }

    pub fn aad_one() -> Self {
        T::one().into()
    }

    pub fn aad_from_polar(size: T, angle: T) -> Self {
        Self::of(polar(real(size), real(angle)))
    }

    pub fn aad_cis(angle: T) -> Self {
        Self::aad_from_polar(T::one(), angle)
    }

    methods! { Self::of => Self:
        aad_conj(z) = z.conj();
        aad_inv(z) = z.inv();
        aad_scale(z, factor) = z * factor;
        aad_unscale(z, divisor) = z / divisor;
        aad_exp(z) = exp(z);
        aad_ln(z) = ln(z);
        aad_sqrt(z) = polar(norm(z).aad_sqrt(), angle(z) / 2.0);
        aad_powf(z, exponent) = polar(norm(z).aad_powf(exponent), angle(z) * exponent);
        aad_expf(z, base) = exp(z * base.aad_ln());
        aad_sin(z) = Complex::new(z.re.aad_sin() * z.im.aad_cosh(), z.re.aad_cos() * z.im.aad_sinh());
        aad_cos(z) = Complex::new(z.re.aad_cos() * z.im.aad_cosh(), -z.re.aad_sin() * z.im.aad_sinh());
        aad_tan(z) = Complex::new((2.0 * z.re).aad_sin(), (2.0 * z.im).aad_sinh()) / ((2.0 * z.re).aad_cos() + (2.0 * z.im).aad_cosh());
        aad_sinh(z) = Complex::new(z.re.aad_sinh() * z.im.aad_cos(), z.re.aad_cosh() * z.im.aad_sin());
        aad_cosh(z) = Complex::new(z.re.aad_cosh() * z.im.aad_cos(), z.re.aad_sinh() * z.im.aad_sin());
        aad_tanh(z) = Complex::new((2.0 * z.re).aad_sinh(), (2.0 * z.im).aad_sin()) / ((2.0 * z.re).aad_cosh() + (2.0 * z.im).aad_cos());
    }

    methods! { float => T:
        aad_re(z) = z.re;
        aad_im(z) = z.im;
        aad_norm(z) = norm(z);
        aad_abs(z) = norm(z);
        aad_norm_sqr(z) = z.norm_sqr();
        aad_arg(z) = angle(z);
    }

    methods! { std::convert::identity => Mask:
        aad_is_nan(z) = z.re.aad_is_nan() | z.im.aad_is_nan();
        aad_is_finite(z) = z.re.aad_is_finite() & z.im.aad_is_finite();
    }

    #[track_caller]
    pub fn aad_to_polar(self) -> (T, T) {
        (self.aad_norm(), self.aad_arg())
    }

    #[track_caller]
    pub fn aad_powc(self, exponent: Self) -> Self {
        here();
        let is_zero = |z: Parts| z.re.test(Prim::Eq, 0.0) & z.im.test(Prim::Eq, 0.0);
        let (base, power) = (self.parts(), exponent.parts());
        // The logarithm of 0 would make a NaN of these powers, which are 1 and 0.
        let at_zero = Self::of(select(is_zero(power), Real::new(1.0), Real::new(0.0)).into());
        select(
            is_zero(base) & (is_zero(power) | power.re.gt(0.0)),
            at_zero,
            (exponent * self.aad_ln()).aad_exp(),
        )
    }

    #[track_caller]
    pub fn aad_powi(self, exponent: Int<i32>) -> Self {
        here();
        Self::of(self.parts().powi(exponent.lower()))
    }

    #[track_caller]
    pub fn aad_powu(self, exponent: Int<u32>) -> Self {
        here();
        Self::of(self.parts().powu(exponent.lower()))
    }
}

// A call that leaves the type of the parts out is taken to be on `f64`, unless an argument shows it.
forwarded!(impl[] Complex<f64> => TracedComplex<_> {
    fn aad_new[T: Float](re: T => f64, im: T => f64) -> TracedComplex<T> => Complex<f64>;
    fn aad_from[T: Float](re: T => f64) -> TracedComplex<T> => Complex<f64>;
    fn aad_from_polar[T: Float](size: T => f64, angle: T => f64) -> TracedComplex<T> => Complex<f64>;
    fn aad_cis[T: Float](angle: T => f64) -> TracedComplex<T> => Complex<f64>;
    fn aad_i() -> TracedComplex<Real> => Complex<f64>;
    fn aad_zero() -> TracedComplex<Real> => Complex<f64>;
    fn aad_one() -> TracedComplex<Real> => Complex<f64>;
});

macro_rules! arithmetic {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident, $real_first:expr;)+) => {$(
        arithmetic!(@each $op $method [T: Float] TracedComplex<T>, TracedComplex<T> => T, |a, b| a.parts().$method(b.parts()));
        arithmetic!(@each $op $method [] Real, TracedComplex<Real> => Real, |a, b| ($real_first)(*a, b.parts()));
        arithmetic!(@one $op $method [T: Float] TracedComplex<T>, T => T, |a, b| a.parts().$method(real(*b)));
        arithmetic!(@one $op $method [T: Float] &TracedComplex<T>, T => T, |a, b| a.parts().$method(real(*b)));
        arithmetic!(@one $op $method [] TracedComplex<Real>, &Real => Real, |a, b| a.parts().$method(**b));

        impl<T: Float, Right> $assign<Right> for TracedComplex<T>
        where
            Self: $op<Right, Output = Self>,
        {
            #[track_caller]
            fn $assign_method(&mut self, other: Right) {
                *self = select(frames::writing(), $op::$method(*self, other), *self);
            }
        }
    )+};
    (@each $op:ident $method:ident $generics:tt $left:ty, $right:ty => $part:ty, |$a:ident, $b:ident| $body:expr) => {
        arithmetic!(@one $op $method $generics $left, $right => $part, |$a, $b| $body);
        arithmetic!(@one $op $method $generics &$left, $right => $part, |$a, $b| { let $a = *$a; $body });
        arithmetic!(@one $op $method $generics $left, &$right => $part, |$a, $b| $body);
        arithmetic!(@one $op $method $generics &$left, &$right => $part, |$a, $b| { let $a = *$a; $body });
    };
    (@one $op:ident $method:ident [$($generics:tt)*] $left:ty, $right:ty => $part:ty, |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> $op<$right> for $left {
            type Output = TracedComplex<$part>;

            #[track_caller]
            fn $method(self, other: $right) -> Self::Output {
                here();
                let ($a, $b) = (&self, &other);
                TracedComplex::of($body)
            }
        }
    };
}

// A real on the left is not made complex first, which would change the sign of a zero, and so the side of a branch cut.
arithmetic! {
    Add add, AddAssign add_assign, |x, z: Parts| z + x;
    Sub sub, SubAssign sub_assign, |x: Real, z: Parts| Parts::new(x - z.re, 0.0 - z.im);
    Mul mul, MulAssign mul_assign, |x, z: Parts| z * x;
    Div div, DivAssign div_assign, |x: Real, z: Parts| Parts::new(x * z.re / z.norm_sqr(), 0.0 - x * z.im / z.norm_sqr());
}

macro_rules! negation {
    ($($ty:ty),+) => {$(
        impl<T: Float> Neg for $ty {
            type Output = TracedComplex<T>;

            #[track_caller]
            fn neg(self) -> TracedComplex<T> {
                here();
                TracedComplex { re: -self.re, im: -self.im }
            }
        }
    )+};
}

negation!(TracedComplex<T>, &TracedComplex<T>);

macro_rules! totals {
    ($($total:ident $method:ident $start:ident $op:tt $item:ty;)+) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a, T: Float> $total<$item> for TracedComplex<T> {
            fn $method<I: Iterator<Item = $item>>(items: I) -> Self {
                items.aad_fold(Self::$start(), |total, item| total $op item).0(Merger::of())
            }
        }
    )+};
}

totals! {
    Sum sum aad_zero + TracedComplex<T>;
    Sum sum aad_zero + &'a TracedComplex<T>;
    Product product aad_one * TracedComplex<T>;
    Product product aad_one * &'a TracedComplex<T>;
}
