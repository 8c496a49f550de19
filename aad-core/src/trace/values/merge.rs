//! Combining the values that different paths hold into one.
//!
//! Whether a type can be merged is asked where its type is known, by `Probe::merger`, and the answer travels
//! as a [`Merger`]. So code that picks between unmergeable values still compiles, and is refused only if the
//! choice really differs between paths.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::rc::Rc;
use std::slice::from_ref;
use std::sync::Arc;

use super::{Int, Integer, Real, always_copy, for_each_tuple, generic, type_names};
use crate::trace::record::{Mask, Raw, VARIES, arena, decide, recorder, refuse};

/// Which of several values each path takes.
#[derive(Clone, Copy)]
pub struct Choice(By);

#[derive(Clone, Copy)]
enum By {
    /// A path takes the first of two values where the mask holds.
    Mask(Mask),
    /// A path takes the value at this index, or any value where the index is out of range.
    Index(Raw),
}

impl Choice {
    pub(super) fn by_index(index: Raw) -> Self {
        Self(By::Index(index))
    }

    /// Merges `len` scalars into one.
    fn raw(self, len: usize, value: impl Fn(usize) -> Raw) -> Raw {
        let differ = (1..len).any(|k| value(k) != value(0));
        if differ {
            recorder::with(|recorder| recorder.choices += 1);
        }
        match self.0 {
            By::Mask(mask) => mask.choose(value(0), value(1)),
            By::Index(_) if !differ => value(0),
            By::Index(index) => Raw::gather(index, &Vec::from_iter((0..len).map(value))),
        }
    }

    /// Merges one part of each value.
    pub fn part<T: ?Sized, P>(self, values: &[&T], merger: Merger<P>, part: impl Fn(&T) -> &P) -> P {
        merger.merge(self, &values.iter().map(|value| part(value)).collect::<Vec<_>>())
    }

    /// Merges a part that only some values have. What the others get is never read.
    pub fn part_of_some<T, P>(
        self,
        values: &[&T],
        merger: Merger<P>,
        part: impl Fn(&T) -> Option<&P>,
    ) -> Option<P> {
        let filler = values.iter().find_map(|value| part(value))?;
        let parts: Vec<&P> = values.iter().map(|value| part(value).unwrap_or(filler)).collect();
        Some(merger.merge(self, &parts))
    }
}

/// A type whose values can be chosen between, path by path.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot differ between paths",
    note = "put `#[differentiable]` on the struct or the enum"
)]
pub trait Merge: Clone {
    /// The value that is `values[k]` on the paths that choose `k`. There is at least one.
    fn merge(choice: Choice, values: &[&Self]) -> Self;
}

/// How to merge values of one type, or the refusal to.
pub struct Merger<T> {
    borrowed: fn(Choice, &[&T]) -> T,
    /// How to merge two values that it may take apart, if that can do more.
    owned: Option<fn(Mask, T, T) -> T>,
}

always_copy!([T] Merger<T>);

impl<T: Merge> Merger<T> {
    /// Merges part by part.
    pub fn of() -> Self {
        Self::by(T::merge)
    }
}

impl<T: Clone + PartialEq> Merger<T> {
    /// Accepts only values that are all the same.
    pub fn if_equal() -> Self {
        Self::by(|choice, values| {
            if let Some(merged) = generic::merge(choice, values) {
                merged
            } else if decide::explore_all(&|| values.iter().all(|value| *value == values[0])).is_true() {
                values[0].clone()
            } else {
                unmergeable::<T>()
            }
        })
    }
}

impl<T> Merger<T> {
    fn by(borrowed: fn(Choice, &[&T]) -> T) -> Self {
        Self { borrowed, owned: None }
    }

    /// Merges values that cannot be copied, and so only those that it is given.
    pub(crate) fn of_owned(owned: fn(Mask, T, T) -> T) -> Self {
        Self { owned: Some(owned), ..Self::refusing() }
    }

