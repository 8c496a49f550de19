//! Picks what `items[key]` means from the container's type: a gather, a masked write, or the type's own indexing.

use std::ops::IndexMut;

use super::Value;
use crate::trace::record::{VARIES, arena, here, refuse};
use crate::trace::values::{
    ElementMut, Int, Integer, Lift, Merge, Merger, Plain, Position, Sequence, SequenceMut, for_each_tuple,
};

/// Borrows what is indexed, looking through one reference so that a `&mut` need not be declared `mut`.
pub trait BorrowIndexed {
    /// Borrows it for reading.
    fn __shared(&self) -> &Self {
        self
    }

    /// Borrows it for writing.
    fn __unique(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> BorrowIndexed for T {}

/// An element, as a container and a key for Rust's own indexing.
pub(crate) type Element<'a, T> = (&'a [T; 1], usize);

pub(crate) fn element<T>(item: &T) -> Element<'_, T> {
    (std::array::from_ref(item), 0)
}

impl<'a, S: Sequence<Item: Merge> + ?Sized> Value<&'a S> {
    /// A container and a key that index it as `self[index]` reads.
    #[track_caller]
    pub fn view(mut self, index: Int<usize>) -> Element<'a, S::Item> {
        here();
        let items = self.take();
        element(Position::checked(index, items.count()).read(Merger::of(), |k| items.at(k)))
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
            Position::Varying(gather) => {
                let gathered = || {
                    let twins: Vec<T> = (0..=gather.last).map(|k| items.at(k).lift()).collect();
                    vec![gather.read(Merger::of(), |k| &twins[k])]
                };
                &arena::copied(items.at(0), gathered)[0]
            }
        })
    }
}

/// The third choice for [`Value::view`].
pub trait ViewPlain<'a, S> {
    /// A plain container takes a plain key.
    fn view<K: PlainKey>(&self, key: K) -> (&'a S, K::Plain);
}

impl<'a, S: Plain> ViewPlain<'a, S> for Value<&'a S> {
    #[track_caller]
    fn view<K: PlainKey>(&self, key: K) -> (&'a S, K::Plain) {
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
    pub fn slot(mut self, index: Int<usize>) -> ElementMut<'a, S> {
        here();
        let items = self.take();
        Position::checked(index, items.count()).write(items, Merger::of())
    }
}

/// The second choice for [`Value::slot`].
pub trait SlotUnmergeable<'a, S: SequenceMut + ?Sized> {
    /// The elements cannot be merged, so the index must be known.
    fn slot(self, index: Int<usize>) -> ElementMut<'a, S>;
}

impl<'a, S: SequenceMut + ?Sized> SlotUnmergeable<'a, S> for Value<&'a mut S> {
    #[track_caller]
    fn slot(mut self, index: Int<usize>) -> ElementMut<'a, S> {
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
pub trait PlainKey {
    /// The plain key.
    type Plain;
    /// The plain key, which must be known.
    fn plain_key(self) -> Self::Plain;
}

impl<T: Integer> PlainKey for Int<T> {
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

impl<K: ?Sized> PlainKey for &K {
    type Plain = Self;

    fn plain_key(self) -> Self {
        self
    }
}

impl<K: PlainKey, const N: usize> PlainKey for [K; N] {
    type Plain = [K::Plain; N];

    fn plain_key(self) -> Self::Plain {
        self.map(K::plain_key)
    }
}

macro_rules! tuple_key {
    ($($item:ident $position:tt),+) => {
        impl<$($item: PlainKey),+> PlainKey for ($($item,)+) {
            type Plain = ($($item::Plain,)+);

            fn plain_key(self) -> Self::Plain {
                ($(self.$position.plain_key(),)+)
            }
        }
    };
}

for_each_tuple!(tuple_key);
