//! The twin of `Result`. Its error may be of any type, and `record/errors.rs` says what that costs.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::fmt::{self, Debug};

use super::{Choice, Lift, Merge, Merger, Opt, defer, deferred};
use crate::trace::record::{Describing, Exactness, Mask, errors, here, no_value, recorder, traps};

/// A `Result` that may be `Ok` on only some paths. Each path has exactly one of the two parts.
#[derive(Clone, Copy)]
pub struct TracedResult<T, E> {
    pub ok: Opt<T>,
    pub err: Opt<E>,
    pub exactness: Exactness,
}

impl<T, E> TracedResult<T, E> {
    pub const fn success(value: T) -> Self {
        Self { ok: Opt::some(value), err: Opt::NONE, exactness: Exactness::EXACT }
    }

    pub fn failure(error: E) -> Self {
        Self::of_parts(Opt::NONE, Opt::some(error))
    }

    /// A result whose error, if it has one, has just been described.
    pub(crate) fn of_parts(ok: Opt<T>, err: Opt<E>) -> Self {
        Self { ok, err, exactness: Exactness::of_description() }
    }

    /// `yes` where the mask holds, and `no` elsewhere. One error stands in for two that `errors` cannot merge.
    pub(crate) fn select(values: Merger<T>, errors: Merger<E>, mask: Mask, yes: Self, no: Self) -> Self {
        let mut exactness = yes.exactness.and(no.exactness);
        let error = match (yes.err.value, no.err.value) {
            (Some(yes), Some(no)) => {
                Some(merged_error(&mut exactness, || errors.select_from(mask, &yes, &no)).unwrap_or(yes))
            }
            (yes, no) => yes.or(no),
        };
        let err = Opt::masked(Mask(mask.choose(yes.err.some.0, no.err.some.0)), error);
        Self { ok: Opt::select(values, mask, yes.ok, no.ok), err, exactness }
    }

    /// Fails the paths that have an error, with a message that ends in its text, and gives the others' value.
    #[track_caller]
    pub(crate) fn or_fail(self, message: &str, text: impl FnOnce(&E) -> String) -> Option<T> {
        here();
        if let Some(error) = &self.err.value {
            let site = recorder::site();
            let text = errors::rough_text(|| text(error));
            recorder::at(site);
            traps::trap(!self.ok.some, &format!("{message}: {text}"), &[]);
        }
        self.ok.value
    }

    /// The error, for code that may do anything with it.
    #[track_caller]
    fn read(self) -> (Opt<T>, Option<E>) {
        self.exactness.read();
        (self.ok, self.err.value)
    }

    pub fn as_ref(&self) -> TracedResult<&T, &E> {
        TracedResult { ok: self.ok.as_ref(), err: self.err.as_ref(), exactness: self.exactness }
    }

    pub fn aad_is_ok(&self) -> Mask {
        self.ok.some
    }

    pub fn aad_is_err(&self) -> Mask {
        self.err.some
    }

    #[track_caller]
    pub fn aad_is_ok_and(self, test: impl FnOnce(T) -> Mask) -> Mask {
        self.ok.aad_is_some_and(test)
    }

    pub fn aad_ok(self) -> Opt<T> {
        self.ok
    }

    #[track_caller]
    pub fn aad_err(self) -> Opt<E> {
        self.exactness.read();
        self.err
    }

    #[track_caller]
    pub fn aad_unwrap(self) -> Option<T>
    where
        E: Debug,
    {
        self.aad_expect("called `Result::unwrap()` on an `Err` value")
    }

    #[track_caller]
    pub fn aad_expect(self, message: &str) -> Option<T>
    where
        E: Debug,
    {
        self.or_fail(message, |error| format!("{error:?}"))
    }

    pub fn aad_unwrap_or(self, other: T) -> deferred!(T => T) {
        self.ok.aad_unwrap_or(other)
    }

