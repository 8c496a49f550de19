//! Reading and writing `v[i]`.
//!
//! A read at an index that differs between paths is a gather, and a write is a choice at every place that the
//! index can reach. An index out of range fails only the live paths.

use std::cell::{Ref, RefMut};
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::rc::Rc;
use std::slice::from_ref;
use std::sync::{Arc, LazyLock};

use super::int::{bounds, equal, less};
use super::merge::borrow_merged;
use super::{Choice, Int, Integer, Merger, constant};
use crate::trace::record::{Raw, VARIES, frames, here, refuse, traps};

/// Elements at the positions `0..len`.
pub trait Sequence {
    /// An element.
    type Item;
    /// How many there are.
    fn count(&self) -> usize;
    /// The element at a position.
    fn at(&self, position: usize) -> &Self::Item;
}

/// A [`Sequence`] that can be written to.
pub trait SequenceMut: Sequence {
    /// The element at a position.
    fn at_mut(&mut self, position: usize) -> &mut Self::Item;
}

macro_rules! sequences {
    ($([$($more:tt)*] $ty:ty),+) => {$(
        impl<T, $($more)*> Sequence for $ty {
            type Item = T;

            fn count(&self) -> usize {
                self.len()
            }

            fn at(&self, position: usize) -> &T {
                &self[position]
            }
        }

        impl<T, $($more)*> SequenceMut for $ty {
            fn at_mut(&mut self, position: usize) -> &mut T {
                &mut self[position]
            }
        }
    )+};
}

sequences!([] [T], [] Vec<T>, [] VecDeque<T>, [const N: usize] [T; N]);

/// A pointer to a sequence is one too. `$mutable` is `SequenceMut` if the pointer allows writing.
macro_rules! pointers {
    ($([$($bounds:tt)*] $ty:ty $(: $mutable:ident)?),+) => {$(
        impl<S: Sequence + $($bounds)*> Sequence for $ty {
            type Item = S::Item;

            fn count(&self) -> usize {
                S::count(self)
            }

            fn at(&self, position: usize) -> &S::Item {
                S::at(self, position)
            }
        }

        $(impl<S: $mutable + ?Sized> $mutable for $ty {
            fn at_mut(&mut self, position: usize) -> &mut S::Item {
                S::at_mut(self, position)
            }
        })?
    )+};
}

