//! The twins of ndarray's arrays and views.
#![allow(missing_docs, reason = "each method is the twin of the one that ndarray has under its name")]

use ndarray::linalg::Dot;
use ndarray::{
    ArcArray, Array, Array1, Array2, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Data, DataMut,
    Dimension, Ix1, Ix2, RemoveAxis, ScalarOperand, ShapeBuilder, ShapeError, SliceArg,
};

use super::dense::{Axes, Dense, Grid, GridMut, computing, operators};
use super::macros::associated;
use crate::trace::record::{here, limits};
use crate::trace::values::{
    Consumers, Int, Lift, Lower, Merge, Opt, Real, TracedResult, constants, not_lifted, size,
};

/// Maps the elements in row-major order, which ndarray's own `map` does not promise.
pub(crate) fn map_in_order<T, U, D: Dimension>(
    array: &ArrayRef<T, D>,
    map: impl FnMut(&T) -> U,
) -> Array<U, D> {
    Array::from_shape_vec(array.raw_dim(), array.iter().map(map).collect()).expect("each element is mapped")
}

impl ScalarOperand for Real {}

fn index<D: Dimension>(at: &[usize]) -> D {
    let mut index = D::zeros(at.len());
    index.slice_mut().copy_from_slice(at);
    index
}

impl<T, S: Data<Elem = T>, D: Dimension> Grid for ArrayBase<S, D, T> {
    type Item = T;

    fn lengths(&self) -> Axes {
        self.shape().into()
    }

    fn item(&self, at: &[usize]) -> &T {
        &self[index::<D>(at)]
    }
}

impl<T, S: DataMut<Elem = T>, D: Dimension> GridMut for ArrayBase<S, D, T> {
    fn item_mut(&mut self, at: &[usize]) -> &mut T {
        &mut self[index::<D>(at)]
    }
}

/// Implements `Lift`, given the plain type's generic parameters, the container of its twin and how to make that.
macro_rules! lift {
    ($([$($generics:tt)*] $plain:ty => $container:ty, |$array:pat_param| $made:expr;)+) => {$(
        impl<$($generics)* D: Dimension> Lift for $plain {
            type Twin = Dense<$container>;

            fn lift(&self) -> Self::Twin {
                let $array = self;
                $made
            }
        }
    )+};
}

