//! `Sum`, `Product` and `FromIterator` for twins. Over options and results, each path stops at its first failure.

use std::iter::{Product, Sum};

use super::Unmasked;
use super::consumers::{fold, search};
use crate::trace::record::{Owner, Writing};
use crate::trace::values::{Int, Integer, Merge, Merger, Opt, Real, TracedResult};

macro_rules! sum_and_product {
    ($([$($generics:tt)*] $item:ty => $total:ty, $zero:expr, $one:expr;)+) => {$(
        impl<$($generics)*> Sum<$item> for $total {
            fn sum<I: Iterator<Item = $item>>(items: I) -> Self {
                fold(items, Merger::of(), $zero, |sum, term| sum + term)
            }
        }

        impl<$($generics)*> Product<$item> for $total {
            fn product<I: Iterator<Item = $item>>(items: I) -> Self {
                fold(items, Merger::of(), $one, |product, factor| product * factor)
            }
        }
    )+};
}

// std starts a sum of reals from -0.0, which leaves every first term as it is.
sum_and_product! {
    [] Real => Real, Real::new(-0.0), Real::new(1.0);
    ['a] &'a Real => Real, Real::new(-0.0), Real::new(1.0);
    [] f64 => Real, Real::new(-0.0), Real::new(1.0);
    ['a] &'a f64 => Real, Real::new(-0.0), Real::new(1.0);
    [T: Integer] Int<T> => Int<T>, Int::small(0), Int::small(1);
    ['a, T: Integer] &'a Int<T> => Int<T>, Int::small(0), Int::small(1);
}

/// An `Option` or a `Result`, for the methods of iterators that stop at the first failure.
pub trait Fallible {
    type Value;
    type Failure: Merge;

    fn split(self) -> (Opt<Self::Value>, Opt<Self::Failure>);
    /// `value`, on the paths that have no failure.
    fn joined(value: Self::Value, failure: Opt<Self::Failure>) -> Self;
}

impl<T> Fallible for Opt<T> {
    type Value = T;
    type Failure = ();

    fn split(self) -> (Self, Opt<()>) {
        let failure = (!self.some).aad_then_some(());
        (self, failure)
    }

    fn joined(value: T, failure: Opt<()>) -> Self {
        (!failure.some).aad_then_some(value)
    }
}

impl<T, E: Merge> Fallible for TracedResult<T, E> {
    type Value = T;
    // A whole result, since one can be merged even where its errors cannot.
    type Failure = TracedResult<(), E>;

    fn split(self) -> (Opt<T>, Opt<Self::Failure>) {
        let failed = self.err.some;
        let failure = TracedResult { ok: Opt::NONE, err: self.err.value.into(), exactness: self.exactness };
        (self.ok, failed.aad_then_some(failure))
    }

    fn joined(value: T, failure: Opt<Self::Failure>) -> Self {
        let Opt { some: failed, value: Some(TracedResult { err, exactness, .. }) } = failure else {
            return Self::success(value);
        };
        Self { ok: (!failed).aad_then_some(value), err: Opt::masked(failed, err.value), exactness }
    }
}

/// Gives `combine` the items' values, which are complete on the paths where no item fails.
fn all_or_failure<I: Fallible, R: Fallible<Failure = I::Failure>>(
    items: impl IntoIterator<Item = I>,
    combine: impl FnOnce(std::vec::IntoIter<I::Value>) -> R::Value,
) -> R {
    let mut values = Vec::new();
    let look = |item: I| {
        let (value, failure) = item.split();
        values.extend(value.value);
        failure
    };
    let failure = Writing::to(Owner::TEMPORARY).done(search(&mut Unmasked::new(items), Merger::of(), look));
    R::joined(combine(values.into_iter()), failure)
}

macro_rules! until_failure {
    ($($gathering:ident $method:ident $items:ident),+) => {$(
        impl<T, C: $gathering<T>> $gathering<Opt<T>> for Opt<C> {
            fn $method<I: $items<Item = Opt<T>>>(items: I) -> Self {
                all_or_failure(items, C::$method)
            }
        }

        impl<T, E: Merge, C: $gathering<T>> $gathering<TracedResult<T, E>> for TracedResult<C, E> {
            fn $method<I: $items<Item = TracedResult<T, E>>>(items: I) -> Self {
                all_or_failure(items, C::$method)
            }
        }
    )+};
}

until_failure!(FromIterator from_iter IntoIterator, Sum sum Iterator, Product product Iterator);
