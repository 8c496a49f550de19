//! The types that a payoff may return, and how a list of outputs is read from each.

use crate::trace::values::Real;

/// What a payoff may return.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a payoff cannot return `{Self}`",
    note = "return `f64`, `[f64; N]` or `Vec<f64>`"
)]
pub trait Results {
    /// What the twin returns.
    type Traced;
    /// The results, in order.
    fn values(&self) -> &[f64];
    /// The twin's results, in order.
    fn reals(traced: Self::Traced) -> Vec<Real>;
}

impl Results for f64 {
    type Traced = Real;

    fn values(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    fn reals(traced: Real) -> Vec<Real> {
        vec![traced]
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
}

impl Results for Vec<f64> {
    type Traced = Vec<Real>;

    fn values(&self) -> &[f64] {
        self
    }

    fn reals(traced: Vec<Real>) -> Vec<Real> {
        traced
    }
}
