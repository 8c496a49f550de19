//! The traits of num-traits on the twins of numbers, so that they meet the bounds of generic code.
//!
//! Annotated code calls the twins of these methods instead. They are reached only from another crate's generic code,
//! such as a product of matrices, where a method that must give a plain answer refuses a value that varies.

use std::num::FpCategory;

use num_traits::{Float, FloatConst, FromPrimitive, Num, NumCast, One, Signed, ToPrimitive, Zero};

use crate::ir::Prim;
use crate::trace::values::{Int, Integer, Lower, Real, RealMethods, cast, generic};

/// The twin of a number whose type is a parameter, and may be a twin already.
fn real_of<N: ToPrimitive>(number: &N) -> Option<Real> {
    macro_rules! first_of {
        ($($twin:ty),+) => { None$(.or_else(|| generic::as_twin::<N, $twin>(number).copied().map(cast)))+ };
    }
    let twin = first_of!(
        Real,
        Int<usize>,
        Int<isize>,
        Int<u8>,
        Int<u16>,
        Int<u32>,
        Int<u64>,
        Int<i8>,
        Int<i16>,
        Int<i32>,
        Int<i64>
    );
    twin.or_else(|| number.to_f64().map(Real::new))
}

/// The twin of a float whose type is a parameter.
#[cfg(any(feature = "num", feature = "sampling"))]
pub(super) fn real(number: impl Float) -> Real {
    real_of(&number).expect("a float is a real")
}

/// A twin as a float whose type is a parameter.
#[cfg(any(feature = "num", feature = "sampling"))]
pub(super) fn float<T: Float>(real: Real) -> T {
    T::from(real).expect("a real is a float")
}

#[doc(hidden)]
impl Zero for Real {
    fn zero() -> Self {
        Self::new(0.0)
    }

    fn is_zero(&self) -> bool {
        self.test(Prim::Eq, 0.0).plain()
    }
}

#[doc(hidden)]
impl One for Real {
    fn one() -> Self {
        Self::new(1.0)
    }
}

#[doc(hidden)]
impl Num for Real {
    type FromStrRadixErr = <f64 as Num>::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        f64::from_str_radix(text, radix).map(Self::new)
    }
}

#[doc(hidden)]
impl ToPrimitive for Real {
    fn to_i64(&self) -> Option<i64> {
        self.plain().to_i64()
    }

    fn to_u64(&self) -> Option<u64> {
        self.plain().to_u64()
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.plain())
    }
}

impl<T: Integer + ToPrimitive> ToPrimitive for Int<T> {
    fn to_i64(&self) -> Option<i64> {
        self.lower().to_i64()
    }

    fn to_u64(&self) -> Option<u64> {
        self.lower().to_u64()
    }
}

#[doc(hidden)]
impl FromPrimitive for Real {
    fn from_i64(number: i64) -> Option<Self> {
        real_of(&number)
    }

    fn from_u64(number: u64) -> Option<Self> {
        real_of(&number)
    }

    fn from_f64(number: f64) -> Option<Self> {
        real_of(&number)
    }
}

#[doc(hidden)]
impl NumCast for Real {
    fn from<N: ToPrimitive>(number: N) -> Option<Self> {
        real_of(&number)
    }
}

#[doc(hidden)]
impl Signed for Real {
    fn abs(&self) -> Self {
        self.aad_abs()
    }

    fn abs_sub(&self, other: &Self) -> Self {
        self.aad_abs_sub(*other)
    }

    fn signum(&self) -> Self {
        self.aad_signum()
    }

    fn is_positive(&self) -> bool {
        self.aad_is_sign_positive().plain()
    }

    fn is_negative(&self) -> bool {
        self.aad_is_sign_negative().plain()
    }
}

macro_rules! constants {
    ($owner:ident: $($name:ident)+) => {$(
        fn $name() -> Self {
            Self::new(<f64 as $owner>::$name())
        }
    )+};
}

#[doc(hidden)]
impl FloatConst for Real {
    constants!(FloatConst: E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6);
    constants!(FloatConst: FRAC_PI_8 LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2);
}

macro_rules! delegated {
    (-> bool: $($name:ident $twin:ident),+) => {$(
        fn $name(self) -> bool {
            self.$twin().plain()
        }
    )+};
    ($($name:ident $twin:ident($($arg:ident)*)),+) => {$(
        fn $name(self $(, $arg: Self)*) -> Self {
            self.$twin($($arg),*)
        }
    )+};
}

#[doc(hidden)]
impl Float for Real {
    constants!(Float: nan infinity neg_infinity neg_zero min_value min_positive_value max_value epsilon);
    delegated!(-> bool: is_nan aad_is_nan, is_infinite aad_is_infinite, is_finite aad_is_finite, is_normal aad_is_normal);
    delegated!(-> bool: is_sign_positive aad_is_sign_positive, is_sign_negative aad_is_sign_negative);
    delegated! {
        floor aad_floor(), ceil aad_ceil(), round aad_round(), trunc aad_trunc(), fract aad_fract(), abs aad_abs(),
        signum aad_signum(), recip aad_recip(), sqrt aad_sqrt(), cbrt aad_cbrt(), exp aad_exp(), exp2 aad_exp2(),
        exp_m1 aad_exp_m1(), ln aad_ln(), ln_1p aad_ln_1p(), log2 aad_log2(), log10 aad_log10(), sin aad_sin(),
        cos aad_cos(), tan aad_tan(), asin aad_asin(), acos aad_acos(), atan aad_atan(), sinh aad_sinh(),
        cosh aad_cosh(), tanh aad_tanh(), asinh aad_asinh(), acosh aad_acosh(), atanh aad_atanh(),
        powf aad_powf(exponent), log aad_log(base), max aad_max(other), min aad_min(other), hypot aad_hypot(other),
        abs_sub aad_abs_sub(other), atan2 aad_atan2(other), mul_add aad_mul_add(factor term)
    }

    fn powi(self, exponent: i32) -> Self {
        self.aad_powi(Int::new(exponent))
    }

    fn sin_cos(self) -> (Self, Self) {
        self.aad_sin_cos()
    }

    fn classify(self) -> FpCategory {
        self.plain().classify()
    }

    fn integer_decode(self) -> (u64, i16, i8) {
        self.plain().integer_decode()
    }
}
