//! The twin of `f64`, with its operators. Its methods are in `real_methods`.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::macros::{formats, operator, unary_operator};
use super::not_plain;
use crate::ir::{Prim, Type};
use crate::trace::record::{Mask, Raw, here, not_known};

/// An `f64` that may differ between paths or runs, as a closure that is registered at run time sees it.
///
/// It has the arithmetic operators and most methods of `f64`, and each use is recorded. To branch, compare with
/// `lt` or `gt` and choose with `select`: `a < b` and `a == b` have no one answer, and make `build` fail. So does
/// a `Real` that is kept from one recording to the next.
#[derive(Clone, Copy)]
pub struct Real(pub(crate) Raw);

not_plain!([] Real);

impl Real {
    /// A constant.
    pub const fn new(value: f64) -> Self {
        Self(Raw::Known(Type::Real, value.to_bits()))
    }

    pub(crate) fn known(self) -> Option<f64> {
        self.0.on_live_paths().as_known()
    }

    /// The plain value, for code that was not translated.
    pub(crate) fn plain(self) -> f64 {
        self.known().unwrap_or_else(|| not_known("a real", 1.0))
    }

    /// Applies a primitive that takes one real and gives one.
    #[doc(hidden)]
    #[track_caller]
    pub fn unary(self, prim: Prim) -> Self {
        here();
        Self(Raw::compute(prim, [self.0]))
    }

    pub(super) fn binary(self, prim: Prim, other: Self) -> Self {
        Self(Raw::compute(prim, [self.0, other.0]))
    }

    pub(crate) fn test(self, prim: Prim, other: impl Into<Self>) -> Mask {
        Mask(Raw::compute(prim, [self.0, other.into().0]))
    }
}

/// Declares operators. A plain `f64` may stand on either side, since one can come out of a type that has no twin.
macro_rules! arithmetic {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident;)+) => {$(
        operator!([] Real: $op $method, $assign $assign_method, |a: Real, b| a.binary(Prim::$op, b));
        operator!([] Real, f64: $op $method, $assign $assign_method, |a: Real, b| a.$method(Real::new(b)));
        operator!([] f64, Real => Real: $op $method, |a, b: Real| Real::new(a).$method(b));
    )+};
}

arithmetic! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
}

unary_operator!([] Real: Neg neg, |a: Real| a.unary(Prim::Neg));

impl Default for Real {
    fn default() -> Self {
        Self::new(0.0)
    }
}

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        Self::new(value)
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.test(Prim::Eq, *other).plain()
    }

    // This records one comparison, where the default would record a comparison and a negation.
    #[allow(clippy::partialeq_ne_impl)]
    fn ne(&self, other: &Self) -> bool {
        self.test(Prim::Ne, *other).plain()
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if self < other {
            Some(Ordering::Less)
        } else if self > other {
            Some(Ordering::Greater)
        } else {
            (self == other).then_some(Ordering::Equal)
        }
    }

    fn lt(&self, other: &Self) -> bool {
        self.test(Prim::Lt, *other).plain()
    }

    fn le(&self, other: &Self) -> bool {
        self.test(Prim::Le, *other).plain()
    }

    fn gt(&self, other: &Self) -> bool {
        other.lt(self)
    }

    fn ge(&self, other: &Self) -> bool {
        other.le(self)
    }
}

formats!([] Real, |real| real.0; Display as Display, Debug as Debug, LowerExp as LowerExp, UpperExp as UpperExp);
