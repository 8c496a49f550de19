//! Owns the values that a twin needs a reference to, such as the twin of a borrowed table or an element that was
//! read at a computed index.
//!
//! Such a reference must have the lifetime that the user's code gives it. That may be `'static`, and plain code
//! may then keep it after the recording. Lifetimes are unknown at run time, so the arena follows where each value
//! came from, and calls it *lasting* if its source could have been `'static`:
//!
//! | The reference is made by | It is lasting | It points to |
//! |---|---|---|
//! | [`lifted`] | Unless the plain value is on the stack | The arena, or leaked memory if it lasts and holds more than numbers |
//! | [`lasting`] | Always | The same |
//! | [`derived`] | If its source is | The same |
//! | [`lowered`] | If the twin is | The plain value that the twin came from, if any. Otherwise leaked memory if it lasts, and the arena if not |
//!
//! Invariant: a reference into the arena that plain code can keep leads to traced numbers alone. Plain code gets
//! those through [`lowered`], or else [`expose`] is called and the arena is never freed.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem::needs_drop;
use std::ops::Range;
use std::{ptr, slice};

use super::{Lift, Lower, limits, recorder};

/// The values that live until the recording ends, and what is known of those that last.
#[derive(Default)]
pub(super) struct Arena {
    values: Vec<Owned>,
    /// The lasting values, by the address at which each starts.
    lasting: BTreeMap<usize, Lasting>,
    /// Whether some lasting value owns memory that `lasting` does not list, as a `Vec` does.
    has_unlisted: bool,
    /// Whether some lasting value holds more than numbers.
    has_plain_parts: bool,
    /// Whether the value that is being made has a part whose `drop` may read borrowed data.
    borrows_on_drop: bool,
    /// Whether plain code may hold a reference to one of `values`.
    is_exposed: bool,
}

/// A boxed slice whose type has been erased.
struct Owned {
    items: *mut (),
    len: usize,
    free: unsafe fn(*mut (), usize),
}

struct Lasting {
    end: usize,
    /// The plain value that it is the twin of, and what the two are arrays of.
    original: Option<(*const (), Elements)>,
}

/// What a plain type and its twin are made of, once every level of arrays is taken off.
#[derive(Clone, Copy, PartialEq)]
pub struct Elements {
    types: [TypeId; 2],
    plain_size: usize,
    twin_size: usize,
}

impl Elements {
    /// For a pair of types that are no arrays.
    pub(super) fn of<Plain, Twin>() -> Self {
        let types = [typeid::of::<Plain>(), typeid::of::<Twin>()];
        Self { types, plain_size: size_of::<Plain>(), twin_size: size_of::<Twin>() }
    }
}

/// The twins of borrowed plain values.
pub(super) fn lifted<'a, T: Lift<Twin: 'a>>(items: &'a [T]) -> &'a [T::Twin] {
    if typeid::of::<T>() == typeid::of::<T::Twin>() {
        // SAFETY: the two types differ at most in lifetimes, and each type that is its own twin keeps those.
        return unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) };
    }
    let make = || items.iter().map(T::lift).collect();
    let original = (items.as_ptr().cast(), T::elements());
    if is_on_stack(items) { keep(make) } else { keep_lasting(make, T::IS_NUMERIC, Some(original)) }
}

/// A twin that holds copies of a borrowed value's parts, whose types have no twins and may borrow anything.
pub(super) fn copied<S, T>(source: &S, twin: T) -> &T {
    let make = || {
        note_borrowing::<T>();
        vec![twin]
    };
    let twins = if is_on_stack(source) { keep(make) } else { keep_lasting(make, false, None) };
    &twins[0]
}

/// The twin of a value that may be a static, as a borrowed literal is. `is_numeric` is as [`Lift::IS_NUMERIC`].
pub(super) fn lasting<'a, T>(twin: T, is_numeric: bool) -> &'a T {
    &keep_lasting(|| vec![twin], is_numeric, None)[0]
}

/// Twins that are made from parts of a borrowed twin.
pub(super) fn derived<S: ?Sized, T>(source: &S, make: impl FnOnce() -> Vec<T>) -> &[T] {
    match recorder::with(|recorder| (recorder.arena.lasts(source), recorder.arena.has_plain_parts)) {
        (Lasts::No, _) => keep(make),
        (Lasts::UnlessOnStack, _) if is_on_stack(source) => keep(make),
        (_, has_plain_parts) => keep_lasting(make, !has_plain_parts, None),
    }
}

