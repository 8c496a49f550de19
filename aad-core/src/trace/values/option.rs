//! The twin of `Option`: a value, and the mask of the paths that have it.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use super::{Choice, Contents, Lift, Lower, Merge, Merger, TracedResult, defer, deferred, not_plain};
use crate::trace::record::{Describing, Mask, frames, here, traps, under};

/// An `Option` that may be `Some` on only some paths.
#[derive(Clone, Copy)]
pub struct Opt<T> {
    /// The paths on which it is `Some`.
    pub some: Mask,
    /// The value on those paths. It is missing exactly when `some` is plainly false.
    pub value: Option<T>,
}

not_plain!([T] Opt<T>);

impl<T> Opt<T> {
    pub const NONE: Self = Self { some: Mask::FALSE, value: None };

    pub const fn some(value: T) -> Self {
        Self { some: Mask::TRUE, value: Some(value) }
    }

    pub(crate) fn masked(some: Mask, value: Option<T>) -> Self {
        if some.is_false() || value.is_none() { Self::NONE } else { Self { some, value } }
    }

    /// The plain option, for code that was not translated.
    pub(crate) fn plain(self) -> Option<T> {
        self.value.filter(|_| self.some.plain())
    }

    /// `yes` where the mask holds, and `no` elsewhere.
    pub(super) fn select(merger: Merger<T>, mask: Mask, yes: Self, no: Self) -> Self {
        Self::masked(Mask(mask.choose(yes.some.0, no.some.0)), merger.either(mask, yes.value, no.value))
    }

    fn or_under(self, merger: Merger<T>, other: impl FnOnce() -> T) -> T {
        let merged = merger.either(self.some, self.value, under(!self.some, other));
        merged.expect("an option is `Some` or `None`")
    }

    pub fn aad_is_some(&self) -> Mask {
        self.some
    }

    #[track_caller]
    pub fn aad_is_none(&self) -> Mask {
        !self.some
    }

    #[track_caller]
    pub fn aad_is_some_and(self, test: impl FnOnce(T) -> Mask) -> Mask {
        let passed = self.aad_map(test);
        passed.some.and(passed.value.unwrap_or(Mask::FALSE))
    }

    #[track_caller]
    pub fn aad_is_none_or(self, test: impl FnOnce(T) -> Mask) -> Mask {
        !self.aad_is_some_and(|value| !test(value))
    }

    #[track_caller]
    pub fn aad_unwrap(self) -> Option<T> {
        self.aad_expect("called `Option::unwrap()` on a `None` value")
    }

    /// Gives no value if every live path panics, and the caller then leaves its frame.
    #[track_caller]
    pub fn aad_expect(self, message: &str) -> Option<T> {
        here();
        traps::trap(!self.some, message, &[]);
        self.value
    }

    pub fn aad_unwrap_or(self, other: T) -> deferred!(T => T) {
        self.aad_unwrap_or_else(move || other)
    }

    pub fn aad_unwrap_or_else(self, other: impl FnOnce() -> T) -> deferred!(T => T) {
        defer(move |merger| self.or_under(merger, other))
    }

    pub fn aad_unwrap_or_default(self) -> deferred!(T => T)
    where
        T: Default,
    {
        self.aad_unwrap_or_else(T::default)
    }

    #[track_caller]
    pub fn aad_map<U>(self, change: impl FnOnce(T) -> U) -> Opt<U> {
        here();
        Opt::masked(self.some, self.value.and_then(|value| under(self.some, || change(value))))
    }

    #[track_caller]
    pub fn aad_map_or<U>(self, other: U, change: impl FnOnce(T) -> U) -> deferred!(U => U) {
        self.aad_map(change).aad_unwrap_or(other)
    }

    #[track_caller]
    pub fn aad_map_or_else<U>(
        self,
        other: impl FnOnce() -> U,
        change: impl FnOnce(T) -> U,
    ) -> deferred!(U => U) {
        self.aad_map(change).aad_unwrap_or_else(other)
    }

    #[track_caller]
    pub fn aad_and<U>(self, other: Opt<U>) -> Opt<U> {
        self.aad_and_then(|_| other)
    }

    #[track_caller]
    pub fn aad_and_then<U>(self, next: impl FnOnce(T) -> Opt<U>) -> Opt<U> {
        self.aad_map(next).aad_flatten()
    }

    #[track_caller]
    pub fn aad_filter(self, test: impl FnOnce(&T) -> Mask) -> Self {
        self.aad_and_then(|value| test(&value).aad_then_some(value))
    }

    pub fn aad_or(self, other: Self) -> deferred!(T => Self) {
        self.aad_or_else(move || other)
    }

