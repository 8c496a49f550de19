//! The twin of every array and matrix: the crate's own container, holding twins.
//!
//! Its generic code then does the arithmetic, which is recorded. A method that only reads, and whose arguments are
//! fixed, needs no twin: it is found on the [`Foreign`] that this dereferences to. What is added here is what has to
//! know about paths: indices that vary, and writes that only some paths make.

use std::fmt;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use smallvec::SmallVec;

use crate::ir::Prim;
use crate::trace::glue::Value;
use crate::trace::glue::indexing::{Element, element};
use crate::trace::record::{Owner, VARIES, Writing, frames, here, refuse};
use crate::trace::values::{
    Choice, ElementMut, Foreign, Int, Merge, Merger, Position, Sequence, SequenceMut, binary, constant,
    for_each_tuple, not_plain,
};

/// A length or a position on each axis.
pub(super) type Axes = SmallVec<[usize; 4]>;

/// A container with a position on each axis for each element.
pub trait Grid {
    /// An element.
    type Item;
    /// The length of each axis.
    fn lengths(&self) -> Axes;
    /// The element at these positions.
    fn item(&self, at: &[usize]) -> &Self::Item;
    /// A position for each axis, from an index that may have fewer.
    fn spread(&self, index: Vec<Int<usize>>) -> Vec<Int<usize>> {
        index
    }
}

/// A [`Grid`] that can be written to.
pub trait GridMut: Grid {
    /// The element at these positions.
    fn item_mut(&mut self, at: &[usize]) -> &mut Self::Item;
}

/// An array or a matrix of twins.
#[derive(Clone, Copy, Default)]
pub struct Dense<C>(Foreign<C>);

not_plain!([C] Dense<C>);

impl<C> Dense<C> {
    /// Wraps a container.
    pub fn of(container: C) -> Self {
        Self(Foreign(container))
    }

    pub(super) fn inner(&self) -> &C {
        &self.0.0
    }

    pub(super) fn inner_mut(&mut self) -> &mut C {
        &mut self.0.0
    }

    pub(super) fn into_container(self) -> C {
        self.0.0
    }
}

impl<C> Deref for Dense<C> {
    type Target = Foreign<C>;

    fn deref(&self) -> &Foreign<C> {
        &self.0
    }
}

impl<C> DerefMut for Dense<C> {
    fn deref_mut(&mut self) -> &mut Foreign<C> {
        &mut self.0
    }
}

/// The positions of the element that comes at this place in row-major order.
fn positions_of(mut place: usize, lengths: &[usize]) -> Axes {
    let mut at = Axes::from_slice(lengths);
    for position in at.iter_mut().rev() {
        (place, *position) = (place / *position, place % *position);
    }
    at
}

/// The elements in row-major order.
impl<C: Grid> Sequence for Foreign<C> {
    type Item = C::Item;

    fn count(&self) -> usize {
        self.0.lengths().iter().product()
    }

    fn at(&self, place: usize) -> &C::Item {
        self.0.item(&positions_of(place, &self.0.lengths()))
    }
}

impl<C: GridMut> SequenceMut for Foreign<C> {
    fn at_mut(&mut self, place: usize) -> &mut C::Item {
        let at = positions_of(place, &self.0.lengths());
        self.0.item_mut(&at)
    }
}

/// Runs the container's own arithmetic, which may add to temporaries that no other path sees.
#[track_caller]
pub(super) fn computing<R>(work: impl FnOnce() -> R) -> R {
    let _writing = Writing::to(Owner::TEMPORARY);
    work()
}

fn require_one_shape(first: &[usize], second: &[usize]) {
    if first != second {
        refuse(
            format!(
                "a condition or an index that {VARIES} chooses between arrays of shapes {first:?} and {second:?}"
            ),
            "give them the same shape, padding with a value that has no effect",
        );
    }
}

