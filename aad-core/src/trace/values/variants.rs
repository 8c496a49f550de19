//! Enums whose variant differs between paths.
//!
//! An enum's twin has the same variants and one more, which holds a value of each variant that some path has.
#![allow(unsafe_code)]

use std::mem::discriminant;

use super::{Choice, Merger, always_copy};
use crate::trace::record::{Mask, VARIES, arena, decide, recorder, refuse};

/// A value of each of several variants, with the paths that have it. The masks do not overlap.
pub struct Mixed<T: 'static> {
    /// The alternatives are freed when the recording ends, so only [`Mixed::alternatives`] may read them.
    alternatives: *const [(Mask, T)],
    recording: u32,
}

always_copy!([T] Mixed<T>);

// Nothing is ever written through the pointer.
impl<T> std::panic::UnwindSafe for Mixed<T> {}

// SAFETY: it stands for a shared reference, and only the thread that records can read through it.
unsafe impl<T: Sync> Send for Mixed<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Mixed<T> {}

impl<T> Mixed<T> {
    pub(super) fn new(alternatives: Vec<(Mask, T)>) -> Self {
        // SAFETY: the pointer is read only after a check that this recording is still being made.
        let alternatives = unsafe { arena::keep_unchecked(alternatives) };
        Self { alternatives, recording: recorder::with(|recorder| recorder.serial) }
    }

    /// Reads the alternatives. No caller lets the reference out of the operation that it is recording.
    fn alternatives<'a>(self) -> &'a [(Mask, T)] {
        recorder::with(|recorder| recorder.require_current(self.recording));
        // SAFETY: the recording that owns them is still being made.
        unsafe { &*self.alternatives }
    }
}

/// The twin of an enum.
pub trait Enum: Clone + 'static {
    /// The plain enum.
    type Plain;

    /// Makes the extra variant.
    fn from_mixed(mixed: Mixed<Self>) -> Self;
    /// The contents of the extra variant.
    fn as_mixed(&self) -> Option<Mixed<Self>>;
    /// The plain value, if the variant has no fields.
    fn unit(&self) -> Option<Self::Plain>;
    /// Merges values that all have one variant.
    fn merge_fields(choice: Choice, values: &[&Self]) -> Self;
}

fn alternatives<T: Enum>(value: &T) -> Vec<(Mask, &T)> {
    match value.as_mixed() {
        Some(mixed) => mixed.alternatives().iter().map(|(mask, value)| (*mask, value)).collect(),
        None => vec![(Mask::TRUE, value)],
    }
}

/// Merges values of any variants.
pub fn merge_variants<T: Enum>(choice: Choice, values: &[&T]) -> T {
    let values: Vec<_> = values.iter().map(|value| alternatives(*value)).collect();
    let mut merged: Vec<(Mask, T)> = Vec::new();
    for &(_, sample) in values.iter().flatten() {
        let is_like = |other: &T| discriminant(other) == discriminant(sample);
        if !merged.iter().any(|(_, done)| is_like(done)) {
            let found = values.iter().map(|value| value.iter().find(|(_, other)| is_like(other)));
            let found: Vec<_> = found.map(|entry| entry.copied().unwrap_or((Mask::FALSE, sample))).collect();
            let (masks, parts): (Vec<&Mask>, Vec<&T>) =
                found.iter().map(|(mask, part)| (mask, *part)).unzip();
            merged.push((Merger::of().merge(choice, &masks), T::merge_fields(choice, &parts)));
        }
    }
    if merged.len() == 1 { merged.remove(0).1 } else { T::from_mixed(Mixed::new(merged)) }
}

/// The one alternative that holds, for code that was not translated.
pub fn settled<T: Enum>(value: &T) -> &T {
    let alternatives = alternatives(value);
    let (&(_, last), others) = alternatives.split_last().expect("an enum has a variant");
    others.iter().find(|(mask, _)| mask.plain()).map_or(last, |&(_, value)| value)
}

/// The alternative whose name a panic's message shows, or the value itself if too many have been shown already.
pub fn shown<T: Enum>(value: &T) -> &T {
    if decide::has_room() { settled(value) } else { value }
}

/// An enum's twin, or a reference to one. The macros implement it for each twin, as a blanket impl over
/// [`Enum`] would overlap those for references.
pub trait Variants: Sized {
    /// The twin.
    type Enum: Enum;
    /// What this refers to.
    fn value(&self) -> &Self::Enum;
    /// The same kind of handle, to one of its alternatives.
    fn with(&self, alternative: &Self::Enum) -> Self;
}

impl<T: Variants> Variants for &T {
    type Enum = T::Enum;

    fn value(&self) -> &T::Enum {
        T::value(self)
    }

    fn with(&self, alternative: &T::Enum) -> Self {
        &arena::derived(*self, || vec![T::with(self, alternative)])[0]
    }
}

impl<T: Variants> Variants for &mut T {
    type Enum = T::Enum;

    fn value(&self) -> &T::Enum {
        T::value(self)
    }

    fn with(&self, _: &T::Enum) -> Self {
        refuse(
            format!("this pattern borrows mutably from an enum whose variant {VARIES}"),
            "match on its value, and assign a whole new value to it",
        )
    }
}

/// Where the value has the variant that `is_it` accepts, and a value for a pattern of that variant to match.
pub(crate) fn find_variant<T: Variants>(value: T, is_it: impl Fn(&T::Enum) -> bool) -> (Mask, T) {
    let mixed = value.value().as_mixed();
    let found = mixed.and_then(|mixed| mixed.alternatives().iter().find(|(_, value)| is_it(value)));
    found.map(|(mask, alternative)| (*mask, value.with(alternative))).unwrap_or((Mask::TRUE, value))
}

/// Where the value is a variant without fields whose plain value `is_it` accepts.
pub(crate) fn has_unit_variant<T: Enum>(value: &T, is_it: impl Fn(&T::Plain) -> bool) -> Mask {
    let is_it = |(_, value): &(Mask, &T)| value.unit().is_some_and(|plain| is_it(&plain));
    alternatives(value).into_iter().find(is_it).map_or(Mask::FALSE, |(mask, _)| mask)
}
