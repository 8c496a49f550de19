//! Fields that are nalgebra's vectors and matrices. Dimensions are shape, and elements are visited row by row.

use nalgebra::allocator::Allocator;
use nalgebra::{
    ArrayStorage, Const, DefaultAllocator, Dim, Dyn, Matrix, OMatrix, Scalar, Storage, VecStorage,
};

use super::{Aspect, Cursor, Field, Source, Step, Visitor};
use crate::Estimate;
use crate::trace::{Dense, Real};

fn positions((rows, columns): (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

fn map_by_rows<T: Scalar, R: Dim, C: Dim, S: Storage<f64, R, C>>(
    matrix: &Matrix<f64, R, C, S>,
    mut map: impl FnMut(&f64) -> T,
) -> OMatrix<T, R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    let (rows, columns) = matrix.shape_generic();
    OMatrix::from_row_iterator_generic(rows, columns, positions(matrix.shape()).map(|at| map(&matrix[at])))
}

macro_rules! matrix {
    ($([$($generics:tt)*] $rows:ty, $columns:ty, $storage:ty;)+) => {$(
        impl<$($generics)*> Field for Matrix<f64, $rows, $columns, $storage> {
            type Greeks = OMatrix<Estimate, $rows, $columns>;
            type Traced = Dense<OMatrix<Real, $rows, $columns>>;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                visitor.shape(Aspect::Dimensions, &self.shape());
                let is_vector = [<$rows>::try_to_usize(), <$columns>::try_to_usize()].contains(&Some(1));
                for at in positions(self.shape()) {
                    visitor.part(if is_vector { Step::Index(at.0 + at.1) } else { Step::Key(&at) }, &self[at]);
                }
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                *self = map_by_rows(self, |_| values.take());
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                map_by_rows(self, |_| estimates.take())
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                Dense::of(map_by_rows(self, |item| item.traced(source)))
            }
        }
    )+};
}

matrix! {
    [const R: usize, const C: usize] Const<R>, Const<C>, ArrayStorage<f64, R, C>;
    [C: Dim] Dyn, C, VecStorage<f64, Dyn, C>;
    [const R: usize] Const<R>, Dyn, VecStorage<f64, Const<R>, Dyn>;
}
