//! Finds a home for each value that a twin needs a reference to, such as the twin of a borrowed table or an element
//! that was read at a computed index.
//!
//! The reference must have the lifetime that the user's code gives it. That may be `'static`, and plain code may then
//! keep it for ever. Lifetimes are unknown at run time, so a value is *lasting*, and is never freed, unless one of
//! these shows that its reference ends with the recording:
//!
//! - The macro has seen that it is used within one expression, and says so with [`briefly`].
//! - The value that it was made from is on the stack.
//! - The twin that it was made from is not lasting.
//!
//! Any other value belongs to the [`Arena`], which frees it when the recording ends. Lasting constants are shared by
//! all recordings, in [`constants`], so building one payoff many times does not use up the memory.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::mem::{needs_drop, replace, take};
use std::{ptr, slice};

use super::constants::{self, Contents};
use super::{Lift, Lower, limits, recorder};

/// The values that live until the recording ends, and where its lasting twins lie.
#[derive(Default)]
pub(super) struct Arena {
    values: Vec<Owned>,
    /// For each block of lasting twins, by the address at which it starts: where it ends, and what kind it is.
    lasting: BTreeMap<usize, (usize, Home)>,
    /// Whether lasting twins may lie in blocks that are not listed.
    has_unlisted: bool,
    /// Whether the reference that is about to be made ends within its expression.
    is_brief: bool,
    /// Whether the value that is being made has a part whose `drop` may read borrowed data.
    borrows_on_drop: bool,
}

/// A boxed slice whose type has been erased.
struct Owned {
    items: *mut (),
    len: usize,
    free: unsafe fn(*mut (), usize),
}

/// Where a borrowed twin lies.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// In memory that cannot be borrowed for longer than the recording.
    Temporary,
    /// In memory that was leaked, or may have been.
    Leaked,
    /// Among the constants that all recordings share.
    Shared,
}

/// Says that the next reference to be made ends within its expression. [`end_briefly`] must follow it at once.
pub fn briefly<T>(operand: T) -> T {
    recorder::with(|recorder| recorder.arena.is_brief = true);
    operand
}

/// Ends the effect of [`briefly`], whether or not a reference was made.
pub fn end_briefly<T>(result: T) -> T {
    is_brief();
    result
}

/// Only the first value to ask is brief. The references inside it can be copied out, and then live on.
fn is_brief() -> bool {
    recorder::with(|recorder| take(&mut recorder.arena.is_brief))
}

/// The twins of borrowed plain values.
pub(super) fn lifted<'a, T: Lift<Twin: 'a>>(items: &'a [T]) -> &'a [T::Twin] {
    if let Some(same) = as_same(items) {
        return same;
    }
    if is_brief() || is_on_stack(items) {
        keep(|| items.iter().map(T::lift).collect())
    } else {
        lasting_twins(items)
    }
}

/// The twins of plain values that may be borrowed for any lifetime.
pub(super) fn lasting_twins<'a, T: Lift>(items: &[T]) -> &'a [T::Twin] {
    let (twins, contents) = constants::twins_of(items);
    list(&contents);
    twins
}

/// The twin of a literal that plain Rust would have made a static. `site` stands for its place in the source.
pub(super) fn literal<'a, T>(twin: T, site: &'static u8) -> &'a T {
    let twins = constants::at_site(twin, site);
    list(&Contents::of_block(twins, true));
    &twins[0]
}

/// Twins that are made of copies from borrowed plain values.
pub(super) fn copied<S: ?Sized, T>(source: &S, make: impl FnOnce() -> Vec<T>) -> &[T] {
    if is_brief() || is_on_stack(source) { keep(make) } else { leak(make()) }
}

/// Twins that are made from a borrowed twin.
pub(super) fn derived<S: ?Sized, T>(source: &S, make: impl FnOnce() -> Vec<T>) -> &[T] {
    if is_brief() || home_of(source) == Home::Temporary { keep(make) } else { leak(make()) }
}

/// The plain values of borrowed twins.
pub(super) fn lowered<'a, T: Lower<Plain: 'a>>(twins: &'a [T]) -> &'a [T::Plain] {
    let make = || twins.iter().map(T::lower).collect();
    as_same(twins).unwrap_or_else(|| match home_of(twins) {
        Home::Temporary => keep(make),
        Home::Leaked => Vec::leak(make()),
        // SAFETY: they lie among the shared constants.
        Home::Shared => unsafe { constants::plain_of(twins) },
    })
}

/// Notes that the payoff has leaked a twin, so that any twin off the stack may be lasting.
pub(super) fn note_leak() {
    recorder::with(|recorder| recorder.arena.has_unlisted = true);
}

/// Notes that a part of type `T`, which may borrow something, is being copied. The arena drops its values after such
/// borrows have ended, so it leaks a value that has a part to drop.
pub fn note_borrowing<T>() {
    if needs_drop::<T>() {
        recorder::with(|recorder| recorder.arena.borrows_on_drop = true);
    }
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

/// For values that are not lasting.
fn keep<'a, T>(make: impl FnOnce() -> Vec<T>) -> &'a [T] {
    let outer = recorder::with(|recorder| take(&mut recorder.arena.borrows_on_drop));
    let items = make();
    if recorder::with(|recorder| replace(&mut recorder.arena.borrows_on_drop, outer)) {
        return items.leak();
    }
    // SAFETY: each caller has made one of the tests in this module's header.
    unsafe { keep_unchecked(items) }
}

fn leak<'a, T>(twins: Vec<T>) -> &'a [T] {
    let twins = twins.leak();
    list(&Contents::of_block(twins, false));
    twins
}

fn list(contents: &Contents) {
    let home = if contents.is_exact { Home::Shared } else { Home::Leaked };
    recorder::with(|recorder| {
        let arena = &mut recorder.arena;
        arena.lasting.extend(contents.blocks.iter().map(|block| (block.start, (block.end, home))));
        arena.has_unlisted |= contents.has_unlisted;
    });
}

fn home_of<T: ?Sized>(twin: &T) -> Home {
    // A twin of no size has no address to go by.
    if size_of_val(twin) == 0 {
        return Home::Leaked;
    }
    let address = ptr::from_ref(twin).addr();
    let (listed, has_unlisted) = recorder::with(|recorder| {
        let before = recorder.arena.lasting.range(..=address).next_back();
        (before.map(|(_, &block)| block).filter(|&(end, _)| address < end), recorder.arena.has_unlisted)
    });
    match listed {
        Some((_, home)) => home,
        None if has_unlisted && !is_on_stack(twin) => Home::Leaked,
        None => Home::Temporary,
    }
}

fn is_on_stack<T: ?Sized>(value: &T) -> bool {
    limits::used_stack().contains(&ptr::from_ref(value).addr())
}

/// The same slice, if its type is its own twin, as a `String` is.
fn as_same<From, To>(items: &[From]) -> Option<&[To]> {
    // SAFETY: the two types differ at most in lifetimes, and each type that is its own twin keeps those.
    (typeid::of::<From>() == typeid::of::<To>())
        .then(|| unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) })
}

impl Drop for Arena {
    fn drop(&mut self) {
        for Owned { items, len, free } in self.values.drain(..).rev() {
            // SAFETY: `keep_unchecked` paired the slice with the function for its type, and each is drained once.
            // References inside it may dangle by now, but dropping it reads none: the macros give no twin a
            // `Drop`, and `keep` leaks a value with a plain part that could.
            unsafe { free(items, len) };
        }
    }
}
