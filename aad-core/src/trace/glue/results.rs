//! The types that a payoff may return, how a list of outputs is read from each, and what else an entry point calls.

use std::convert::Infallible;

use crate::trace::record::no_value;
use crate::trace::values::{Real, TracedResult};

/// What a payoff may return.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a payoff cannot return `{Self}`",
    note = "return `f64`, `[f64; N]` or `Vec<f64>`, or a `Result` of one"
)]
pub trait Results {
    /// What the twin returns.
    type Traced;
    /// The results, in order.
    fn values(&self) -> &[f64];
    /// The twin's results, in order.
    fn reals(traced: Self::Traced) -> Vec<Real>;
    /// The results that have these values.
    fn from_values(values: Vec<f64>) -> Self;
}

impl Results for f64 {
    type Traced = Real;

    fn values(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    fn reals(traced: Real) -> Vec<Real> {
        vec![traced]
    }

    fn from_values(values: Vec<f64>) -> Self {
        values[0]
    }
}

impl<const N: usize> Results for [f64; N] {
    type Traced = [Real; N];

    fn values(&self) -> &[f64] {
        self
    }

    fn reals(traced: [Real; N]) -> Vec<Real> {
        traced.into()
    }

    fn from_values(values: Vec<f64>) -> Self {
        std::array::from_fn(|k| values[k])
    }
}

impl Results for Vec<f64> {
    type Traced = Vec<Real>;

    fn values(&self) -> &[f64] {
        self
    }

    fn reals(traced: Vec<Real>) -> Vec<Real> {
        traced
    }

    fn from_values(values: Self) -> Self {
        values
    }
}

/// A payoff's results, or a `Result` of them.
#[diagnostic::on_unimplemented(
    message = "a payoff cannot return `{Self}`",
    note = "return `f64`, `[f64; N]` or `Vec<f64>`, or a `Result` of one"
)]
pub trait Returned {
    /// The results.
    type Values: Results;
    /// The results, unless there is an error.
    fn into_values(self) -> Option<Self::Values>;
}

#[diagnostic::do_not_recommend]
impl<O: Results> Returned for O {
    type Values = O;

    fn into_values(self) -> Option<O> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<O: Results, E> Returned for Result<O, E> {
    type Values = O;

    fn into_values(self) -> Option<O> {
        self.ok()
    }
}

/// What the twin of a payoff returns, as a result.
pub trait TracedReturn {
    /// The twin of the results.
    type Values;
    /// The twin of the error.
    type Error;
    /// The same value, which is `Ok` if it was no result.
    fn into_result(self) -> TracedResult<Self::Values, Self::Error>;
}

macro_rules! never_fails {
    ($([$($generics:tt)*] $ty:ty),+) => {$(
        impl<$($generics)*> TracedReturn for $ty {
            type Values = Self;
            type Error = Infallible;

            fn into_result(self) -> TracedResult<Self, Infallible> {
                TracedResult::success(self)
            }
        }
    )+};
}

never_fails!([] Real, [const N: usize] [Real; N], [] Vec<Real>);

impl<T, E> TracedReturn for TracedResult<T, E> {
    type Values = T;
    type Error = E;

    fn into_result(self) -> Self {
        self
    }
}

/// The outputs of a twin. The paths on which it returns an error fail, with the text that `text` gives.
#[track_caller]
pub fn outputs<O: Results, R: TracedReturn<Values = O::Traced>>(
    returned: R,
    text: impl FnOnce(&R::Error) -> String,
) -> Vec<Real> {
    O::reals(
        returned.into_result().or_fail("the payoff returns an error", text).unwrap_or_else(|| no_value()),
    )
}

/// The results of a plain function, which is called only on paths that have some.
#[track_caller]
pub fn plain_values<R: Returned>(returned: R) -> R::Values {
    returned.into_values().expect("the payoff returns an error")
}
