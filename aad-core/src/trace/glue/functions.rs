//! The twins of std's free functions, and of the constructors that take a size.
#![allow(missing_docs, reason = "each function is the twin of the one that std has under its name")]

use std::collections::VecDeque;

pub use std::iter::{empty, once, repeat, repeat_with};

use crate::trace::record::{arena, frames, here, le, limits, refuse};
use crate::trace::values::{
    Adaptors, Int, Integer, Merger, TracedResult, Unmasked, Zip, defer, deferred, generic,
};
pub use crate::trace::values::{from_fn, promoted, size, successors};

/// The twin of `vec![item; count]`.
#[track_caller]
pub fn repeated<T: Clone>(item: T, count: Int<usize>) -> Vec<T> {
    let count = size(count);
    limits::check_length(count.saturating_mul(generic::reals_in(&item)));
    vec![item; count]
}

/// Wraps `Box::leak` or `Vec::leak`, to tell the arena that a twin may now live for ever.
pub fn leaking<F>(leak: F) -> F {
    arena::note_leak();
    leak
}

/// A parameter's value, in memory of its own.
///
/// In an optimised build, Rust 1.95 may pass one copy of an argument to two calls of a closure, and the second then
/// sees what the first wrote to it (rust-lang/rust#155241). A twin's numbers are large enough to be passed that way,
/// so a twin takes each parameter through this function, which the optimiser cannot look into. So does each closure of
/// the library that changes its argument. A method's `self` may go without, since no closure has one.
#[inline(never)]
pub fn unshared<T>(argument: T) -> T {
    argument
}

/// The twin of `format!`.
#[track_caller]
pub fn format(arguments: std::fmt::Arguments<'_>) -> String {
    here();
    std::fmt::format(arguments)
}

/// The error that a macro such as `bail!` returns.
pub fn returned_error<E>(fail: impl FnOnce() -> Result<(), E>) -> E {
    fail().err().unwrap_or_else(|| {
        refuse("this macro does not return an error, as anyhow's of its name does", "write `return Err(..)`")
    })
}

pub fn vec_with_capacity<T>(_: Int<usize>) -> Vec<T> {
    Vec::new()
}

pub fn deque_with_capacity<T>(_: Int<usize>) -> VecDeque<T> {
    VecDeque::new()
}

pub fn from_iter<C: FromIterator<I::Item>, I: IntoIterator>(items: I) -> C {
    Unmasked::collected(items).collect()
}

#[track_caller]
pub fn try_from<T: Integer, U: Integer>(number: Int<U>) -> TracedResult<Int<T>, ()> {
    number.aad_try_into()
}

pub fn array_from_fn<T, const N: usize, F: FnMut(Int<usize>) -> T>(mut item: F) -> [T; N] {
    std::array::from_fn(|position| item(Int::new(position)))
}

#[track_caller]
pub fn repeat_n<T: Clone>(item: T, count: Int<usize>) -> std::iter::RepeatN<T> {
    std::iter::repeat_n(item, size(count))
}

pub type Zipped<A, B> = Zip<<A as IntoIterator>::IntoIter, <B as IntoIterator>::IntoIter>;

pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zipped<A, B> {
    a.into_iter().aad_zip(b)
}

pub fn swap<T>(a: &mut T, b: &mut T) -> deferred!(T) {
    defer(move |merger: Merger<T>| merger.swap(frames::writing(), a, b))
}

pub fn replace<T>(place: &mut T, mut value: T) -> deferred!(T => T) {
    defer(move |merger: Merger<T>| {
        let writing = frames::writing();
        if !writing.is_true() {
            value = merger.select_from(writing, &value, place);
        }
        std::mem::replace(place, value)
    })
}

pub fn take<T: Default>(place: &mut T) -> deferred!(T => T) {
    replace(place, T::default())
}

pub fn max<T: PartialOrd>(a: T, b: T) -> deferred!(T => T) {
    defer(move |merger: Merger<T>| merger.select(le(&a, &b), b, a))
}

pub fn min<T: PartialOrd>(a: T, b: T) -> deferred!(T => T) {
    defer(move |merger: Merger<T>| merger.select(le(&a, &b), a, b))
}
