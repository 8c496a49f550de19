//! The twins of nalgebra's vectors, matrices and views. Their factorisations are in `factorisations`.
#![allow(missing_docs, reason = "each method is the twin of the one that nalgebra has under its name")]

use nalgebra::allocator::Allocator;
use nalgebra::constraint::{SameNumberOfColumns, SameNumberOfRows, ShapeConstraint};
use nalgebra::{
    ArrayStorage, Const, DMatrix, DVector, DefaultAllocator, Dim, Dyn, Matrix, MatrixViewMut, OMatrix,
    RowDVector, SMatrix, Scalar, Storage, StorageMut, U1, VecStorage,
};

use super::dense::{Axes, Dense, Grid, GridMut, computing, operators};
use super::macros::associated;
use crate::trace::record::{here, limits};
use crate::trace::values::{Consumers, Int, Lift, Lower, Real, RealMethods, size};

type Length = Int<usize>;

impl<T: Scalar, R: Dim, C: Dim, S: Storage<T, R, C>> Grid for Matrix<T, R, C, S> {
    type Item = T;

    fn lengths(&self) -> Axes {
        Axes::from_slice(&[self.nrows(), self.ncols()])
    }

    fn item(&self, at: &[usize]) -> &T {
        &self[(at[0], at[1])]
    }

    // One position counts down each column in turn.
    fn spread(&self, index: Vec<Length>) -> Vec<Length> {
        match (&index[..], self.shape()) {
            (&[row], (0, _) | (_, 1)) => vec![row, Int::new(0)],
            (&[column], (1, _)) => vec![Int::new(0), column],
            (&[place], (rows, _)) => vec![place % Int::new(rows), place / Int::new(rows)],
            _ => index,
        }
    }
}

impl<T: Scalar, R: Dim, C: Dim, S: StorageMut<T, R, C>> GridMut for Matrix<T, R, C, S> {
    fn item_mut(&mut self, at: &[usize]) -> &mut T {
        &mut self[(at[0], at[1])]
    }
}

/// `Lift` and `Lower` for the matrices that own their elements.
macro_rules! owned {
    ($([$($generics:tt)*] $plain:ty => $twin:ty;)+) => {$(
        impl<$($generics)*> Lift for $plain {
            type Twin = Dense<$twin>;

            fn lift(&self) -> Self::Twin {
                Dense::of(self.map(Real::new))
            }
        }

        impl<$($generics)*> Lower for Dense<$twin> {
            type Plain = $plain;

            fn lower(&self) -> $plain {
                self.inner().map(Real::plain)
            }
        }
    )+};
}

type Fixed<T, const R: usize, const C: usize> = Matrix<T, Const<R>, Const<C>, ArrayStorage<T, R, C>>;
type Growable<T, R, C> = Matrix<T, R, C, VecStorage<T, R, C>>;

owned! {
    [const R: usize, const C: usize] Fixed<f64, R, C> => Fixed<Real, R, C>;
    [C: Dim] Growable<f64, Dyn, C> => Growable<Real, Dyn, C>;
    [const R: usize] Growable<f64, Const<R>, Dyn> => Growable<Real, Const<R>, Dyn>;
}

// On a twin, nalgebra's own methods give matrices and views of twins, which are wrapped again.
impl<R: Dim, C: Dim, S: Clone> Lift for Matrix<Real, R, C, S> {
    type Twin = Dense<Self>;

    fn lift(&self) -> Dense<Self> {
        Dense::of(self.clone())
    }
}

/// Declares the constructors of one kind of matrix. Each takes the lengths that its type leaves open.
macro_rules! constructors {
    ([$($generics:tt)*] $plain:ty => $own:ty, ($($len:ident),*), $rows:expr, $columns:expr) => {
        constructors!(@with [$($generics)*] $plain => $own, Dense<$own>, ($($len),*), {
            limits::check_length(1_usize $(.saturating_mul(size($len)))*);
            ($rows, $columns)
        });
    };
    (@with [$($generics:tt)*] $plain:ty => $own:ty, $twin:ty, ($($len:ident),*), $shape:expr) => {
        associated!(impl[$($generics)*] $plain => $twin {
            fn aad_zeros($($len: Length => usize),*) -> $twin => $plain {
                Self::aad_from_element($($len,)* Real::new(0.0))
            }
            fn aad_repeat($($len: Length => usize,)* item: Real => f64) -> $twin => $plain {
                Self::aad_from_element($($len,)* item)
            }
            fn aad_from_element($($len: Length => usize,)* item: Real => f64) -> $twin => $plain {
                let (rows, columns) = $shape;
                Dense::of(<$own>::from_element_generic(rows, columns, item))
            }
            fn aad_identity($($len: Length => usize),*) -> $twin => $plain {
                let (rows, columns) = $shape;
                Dense::of(<$own>::identity_generic(rows, columns))
            }
            fn aad_from_diagonal_element($($len: Length => usize,)* item: Real => f64) -> $twin => $plain {
                let (rows, columns) = $shape;
                Dense::of(<$own>::from_diagonal_element_generic(rows, columns, item))
            }
            fn aad_from_fn[F: FnMut(Length, Length) -> Real]($($len: Length => usize,)* item: F => fn(usize, usize) -> f64)
                -> $twin => $plain {
                let ((rows, columns), mut item) = ($shape, item);
                Dense::of(<$own>::from_fn_generic(rows, columns, |row, column| item(Int::new(row), Int::new(column))))
            }
            fn aad_from_iterator[I: IntoIterator<Item = Real>]($($len: Length => usize,)* items: I => Vec<f64>) -> $twin => $plain {
                let (rows, columns) = $shape;
                Dense::of(<$own>::from_iterator_generic(rows, columns, crate::trace::values::Unmasked::new(items)))
            }
        });
    };
}

