//! The twins of `ndarray` arrays, which can be read at a computed index.

use ndarray::{ArcArray, Array, ArrayBase, ArrayRef, ArrayView, Data, Dimension, RawData};

use super::Value;
use super::indexing::{Element, element};
use crate::ir::Prim;
use crate::trace::record::{here, refuse};
use crate::trace::values::{
    Foreign, Int, Lift, Lower, Merge, Merger, Position, Real, binary, constant, constants, for_each_tuple,
};

/// Maps the elements in row-major order, which ndarray's own `map` does not promise.
pub(crate) fn map_in_order<T, U, D: Dimension>(
    array: &ArrayRef<T, D>,
    map: impl FnMut(&T) -> U,
) -> Array<U, D> {
    Array::from_shape_vec(array.raw_dim(), array.iter().map(map).collect()).expect("each element is mapped")
}

macro_rules! lift_owned {
    ($($array:ident),+) => {$(
        impl<T: Lift, D: Dimension> Lift for $array<T, D> {
            type Twin = Foreign<Array<T::Twin, D>>;

            fn lift(&self) -> Self::Twin {
                Foreign(map_in_order(self, T::lift))
            }
        }
    )+};
}

lift_owned!(Array, ArcArray);

impl<T: Lower, D: Dimension> Lower for Foreign<Array<T, D>> {
    type Plain = Array<T::Plain, D>;

    fn lower(&self) -> Self::Plain {
        map_in_order(&self.0, T::lower)
    }
}

impl<'a, D: Dimension + 'a> Lift for ArrayView<'a, f64, D> {
    type Twin = Foreign<ArrayView<'a, Real, D>>;

    fn lift(&self) -> Self::Twin {
        let twins = constants::lasting_twins(&self.iter().copied().collect::<Vec<f64>>());
        Foreign(ArrayView::from_shape(self.raw_dim(), twins).expect("each element has a twin"))
    }
}

// On a twin, `row`, `column` and `view` give a view of twins, which is wrapped again.
impl<'a, D: Dimension> Lift for ArrayView<'a, Real, D> {
    type Twin = Foreign<Self>;

    fn lift(&self) -> Self::Twin {
        Foreign(self.clone())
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

impl<'a, T: Merge, S: Data + RawData<Elem = T>, D: Dimension> Value<&'a Foreign<ArrayBase<S, D, T>>> {
    /// A container and a key that index it as `self[index]` reads.
    #[track_caller]
    pub fn view(mut self, index: impl Positions) -> Element<'a, T> {
        here();
        let mut part = self.take().0.view().into_dyn();
        let positions = index.positions();
        if positions.len() != part.ndim() {
            let cause = format!("this array has {} axes, and the index has {}", part.ndim(), positions.len());
            refuse(cause, "give one position for each axis");
        }
        // The read is one gather, over just the axes whose positions vary.
        let mut flat = constant(0);
        for (axis, position) in positions.into_iter().enumerate() {
            let len = part.shape()[axis];
            match Position::checked(position, len) {
                Position::Known(known) => part.collapse_axis(ndarray::Axis(axis), known),
                Position::Varying(gather) => {
                    flat =
                        binary(Prim::IntAdd, binary(Prim::IntMul, flat, constant(len as i64)), gather.index);
                }
            }
        }
        let items: Vec<&T> = part.into_iter().collect();
        element(Position::unchecked(flat, items.len()).read(Merger::of(), |k| items[k]))
    }
}