impl<C: GridMut<Item: Merge>> Dense<C> {
    /// Makes a change with the container's own code on every path, and takes it back on those that are not writing.
    #[track_caller]
    pub(super) fn update(&mut self, change: impl FnOnce(&mut C)) {
        let (writing, lengths) = (frames::writing(), self.inner().lengths());
        let kept = if writing.is_true() { 0 } else { self.0.count() };
        let before: Vec<C::Item> = (0..kept).map(|place| self.0.at(place).clone()).collect();
        computing(|| change(&mut self.0.0));
        if !writing.is_true() {
            require_one_shape(&lengths, &self.inner().lengths());
        }
        for (place, old) in before.into_iter().enumerate() {
            Merger::of().store(!writing, self.0.at_mut(place), old);
        }
    }
}

impl<C: GridMut<Item: Merge> + Clone> Merge for Dense<C> {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        values
            .iter()
            .for_each(|value| require_one_shape(&values[0].inner().lengths(), &value.inner().lengths()));
        let mut merged = values[0].clone();
        for place in 0..merged.0.count() {
            let items: Vec<&C::Item> = values.iter().map(|value| value.0.at(place)).collect();
            *merged.0.at_mut(place) = Merge::merge(choice, &items);
        }
        merged
    }
}

impl<C: fmt::Debug> fmt::Debug for Dense<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner().fmt(f)
    }
}

impl<C: fmt::Display> fmt::Display for Dense<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner().fmt(f)
    }
}

impl<C: PartialEq> PartialEq for Dense<C> {
    fn eq(&self, other: &Self) -> bool {
        self.inner() == other.inner()
    }
}

/// What indexes an array: a position on each axis.
pub trait Positions {
    /// The positions, first axis first.
    fn positions(self) -> Vec<Int<usize>>;
}

impl Positions for Int<usize> {
    fn positions(self) -> Vec<Self> {
        vec![self]
    }
}

impl<const N: usize> Positions for [Int<usize>; N] {
    fn positions(self) -> Vec<Int<usize>> {
        self.into()
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt),+) => {
        impl<$($item: Positions),+> Positions for ($($item,)+) {
            fn positions(self) -> Vec<Int<usize>> {
                [$(self.$position.positions()),+].concat()
            }
        }
    };
}

for_each_tuple!(tuple);

impl<C: Grid> Dense<C> {
    /// Where an index points on each axis, with that axis's length.
    #[track_caller]
    fn checked(&self, index: impl Positions) -> Vec<(Position, usize)> {
        here();
        let (positions, lengths) = (self.inner().spread(index.positions()), self.inner().lengths());
        if positions.len() != lengths.len() {
            let cause =
                format!("this array has {} axes, and the index has {}", lengths.len(), positions.len());
            refuse(cause, "give one position for each axis");
        }
        positions
            .into_iter()
            .zip(lengths)
            .map(|(position, len)| (Position::checked(position, len), len))
            .collect()
    }

    /// The positions of an element that is borrowed in place.
    #[track_caller]
    fn borrowed(&self, index: impl Positions) -> Axes {
        self.checked(index).into_iter().map(|(position, _)| position.in_place()).collect()
    }
}

/// The place in row-major order that these positions select, among the elements of their axes.
fn flattened(axes: impl Iterator<Item = (Position, usize)>) -> Position {
    let (place, count) = axes.fold((constant(0), 1), |(place, count), (position, len)| {
        let index = match position {
            Position::Known(known) => constant(known as i64),
            Position::Varying(gather) => gather.index,
        };
        (binary(Prim::IntAdd, binary(Prim::IntMul, place, constant(len as i64)), index), count * len)
    });
    Position::unchecked(place, count)
}

