//! An op's arguments or results as one flat list of scalars, so that the rest of `ops` need not be generic.
//!
//! The scalars, of type `S`, are `Word`s for plain code and `Slot`s for a twin. What the Rust types leave open travels
//! beside them. So `(&[1.0, 2.0][..], "up", 3)` has the scalars `[1.0, 2.0, 3]`, the lengths `[2]` and the texts
//! `["up"]`.

use std::slice::Iter;

use aad_core::ir::Word;
use aad_core::trace::custom::{self, Slot};
use aad_core::trace::{Int, Integer, Mask, Pending, Real};

use super::{Element, PackedFn};
use crate::{Error, ErrorKind};

/// What some packed values hold besides their scalars.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// The length of each list, and for each `ndarray` its rank and then its dimensions.
    pub lengths: Vec<usize>,
    pub texts: Vec<String>,
}

impl Metadata {
    pub(crate) fn joined(parts: &[&Self]) -> Self {
        Self {
            lengths: parts.iter().flat_map(|part| &part.lengths).copied().collect(),
            texts: parts.iter().flat_map(|part| &part.texts).cloned().collect(),
        }
    }
}

/// Values of any types, flattened and laid end to end.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<S> {
    pub scalars: Vec<S>,
    pub meta: Metadata,
}

impl<S> Default for Packed<S> {
    fn default() -> Self {
        Self { scalars: Vec::new(), meta: Metadata::default() }
    }
}

impl<S: Copy> Packed<S> {
    #[inline]
    pub fn push<T: Pack<S> + ?Sized>(&mut self, value: &T) {
        value.pack_into(self);
    }

    #[must_use]
    pub fn with<T: Pack<S> + ?Sized>(mut self, value: &T) -> Self {
        self.push(value);
        self
    }

    pub fn reader(&self) -> Reader<'_, S> {
        Reader::new(&self.scalars, &self.meta)
    }

    pub(crate) fn joined(parts: &[&Self]) -> Self {
        let scalars = parts.iter().flat_map(|part| &part.scalars).copied().collect();
        Self { scalars, meta: Metadata::joined(&Vec::from_iter(parts.iter().map(|part| &part.meta))) }
    }

    /// Values of the same shapes, with other scalars.
    pub(crate) fn like<M>(&self, scalars: impl IntoIterator<Item = M>) -> Packed<M> {
        Packed { scalars: scalars.into_iter().collect(), meta: self.meta.clone() }
    }

    /// Calls a function with these values as its arguments.
    pub(crate) fn apply(&self, function: &PackedFn<S>) -> Self {
        let mut results = Self::default();
        function(&mut self.reader(), &mut results);
        results
    }

    pub(crate) fn clear(&mut self) {
        self.scalars.clear();
        self.meta.lengths.clear();
        self.meta.texts.clear();
    }
}

/// Takes packed values back out, as the types that they went in as.
pub struct Reader<'a, S> {
    scalars: Iter<'a, S>,
    lengths: Iter<'a, usize>,
    texts: Iter<'a, String>,
}

impl<'a, S: Copy> Reader<'a, S> {
    pub(crate) fn new(scalars: &'a [S], meta: &'a Metadata) -> Self {
        Self { scalars: scalars.iter(), lengths: meta.lengths.iter(), texts: meta.texts.iter() }
    }

    #[inline]
    pub fn read<T: Unpack<S>>(&mut self) -> T {
        T::unpack_from(self)
    }

    #[inline]
    fn scalar(&mut self) -> S {
        *self.scalars.next().expect("what is read was packed")
    }

    fn length(&mut self) -> usize {
        *self.lengths.next().expect("what is read was packed")
    }
}

/// A value that can be flattened into scalars of type `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to or from an op")]
pub trait Pack<S> {
    fn pack_into(&self, to: &mut Packed<S>);
}

