//! The twin of `Result`.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use super::{Choice, Lift, Merge, Merger, Opt, deferred};
use crate::trace::record::{Mask, no_value};

/// A `Result` that may be `Ok` on only some paths. Each path has exactly one of the two parts.
#[derive(Clone, Copy)]
pub struct TracedResult<T, E> {
    pub ok: Opt<T>,
    pub err: Opt<E>,
}

impl<T, E> TracedResult<T, E> {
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
        self.ok.aad_unwrap_or_else(move || other(error.unwrap_or_else(|| no_value())))
    }

    #[track_caller]
    pub fn aad_map<U>(self, change: impl FnOnce(T) -> U) -> TracedResult<U, E> {
        TracedResult { ok: self.ok.aad_map(change), err: self.err }
    }

    #[track_caller]
    pub fn aad_map_or<U>(self, other: U, change: impl FnOnce(T) -> U) -> deferred!(U => U) {
        self.ok.aad_map_or(other, change)
    }

    #[track_caller]
    pub fn aad_map_err<F>(self, change: impl FnOnce(E) -> F) -> TracedResult<T, F> {
        TracedResult { ok: self.ok, err: self.err.aad_map(change) }
    }
}

impl<T, E> From<Result<T, E>> for TracedResult<T, E> {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(Self::failure, Self::success)
    }
}

impl<T: Lift, E: Clone> Lift for Result<T, E> {
    type Twin = TracedResult<T::Twin, E>;

    fn lift(&self) -> Self::Twin {
        self.as_ref().map(T::lift).map_err(E::clone).into()
    }
}

impl<T: Merge, E: Merge> Merge for TracedResult<T, E> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        let ok = choice.part(values, Merger::of(), |result| &result.ok);
        Self { ok, err: choice.part(values, Merger::of(), |result| &result.err) }
    }
}