impl<'a, C: Grid<Item: Merge>> Value<&'a Dense<C>> {
    /// A container and a key that index it as `self[index]` reads.
    #[track_caller]
    pub fn view(mut self, index: impl Positions) -> Element<'a, C::Item> {
        let array = self.take();
        let axes = array.checked(index);
        // The read is one gather, over just the axes whose positions vary.
        let varying =
            || axes.iter().copied().filter(|(position, _)| matches!(position, Position::Varying(_)));
        let lengths: Axes = varying().map(|(_, len)| len).collect();
        element(flattened(varying()).read(Merger::of(), |place| {
            let mut chosen = positions_of(place, &lengths).into_iter();
            let on_axis = |(position, _): &(Position, usize)| match *position {
                Position::Known(known) => known,
                Position::Varying(_) => chosen.next().expect("each such axis has a position"),
            };
            array.inner().item(&axes.iter().map(on_axis).collect::<Axes>())
        }))
    }
}

impl<'a, C: GridMut<Item: Merge>> Value<&'a mut Dense<C>> {
    /// The target of an assignment to `self[index]`.
    #[track_caller]
    pub fn slot(mut self, index: impl Positions) -> ElementMut<'a, Foreign<C>> {
        let array = self.take();
        flattened(array.checked(index).into_iter()).write(&mut array.0, Merger::of())
    }
}

impl<C: Grid, P: Positions> Index<P> for Dense<C> {
    type Output = C::Item;

    #[track_caller]
    fn index(&self, index: P) -> &C::Item {
        self.inner().item(&self.borrowed(index))
    }
}

impl<C: GridMut, P: Positions> IndexMut<P> for Dense<C> {
    #[track_caller]
    fn index_mut(&mut self, index: P) -> &mut C::Item {
        let at = self.borrowed(index);
        self.0.0.item_mut(&at)
    }
}

// The macros assume that `map` and `from_fn` give a std collection, so they call these twins on the result.
impl<C: Grid> Dense<C> {
    /// The twin of `iter`.
    pub fn aad_iter<'a>(&'a self) -> <&'a C as IntoIterator>::IntoIter
    where
        &'a C: IntoIterator,
    {
        self.inner().into_iter()
    }

    /// The twin of `len`.
    pub fn aad_len(&self) -> Int<usize> {
        Int::new(self.0.count())
    }
}

impl<C: GridMut<Item: Merge>> Dense<C> {
    /// The twin of `swap`.
    #[track_caller]
    pub fn aad_swap(&mut self, first: impl Positions, second: impl Positions) {
        let (first, second) = (self.borrowed(first), self.borrowed(second));
        self.update(|grid| {
            let item = grid.item(&first).clone();
            let other = std::mem::replace(grid.item_mut(&second), item);
            *grid.item_mut(&first) = other;
        });
    }
}

macro_rules! iteration {
    ($([$($lifetime:tt)*] $dense:ty, $container:ty, |$this:ident| $inner:expr;)+) => {$(
        impl<$($lifetime)* C: Grid> IntoIterator for $dense
        where
            $container: IntoIterator,
        {
            type Item = <$container as IntoIterator>::Item;
            type IntoIter = <$container as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                let $this = self;
                $inner.into_iter()
            }
        }
    )+};
}