/// Declares the constructors that take all the elements, and so need fewer lengths for a vector.
macro_rules! from_elements {
    ([$($generics:tt)*] $plain:ty => $own:ty, ($($len:ident),*)) => {
        associated!(impl[$($generics)*] $plain => Dense<$own> {
            fn aad_from_vec($($len: Length => usize,)* items: Vec<Real> => Vec<f64>) -> Dense<$own> => $plain {
                Dense::of(<$own>::from_vec($(size($len),)* items))
            }
            fn aad_from_row_slice['a]($($len: Length => usize,)* items: &'a [Real] => &'a [f64]) -> Dense<$own> => $plain {
                Dense::of(<$own>::from_row_slice($(size($len),)* items))
            }
            fn aad_from_column_slice['a]($($len: Length => usize,)* items: &'a [Real] => &'a [f64]) -> Dense<$own> => $plain {
                Dense::of(<$own>::from_column_slice($(size($len),)* items))
            }
        });
    };
}

constructors!([const R: usize, const C: usize,] Fixed<f64, R, C> => Fixed<Real, R, C>, (), Const::<R>, Const::<C>);
constructors!([] DMatrix<f64> => DMatrix<Real>, (rows, columns), Dyn(size(rows)), Dyn(size(columns)));
constructors!([] DVector<f64> => DVector<Real>, (rows), Dyn(size(rows)), Const::<1>);
constructors!([] RowDVector<f64> => RowDVector<Real>, (columns), Const::<1>, Dyn(size(columns)));
from_elements!([const R: usize, const C: usize,] Fixed<f64, R, C> => Fixed<Real, R, C>, ());
from_elements!([] DMatrix<f64> => DMatrix<Real>, (rows, columns));
from_elements!([] DVector<f64> => DVector<Real>, ());
from_elements!([] RowDVector<f64> => RowDVector<Real>, ());

/// Declares `new` for each small size, which takes the elements row by row.
macro_rules! componentwise {
    ($($rows:literal $columns:literal: $($item:ident)+;)+) => {$(
        associated!(impl[] SMatrix<f64, $rows, $columns> => Dense<SMatrix<Real, $rows, $columns>> {
            fn aad_new($($item: Real => f64),+) -> Dense<SMatrix<Real, $rows, $columns>> => SMatrix<f64, $rows, $columns> {
                Self::aad_from_row_slice(&[$($item),+])
            }
        });
    )+};
}

componentwise! {
    2 1: a b;
    3 1: a b c;
    4 1: a b c d;
    5 1: a b c d e;
    6 1: a b c d e f;
    1 2: a b;
    1 3: a b c;
    2 2: a b c d;
    2 3: a b c d e f;
    3 2: a b c d e f;
    3 3: a b c d e f g h i;
    4 4: a b c d e f g h i j k l m n o p;
}

associated!(impl[] DMatrix<f64> => Dense<DMatrix<Real>> {
    fn aad_from_diagonal['a](diagonal: &'a Dense<DVector<Real>> => &'a DVector<f64>) -> Dense<DMatrix<Real>> => DMatrix<f64> {
        Dense::of(DMatrix::from_diagonal(diagonal.inner()))
    }
});

associated!(impl[const N: usize,] Fixed<f64, N, N> => Dense<Fixed<Real, N, N>> {
    fn aad_from_diagonal['a](diagonal: &'a Dense<Fixed<Real, N, 1>> => &'a Fixed<f64, N, 1>) -> Dense<Fixed<Real, N, N>> => Fixed<f64, N, N> {
        Dense::of(Fixed::from_diagonal(diagonal.inner()))
    }
});

