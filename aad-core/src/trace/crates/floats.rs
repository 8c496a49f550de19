//! The twins of the methods and functions that a type parameter has through num-traits.
//!
//! In a twin, a parameter `T: Float` stands for [`Real`]. rustc does not know that, but the running program does.
#![allow(missing_docs, reason = "each method is the twin of the one that `f64` has under its name")]

use num_traits::{Float, FromPrimitive, One, Zero};

use super::numbers::{float, real};
use crate::ir::Prim;
use crate::trace::record::{Mask, here};
use crate::trace::values::{Int, Opt, Order, Real, RealMethods, cast, generic};

macro_rules! methods {
    (-> Mask: $($twin:ident)+) => {$(
        #[track_caller]
        fn $twin(self) -> Mask {
            RealMethods::$twin(real(self))
        }
    )+};
    (to $($twin:ident $integer:ty),+) => {$(
        #[track_caller]
        fn $twin(self) -> Opt<Int<$integer>> {
            here();
            let whole = RealMethods::aad_trunc(real(self));
            let fits = whole.ge(<$integer>::MIN as f64) & whole.lt(<$integer>::MAX as f64 + 1.0);
            fits.aad_then_some(cast(real(self)))
        }
    )+};
    ($args:tt: $($twin:ident)+) => {$(methods!(@one $twin $args);)+};
    (@one $twin:ident($($arg:ident)*)) => {
        #[track_caller]
        fn $twin(self $(, $arg: Self)*) -> Self {
            float(RealMethods::$twin(real(self) $(, real($arg))*))
        }
    };
}

/// Every method of `RealMethods`, in whose place a generic function imports this.
pub trait FloatMethods: Float {
    methods!((): aad_abs aad_sqrt aad_cbrt aad_exp aad_exp2 aad_exp_m1 aad_ln aad_ln_1p aad_log2 aad_log10 aad_floor);
    methods!((): aad_ceil aad_trunc aad_round aad_round_ties_even aad_sin aad_cos aad_tan aad_asin aad_acos aad_atan);
    methods!((): aad_sinh aad_cosh aad_tanh aad_asinh aad_acosh aad_atanh aad_recip aad_fract aad_signum);
    methods!((): aad_to_degrees aad_to_radians aad_next_up aad_next_down);
    methods!((other): aad_max aad_min aad_powf aad_hypot aad_atan2 aad_copysign aad_log aad_div_euclid aad_rem_euclid);
    methods!((other): aad_abs_sub aad_midpoint);
    methods!((first second): aad_mul_add aad_clamp);
    methods!(-> Mask: aad_is_nan aad_is_finite aad_is_infinite aad_is_normal aad_is_subnormal);
    methods!(-> Mask: aad_is_sign_negative aad_is_sign_positive);

    #[track_caller]
    fn aad_powi(self, exponent: Int<i32>) -> Self {
        float(RealMethods::aad_powi(real(self), exponent))
    }

    #[track_caller]
    fn aad_sin_cos(self) -> (Self, Self) {
        (self.aad_sin(), self.aad_cos())
    }

    #[track_caller]
    fn aad_is_zero(self) -> Mask {
        here();
        real(self).test(Prim::Eq, 0.0)
    }

    fn aad_to_f64(self) -> Opt<Real> {
        Opt::some(real(self))
    }

    methods!(to aad_to_usize usize, aad_to_u32 u32, aad_to_u64 u64, aad_to_i32 i32, aad_to_i64 i64, aad_to_isize isize);

    #[track_caller]
    fn aad_partial_cmp(&self, other: &Self) -> Opt<Order> {
        Real::aad_partial_cmp(&real(*self), &real(*other))
    }
}

impl<T: Float> FloatMethods for T {}

/// Declares a trait with the twins of functions that take no arguments, and so work on a twin as they are.
macro_rules! constants {
    ($($functions:ident for $owner:ident: $($twin:ident $name:ident),+;)+) => {$(
        pub trait $functions: $owner {$(
            fn $twin() -> Self {
                Self::$name()
            }
        )+}

        impl<T: $owner> $functions for T {}
    )+};
}

constants! {
    ZeroFunction for Zero: aad_zero zero;
    OneFunction for One: aad_one one;
    FloatFunctions for Float: aad_nan nan, aad_infinity infinity, aad_neg_infinity neg_infinity, aad_neg_zero neg_zero,
        aad_min_value min_value, aad_min_positive_value min_positive_value, aad_max_value max_value, aad_epsilon epsilon;
}

macro_rules! conversions {
    ($($twin:ident($number:ty))+) => {$(
        #[track_caller]
        fn $twin(number: $number) -> Opt<Self> {
            let real: Real = cast(number);
            generic::from_twin(real).or_else(|| Self::from_f64(real.plain())).into()
        }
    )+};
}

pub trait FromPrimitiveFunctions: FromPrimitive {
    conversions!(aad_from_f64(Real) aad_from_f32(f32) aad_from_usize(Int<usize>) aad_from_isize(Int<isize>));
    conversions!(aad_from_u8(Int<u8>) aad_from_u16(Int<u16>) aad_from_u32(Int<u32>) aad_from_u64(Int<u64>));
    conversions!(aad_from_i8(Int<i8>) aad_from_i16(Int<i16>) aad_from_i32(Int<i32>) aad_from_i64(Int<i64>));
}

impl<T: FromPrimitive> FromPrimitiveFunctions for T {}