lift! {
    [T: Lift,] Array<T, D> => Array<T::Twin, D>, |array| Dense::of(map_in_order(array, T::lift));
    [T: Lift,] ArcArray<T, D> => Array<T::Twin, D>, |array| Dense::of(map_in_order(array, T::lift));
    ['a,] ArrayViewMut<'a, f64, D> => ArrayViewMut<'a, Real, D>, |_| not_lifted();
    ['a,] ArrayView<'a, f64, D> => ArrayView<'a, Real, D>, |view| {
        let twins = constants::lasting_twins(&view.iter().copied().collect::<Vec<f64>>());
        Dense::of(ArrayView::from_shape(view.raw_dim(), twins).expect("each element has a twin"))
    };
    // On a twin, ndarray's own methods give arrays and views of twins, which are wrapped again.
    [] Array<Real, D> => Self, |array| Dense::of(array.clone());
    ['a,] ArrayView<'a, Real, D> => Self, |view| Dense::of(view.clone());
}

impl<T: Lower, D: Dimension> Lower for Dense<Array<T, D>> {
    type Plain = Array<T::Plain, D>;

    fn lower(&self) -> Self::Plain {
        map_in_order(self.inner(), T::lower)
    }
}

/// The twin of `Axis`.
#[derive(Clone, Copy)]
pub struct TracedAxis(pub Int<usize>);

impl Lift for Axis {
    type Twin = TracedAxis;

    fn lift(&self) -> TracedAxis {
        TracedAxis(self.0.lift())
    }
}

impl Lower for TracedAxis {
    type Plain = Axis;

    fn lower(&self) -> Axis {
        Axis(size(self.0))
    }
}

/// The twin of a shape.
pub trait Lengths<D> {
    /// The plain shape.
    type Plain: ShapeBuilder<Dim = D>;
    /// The shape, which must be the same on every path and within the limit on lengths.
    fn checked(self) -> D;
}

macro_rules! lengths {
    ($($dimension:ty: $($twin:ty => $plain:ty),+;)+) => {$($(
        impl Lengths<$dimension> for $twin {
            type Plain = $plain;

            fn checked(self) -> $dimension {
                let lengths: Axes = super::dense::Positions::positions(self).into_iter().map(size).collect();
                limits::check_length(lengths.iter().fold(1, |count: usize, &len| count.saturating_mul(len)));
                index(&lengths)
            }
        }
    )+)+};
}

type Length = Int<usize>;

lengths! {
    Ix1: Length => usize, (Length,) => (usize,), [Length; 1] => [usize; 1];
    Ix2: (Length, Length) => (usize, usize), [Length; 2] => [usize; 2];
    ndarray::Ix3: (Length, Length, Length) => (usize, usize, usize), [Length; 3] => [usize; 3];
}

// `raw_dim` gives a plain shape.
impl<const N: usize> Lengths<Self> for ndarray::Dim<[usize; N]>
where
    Self: Dimension,
{
    type Plain = Self;

    fn checked(self) -> Self {
        self
    }
}

type Owned<D> = Dense<Array<Real, D>>;
type Pattern<D> = <<D as Dimension>::Pattern as Lift>::Twin;

associated!(impl[D: Dimension<Pattern: Lift>,] Array<f64, D> => Owned<D> {
    fn aad_zeros[S: Lengths<D>](shape: S => S::Plain) -> Owned<D> => Array<f64, D> {
        Self::aad_from_elem(shape, Real::new(0.0))
    }
    fn aad_ones[S: Lengths<D>](shape: S => S::Plain) -> Owned<D> => Array<f64, D> {
        Self::aad_from_elem(shape, Real::new(1.0))
    }
    fn aad_from_elem[S: Lengths<D>](shape: S => S::Plain, item: Real => f64) -> Owned<D> => Array<f64, D> {
        Dense::of(Array::from_elem(shape.checked(), item))
    }
    fn aad_from_shape_fn[S: Lengths<D>, F: FnMut(Pattern<D>) -> Real](shape: S => S::Plain, item: F => fn(D::Pattern) -> f64)
        -> Owned<D> => Array<f64, D> {
        let mut item = item;
        Dense::of(Array::from_shape_fn(shape.checked(), |at| item(at.lift())))
    }
    fn aad_from_shape_simple_fn[S: Lengths<D>, F: FnMut() -> Real](shape: S => S::Plain, item: F => fn() -> f64)
        -> Owned<D> => Array<f64, D> {
        Dense::of(Array::from_shape_simple_fn(shape.checked(), item))
    }
    fn aad_from_shape_vec[S: Lengths<D>](shape: S => S::Plain, items: Vec<Real> => Vec<f64>)
        -> TracedResult<Owned<D>, ShapeError> => Result<Array<f64, D>, ShapeError> {
        Array::from_shape_vec(shape.checked(), items).map(Dense::of).into()
    }
});

associated!(impl[] Array1<f64> => Owned<Ix1> {
    fn aad_from_vec(items: Vec<Real> => Vec<f64>) -> Owned<Ix1> => Array1<f64> {
        items.into()
    }
    fn aad_from(items: Vec<Real> => Vec<f64>) -> Owned<Ix1> => Array1<f64> {
        items.into()
    }
    fn aad_from_iter[I: IntoIterator<Item = Real>](items: I => Vec<f64>) -> Owned<Ix1> => Array1<f64> {
        items.into_iter().aad_collect()
    }
    fn aad_linspace(first: Real => f64, last: Real => f64, count: Length => usize) -> Owned<Ix1> => Array1<f64> {
        Dense::of(Array::linspace(first, last, count.checked()[0]))
    }
});

associated!(impl[] Array2<f64> => Owned<Ix2> {
    fn aad_eye(count: Length => usize) -> Owned<Ix2> => Array2<f64> {
        Dense::of(Array::eye((count, count).checked()[0]))
    }
    fn aad_from_diag['a, S: Data<Elem = Real>](diagonal: &'a Dense<ArrayBase<S, Ix1, Real>> => &'a Array1<f64>) -> Owned<Ix2> => Array2<f64> {
        Dense::of(Array::from_diag(diagonal.inner()))
    }
});

impl<T> From<Vec<T>> for Dense<Array1<T>> {
    fn from(items: Vec<T>) -> Self {
        Self::of(items.into())
    }
}

impl<T> FromIterator<T> for Dense<Array1<T>> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::of(Array::from_iter(items))
    }
}

/// What a product gives: a number, or an array.
pub trait Product {
    /// Its twin.
    type Twin;
    /// Wraps an array.
    fn wrapped(self) -> Self::Twin;
}

impl Product for Real {
    type Twin = Self;

    fn wrapped(self) -> Self {
        self
    }
}

impl<D> Product for Array<Real, D> {
    type Twin = Dense<Self>;

    fn wrapped(self) -> Dense<Self> {
        Dense::of(self)
    }
}

impl<T: Clone, S: Data<Elem = T>, D: Dimension> Dense<ArrayBase<S, D, T>> {
    pub fn to_owned(&self) -> Dense<Array<T, D>> {
        Dense::of(self.inner().to_owned())
    }

