//! The methods with which a run-time closure computes on [`Real`]s. No macro sees such a closure, so they
//! have `f64`'s own names, and a choice is written out with `select`.

use crate::ir::Prim;
use crate::trace::{Int, Mask, Real, RealMethods, custom, here};

macro_rules! like_f64 {
    ($($name:ident $twin:ident ($($arg:ident),*);)+) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[must_use]
        #[track_caller]
        pub fn $name(self $(, $arg: impl Into<Self>)*) -> Self {
            self.$twin($($arg),*)
        }
    )+};
}

macro_rules! comparisons {
    ($($name:ident $symbol:literal |$this:ident, $other:ident| $prim:ident($a:ident, $b:ident);)+) => {$(
        #[doc = concat!("The paths on which `self ", $symbol, " other`, for [`Real::select`].")]
        #[track_caller]
        pub fn $name(self, $other: impl Into<Self>) -> Mask {
            here();
            let ($this, $other) = (self, $other.into());
            custom::compare(Prim::$prim, $a, $b)
        }
    )+};
}

impl Real {
    like_f64! {
        abs aad_abs (); sqrt aad_sqrt (); cbrt aad_cbrt (); recip aad_recip (); signum aad_signum ();
        exp aad_exp (); exp2 aad_exp2 (); exp_m1 aad_exp_m1 ();
        ln aad_ln (); ln_1p aad_ln_1p (); log2 aad_log2 (); log10 aad_log10 ();
        floor aad_floor (); ceil aad_ceil (); trunc aad_trunc (); round aad_round (); fract aad_fract ();
        sin aad_sin (); cos aad_cos (); tan aad_tan (); asin aad_asin (); acos aad_acos (); atan aad_atan ();
        sinh aad_sinh (); cosh aad_cosh (); tanh aad_tanh ();
        asinh aad_asinh (); acosh aad_acosh (); atanh aad_atanh ();
        max aad_max (other); min aad_min (other); powf aad_powf (exponent); hypot aad_hypot (other);
        atan2 aad_atan2 (other); copysign aad_copysign (sign);
        mul_add aad_mul_add (a, b); clamp aad_clamp (min, max);
    }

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
        custom::select(condition, yes.into(), no.into())
    }
}

impl Mask {
    /// [`Real::select`] with this condition.
    #[track_caller]
    pub fn select(self, yes: impl Into<Real>, no: impl Into<Real>) -> Real {
        Real::select(self, yes, no)
    }
}
