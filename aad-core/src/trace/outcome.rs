//! The twin of `Result`, and of the `?` operator.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::iter::{Product, Sum};

use super::call::deferred;
use super::iter::{Dense, first_failure};
use super::{Choice, Lift, Mask, Merge, Merger, Opt, Probe};

/// A `Result` that may be `Ok` on only some paths. Each path has exactly one of the two parts.
#[derive(Clone, Copy)]
pub struct Outcome<T, E> {
    pub ok: Opt<T>,
    pub err: Opt<E>,
}

impl<T, E> Outcome<T, E> {
    pub const fn success(value: T) -> Self {
        Self { ok: Opt::some(value), err: Opt::NONE }
    }

    pub const fn failure(error: E) -> Self {
        Self { ok: Opt::NONE, err: Opt::some(error) }
    }

    pub fn aad_is_ok(&self) -> Mask {
        self.ok.some
    }

    pub fn aad_is_err(&self) -> Mask {
        self.err.some
    }

    pub fn aad_ok(self) -> Opt<T> {
        self.ok
    }

    pub fn aad_err(self) -> Opt<E> {
        self.err
    }

    #[track_caller]
    pub fn aad_unwrap(self) -> Option<T> {
        self.ok.aad_expect("called `Result::unwrap()` on an `Err` value")
    }

    #[track_caller]
    pub fn aad_expect(self, message: &str) -> Option<T> {
        self.ok.aad_expect(message)
    }

    pub fn aad_unwrap_or(self, other: T) -> deferred!(T => T) {
        self.ok.aad_unwrap_or(other)
    }

    pub fn aad_unwrap_or_else(self, other: impl FnOnce(E) -> T) -> deferred!(T => T) {
        let error = self.err.value;
        self.ok.aad_unwrap_or_else(move || other(error.unwrap_or_else(|| super::no_value())))
    }

    #[track_caller]
    pub fn aad_map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U, E> {
        Outcome { ok: self.ok.aad_map(change), err: self.err }
    }

    #[track_caller]
    pub fn aad_map_or<U>(self, other: U, change: impl FnOnce(T) -> U) -> deferred!(U => U) {
        self.ok.aad_map_or(other, change)
    }

    #[track_caller]
    pub fn aad_map_err<F>(self, change: impl FnOnce(E) -> F) -> Outcome<T, F> {
        Outcome { ok: self.ok, err: self.err.aad_map(change) }
    }
}

impl<T, E> From<Result<T, E>> for Outcome<T, E> {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(Self::failure, Self::success)
    }
}

impl<T: Lift, E: Clone> Lift for Result<T, E> {
    type Twin = Outcome<T::Twin, E>;

    fn lift(&self) -> Self::Twin {
        self.as_ref().map(T::lift).map_err(E::clone).into()
    }
}

impl<T: Merge, E: Merge> Merge for Outcome<T, E> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        let ok = choice.part(values, Merger::of(), |outcome| &outcome.ok);
        Self { ok, err: choice.part(values, Merger::of(), |outcome| &outcome.err) }
    }
}

/// What `?` applies to, in a function that returns an `R`.
pub trait Try<R> {
    type Output;
    /// The value where the code goes on, and what is returned elsewhere.
    fn branch(self, returns: Probe<R>) -> (Option<Self::Output>, Opt<R>);
}

impl<T, U> Try<Opt<U>> for Opt<T> {
    type Output = T;

    fn branch(self, _: Probe<Opt<U>>) -> (Option<T>, Opt<Opt<U>>) {
        (self.value, (!self.some).aad_then_some(Opt::NONE))
    }
}

impl<T, E, U, F: From<E>> Try<Outcome<U, F>> for Outcome<T, E> {
    type Output = T;

    fn branch(self, _: Probe<Outcome<U, F>>) -> (Option<T>, Opt<Outcome<U, F>>) {
        (self.ok.value, self.err.aad_map(|error| Outcome::failure(error.into())))
    }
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

impl<T, E: Merge> Fallible for Outcome<T, E> {
    type Value = T;
    type Failure = E;

    fn split(self) -> (Opt<T>, Opt<E>) {
        (self.ok, self.err)
    }

    fn joined(value: T, failure: Opt<E>) -> Self {
        Self { ok: (!failure.some).aad_then_some(value), err: failure }
    }
}

/// Gives `gather` the items' values, which are whole on the paths where no item fails.
fn all_or_failure<I: Fallible, R: Fallible<Failure = I::Failure>>(
    items: impl IntoIterator<Item = I>,
    gather: impl FnOnce(std::vec::IntoIter<I::Value>) -> R::Value,
) -> R {
    let mut values = Vec::new();
    let failure = first_failure(Dense::new(items), |item| {
        let (value, failure) = item.split();
        values.extend(value.value);
        failure
    });
    R::joined(gather(values.into_iter()), failure)
}

macro_rules! gatherings {
    ($($gathering:ident $method:ident $items:ident),+) => {$(
        impl<T, C: $gathering<T>> $gathering<Opt<T>> for Opt<C> {
            fn $method<I: $items<Item = Opt<T>>>(items: I) -> Self {
                all_or_failure(items, C::$method)
            }
        }

        impl<T, E: Merge, C: $gathering<T>> $gathering<Outcome<T, E>> for Outcome<C, E> {
            fn $method<I: $items<Item = Outcome<T, E>>>(items: I) -> Self {
                all_or_failure(items, C::$method)
            }
        }
    )+};
}

gatherings!(FromIterator from_iter IntoIterator, Sum sum Iterator, Product product Iterator);