    #[track_caller]
    pub fn aad_insert_axis(self, axis: TracedAxis) -> Dense<ArrayBase<S, D::Larger, T>> {
        Dense::of(self.into_container().insert_axis(axis.lower()))
    }

    pub fn aad_map<U>(&self, change: impl FnMut(&T) -> U) -> Dense<Array<U, D>> {
        Dense::of(self.inner().map(change))
    }

    pub fn aad_mapv<U>(&self, change: impl FnMut(T) -> U) -> Dense<Array<U, D>> {
        Dense::of(self.inner().mapv(change))
    }

    pub fn aad_mapv_into(&self, change: impl FnMut(T) -> T) -> Dense<Array<T, D>> {
        self.aad_mapv(change)
    }

    pub fn aad_fold<B>(&self, initial: B, step: impl FnMut(B, &T) -> B) -> B {
        self.inner().fold(initial, step)
    }

    pub fn aad_for_each(&self, action: impl FnMut(&T)) {
        self.inner().for_each(action);
    }

    pub fn aad_indexed_iter(&self) -> impl Iterator<Item = (Pattern<D>, &T)>
    where
        D::Pattern: Lift,
    {
        self.inner().indexed_iter().map(|(at, item)| (at.lift(), item))
    }

    pub fn aad_rows(&self) -> impl Iterator<Item = Dense<ArrayView<'_, T, Ix1>>> {
        self.inner().rows().into_iter().map(Dense::of)
    }

    pub fn aad_columns(&self) -> impl Iterator<Item = Dense<ArrayView<'_, T, Ix1>>> {
        self.inner().columns().into_iter().map(Dense::of)
    }

    #[track_caller]
    pub fn aad_map_axis<U>(
        &self,
        axis: TracedAxis,
        mut change: impl FnMut(Dense<ArrayView<'_, T, Ix1>>) -> U,
    ) -> Dense<Array<U, D::Smaller>>
    where
        D: RemoveAxis,
    {
        here();
        Dense::of(self.inner().map_axis(axis.lower(), |lane| change(Dense::of(lane))))
    }
}

/// Declares the twins of methods that apply a method of `f64` to each element.
macro_rules! elementwise {
    ($($name:ident($($arg:ident: $ty:ty),*))+) => {$(
        #[track_caller]
        pub fn $name(&self $(, $arg: $ty)*) -> Owned<D> {
            here();
            self.aad_mapv(|item| crate::trace::values::RealMethods::$name(item $(, $arg)*))
        }
    )+};
}

impl<S: Data<Elem = Real>, D: Dimension> Dense<ArrayBase<S, D, Real>> {
    elementwise!(aad_exp() aad_ln() aad_sqrt() aad_abs() aad_recip() aad_powi(exponent: Int<i32>) aad_powf(exponent: Real));
    elementwise!(aad_clamp(least: Real, greatest: Real));

    #[track_caller]
    pub fn aad_sum(&self) -> Real {
        computing(|| self.inner().sum())
    }

    #[track_caller]
    pub fn aad_product(&self) -> Real {
        computing(|| self.inner().product())
    }

    #[track_caller]
    pub fn aad_mean(&self) -> Opt<Real> {
        computing(|| self.inner().mean().into())
    }

    #[track_caller]
    pub fn aad_var(&self, degrees_lost: Real) -> Real {
        computing(|| self.inner().var(degrees_lost))
    }

    #[track_caller]
    pub fn aad_std(&self, degrees_lost: Real) -> Real {
        self.aad_var(degrees_lost).sqrt()
    }

    #[track_caller]
    pub fn aad_mean_axis(&self, axis: TracedAxis) -> Opt<Owned<D::Smaller>>
    where
        D: RemoveAxis,
    {
        computing(|| self.inner().mean_axis(axis.lower()).map(Dense::of).into())
    }

    #[track_caller]
    pub fn aad_dot<R: Data<Elem = Real>, E: Dimension, P: Product>(
        &self,
        other: &Dense<ArrayBase<R, E, Real>>,
    ) -> P::Twin
    where
        ArrayRef<Real, D>: Dot<ArrayRef<Real, E>, Output = P>,
    {
        computing(|| Dot::dot(&**self.inner(), &**other.inner()).wrapped())
    }
}

impl<T: Merge, S: DataMut<Elem = T>, D: Dimension> Dense<ArrayBase<S, D, T>> {
    #[track_caller]
    pub fn aad_fill(&mut self, item: T) {
        self.update(|array| array.fill(item));
    }

