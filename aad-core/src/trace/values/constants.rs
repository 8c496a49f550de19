//! Lifts and lowers borrowed values. A constant that can never be freed is made once in a process, and then shared.
//!
//! Invariant: a shared value is made of numbers, strings and containers of those, so it is `Sync` and never changes.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::BTreeMap;
use std::mem::needs_drop;
use std::ops::Range;
use std::sync::Mutex;
use std::{ptr, slice};

use super::{Lift, Lower};
use crate::lock;
use crate::trace::record::{Storage, arena};

/// The address of each shared slice, by the type of its items and by what tells it from the others.
static SHARED: Mutex<BTreeMap<(TypeId, Identity), usize>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    /// The twins that have these [`Contents::words`].
    Words(Vec<u64>),
    /// The twin of the literal that has a static at this address.
    Site(usize),
    /// The plain values of the shared twins that have this type, address and length.
    PlainOf(TypeId, [usize; 2]),
}

/// What [`Lift::describe`] finds in a constant twin.
pub struct Contents {
    words: Vec<u64>,
    /// Whether the words tell it from every other twin of its type.
    is_exact: bool,
    /// The addresses of the memory that holds its twins.
    blocks: Vec<Range<usize>>,
    /// Whether it may have other such memory.
    has_unlisted: bool,
}

impl Contents {
    /// Adds a number, a length or the position of a variant.
    pub fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Adds a part whose type has no twin.
    pub(crate) fn plain_part(&mut self) {
        self.is_exact = false;
    }

    /// Adds a twin of type `T` that cannot be looked into.
    pub(crate) fn unknown_part<T>(&mut self) {
        self.is_exact = false;
        self.has_unlisted |= needs_drop::<T>();
    }

    /// Adds twins that lie in a block of memory of their own.
    pub(super) fn block<T: Lift>(&mut self, twins: &[T::Twin]) {
        self.word(twins.len() as u64);
        self.blocks.extend(arena::addresses(twins));
        twins.iter().for_each(|twin| T::describe(twin, self));
    }

    fn of<T: Lift>(twins: &[T::Twin]) -> Self {
        let mut contents =
            Self { words: Vec::new(), is_exact: true, blocks: Vec::new(), has_unlisted: false };
        contents.block::<T>(twins);
        contents
    }
}

/// The twins of borrowed plain values.
pub(super) fn lift_borrowed<'a, T: Lift<Twin: 'a>>(items: &'a [T]) -> &'a [T::Twin] {
    as_same(items).unwrap_or_else(|| match arena::is_short_lived(items) {
        // SAFETY: the reference ends with the recording.
        true => unsafe { arena::keep(|| items.iter().map(T::lift).collect()) },
        false => lasting_twins(items),
    })
}

/// The plain values of borrowed twins.
pub(crate) fn lower_borrowed<'a, T: Lower<Plain: 'a>>(twins: &'a [T]) -> &'a [T::Plain] {
    let make = || twins.iter().map(T::lower).collect();
    let key = || Identity::PlainOf(typeid::of::<T>(), [twins.as_ptr().addr(), twins.len()]);
    as_same(twins).unwrap_or_else(|| match arena::storage_of(twins) {
        // SAFETY: the twins cannot be borrowed for longer than the recording, and the result borrows from them.
        Storage::Temporary => unsafe { arena::keep(make) },
        Storage::Leaked => Vec::leak(make()),
        // SAFETY: shared twins never move or change, so their address tells their values. Those are `Sync` as they are.
        Storage::Shared => unsafe { shared(key(), twins.len(), make) },
    })
}

/// The same slice, if its type is its own twin, as a `String` is.
fn as_same<From, To>(items: &[From]) -> Option<&[To]> {
    // SAFETY: the two types differ at most in lifetimes, and each type that is its own twin keeps those.
    (typeid::of::<From>() == typeid::of::<To>())
        .then(|| unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) })
}

/// Twins that may be borrowed for any lifetime. They are shared if their contents are exact, and leaked if not.
pub(crate) fn lasting_twins<'a, T: Lift>(items: &[T]) -> &'a [T::Twin] {
    let fresh: Vec<T::Twin> = items.iter().map(T::lift).collect();
    let contents = Contents::of::<T>(&fresh);
    if !contents.is_exact {
        arena::note_lasting(contents.blocks, Storage::Leaked, contents.has_unlisted);
        return fresh.leak();
    }
    // SAFETY: the words start with the length, and they are exact, so twins with the same ones are equal and `Sync`.
    let twins = unsafe { shared(Identity::Words(contents.words), items.len(), || fresh) };
    let contents = Contents::of::<T>(twins);
    arena::note_lasting(contents.blocks, Storage::Shared, contents.has_unlisted);
    twins
}

/// A reference to a literal, which plain Rust would make static. Each literal in the source has a `site` of its own.
pub fn promoted<'a, T>(twin: T, site: &'static u8) -> &'a T {
    // SAFETY: a literal is the same each time that it is reached, and holds only numbers and static strings.
    let twins = unsafe { shared(Identity::Site(ptr::from_ref(site).addr()), 1, || vec![twin]) };
    arena::note_lasting_block(twins, Storage::Shared);
    &twins[0]
}

/// The one slice of the process that has this key and type.
///
/// # Safety
/// Every call with this key and type must make `len` values that are the same, and that any thread may read.
unsafe fn shared<'a, T>(key: Identity, len: usize, make: impl FnOnce() -> Vec<T>) -> &'a [T] {
    let key = (typeid::of::<T>(), key);
    let known = lock(&SHARED).get(&key).copied();
    let address = known.unwrap_or_else(|| {
        // The lock is not held here, since making a value may need other shared ones.
        let made = make().leak().as_ptr().expose_provenance();
        *lock(&SHARED).entry(key).or_insert(made)
    });
    // SAFETY: `len` values of this type were leaked at that address.
    unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), len) }
}