/// The plain values of borrowed twins.
pub(super) fn lowered<'a, T: Lower<Plain: 'a>>(twins: &'a [T]) -> &'a [T::Plain] {
    let make = || twins.iter().map(T::lower).collect();
    match recorder::with(|recorder| recorder.arena.lasts(twins)) {
        Lasts::Yes { offset, original: Some((first, elements)) } if elements == T::elements() => {
            let offset = offset / elements.twin_size * elements.plain_size;
            // SAFETY: `twins` are whole elements of the twin that `lifted` made of the slice at `first`, so the
            // same elements of that slice are in bounds. They are still borrowed, since every reference into
            // that twin has at most the slice's lifetime.
            unsafe { slice::from_raw_parts(first.byte_add(offset).cast(), twins.len()) }
        }
        // A twin of no size has no address to go by.
        _ if size_of_val(twins) == 0 => Vec::leak(make()),
        Lasts::No => keep(make),
        Lasts::UnlessOnStack if is_on_stack(twins) => keep(make),
        _ => Vec::leak(make()),
    }
}

/// Notes that the payoff has leaked a twin, so that any twin off the stack may be `'static`.
pub(super) fn note_leak() {
    recorder::with(|recorder| (recorder.arena.has_unlisted, recorder.arena.has_plain_parts) = (true, true));
}

/// Notes that a part of type `T`, which borrows something, is being copied. The arena drops its values after such
/// borrows have ended, so it leaks a value that has a part to drop.
pub fn note_borrowing<T>() {
    if needs_drop::<T>() {
        recorder::with(|recorder| recorder.arena.borrows_on_drop = true);
    }
}

/// Notes that plain code is given a value that was not lowered, and that may lead to a twin.
pub(super) fn expose() {
    recorder::with(|recorder| {
        let arena = &mut recorder.arena;
        arena.is_exposed |= arena.has_unlisted || !arena.lasting.is_empty();
    });
}

/// Holds values until the recording ends, whatever lifetime the caller gives them.
///
/// # Safety
/// The reference must not be read after the recording.
pub(super) unsafe fn keep_unchecked<'a, T>(items: Vec<T>) -> &'a [T] {
    /// # Safety
    /// The parts must be those of a leaked `Box<[T]>` that is never used again.
    unsafe fn free<T>(items: *mut (), len: usize) {
        // SAFETY: as the caller promises.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(items.cast::<T>(), len)) });
    }
    let items = Box::into_raw(items.into_boxed_slice());
    let owned = Owned { items: items.cast(), len: items.len(), free: free::<T> };
    recorder::with(|recorder| recorder.arena.values.push(owned));
    // SAFETY: the box is freed when the recording ends, and nothing writes to it before then.
    unsafe { &*items }
}

/// For values whose reference is known to end within the recording, or to meet the module's invariant.
fn keep<'a, T>(make: impl FnOnce() -> Vec<T>) -> &'a [T] {
    let outer = recorder::with(|recorder| std::mem::take(&mut recorder.arena.borrows_on_drop));
    let items = make();
    if recorder::with(|recorder| std::mem::replace(&mut recorder.arena.borrows_on_drop, outer)) {
        return items.leak();
    }
    // SAFETY: each caller in this module has ruled out a later read, as the module's table says.
    unsafe { keep_unchecked(items) }
}

fn keep_lasting<'a, T>(
    make: impl FnOnce() -> Vec<T>,
    is_numeric: bool,
    original: Option<(*const (), Elements)>,
) -> &'a [T] {
    let items = if is_numeric { keep(make) } else { make().leak() };
    let Range { start, end } = items.as_ptr_range();
    recorder::with(|recorder| {
        let arena = &mut recorder.arena;
        if start != end {
            arena.lasting.insert(start.addr(), Lasting { end: end.addr(), original });
        }
        arena.has_unlisted |= needs_drop::<T>();
        arena.has_plain_parts |= !is_numeric;
    });
    items
}

fn is_on_stack<T: ?Sized>(value: &T) -> bool {
    limits::used_stack().contains(&ptr::from_ref(value).addr())
}

/// Whether a borrowed twin is lasting.
enum Lasts {
    No,
    /// It may lie in memory that a lasting value owns.
    UnlessOnStack,
    /// It lies this many bytes into a lasting value.
    Yes {
        offset: usize,
        original: Option<(*const (), Elements)>,
    },
}

impl Arena {
    fn lasts<T: ?Sized>(&self, twin: &T) -> Lasts {
        let address = ptr::from_ref(twin).addr();
        match self.lasting.range(..=address).next_back() {
            Some((start, &Lasting { end, original })) if address < end => {
                Lasts::Yes { offset: address - start, original }
            }
            _ if self.has_unlisted => Lasts::UnlessOnStack,
            _ => Lasts::No,
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if self.is_exposed {
            return;
        }
        for Owned { items, len, free } in self.values.drain(..).rev() {
            // SAFETY: `keep_unchecked` paired the slice with the function for its type, and each is drained once.
            // References inside it may dangle by now, but dropping it reads none: the macros give no twin a
            // `Drop`, and `keep` leaks a value with a plain part that could.
            unsafe { free(items, len) };
        }
    }
}
