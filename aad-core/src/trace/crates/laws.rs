//! The twin of every distribution that has at most two parameters.

use std::fmt;
use std::marker::PhantomData;

use crate::trace::record::{Exactness, Mask, traps};
use crate::trace::values::{Choice, Merge, Merger, Opt, Real, TracedResult, always_copy};

/// The twin of the distribution `P`, whose samples are `S`s. A parameter that it lacks is 0.
pub struct Parametric<P, S = Real> {
    pub(super) parameters: [Real; 2],
    plain: PhantomData<fn() -> (P, S)>,
}

always_copy!([P, S] Parametric<P, S>);

impl<P, S> Parametric<P, S> {
    pub(super) fn of<N: Into<Real>>(parameters: [N; 2]) -> Self {
        Self { parameters: parameters.map(Into::into), plain: PhantomData }
    }

    /// The distribution, on the paths where its parameters are valid. The plain constructor `new` gives the error,
    /// and must refuse a NaN.
    pub(super) fn checked<E>(
        parameters: [Real; 2],
        is_valid: Mask,
        new: impl Fn(f64, f64) -> Result<P, E>,
    ) -> TracedResult<Self, E> {
        if let [Some(first), Some(second)] = parameters.map(Real::known) {
            return new(first, second).map(|_| Self::of(parameters)).into();
        }
        let err = Opt::masked(!is_valid, new(f64::NAN, f64::NAN).err());
        TracedResult { ok: is_valid.aad_then_some(Self::of(parameters)), err, exactness: Exactness::INEXACT }
    }
}

impl<P, S> Merge for Parametric<P, S> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        Self::of::<Real>(choice.part(values, Merger::of(), |law| &law.parameters))
    }
}

impl<P, S> fmt::Debug for Parametric<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<P>())
    }
}

/// `Lift` and `Lower` for a distribution, from a way to read its parameters and one to make it from them.
macro_rules! parametric {
    ([$($generics:tt)*] $plain:ty => $sample:ty, |$law:pat_param| $parameters:expr, |$first:pat_param, $second:pat_param| $new:expr) => {
        impl<$($generics)*> $crate::trace::values::Lift for $plain {
            type Twin = Parametric<Self, $sample>;

            fn lift(&self) -> Self::Twin {
                let $law = self;
                Parametric::of::<f64>($parameters)
            }
        }

        impl<$($generics)*> $crate::trace::values::Lower for Parametric<$plain, $sample> {
            type Plain = $plain;

            fn lower(&self) -> $plain {
                let [$first, $second] = self.parameters.map(Real::plain);
                $new
            }
        }
    };
}

pub(super) use parametric;

pub(super) fn is_chance(chance: Real) -> Mask {
    chance.ge(0.0) & chance.le(1.0)
}

/// The same number, on the paths where it is a probability. The others fail.
pub(super) fn checked_chance(chance: Real) -> Real {
    traps::trap(!is_chance(chance), "the chance {} is outside the range from 0 to 1", &[chance.0]);
    chance
}