iteration! {
    [] Dense<C>, C, |array| array.0.0;
    ['a,] &'a Dense<C>, &'a C, |array| (&array.0.0);
    ['a,] &'a mut Dense<C>, &'a mut C, |array| (&mut array.0.0);
}

/// Gives the twins of one crate's containers the operators that those have, with each other and with numbers.
///
/// Each side's type comes with its generic parameters. `$map` applies a function to each element of the left one,
/// and gives a `$mapped` if `$bounds` hold.
macro_rules! operators {
    ($left:tt, $right:tt, $map:ident -> $mapped:ty, $bounds:tt; $($op:ident $method:ident, $assign:ident $assign_method:ident;)+) => {
        $(operators!(@each $left, $right, $map -> $mapped, $bounds, $op $method, $assign $assign_method);)+
        operators!(@negation $left, $map -> $mapped, $bounds);
    };
    (@each [[$($a:tt)*] $left:ty], [[$($b:tt)*] $right:ty], $map:ident -> $mapped:ty, $bounds:tt, $op:ident $method:ident, $assign:ident $assign_method:ident) => {
        operators!(@one [$($a)* $($b)*] $op $method, Dense<$left> => $left, Dense<$right> => $right, Dense::into_container, Dense::into_container);
        operators!(@one ['b, $($a)* $($b)*] $op $method, Dense<$left> => $left, &'b Dense<$right> => &'b $right, Dense::into_container, Dense::inner);
        operators!(@one ['a, $($a)* $($b)*] $op $method, &'a Dense<$left> => &'a $left, Dense<$right> => $right, Dense::inner, Dense::into_container);
        operators!(@one ['a, 'b, $($a)* $($b)*] $op $method, &'a Dense<$left> => &'a $left, &'b Dense<$right> => &'b $right, Dense::inner, Dense::inner);
        operators!(@scalar [$($a)*] $op $method, Dense<$left>, $map -> $mapped, $bounds);
        operators!(@scalar [$($a)*] $op $method, &Dense<$left>, $map -> $mapped, $bounds);
        operators!(@assign [$($a)*] $assign $assign_method, $left, Real => Real, std::convert::identity);
        operators!(@assign [$($a)* $($b)*] $assign $assign_method, $left, Dense<$right> => $right, Dense::into_container);
        operators!(@assign ['b, $($a)* $($b)*] $assign $assign_method, $left, &'b Dense<$right> => &'b $right, Dense::inner);
    };
    (@one [$($generics:tt)*] $op:ident $method:ident, $left:ty => $own_left:ty, $right:ty => $own_right:ty, $open_left:path, $open_right:path) => {
        impl<$($generics)*> std::ops::$op<$right> for $left
        where
            $own_left: std::ops::$op<$own_right>,
        {
            type Output = Dense<<$own_left as std::ops::$op<$own_right>>::Output>;

            #[track_caller]
            fn $method(self, other: $right) -> Self::Output {
                Dense::of(computing(|| std::ops::$op::$method($open_left(self), $open_right(other))))
            }
        }
    };
    (@scalar [$($generics:tt)*] $op:ident $method:ident, $array:ty, $map:ident -> $mapped:ty, [$($bounds:tt)*]) => {
        impl<$($generics)*> std::ops::$op<Real> for $array where $($bounds)* {
            type Output = Dense<$mapped>;

            #[track_caller]
            fn $method(self, number: Real) -> Self::Output {
                Dense::of(computing(|| $map(self.inner(), |item| std::ops::$op::$method(item, number))))
            }
        }

        impl<$($generics)*> std::ops::$op<$array> for Real where $($bounds)* {
            type Output = Dense<$mapped>;

            #[track_caller]
            fn $method(self, array: $array) -> Self::Output {
                Dense::of(computing(|| $map(array.inner(), |item| std::ops::$op::$method(self, item))))
            }
        }
    };
    (@assign [$($generics:tt)*] $assign:ident $method:ident, $left:ty, $right:ty => $own_right:ty, $open:path) => {
        impl<$($generics)*> std::ops::$assign<$right> for Dense<$left>
        where
            $left: std::ops::$assign<$own_right> + GridMut<Item = Real>,
        {
            #[track_caller]
            fn $method(&mut self, other: $right) {
                self.update(|array| std::ops::$assign::$method(array, $open(other)));
            }
        }
    };
    (@negation [$generics:tt $array:ty], $map:ident -> $mapped:ty, $bounds:tt) => {
        operators!(@neg $generics Dense<$array>, $map -> $mapped, $bounds);
        operators!(@neg $generics &Dense<$array>, $map -> $mapped, $bounds);
    };
    (@neg [$($generics:tt)*] $array:ty, $map:ident -> $mapped:ty, [$($bounds:tt)*]) => {
        impl<$($generics)*> std::ops::Neg for $array where $($bounds)* {
            type Output = Dense<$mapped>;

            #[track_caller]
            fn neg(self) -> Self::Output {
                Dense::of(computing(|| $map(self.inner(), std::ops::Neg::neg)))
            }
        }
    };
}

pub(super) use operators;