associated!(impl[] DVector<f64> => Dense<DVector<Real>> {
    fn aad_from(items: Vec<Real> => Vec<f64>) -> Dense<DVector<Real>> => DVector<f64> {
        items.into()
    }
});

associated!(impl[const N: usize,] Fixed<f64, N, 1> => Dense<Fixed<Real, N, 1>> {
    fn aad_from(items: [Real; N] => [f64; N]) -> Dense<Fixed<Real, N, 1>> => Fixed<f64, N, 1> {
        Dense::of(items.into())
    }
});

impl From<Vec<Real>> for Dense<DVector<Real>> {
    fn from(items: Vec<Real>) -> Self {
        Self::of(items.into())
    }
}

pub(super) type Traced<R, C, S> = Dense<Matrix<Real, R, C, S>>;

impl<R: Dim, C: Dim, S: Storage<Real, R, C>> Traced<R, C, S> {
    #[track_caller]
    pub fn aad_sum(&self) -> Real {
        self.inner().iter().aad_sum()
    }

    #[track_caller]
    pub fn aad_product(&self) -> Real {
        self.inner().iter().aad_product()
    }

    #[track_caller]
    pub fn aad_mean(&self) -> Real {
        self.aad_sum() / self.inner().len().max(1) as f64
    }

    #[track_caller]
    pub fn aad_variance(&self) -> Real {
        let mean = self.aad_mean();
        let squares: Real = self.inner().iter().map(|&item| (item - mean) * (item - mean)).aad_sum();
        squares / self.inner().len().max(1) as f64
    }

    #[track_caller]
    pub fn aad_max(&self) -> Real {
        here();
        self.inner().iter().copied().reduce(RealMethods::aad_max).unwrap_or_default()
    }

    #[track_caller]
    pub fn aad_min(&self) -> Real {
        here();
        self.inner().iter().copied().reduce(RealMethods::aad_min).unwrap_or_default()
    }

    #[track_caller]
    pub fn aad_dot<R2: Dim, C2: Dim, S2: Storage<Real, R2, C2>>(&self, other: &Traced<R2, C2, S2>) -> Real {
        assert_eq!(self.inner().shape(), other.inner().shape(), "the shapes in a dot product differ");
        self.inner().iter().zip(other.inner()).map(|(a, b)| a * b).aad_sum()
    }

    #[track_caller]
    pub fn aad_norm_squared(&self) -> Real {
        self.aad_dot(self)
    }

    #[track_caller]
    pub fn aad_norm(&self) -> Real {
        self.aad_norm_squared().aad_sqrt()
    }

    #[track_caller]
    pub fn aad_magnitude(&self) -> Real {
        self.aad_norm()
    }

    pub fn aad_fold<B>(&self, initial: B, step: impl FnMut(B, Real) -> B) -> B {
        self.inner().fold(initial, step)
    }
}

impl<R: Dim, C: Dim, S: Storage<Real, R, C>> Traced<R, C, S>
where
    DefaultAllocator: Allocator<R, C>,
{
    pub fn aad_into_owned(&self) -> Dense<OMatrix<Real, R, C>> {
        Dense::of(self.inner().clone_owned())
    }

    pub fn aad_map(&self, change: impl FnMut(Real) -> Real) -> Dense<OMatrix<Real, R, C>> {
        Dense::of(self.inner().map(change))
    }

    pub fn aad_zip_map<S2: Storage<Real, R, C>>(
        &self,
        other: &Traced<R, C, S2>,
        change: impl FnMut(Real, Real) -> Real,
    ) -> Dense<OMatrix<Real, R, C>> {
        Dense::of(self.inner().zip_map(other.inner(), change))
    }

    #[track_caller]
    pub fn aad_component_mul<S2: Storage<Real, R, C>>(
        &self,
        other: &Traced<R, C, S2>,
    ) -> Dense<OMatrix<Real, R, C>> {
        computing(|| self.aad_zip_map(other, |a, b| a * b))
    }

    #[track_caller]
    pub fn aad_component_div<S2: Storage<Real, R, C>>(
        &self,
        other: &Traced<R, C, S2>,
    ) -> Dense<OMatrix<Real, R, C>> {
        computing(|| self.aad_zip_map(other, |a, b| a / b))
    }

    #[track_caller]
    pub fn aad_scale(&self, factor: Real) -> Dense<OMatrix<Real, R, C>> {
        self * factor
    }

    #[track_caller]
    pub fn aad_add_scalar(&self, term: Real) -> Dense<OMatrix<Real, R, C>> {
        self + term
    }

    #[track_caller]
    pub fn aad_abs(&self) -> Dense<OMatrix<Real, R, C>> {
        computing(|| self.aad_map(RealMethods::aad_abs))
    }

    #[track_caller]
    pub fn aad_normalize(&self) -> Dense<OMatrix<Real, R, C>> {
        self / self.aad_norm()
    }
}

