//! An op's arguments or results as one flat list of scalars, so that the rest of this module needs no types.
//!
//! The scalars are words for plain code and slots for a twin. What the types alone do not say, such as a
//! slice's length, travels beside them in a [`Form`].

use std::slice::Iter;

use aad_core::ir::Word;
use aad_core::trace::custom::{self, Slot};
use aad_core::trace::{Foreign, Int, Integer, Mask, Pending, Real};

use super::Element;
use crate::{Error, ErrorKind};

/// The lengths and the texts in some values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Form {
    /// A list's length, or an array's rank and then its dimensions.
    pub lengths: Vec<usize>,
    /// Each string.
    pub texts: Vec<String>,
}

impl Form {
    /// These forms, end to end.
    pub(crate) fn joined(parts: &[&Self]) -> Self {
        Self {
            lengths: parts.iter().flat_map(|part| &part.lengths).copied().collect(),
            texts: parts.iter().flat_map(|part| &part.texts).cloned().collect(),
        }
    }
}

/// Some values, end to end.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<L> {
    /// Their scalars.
    pub leaves: Vec<L>,
    /// The rest.
    pub form: Form,
}

impl<L> Default for Packed<L> {
    fn default() -> Self {
        Self { leaves: Vec::new(), form: Form::default() }
    }
}

impl<L: Copy> Packed<L> {
    /// Appends a value.
    #[inline]
    pub fn push<T: Pack<L> + ?Sized>(&mut self, value: &T) {
        value.pack_into(self);
    }

    /// The same, with one more value.
    #[must_use]
    pub fn with<T: Pack<L> + ?Sized>(mut self, value: &T) -> Self {
        self.push(value);
        self
    }

    /// Reads the values from the start.
    pub fn reader(&self) -> Reader<'_, L> {
        Reader::new(&self.leaves, &self.form)
    }

    pub(crate) fn joined(parts: &[&Self]) -> Self {
        let forms: Vec<&Form> = parts.iter().map(|part| &part.form).collect();
        Self {
            leaves: parts.iter().flat_map(|part| &part.leaves).copied().collect(),
            form: Form::joined(&forms),
        }
    }

    /// Other scalars in the same form.
    pub(crate) fn like<M>(&self, leaves: impl IntoIterator<Item = M>) -> Packed<M> {
        Packed { leaves: leaves.into_iter().collect(), form: self.form.clone() }
    }

    pub(crate) fn clear(&mut self) {
        self.leaves.clear();
        self.form.lengths.clear();
        self.form.texts.clear();
    }
}

/// Takes packed values back out, as the types that they went in as.
pub struct Reader<'a, L> {
    leaves: Iter<'a, L>,
    lengths: Iter<'a, usize>,
    texts: Iter<'a, String>,
}

impl<'a, L: Copy> Reader<'a, L> {
    pub(crate) fn new(leaves: &'a [L], form: &'a Form) -> Self {
        Self { leaves: leaves.iter(), lengths: form.lengths.iter(), texts: form.texts.iter() }
    }

    /// The next value.
    #[inline]
    pub fn read<T: Unpack<L>>(&mut self) -> T {
        T::unpack_from(self)
    }

    #[inline]
    fn leaf(&mut self) -> L {
        *self.leaves.next().expect("what is read was packed")
    }

    fn length(&mut self) -> usize {
        *self.lengths.next().expect("what is read was packed")
    }
}

/// A value that can be flattened into scalars of type `L`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to or from an op")]
pub trait Pack<L> {
    /// Appends it.
    fn pack_into(&self, to: &mut Packed<L>);
}