    pub(crate) fn refusing() -> Self {
        Self::by(|choice, values| generic::merge(choice, values).unwrap_or_else(|| unmergeable::<T>()))
    }

    pub(super) fn merge(self, choice: Choice, values: &[&T]) -> T {
        (self.borrowed)(choice, values)
    }

    /// `yes` where the mask holds, and `no` elsewhere.
    pub(crate) fn select(self, mask: Mask, yes: T, no: T) -> T {
        match (mask.known(), self.owned) {
            (Some(true), _) => yes,
            (Some(false), _) => no,
            (None, Some(merge)) => merge(mask, yes, no),
            (None, None) => self.select_from(mask, &yes, &no),
        }
    }

    /// As `select`, for a mask that is not known.
    pub(crate) fn select_from(self, mask: Mask, yes: &T, no: &T) -> T {
        self.merge(Choice(By::Mask(mask)), &[yes, no])
    }

    /// Copies a value that is about to be merged under this mask, by merging it with itself: `T` need not be `Clone`.
    pub(crate) fn copy(self, mask: Mask, value: &T) -> T {
        self.select_from(mask, value, value)
    }

    /// As `select`, where a missing side stands for paths that do not need a value.
    pub(super) fn either(self, mask: Mask, yes: Option<T>, no: Option<T>) -> Option<T> {
        match (yes, no) {
            (Some(yes), Some(no)) => Some(self.select(mask, yes, no)),
            (yes, no) => yes.or(no),
        }
    }

    /// Writes `value` where the mask holds.
    pub(crate) fn store(self, mask: Mask, place: &mut T, value: T) {
        match mask.known() {
            Some(true) => *place = value,
            Some(false) => {}
            None => *place = self.select_from(mask, &value, place),
        }
    }

    /// Exchanges two values where the mask holds.
    pub(crate) fn swap(self, mask: Mask, a: &mut T, b: &mut T) {
        match mask.known() {
            Some(true) => std::mem::swap(a, b),
            Some(false) => {}
            None => (*a, *b) = (self.select_from(mask, b, a), self.select_from(mask, a, b)),
        }
    }
}

/// `yes` where the mask holds, and `no` elsewhere, for a type that is known to merge.
pub(crate) fn select<T: Merge>(mask: Mask, yes: T, no: T) -> T {
    Merger::of().select(mask, yes, no)
}

/// A method's work, waiting to be told how to merge a `T`.
pub struct Deferred<T, F>(pub(crate) F, PhantomData<fn(T)>);

pub(crate) fn defer<T, R, F: FnOnce(Merger<T>) -> R>(work: F) -> Deferred<T, F> {
    Deferred(work, PhantomData)
}

/// The type of a method that merges a `$merged` and gives a `$result`.
macro_rules! deferred {
    ($merged:ty) => {
        $crate::trace::values::Deferred<$merged, impl FnOnce($crate::trace::values::Merger<$merged>)>
    };
    ($merged:ty => $result:ty) => {
        $crate::trace::values::Deferred<$merged, impl FnOnce($crate::trace::values::Merger<$merged>) -> $result>
    };
}

pub(crate) use deferred;

/// A reference to the merge of some borrowed values, the first of which is `first`.
pub(super) fn borrow_merged<T>(first: &[T], merge: impl FnOnce() -> Vec<T>) -> &[T] {
    let choices = || recorder::with(|recorder| recorder.choices);
    let before = choices();
    let merged = arena::derived(first, merge);
    // Values that merge with no choice are all equal. They may be plain statics, of which the arena knows nothing.
    if choices() == before { first } else { merged }
}

pub(super) fn unmergeable<T: ?Sized>() -> ! {
    let help = if type_names::holds_unique_reference::<T>() {
        "find the element's index, as with `position`, and assign to `v[i]`; or write to each place in its own arm"
    } else {
        "put `#[differentiable]` on the type if it is your own struct or enum; otherwise choose between the \
         numbers that come out of it, not between closures, iterators, cells or strings"
    };
    let name = type_names::as_written::<T>();
    refuse(format!("a condition or an index that {VARIES} chooses between values of type `{name}`"), help)
}

