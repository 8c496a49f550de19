//! Stores each value that a twin needs a reference to, such as the twin of a borrowed table or an element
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
//! all recordings, in `values/constants.rs`, so building one payoff many times does not use up the memory.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::mem::{needs_drop, replace, take};
use std::ops::Range;
use std::ptr;

use super::{limits, recorder};

/// The values that live until the recording ends, and where its lasting twins lie.
#[derive(Default)]
pub(super) struct Arena {
    values: Vec<Owned>,
    /// For each block of lasting twins, by the address at which it starts: where it ends, and how it is stored.
    lasting: BTreeMap<usize, (usize, Storage)>,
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
pub(crate) enum Storage {
    /// It is in memory that cannot be borrowed for longer than the recording.
    Temporary,
    /// It is in memory that was leaked, or may have been.
    Leaked,
    /// It is among the constants that all recordings share.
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

/// Takes the flag that [`briefly`] sets, so only the first value to ask is brief.
/// The references inside it can be copied out, and then live on.
fn is_brief() -> bool {
    recorder::with(|recorder| take(&mut recorder.arena.is_brief))
}

/// Whether a reference that is made from this plain value is sure to end with the recording.
pub(crate) fn is_short_lived<S: ?Sized>(source: &S) -> bool {
    is_brief() || is_on_stack(source)
}

/// Stores twins that are copied from a borrowed plain value.
pub(crate) fn copied<S: ?Sized, T>(source: &S, make: impl FnOnce() -> Vec<T>) -> &[T] {
    // SAFETY: the reference has passed the first or the second test in this module's header.
    if is_short_lived(source) { unsafe { keep(make) } } else { leak(make()) }
}

/// Stores twins that are made from a borrowed twin.
pub(crate) fn derived<S: ?Sized, T>(source: &S, make: impl FnOnce() -> Vec<T>) -> &[T] {
    // SAFETY: the reference has passed the first or the third test in this module's header.
    if is_brief() || storage_of(source) == Storage::Temporary { unsafe { keep(make) } } else { leak(make()) }
}

/// Notes that the payoff has leaked a twin, so that any twin off the stack may be lasting.
pub(crate) fn note_leak() {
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
pub(crate) unsafe fn keep_unchecked<'a, T>(items: Vec<T>) -> &'a [T] {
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

/// Holds values until the recording ends, or leaks them if dropping them then could read borrowed data.
///
/// # Safety
/// The reference must not be read after the recording.
pub(crate) unsafe fn keep<'a, T>(make: impl FnOnce() -> Vec<T>) -> &'a [T] {
    let outer = recorder::with(|recorder| take(&mut recorder.arena.borrows_on_drop));
    let items = make();
    if recorder::with(|recorder| replace(&mut recorder.arena.borrows_on_drop, outer)) {
        return items.leak();
    }
    // SAFETY: the caller promises the same.
    unsafe { keep_unchecked(items) }
}

fn leak<'a, T>(twins: Vec<T>) -> &'a [T] {
    let twins = twins.leak();
    note_lasting_block(twins, Storage::Leaked);
    twins
}

/// Lists one block of lasting twins. If they own more memory, as a `Vec` does, that memory stays unlisted.
pub(crate) fn note_lasting_block<T>(twins: &[T], storage: Storage) {
    note_lasting(addresses(twins), storage, needs_drop::<T>() && !twins.is_empty());
}

/// Lists blocks of lasting twins. `has_unlisted` says that those twins may own further blocks.
pub(crate) fn note_lasting(
    blocks: impl IntoIterator<Item = Range<usize>>,
    storage: Storage,
    has_unlisted: bool,
) {
    recorder::with(|recorder| {
        recorder.arena.lasting.extend(blocks.into_iter().map(|block| (block.start, (block.end, storage))));
        recorder.arena.has_unlisted |= has_unlisted;
    });
}

pub(crate) fn addresses<T>(items: &[T]) -> Option<Range<usize>> {
    let Range { start, end } = items.as_ptr_range();
    (start != end).then(|| start.addr()..end.addr())
}

pub(crate) fn storage_of<T: ?Sized>(twin: &T) -> Storage {
    // A twin of no size has no address to go by.
    if size_of_val(twin) == 0 {
        return Storage::Leaked;
    }
    let address = ptr::from_ref(twin).addr();
    let (listed, has_unlisted) = recorder::with(|recorder| {
        let before = recorder.arena.lasting.range(..=address).next_back();
        (before.map(|(_, &block)| block).filter(|&(end, _)| address < end), recorder.arena.has_unlisted)
    });
    match listed {
        Some((_, storage)) => storage,
        None if has_unlisted && !is_on_stack(twin) => Storage::Leaked,
        None => Storage::Temporary,
    }
}

fn is_on_stack<T: ?Sized>(value: &T) -> bool {
    limits::used_stack().contains(&ptr::from_ref(value).addr())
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