/// A value that can be rebuilt from scalars of type `L`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to or from an op")]
pub trait Unpack<L>: Sized {
    /// Takes it.
    fn unpack_from(from: &mut Reader<'_, L>) -> Self;
}

macro_rules! leaf {
    ([$($generics:tt)*] $ty:ty as $leaf:ty, |$value:ident| $pack:expr, |$from:ident| $unpack:expr) => {
        impl<$($generics)*> Pack<$leaf> for $ty {
            #[inline]
            fn pack_into(&self, to: &mut Packed<$leaf>) {
                let $value = *self;
                to.leaves.push($pack);
            }
        }

        impl<$($generics)*> Unpack<$leaf> for $ty {
            #[inline]
            fn unpack_from(from: &mut Reader<'_, $leaf>) -> Self {
                let $from = from.leaf();
                $unpack
            }
        }
    };
    ($($ty:ty),+) => {$(
        leaf!([] $ty as Word, |value| value.pack(), |word| Self::unpack(word));
        leaf!([] $ty as Slot, |value| constant(value), |slot| known(slot));
    )+};
}

leaf!(f64, f32, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
leaf!([] Real as Slot, |real| real.into(), |slot| slot.real());
leaf!([] Mask as Slot, |mask| mask.into(), |slot| slot.mask());
leaf!([T: Integer] Int<T> as Slot, |int| int.into(), |slot| slot.int());

fn constant<T: Element>(value: T) -> Slot {
    Slot::known(T::TYPE.ir().expect("a scalar is no text"), value.pack())
}

/// A twin holds a plain scalar only if its type has no twin.
fn known<T: Element>(slot: Slot) -> T {
    T::unpack(slot.as_known().unwrap_or_else(|| {
        let error = Error::new(ErrorKind::Unsupported, format!("an `{}` cannot be traced", T::TYPE));
        custom::fail(error.help("write the op on `f64`; `Precision::F32` runs a payoff in single precision"))
    }))
}

impl<L, T: Pack<L> + ?Sized> Pack<L> for &T {
    fn pack_into(&self, to: &mut Packed<L>) {
        (**self).pack_into(to);
    }
}

impl<L, T: Pack<L>, const N: usize> Pack<L> for [T; N] {
    fn pack_into(&self, to: &mut Packed<L>) {
        self.iter().for_each(|item| item.pack_into(to));
    }
}

impl<L: Copy, T: Unpack<L>, const N: usize> Unpack<L> for [T; N] {
    fn unpack_from(from: &mut Reader<'_, L>) -> Self {
        std::array::from_fn(|_| from.read())
    }
}

impl<L, T: Pack<L>> Pack<L> for [T] {
    fn pack_into(&self, to: &mut Packed<L>) {
        to.form.lengths.push(self.len());
        self.iter().for_each(|item| item.pack_into(to));
    }
}

impl<L, T: Pack<L>> Pack<L> for Vec<T> {
    fn pack_into(&self, to: &mut Packed<L>) {
        self[..].pack_into(to);
    }
}

impl<L: Copy, T: Unpack<L>> Unpack<L> for Vec<T> {
    fn unpack_from(from: &mut Reader<'_, L>) -> Self {
        (0..from.length()).map(|_| from.read()).collect()
    }
}

impl<L> Pack<L> for str {
    fn pack_into(&self, to: &mut Packed<L>) {
        to.form.texts.push(self.to_owned());
    }
}

impl<L> Pack<L> for String {
    fn pack_into(&self, to: &mut Packed<L>) {
        self[..].pack_into(to);
    }
}

impl<L> Unpack<L> for String {
    fn unpack_from(from: &mut Reader<'_, L>) -> Self {
        from.texts.next().expect("what is read was packed").clone()
    }
}

impl<C: Pack<Slot>> Pack<Slot> for Foreign<C> {
    fn pack_into(&self, to: &mut Packed<Slot>) {
        self.0.pack_into(to);
    }
}

impl<C: Unpack<Slot>> Unpack<Slot> for Foreign<C> {
    fn unpack_from(from: &mut Reader<'_, Slot>) -> Self {
        Self(from.read())
    }
}

impl<A> Pack<Slot> for Pending<A> {
    fn pack_into(&self, _: &mut Packed<Slot>) {
        unreachable!("a rule that has no twin is called, and never traced")
    }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{Array, ArrayD, Dimension};

    use super::{Pack, Packed, Reader, Unpack};

    impl<L, T: Pack<L>, D: Dimension> Pack<L> for Array<T, D> {
        fn pack_into(&self, to: &mut Packed<L>) {
            to.form.lengths.push(self.ndim());
            to.form.lengths.extend(self.shape());
            self.iter().for_each(|item| item.pack_into(to));
        }
    }

    impl<L: Copy, T: Unpack<L>, D: Dimension> Unpack<L> for Array<T, D> {
        fn unpack_from(from: &mut Reader<'_, L>) -> Self {
            let shape: Vec<usize> = (0..from.length()).map(|_| from.length()).collect();
            let array = ArrayD::from_shape_simple_fn(shape, || from.read());
            array.into_dimensionality().expect("the rank was checked")
        }
    }
}

/// Calls a macro for each size of tuple, with a type name and a position for each item.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::ops::packed::for_each_tuple!($implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 M 11);
    };
    ($implement:ident [$($done:tt)*] $item:ident $position:tt $($rest:tt)*) => {
        $implement!($($done)* $item $position);
        $crate::ops::packed::for_each_tuple!($implement [$($done)* $item $position] $($rest)*);
    };
    ($implement:ident [$($done:tt)*]) => {};
}

pub(super) use for_each_tuple;

macro_rules! tuple {
    ($($item:ident $position:tt)+) => {
        impl<L, $($item: Pack<L>),+> Pack<L> for ($($item,)+) {
            fn pack_into(&self, to: &mut Packed<L>) {
                $(self.$position.pack_into(to);)+
            }
        }

        impl<L: Copy, $($item: Unpack<L>),+> Unpack<L> for ($($item,)+) {
            fn unpack_from(from: &mut Reader<'_, L>) -> Self {
                ($(from.read::<$item>(),)+)
            }
        }
    };
}

for_each_tuple!(tuple);