    #[track_caller]
    pub fn aad_assign<R: Data<Elem = T>, E: Dimension>(&mut self, other: &Dense<ArrayBase<R, E, T>>) {
        self.update(|array| array.assign(other.inner()));
    }

    #[track_caller]
    pub fn aad_mapv_inplace(&mut self, change: impl FnMut(T) -> T) {
        self.update(|array| array.mapv_inplace(change));
    }

    // These hand out references, and each write through one is masked where it is made.

    pub fn aad_map_inplace(&mut self, change: impl FnMut(&mut T)) {
        self.inner_mut().map_inplace(change);
    }

    pub fn aad_zip_mut_with<U, R: Data<Elem = U>, E: Dimension>(
        &mut self,
        other: &Dense<ArrayBase<R, E, U>>,
        change: impl FnMut(&mut T, &U),
    ) {
        self.inner_mut().zip_mut_with(other.inner(), change);
    }

    pub fn aad_indexed_iter_mut(&mut self) -> impl Iterator<Item = (Pattern<D>, &mut T)>
    where
        D::Pattern: Lift,
    {
        self.inner_mut().indexed_iter_mut().map(|(at, item)| (at.lift(), item))
    }

    pub fn aad_as_slice_mut(&mut self) -> Opt<&mut [T]> {
        self.inner_mut().as_slice_mut().into()
    }

    pub fn aad_diag_mut(&mut self) -> Dense<ArrayViewMut<'_, T, Ix1>> {
        Dense::of(self.inner_mut().diag_mut())
    }

    pub fn aad_view_mut(&mut self) -> Dense<ArrayViewMut<'_, T, D>> {
        Dense::of(self.inner_mut().view_mut())
    }

    pub fn aad_slice_mut<I: SliceArg<D>>(&mut self, part: I) -> Dense<ArrayViewMut<'_, T, I::OutDim>> {
        Dense::of(self.inner_mut().slice_mut(part))
    }

    pub fn aad_rows_mut(&mut self) -> impl Iterator<Item = Dense<ArrayViewMut<'_, T, Ix1>>> {
        self.inner_mut().rows_mut().into_iter().map(Dense::of)
    }

    pub fn aad_columns_mut(&mut self) -> impl Iterator<Item = Dense<ArrayViewMut<'_, T, Ix1>>> {
        self.inner_mut().columns_mut().into_iter().map(Dense::of)
    }
}

impl<T: Merge, S: DataMut<Elem = T>, D: RemoveAxis> Dense<ArrayBase<S, D, T>> {
    #[track_caller]
    pub fn aad_index_axis_mut(
        &mut self,
        axis: TracedAxis,
        position: Length,
    ) -> Dense<ArrayViewMut<'_, T, D::Smaller>> {
        Dense::of(self.inner_mut().index_axis_mut(axis.lower(), size(position)))
    }

    #[track_caller]
    pub fn aad_row_mut(&mut self, position: Length) -> Dense<ArrayViewMut<'_, T, D::Smaller>> {
        self.aad_index_axis_mut(Axis(0).lift(), position)
    }

    #[track_caller]
    pub fn aad_column_mut(&mut self, position: Length) -> Dense<ArrayViewMut<'_, T, D::Smaller>> {
        self.aad_index_axis_mut(Axis(1).lift(), position)
    }

    pub fn aad_axis_iter_mut(
        &mut self,
        axis: TracedAxis,
    ) -> impl Iterator<Item = Dense<ArrayViewMut<'_, T, D::Smaller>>> {
        self.inner_mut().axis_iter_mut(axis.lower()).map(Dense::of)
    }

    pub fn aad_outer_iter_mut(&mut self) -> impl Iterator<Item = Dense<ArrayViewMut<'_, T, D::Smaller>>> {
        self.aad_axis_iter_mut(Axis(0).lift())
    }
}

impl<S: DataMut<Elem = Real>, D: Dimension> Dense<ArrayBase<S, D, Real>> {
    #[track_caller]
    pub fn aad_scaled_add<R: Data<Elem = Real>, E: Dimension>(
        &mut self,
        factor: Real,
        other: &Dense<ArrayBase<R, E, Real>>,
    ) {
        self.update(|array| array.scaled_add(factor, other.inner()));
    }
}

fn mapped<S: Data<Elem = Real>, D: Dimension>(
    array: &ArrayBase<S, D, Real>,
    change: impl FnMut(Real) -> Real,
) -> Array<Real, D> {
    array.mapv(change)
}

operators! {
    [[S: Data<Elem = Real>, D: Dimension,] ArrayBase<S, D, Real>],
    [[R: Data<Elem = Real>, E: Dimension,] ArrayBase<R, E, Real>],
    mapped -> Array<Real, D>, [];
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}