impl<R: Dim, C: Dim, S: StorageMut<Real, R, C>> Traced<R, C, S> {
    #[track_caller]
    pub fn aad_fill(&mut self, item: Real) {
        self.update(|matrix| matrix.fill(item));
    }

    #[track_caller]
    pub fn aad_fill_diagonal(&mut self, item: Real) {
        self.update(|matrix| matrix.fill_diagonal(item));
    }

    #[track_caller]
    pub fn aad_copy_from<R2: Dim, C2: Dim, S2: Storage<Real, R2, C2>>(&mut self, other: &Traced<R2, C2, S2>)
    where
        ShapeConstraint: SameNumberOfRows<R, R2> + SameNumberOfColumns<C, C2>,
    {
        self.update(|matrix| matrix.copy_from(other.inner()));
    }

    #[track_caller]
    pub fn aad_set_column<R2: Dim, S2: Storage<Real, R2, U1>>(
        &mut self,
        position: Length,
        column: &Traced<R2, U1, S2>,
    ) where
        ShapeConstraint: SameNumberOfRows<R, R2>,
    {
        self.aad_column_mut(position).aad_copy_from(column);
    }

    #[track_caller]
    pub fn aad_set_row<C2: Dim, S2: Storage<Real, U1, C2>>(
        &mut self,
        position: Length,
        row: &Traced<U1, C2, S2>,
    ) where
        ShapeConstraint: SameNumberOfColumns<C, C2>,
    {
        self.aad_row_mut(position).aad_copy_from(row);
    }

    #[track_caller]
    pub fn aad_scale_mut(&mut self, factor: Real) {
        self.update(|matrix| matrix.apply(|item| *item = *item * factor));
    }

    #[track_caller]
    pub fn aad_add_scalar_mut(&mut self, term: Real) {
        self.update(|matrix| matrix.apply(|item| *item = *item + term));
    }

    #[track_caller]
    pub fn aad_component_mul_assign<S2: Storage<Real, R, C>>(&mut self, other: &Traced<R, C, S2>) {
        self.update(|matrix| matrix.zip_apply(other.inner(), |item, factor| *item = *item * factor));
    }

    #[track_caller]
    pub fn aad_axpy<S2: Storage<Real, R, C>>(&mut self, a: Real, x: &Traced<R, C, S2>, b: Real) {
        // nalgebra does not read the old elements if their factor is 0.
        let is_dropped = b.known() == Some(0.0);
        self.update(|y| y.zip_apply(x.inner(), |y, x| *y = if is_dropped { a * x } else { a * x + b * *y }));
    }

    #[track_caller]
    pub fn aad_swap_rows(&mut self, first: Length, second: Length) {
        self.update(|matrix| matrix.swap_rows(size(first), size(second)));
    }

    #[track_caller]
    pub fn aad_swap_columns(&mut self, first: Length, second: Length) {
        self.update(|matrix| matrix.swap_columns(size(first), size(second)));
    }

    // These hand out references, and each write through one is masked where it is made.

    pub fn aad_apply(&mut self, change: impl FnMut(&mut Real)) {
        self.inner_mut().iter_mut().for_each(change);
    }

    #[track_caller]
    pub fn aad_column_mut(&mut self, position: Length) -> ViewMut<'_, R, U1, S::RStride, S::CStride> {
        Dense::of(self.inner_mut().column_mut(size(position)))
    }

    #[track_caller]
    pub fn aad_row_mut(&mut self, position: Length) -> ViewMut<'_, U1, C, S::RStride, S::CStride> {
        Dense::of(self.inner_mut().row_mut(size(position)))
    }
}

type ViewMut<'a, R, C, RowStride, ColumnStride> =
    Dense<MatrixViewMut<'a, Real, R, C, RowStride, ColumnStride>>;

fn mapped<R: Dim, C: Dim, S: Storage<Real, R, C>>(
    matrix: &Matrix<Real, R, C, S>,
    change: impl FnMut(Real) -> Real,
) -> OMatrix<Real, R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    matrix.map(change)
}

operators! {
    [[R: Dim, C: Dim, S: Storage<Real, R, C>,] Matrix<Real, R, C, S>],
    [[R2: Dim, C2: Dim, S2: Storage<Real, R2, C2>,] Matrix<Real, R2, C2, S2>],
    mapped -> OMatrix<Real, R, C>, [DefaultAllocator: Allocator<R, C>];
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}