impl Merge for Real {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        Self(choice.raw(values.len(), |k| values[k].0))
    }
}

impl Merge for Mask {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        Self(choice.raw(values.len(), |k| values[k].0))
    }
}

impl<T: Integer> Merge for Int<T> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        let first = values[0].constant();
        if first.is_some() && values.iter().all(|value| value.constant() == first) {
            return *values[0];
        }
        Self::from_raw(choice.raw(values.len(), |k| values[k].raw()))
    }
}

macro_rules! merge_if_equal {
    ($([$($generics:tt)*] $ty:ty),+) => {$(
        impl<$($generics)*> Merge for $ty {
            fn merge(choice: Choice, values: &[&Self]) -> Self {
                Merger::if_equal().merge(choice, values)
            }
        }
    )+};
}

merge_if_equal!([] (), [] char, [] String, [] &str, [T: ?Sized] PhantomData<T>);

fn merge_elements<S: ?Sized, T: Merge>(
    choice: Choice,
    values: &[&S],
    len: fn(&S) -> usize,
    element: fn(&S, usize) -> &T,
) -> Vec<T> {
    let first = len(values[0]);
    if let Some(other) = values.iter().map(|value| len(value)).find(|&other| other != first) {
        refuse(
            format!(
                "a condition or an index that {VARIES} chooses between sequences of lengths {first} and {other}"
            ),
            "give them the same length, padding with a value that has no effect",
        );
    }
    (0..first).map(|k| choice.part(values, Merger::of(), |value| element(value, k))).collect()
}

macro_rules! merge_sequences {
    ($($ty:ty),+) => {$(
        impl<T: Merge> Merge for $ty {
            fn merge(choice: Choice, values: &[&Self]) -> Self {
                merge_elements(choice, values, |items| items.len(), |items, k| &items[k]).into()
            }
        }
    )+};
}

merge_sequences!(Vec<T>, VecDeque<T>, Box<[T]>, Arc<[T]>);

impl<T: Merge> Merge for &[T] {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        borrow_merged(values[0], || merge_elements(choice, values, |items| items.len(), |items, k| &items[k]))
    }
}

impl<T: Merge, const N: usize> Merge for [T; N] {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        std::array::from_fn(|k| choice.part(values, Merger::of(), |items| &items[k]))
    }
}

macro_rules! merge_pointers {
    ($($ty:ty => $wrap:expr),+) => {$(
        impl<T: Merge> Merge for $ty {
            fn merge(choice: Choice, values: &[&Self]) -> Self {
                if values.iter().all(|value| std::ptr::eq::<T>(&***value, &**values[0])) {
                    return Self::clone(values[0]);
                }
                $wrap(choice.part(values, Merger::<T>::of(), |pointer| pointer))
            }
        }
    )+};
}

impl<T: Merge> Merge for &T {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        if values.iter().all(|value| std::ptr::eq::<T>(**value, *values[0])) {
            return values[0];
        }
        &borrow_merged(from_ref(*values[0]), || {
            vec![choice.part(values, Merger::<T>::of(), |pointer| pointer)]
        })[0]
    }
}

merge_pointers!(Box<T> => Box::new, Rc<T> => Rc::new, Arc<T> => Arc::new);

impl<T: Merge> Merge for Reverse<T> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        Self(choice.part(values, Merger::of(), |reversed| &reversed.0))
    }
}

macro_rules! merge_tuple {
    ($($item:ident $position:tt),+) => {
        impl<$($item: Merge),+> Merge for ($($item,)+) {
            fn merge(choice: Choice, values: &[&Self]) -> Self {
                ($(choice.part(values, Merger::of(), |tuple| &tuple.$position),)+)
            }
        }
    };
}

for_each_tuple!(merge_tuple);