    pub fn aad_unwrap_or_default(self) -> deferred!(T => T)
    where
        T: Default,
    {
        self.ok.aad_unwrap_or_default()
    }

    #[track_caller]
    pub fn aad_unwrap_or_else(self, other: impl FnOnce(E) -> T) -> deferred!(T => T) {
        let (ok, error) = self.read();
        ok.aad_unwrap_or_else(move || other(error.unwrap_or_else(|| no_value())))
    }

    #[track_caller]
    pub fn aad_map<U>(self, change: impl FnOnce(T) -> U) -> TracedResult<U, E> {
        TracedResult { ok: self.ok.aad_map(change), err: self.err, exactness: self.exactness }
    }

    #[track_caller]
    pub fn aad_map_or<U>(self, other: U, change: impl FnOnce(T) -> U) -> deferred!(U => U) {
        self.ok.aad_map_or(other, change)
    }

    #[track_caller]
    pub fn aad_map_or_else<U>(
        self,
        other: impl FnOnce(E) -> U,
        change: impl FnOnce(T) -> U,
    ) -> deferred!(U => U) {
        self.aad_map(change).aad_unwrap_or_else(other)
    }

    #[track_caller]
    pub fn aad_map_err<F>(self, change: impl FnOnce(E) -> F) -> TracedResult<T, F> {
        let err = Describing::start_from(self.exactness).done(self.err.aad_map(change));
        TracedResult::of_parts(self.ok, err)
    }

    #[track_caller]
    pub fn aad_and_then<U>(
        self,
        next: impl FnOnce(T) -> TracedResult<U, E>,
    ) -> deferred!(E => TracedResult<U, E>) {
        let is_ok = self.ok.some;
        let failed = TracedResult { ok: Opt::NONE, err: self.err, exactness: self.exactness };
        let next = self.ok.aad_map(next).value;
        defer(move |errors| match next {
            // Only one side has a value, so none is merged.
            Some(next) if !is_ok.is_true() => {
                TracedResult::select(Merger::refusing(), errors, is_ok, next, failed)
            }
            next => next.unwrap_or(failed),
        })
    }

    #[track_caller]
    pub fn aad_or_else<F>(
        self,
        other: impl FnOnce(E) -> TracedResult<T, F>,
    ) -> deferred!(T => TracedResult<T, F>) {
        self.exactness.read();
        defer(move |merger| {
            let is_ok = self.ok.some;
            let passed = TracedResult { ok: self.ok, err: Opt::NONE, exactness: Exactness::EXACT };
            match self.err.aad_map(other).value {
                Some(other) if !is_ok.is_false() => {
                    TracedResult::select(merger, Merger::refusing(), is_ok, passed, other)
                }
                other => other.unwrap_or(passed),
            }
        })
    }
}

/// The merge of some errors, if they are exact and can be merged. If not, the result is inexact from now on.
fn merged_error<E>(exactness: &mut Exactness, merge: impl FnOnce() -> E) -> Option<E> {
    let merged = (*exactness == Exactness::EXACT).then(|| recorder::attempt(merge).ok()).flatten();
    if merged.is_none() {
        *exactness = Exactness::INEXACT;
    }
    merged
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
        let mut exactness = values.iter().fold(Exactness::EXACT, |all, result| all.and(result.exactness));
        let err = merged_error(&mut exactness, || choice.part(values, Merger::of(), |result| &result.err));
        let err = err.unwrap_or_else(|| {
            let failed = choice.part(values, Merger::of(), |result| &result.err.some);
            Opt::masked(failed, values.iter().find_map(|result| result.err.value.clone()))
        });
        Self { ok, err, exactness }
    }
}

impl<T: Debug, E: Debug> Debug for TracedResult<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.ok.as_ref().plain(), &self.err.value) {
            (Some(value), _) => f.debug_tuple("Ok").field(value).finish(),
            (None, error) => {
                error.iter().fold(&mut f.debug_tuple("Err"), |shown, error| shown.field(error)).finish()
            }
        }
    }
}
