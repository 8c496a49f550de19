//! The constant twins that can never be freed, and their plain values. Each is made once in a process.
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

/// The address of each shared slice, by the type of its items and by what tells it from the others.
static SHARED: Mutex<BTreeMap<(TypeId, Key), usize>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// Twins with these [`Contents::words`].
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
    pub(super) is_exact: bool,
    /// The addresses of the memory that holds its twins.
    pub(super) blocks: Vec<Range<usize>>,
    /// Whether it may have other such memory.
    pub(super) has_unlisted: bool,
}

impl Contents {
    /// Adds a number, a length or the position of a variant.
    pub fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    /// Adds a part whose type has no twin.
    pub(super) fn plain_part(&mut self) {
        self.is_exact = false;
    }

    /// Adds a twin of type `T` that cannot be looked into.
    pub(super) fn unknown_part<T>(&mut self) {
        self.is_exact = false;
        self.has_unlisted |= needs_drop::<T>();
    }

    /// Adds twins that lie in a block of memory of their own.
    pub(super) fn block<T: Lift>(&mut self, twins: &[T::Twin]) {
        self.word(twins.len() as u64);
        self.blocks.extend(addresses(twins));
        twins.iter().for_each(|twin| T::describe(twin, self));
    }

    /// For twins that are not looked into.
    pub(super) fn of_block<T>(twins: &[T], is_exact: bool) -> Self {
        Self {
            words: Vec::new(),
            is_exact,
            blocks: Vec::from_iter(addresses(twins)),
            has_unlisted: needs_drop::<T>() && !twins.is_empty(),
        }
    }

    fn of<T: Lift>(twins: &[T::Twin]) -> Self {
        let mut contents = Self::of_block::<()>(&[], true);
        contents.block::<T>(twins);
        contents
    }
}

fn addresses<T>(items: &[T]) -> Option<Range<usize>> {
    let Range { start, end } = items.as_ptr_range();
    (start != end).then(|| start.addr()..end.addr())
}

/// Twins of these values that are never freed. They are shared if their contents are exact, and leaked if not.
pub(super) fn twins_of<'a, T: Lift>(items: &[T]) -> (&'a [T::Twin], Contents) {
    let fresh: Vec<T::Twin> = items.iter().map(T::lift).collect();
    let contents = Contents::of::<T>(&fresh);
    if !contents.is_exact {
        return (fresh.leak(), contents);
    }
    // SAFETY: the words start with the length, and they are exact, so twins with the same ones are equal and `Sync`.
    let twins = unsafe { shared(Key::Words(contents.words), items.len(), || fresh) };
    (twins, Contents::of::<T>(twins))
}

/// The one twin of the literal that has this static.
pub(super) fn at_site<'a, T>(twin: T, site: &'static u8) -> &'a [T] {
    // SAFETY: a literal is the same each time that it is reached, and holds only numbers and static strings.
    unsafe { shared(Key::Site(ptr::from_ref(site).addr()), 1, || vec![twin]) }
}

/// The plain values of shared twins.
///
/// # Safety
/// The twins must be shared ones, or parts of one.
pub(super) unsafe fn plain_of<'a, T: Lower>(twins: &[T]) -> &'a [T::Plain] {
    let key = Key::PlainOf(typeid::of::<T>(), [twins.as_ptr().addr(), twins.len()]);
    // SAFETY: shared twins never move or change, so their place tells their values. Those are `Sync` as they are.
    unsafe { shared(key, twins.len(), || twins.iter().map(T::lower).collect()) }
}

/// # Safety
/// Every call with this key and type must make `len` values that are the same, and that any thread may read.
unsafe fn shared<'a, T>(key: Key, len: usize, make: impl FnOnce() -> Vec<T>) -> &'a [T] {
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