    pub fn aad_or_else(self, other: impl FnOnce() -> Self) -> deferred!(T => Self) {
        defer(move |merger| {
            let other = under(!self.some, other).unwrap_or(Self::NONE);
            Self::masked(self.some.or(other.some), merger.either(self.some, self.value, other.value))
        })
    }

    #[track_caller]
    pub fn aad_zip<U>(self, other: Opt<U>) -> Opt<(T, U)> {
        self.aad_and_then(|first| other.aad_map(|second| (first, second)))
    }

    #[track_caller]
    pub fn aad_ok_or<E>(self, error: E) -> TracedResult<T, E> {
        self.aad_ok_or_else(|| error)
    }

    #[track_caller]
    pub fn aad_ok_or_else<E>(self, error: impl FnOnce() -> E) -> TracedResult<T, E> {
        let err = Describing::start().done((!self.some).aad_then(error));
        TracedResult::of_parts(self, err)
    }

    pub fn as_ref(&self) -> Opt<&T> {
        Opt { some: self.some, value: self.value.as_ref() }
    }

    pub fn as_mut(&mut self) -> Opt<&mut T> {
        Opt { some: self.some, value: self.value.as_mut() }
    }

    pub fn as_deref(&self) -> Opt<&T::Target>
    where
        T: Deref,
    {
        Opt { some: self.some, value: self.value.as_deref() }
    }

    pub fn aad_take(&mut self) -> deferred!(T => Self) {
        defer(move |merger| self.exchange(merger, Self::NONE))
    }

    pub fn aad_replace(&mut self, value: T) -> deferred!(T => Self) {
        defer(move |merger| self.exchange(merger, Self::some(value)))
    }

    pub fn aad_get_or_insert<'a>(&'a mut self, value: T) -> deferred!(T => &'a mut T) {
        self.aad_get_or_insert_with(move || value)
    }

    pub fn aad_get_or_insert_with<'a>(&'a mut self, value: impl FnOnce() -> T) -> deferred!(T => &'a mut T) {
        defer(move |merger| {
            let inserting = frames::writing().and(!self.some);
            if let Some(value) = under(!self.some, value) {
                let old = std::mem::take(self);
                *self =
                    Self::masked(old.some.or(inserting), merger.either(inserting, Some(value), old.value));
            }
            self.value.as_mut().unwrap_or_else(|| traps::no_value())
        })
    }

    fn exchange(&mut self, merger: Merger<T>, new: Self) -> Self {
        let writing = frames::writing();
        if writing.is_true() {
            return std::mem::replace(self, new);
        }
        let kept =
            Self { some: self.some, value: self.value.as_ref().map(|value| merger.copy(writing, value)) };
        std::mem::replace(self, Self::select(merger, writing, new, kept))
    }
}

impl<T> Opt<Opt<T>> {
    pub fn aad_flatten(self) -> Opt<T> {
        self.value.map_or(Opt::NONE, |inner| Opt::masked(self.some.and(inner.some), inner.value))
    }
}

impl<T: Clone> Opt<&T> {
    pub fn copied(self) -> Opt<T> {
        self.cloned()
    }

    pub fn cloned(self) -> Opt<T> {
        Opt { some: self.some, value: self.value.cloned() }
    }
}

impl<T> Default for Opt<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T> From<Option<T>> for Opt<T> {
    fn from(value: Option<T>) -> Self {
        Self::masked(Mask::TRUE, value)
    }
}

impl<T: Merge> Merge for Opt<T> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        let some = choice.part(values, Merger::of(), |option| &option.some);
        Self::masked(some, choice.part_of_some(values, Merger::of(), |option| option.value.as_ref()))
    }
}

impl<T: Lift> Lift for Option<T> {
    type Twin = Opt<T::Twin>;

    fn describe(twin: &Opt<T::Twin>, contents: &mut Contents) {
        contents.word(twin.value.is_some().into());
        twin.value.iter().for_each(|value| T::describe(value, contents));
    }

    fn lift(&self) -> Self::Twin {
        self.as_ref().map(T::lift).into()
    }
}

impl<T: Lower> Lower for Opt<T> {
    type Plain = Option<T::Plain>;

    fn lower(&self) -> Self::Plain {
        self.as_ref().plain().map(T::lower)
    }
}

impl<T: PartialEq> PartialEq for Opt<T> {
    fn eq(&self, other: &Self) -> bool {
        self.as_ref().plain() == other.as_ref().plain()
    }
}

impl<T: PartialOrd> PartialOrd for Opt<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.as_ref().plain().partial_cmp(&other.as_ref().plain())
    }
}

impl<T: fmt::Debug> fmt::Debug for Opt<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.some.known(), &self.value) {
            (None, Some(value)) => write!(f, "if {} {{ Some({value:?}) }} else {{ None }}", self.some),
            _ => self.value.fmt(f),
        }
    }
}
