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

use super::int::{bounds, constant, equal, less};
use super::merge::borrow_merged;
use super::recorder::{here, refuse};
use super::scalar::{Raw, VARIES};
use super::{Choice, Int, Integer, Lift, Merge, Merger, Plain, Value, arena, frames, traps};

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

macro_rules! pointers {
    ($($shared:ty),+; $($unique:ty),+) => {
        pointers!(@read $($shared,)+ $($unique),+);
        $(impl<S: SequenceMut + ?Sized> SequenceMut for $unique {
            fn at_mut(&mut self, position: usize) -> &mut S::Item {
                S::at_mut(self, position)
            }
        })+
    };
    (@read $($ty:ty),+) => {$(
        impl<S: Sequence + ?Sized> Sequence for $ty {
            type Item = S::Item;

            fn count(&self) -> usize {
                S::count(self)
            }

            fn at(&self, position: usize) -> &S::Item {
                S::at(self, position)
            }
        }
    )+};
}

pointers!(&S, Rc<S>, Arc<S>, Ref<'_, S>; &mut S, Box<S>, RefMut<'_, S>);

impl<S: Sequence> Sequence for LazyLock<S> {
    type Item = S::Item;

    fn count(&self) -> usize {
        S::count(self)
    }

    fn at(&self, position: usize) -> &S::Item {
        S::at(self, position)
    }
}

/// Where an index points, once the paths on which it is out of range are trapped.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Known(usize),
    Varying(Raw),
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

    /// For an index that is in range on the paths that use the element.
    pub fn unchecked(index: Raw, len: usize) -> Self {
        if len == 0 {
            traps::no_value();
        }
        let reach = reach(index, len);
        if reach.len() == 1 { Self::Known(reach.start) } else { Self::Varying(index) }
    }

    pub fn read<'a, T>(self, len: usize, merger: Merger<T>, at: impl Fn(usize) -> &'a T) -> &'a T {
        match self {
            Self::Known(position) => at(position),
            Self::Varying(index) => {
                let first = from_ref(at(reach(index, len).start));
                &borrow_merged(first, || vec![gather(index, len, merger, at)])[0]
            }
        }
    }

    pub fn write<S: SequenceMut + ?Sized>(self, items: &mut S, merger: Merger<S::Item>) -> Slot<'_, S> {
        let gathered = match self {
            Self::Known(_) => None,
            Self::Varying(index) => Some(gather(index, items.count(), merger, |k| items.at(k))),
        };
        Slot { items, position: self, gathered, merger }
    }
}

/// The positions that an index can select; there is at least one.
fn reach(index: Raw, len: usize) -> std::ops::Range<usize> {
    let range = bounds(index);
    let [first, last] = [range.low, range.high].map(|end| usize::try_from(end).unwrap_or(0).min(len - 1));
    first..last + 1
}

fn gather<'a, T: 'a>(index: Raw, len: usize, merger: Merger<T>, at: impl Fn(usize) -> &'a T) -> T {
    // Elements out of reach need not even have the same size, so one in reach stands in for them.
    let reach = reach(index, len);
    let elements: Vec<&T> = (0..reach.end).map(|k| at(k.max(reach.start))).collect();
    merger.merge(Choice::by_index(index), &elements)
}

/// The element that one assignment writes to. Dropping it puts the element back.
pub struct Slot<'a, S: SequenceMut + ?Sized> {
    items: &'a mut S,
    position: Position,
    gathered: Option<S::Item>,
    merger: Merger<S::Item>,
}

impl<S: SequenceMut + ?Sized> Deref for Slot<'_, S> {
    type Target = S::Item;

    fn deref(&self) -> &S::Item {
        match (self.position, &self.gathered) {
            (Position::Known(position), _) => self.items.at(position),
            (_, gathered) => gathered.as_ref().expect("a varying slot holds its element"),
        }
    }
}

impl<S: SequenceMut + ?Sized> DerefMut for Slot<'_, S> {
    fn deref_mut(&mut self) -> &mut S::Item {
        match (self.position, &mut self.gathered) {
            (Position::Known(position), _) => self.items.at_mut(position),
            (_, gathered) => gathered.as_mut().expect("a varying slot holds its element"),
        }
    }
}

impl<S: SequenceMut + ?Sized> Drop for Slot<'_, S> {
    fn drop(&mut self) {
        if let (Position::Varying(index), Some(element)) = (self.position, &self.gathered)
            && !std::thread::panicking()
        {
            for position in reach(index, self.items.count()) {
                let is_here = equal(index, constant(position.saturated()));
                let merged = self.merger.select_from(is_here, element, self.items.at(position));
                *self.items.at_mut(position) = merged;
            }
        }
    }
}

/// Borrows what is indexed, looking through one reference so that a `&mut` need not be declared `mut`.
pub trait Borrow {
    /// Shared.
    fn aad_shared(&self) -> &Self {
        self
    }

    /// Unique.
    fn aad_unique(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Borrow for T {}

/// An element, as a container and a key for Rust's own indexing.
pub(super) type Element<'a, T> = (&'a [T; 1], usize);

pub(super) fn element<T>(item: &T) -> Element<'_, T> {
    (std::array::from_ref(item), 0)
}