/// A value that can be rebuilt from scalars of type `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to or from an op")]
pub trait Unpack<S>: Sized {
    fn unpack_from(from: &mut Reader<'_, S>) -> Self;
}

macro_rules! scalar {
    ([$($generics:tt)*] $ty:ty as $scalar:ty, |$value:ident| $pack:expr, |$from:ident| $unpack:expr) => {
        impl<$($generics)*> Pack<$scalar> for $ty {
            #[inline]
            fn pack_into(&self, to: &mut Packed<$scalar>) {
                let $value = *self;
                to.scalars.push($pack);
            }
        }

        impl<$($generics)*> Unpack<$scalar> for $ty {
            #[inline]
            fn unpack_from(from: &mut Reader<'_, $scalar>) -> Self {
                let $from = from.scalar();
                $unpack
            }
        }
    };
    ($($ty:ty),+) => {$(
        scalar!([] $ty as Word, |value| value.pack(), |word| Self::unpack(word));
        scalar!([] $ty as Slot, |value| constant(value), |slot| known(slot));
    )+};
}

scalar!(f64, f32, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
scalar!([] Real as Slot, |real| real.into(), |slot| slot.real());
scalar!([] Mask as Slot, |mask| mask.into(), |slot| slot.mask());
scalar!([T: Integer] Int<T> as Slot, |int| int.into(), |slot| slot.int());

fn constant<T: Element>(value: T) -> Slot {
    Slot::known(T::TYPE.ir().expect("a scalar has a type in the graph"), value.pack())
}

/// A twin asks for a plain scalar only where the type has no traced counterpart, so the slot must be a constant.
fn known<T: Element>(slot: Slot) -> T {
    T::unpack(slot.as_known().unwrap_or_else(|| {
        let error = Error::new(ErrorKind::Unsupported, format!("an `{}` cannot be traced", T::TYPE));
        custom::fail(error.help("write the op on `f64`; `Precision::F32` runs a payoff in single precision"))
    }))
}

impl<S, T: Pack<S> + ?Sized> Pack<S> for &T {
    fn pack_into(&self, to: &mut Packed<S>) {
        (**self).pack_into(to);
    }
}

impl<S, T: Pack<S>, const N: usize> Pack<S> for [T; N] {
    fn pack_into(&self, to: &mut Packed<S>) {
        self.iter().for_each(|item| item.pack_into(to));
    }
}

impl<S: Copy, T: Unpack<S>, const N: usize> Unpack<S> for [T; N] {
    fn unpack_from(from: &mut Reader<'_, S>) -> Self {
        std::array::from_fn(|_| from.read())
    }
}

impl<S, T: Pack<S>> Pack<S> for [T] {
    fn pack_into(&self, to: &mut Packed<S>) {
        to.meta.lengths.push(self.len());
        self.iter().for_each(|item| item.pack_into(to));
    }
}

impl<S, T: Pack<S>> Pack<S> for Vec<T> {
    fn pack_into(&self, to: &mut Packed<S>) {
        self[..].pack_into(to);
    }
}

impl<S: Copy, T: Unpack<S>> Unpack<S> for Vec<T> {
    fn unpack_from(from: &mut Reader<'_, S>) -> Self {
        (0..from.length()).map(|_| from.read()).collect()
    }
}

impl<S> Pack<S> for str {
    fn pack_into(&self, to: &mut Packed<S>) {
        to.meta.texts.push(self.to_owned());
    }
}

impl<S> Pack<S> for String {
    fn pack_into(&self, to: &mut Packed<S>) {
        self[..].pack_into(to);
    }
}

impl<S> Unpack<S> for String {
    fn unpack_from(from: &mut Reader<'_, S>) -> Self {
        from.texts.next().expect("what is read was packed").clone()
    }
}

impl<A> Pack<Slot> for Pending<A> {
    fn pack_into(&self, _: &mut Packed<Slot>) {
        unreachable!("a rule that has no twin is called, and never traced")
    }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use aad_core::trace::Dense;
    use ndarray::{Array, ArrayD, Dimension};

    use super::{Pack, Packed, Reader, Slot, Unpack};

    impl<C: Pack<Slot>> Pack<Slot> for Dense<C> {
        fn pack_into(&self, to: &mut Packed<Slot>) {
            C::pack_into(self, to);
        }
    }

    impl<C: Unpack<Slot>> Unpack<Slot> for Dense<C> {
        fn unpack_from(from: &mut Reader<'_, Slot>) -> Self {
            Self::of(from.read())
        }
    }

    impl<S, T: Pack<S>, D: Dimension> Pack<S> for Array<T, D> {
        fn pack_into(&self, to: &mut Packed<S>) {
            to.meta.lengths.push(self.ndim());
            to.meta.lengths.extend(self.shape());
            self.iter().for_each(|item| item.pack_into(to));
        }
    }

    impl<S: Copy, T: Unpack<S>, D: Dimension> Unpack<S> for Array<T, D> {
        fn unpack_from(from: &mut Reader<'_, S>) -> Self {
            let shape: Vec<usize> = (0..from.length()).map(|_| from.length()).collect();
            let array = ArrayD::from_shape_simple_fn(shape, || from.read());
            array.into_dimensionality().expect("the rank was checked")
        }
    }
}

/// Calls a macro for each size of tuple, with a type name and a position for each item.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::ops::definition::for_each_tuple!($implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 M 11);
    };
    ($implement:ident [$($done:tt)*] $item:ident $position:tt $($rest:tt)*) => {
        $implement!($($done)* $item $position);
        $crate::ops::definition::for_each_tuple!($implement [$($done)* $item $position] $($rest)*);
    };
    ($implement:ident [$($done:tt)*]) => {};
}

pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($item:ident $position:tt)+) => {
        impl<S, $($item: Pack<S>),+> Pack<S> for ($($item,)+) {
            fn pack_into(&self, to: &mut Packed<S>) {
                $(self.$position.pack_into(to);)+
            }
        }

        impl<S: Copy, $($item: Unpack<S>),+> Unpack<S> for ($($item,)+) {
            fn unpack_from(from: &mut Reader<'_, S>) -> Self {
                ($(from.read::<$item>(),)+)
            }
        }
    };
}

for_each_tuple!(tuple);

// An op may have no inputs.
impl<S: Copy> Unpack<S> for () {
    fn unpack_from(_: &mut Reader<'_, S>) {}
}