pointers!([?Sized] &S, [?Sized] Rc<S>, [?Sized] Arc<S>, [?Sized] Ref<'_, S>, [] LazyLock<S>);
pointers!([?Sized] &mut S: SequenceMut, [?Sized] Box<S>: SequenceMut, [?Sized] RefMut<'_, S>: SequenceMut);

/// Where an index points, once the paths on which it is out of range are trapped.
#[derive(Clone, Copy)]
pub(crate) enum Position {
    Known(usize),
    Varying(Gather),
}

/// An index that differs between paths, with the first and the last position that its bounds let it select.
#[derive(Clone, Copy)]
pub(crate) struct Gather {
    pub index: Raw,
    first: usize,
    pub last: usize,
}

impl Gather {
    /// The element that each path selects. `at` is asked only for positions that the index can select.
    pub fn read<'a, T: 'a>(self, merger: Merger<T>, at: impl Fn(usize) -> &'a T) -> T {
        // Elements out of reach need not even have the same size, so one in reach stands in for them.
        let elements: Vec<&T> = (0..self.last + 1).map(|k| at(k.max(self.first))).collect();
        merger.merge(Choice::by_index(self.index), &elements)
    }
}

impl Position {
    pub fn checked(index: Int<usize>, len: usize) -> Self {
        if let Some(known) = index.known().filter(|&known| known < len) {
            frames::note_known_test();
            return Self::Known(known);
        }
        let index = index.known().map_or_else(|| index.raw(), |known| constant(known.saturated()));
        let message = format!("index out of bounds: the len is {len} but the index is {{}}");
        traps::trap(!less(index, constant(len.saturated())), &message, &[index]);
        Self::unchecked(index, len)
    }

    /// The position of an index that is in range on the paths that use the element.
    pub fn unchecked(index: Raw, len: usize) -> Self {
        if len == 0 {
            traps::no_value();
        }
        let range = bounds(index);
        let [first, last] = [range.low, range.high].map(|end| usize::try_from(end).unwrap_or(0).min(len - 1));
        if first == last { Self::Known(first) } else { Self::Varying(Gather { index, first, last }) }
    }

    /// The position of an element that is borrowed where it lies, which must be the same on every path.
    pub fn in_place(self) -> usize {
        let Self::Known(position) = self else {
            refuse(
                format!("this borrows an element in place, at an index that {VARIES}"),
                "read it with `let mut x = v[i].clone();`, and if you change it, store it with `v[i] = x;`",
            )
        };
        position
    }

    pub fn read<'a, T>(self, merger: Merger<T>, at: impl Fn(usize) -> &'a T) -> &'a T {
        match self {
            Self::Known(position) => at(position),
            Self::Varying(gather) => {
                &borrow_merged(from_ref(at(gather.first)), || vec![gather.read(merger, at)])[0]
            }
        }
    }

    pub fn write<S: SequenceMut + ?Sized>(self, items: &mut S, merger: Merger<S::Item>) -> ElementMut<'_, S> {
        let gathered = match self {
            Self::Known(_) => None,
            Self::Varying(gather) => Some(gather.read(merger, |k| items.at(k))),
        };
        ElementMut { items, position: self, gathered, merger }
    }
}

/// The element that one assignment writes to. Dropping it puts the element back.
pub struct ElementMut<'a, S: SequenceMut + ?Sized> {
    items: &'a mut S,
    position: Position,
    gathered: Option<S::Item>,
    merger: Merger<S::Item>,
}

impl<S: SequenceMut + ?Sized> Deref for ElementMut<'_, S> {
    type Target = S::Item;

    fn deref(&self) -> &S::Item {
        match (self.position, &self.gathered) {
            (Position::Known(position), _) => self.items.at(position),
            (_, gathered) => gathered.as_ref().expect("an element at a varying index is gathered"),
        }
    }
}

impl<S: SequenceMut + ?Sized> DerefMut for ElementMut<'_, S> {
    fn deref_mut(&mut self) -> &mut S::Item {
        match (self.position, &mut self.gathered) {
            (Position::Known(position), _) => self.items.at_mut(position),
            (_, gathered) => gathered.as_mut().expect("an element at a varying index is gathered"),
        }
    }
}

impl<S: SequenceMut + ?Sized> Drop for ElementMut<'_, S> {
    fn drop(&mut self) {
        if let (Position::Varying(gather), Some(element)) = (self.position, &self.gathered)
            && !std::thread::panicking()
        {
            for position in gather.first..=gather.last {
                let is_here = equal(gather.index, constant(position.saturated()));
                let merged = self.merger.select_from(is_here, element, self.items.at(position));
                *self.items.at_mut(position) = merged;
            }
        }
    }
}

#[track_caller]
pub(super) fn borrowed_position(index: Int<usize>, len: usize) -> usize {
    here();
    Position::checked(index, len).in_place()
}

/// Rust's own indexing, where the element may be borrowed mutably.
macro_rules! places {
    ($($ty:ty),+) => {$(
        impl<T> Index<Int<usize>> for $ty {
            type Output = T;

            #[track_caller]
            fn index(&self, index: Int<usize>) -> &T {
                self.at(borrowed_position(index, self.len()))
            }
        }

        impl<T> IndexMut<Int<usize>> for $ty {
            #[track_caller]
            fn index_mut(&mut self, index: Int<usize>) -> &mut T {
                self.at_mut(borrowed_position(index, self.len()))
            }
        }
    )+};
}

places!([T], Vec<T>, VecDeque<T>);