impl<'a, S: Sequence<Item: Merge> + ?Sized> Value<&'a S> {
    /// A container and a key that index it as `self[index]` reads.
    #[track_caller]
    pub fn view(mut self, index: Int<usize>) -> Element<'a, S::Item> {
        here();
        let items = self.take();
        element(Position::checked(index, items.count()).read(items.count(), Merger::of(), |k| items.at(k)))
    }
}

/// The second choice for [`Value::view`].
pub trait ViewLifted<'a, T> {
    /// Reads a plain sequence, such as a constant table.
    fn view(self, index: Int<usize>) -> Element<'a, T>;
}

impl<'a, T: Merge + 'a, S: Sequence<Item: Lift<Twin = T>> + ?Sized> ViewLifted<'a, T> for Value<&'a S> {
    #[track_caller]
    fn view(mut self, index: Int<usize>) -> Element<'a, T> {
        here();
        let items = self.take();
        element(match Position::checked(index, items.count()) {
            Position::Known(position) => Lift::lift(&items.at(position)),
            Position::Varying(index) => {
                let gathered = || {
                    let twins: Vec<T> =
                        (0..reach(index, items.count()).end).map(|k| items.at(k).lift()).collect();
                    vec![gather(index, items.count(), Merger::of(), |k| &twins[k])]
                };
                &arena::copied(items.at(0), gathered)[0]
            }
        })
    }
}

/// The third choice for [`Value::view`].
pub trait ViewPlain<'a, S> {
    /// A plain container takes a plain key.
    fn view<K: Key>(&self, key: K) -> (&'a S, K::Plain);
}

impl<'a, S: Plain> ViewPlain<'a, S> for Value<&'a S> {
    #[track_caller]
    fn view<K: Key>(&self, key: K) -> (&'a S, K::Plain) {
        here();
        (self.get(), key.plain_key())
    }
}

/// The last choice for [`Value::view`].
pub trait ViewOther<'a, S: ?Sized> {
    /// A twin takes the key as it is.
    fn view<K>(&mut self, key: K) -> (&'a S, K);
}

impl<'a, S: ?Sized> ViewOther<'a, S> for Value<&'a S> {
    fn view<K>(&mut self, key: K) -> (&'a S, K) {
        (self.take(), key)
    }
}

impl<'a, S: SequenceMut<Item: Merge> + ?Sized> Value<&'a mut S> {
    /// The target of an assignment to `self[index]`.
    #[track_caller]
    pub fn slot(mut self, index: Int<usize>) -> Slot<'a, S> {
        here();
        let items = self.take();
        Position::checked(index, items.count()).write(items, Merger::of())
    }
}

/// The second choice for [`Value::slot`].
pub trait SlotUnmergeable<'a, S: SequenceMut + ?Sized> {
    /// The index must be known.
    fn slot(self, index: Int<usize>) -> Slot<'a, S>;
}

impl<'a, S: SequenceMut + ?Sized> SlotUnmergeable<'a, S> for Value<&'a mut S> {
    #[track_caller]
    fn slot(mut self, index: Int<usize>) -> Slot<'a, S> {
        here();
        let items = self.take();
        Position::checked(index, items.count()).write(items, Merger::refusing())
    }
}

/// The last choice for [`Value::slot`].
pub trait SlotOther<'a, S: ?Sized> {
    /// The type's own indexing.
    fn slot<K>(&mut self, key: K) -> &'a mut S::Output
    where
        S: IndexMut<K>;
}

impl<'a, S: ?Sized> SlotOther<'a, S> for Value<&'a mut S> {
    #[track_caller]
    fn slot<K>(&mut self, key: K) -> &'a mut S::Output
    where
        S: IndexMut<K>,
    {
        &mut self.take()[key]
    }
}

/// What a plain container can be indexed by.
pub trait Key {
    /// The plain key.
    type Plain;
    /// The plain key, which must be known.
    fn plain_key(self) -> Self::Plain;
}

impl<T: Integer> Key for Int<T> {
    type Plain = T;

    fn plain_key(self) -> T {
        self.known().unwrap_or_else(|| {
            refuse(
                format!("this index {VARIES}, but the elements are not differentiable"),
                "put `#[differentiable]` on the type of the elements, or index a `Vec` of numbers",
            )
        })
    }
}

impl<K: ?Sized> Key for &K {
    type Plain = Self;

    fn plain_key(self) -> Self {
        self
    }
}

impl<K: Key, const N: usize> Key for [K; N] {
    type Plain = [K::Plain; N];

    fn plain_key(self) -> Self::Plain {
        self.map(K::plain_key)
    }
}

macro_rules! tuple_key {
    ($($item:ident $position:tt),+) => {
        impl<$($item: Key),+> Key for ($($item,)+) {
            type Plain = ($($item::Plain,)+);

            fn plain_key(self) -> Self::Plain {
                ($(self.$position.plain_key(),)+)
            }
        }
    };
}

super::for_each_tuple!(tuple_key);

#[track_caller]
pub(super) fn borrowed_position(index: Int<usize>, len: usize) -> usize {
    here();
    match Position::checked(index, len) {
        Position::Known(position) => position,
        Position::Varying(_) => refuse(
            format!("this borrows an element in place, at an index that {VARIES}"),
            "read it with `let mut x = v[i].clone();`, and if you change it, store it with `v[i] = x;`",
        ),
    }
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
