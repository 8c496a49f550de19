//! The twins of nalgebra's Cholesky and LU factorisations, and of what is solved with them.
//!
//! nalgebra's own code branches on the elements, so the elimination is written here with selects. A factorisation that
//! fails on a path is `None` there.
#![allow(missing_docs, reason = "each method is the twin of the one that nalgebra has under its name")]

use nalgebra::allocator::Allocator;
use nalgebra::{Cholesky, DefaultAllocator, Dim, OMatrix, Storage};

use super::dense::Dense;
use super::macros::forwarded;
use super::matrices::Traced;
use crate::ir::Prim;
use crate::trace::record::{Mask, here};
use crate::trace::values::{Choice, Lift, Merge, Merger, Opt, Real, RealMethods, select};

/// A matrix as its rows.
type Rows = Vec<Vec<Real>>;
type Owned<R, C> = Dense<OMatrix<Real, R, C>>;

fn rows_of<R: Dim, C: Dim, S: Storage<Real, R, C>>(matrix: &Traced<R, C, S>) -> Rows {
    matrix.inner().row_iter().map(|row| row.iter().copied().collect()).collect()
}

fn square<R: Dim, C: Dim, S: Storage<Real, R, C>>(matrix: &Traced<R, C, S>) -> Rows {
    assert!(matrix.inner().is_square(), "the matrix must be square");
    rows_of(matrix)
}

/// A matrix with these rows, of the same shape as `like`.
fn shaped<R: Dim, C: Dim, S: Storage<Real, R, C>>(rows: &Rows, like: &Traced<R, C, S>) -> Owned<R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    Dense::of(like.inner().map_with_location(|row, column, _| rows[row][column]))
}

fn identity(size: usize) -> Rows {
    (0..size).map(|row| (0..size).map(|column| Real::new(f64::from(row == column))).collect()).collect()
}

fn transposed(square: &Rows) -> Rows {
    (0..square.len()).map(|column| square.iter().map(|row| row[column]).collect()).collect()
}

fn has_no_zero_pivot(triangle: &Rows) -> Mask {
    triangle.iter().enumerate().fold(Mask::TRUE, |all, (k, row)| all & row[k].test(Prim::Ne, 0.0))
}

/// Solves a triangular system by substitution, for each column of `right`.
fn substituted(triangle: &Rows, is_lower: bool, mut right: Rows) -> Rows {
    assert_eq!(triangle.len(), right.len(), "the two sides of a system have different numbers of rows");
    let mut order: Vec<usize> = (0..triangle.len()).collect();
    if !is_lower {
        order.reverse();
    }
    for (step, &row) in order.iter().enumerate() {
        for column in 0..right[row].len() {
            let rest = order[..step]
                .iter()
                .fold(right[row][column], |rest, &k| rest - triangle[row][k] * right[k][column]);
            right[row][column] = rest / triangle[row][row];
        }
    }
    right
}

/// The lower triangle `L` for which `L L'` is the matrix, and where it exists. Only the matrix's lower triangle is read.
fn cholesky(mut matrix: Rows) -> (Rows, Mask) {
    let mut is_positive = Mask::TRUE;
    for column in 0..matrix.len() {
        for row in column..matrix.len() {
            let rest =
                (0..column).fold(matrix[row][column], |rest, k| rest - matrix[row][k] * matrix[column][k]);
            if row == column {
                is_positive = is_positive & rest.gt(0.0);
                matrix[row][column] = rest.aad_sqrt();
            } else {
                matrix[row][column] = rest / matrix[column][column];
                matrix[column][row] = Real::new(0.0);
            }
        }
    }
    (matrix, is_positive)
}

/// Gaussian elimination with partial pivoting, on rows that may have more columns after the square.
///
/// It gives the upper triangle, and the sign of the permutation. Each row in turn changes places with the pivot's on the
/// paths where its element is the larger.
fn eliminated(mut rows: Rows) -> (Rows, Real) {
    let mut sign = Real::new(1.0);
    for pivot in 0..rows.len() {
        let (above, below) = rows.split_at_mut(pivot + 1);
        let top = &mut above[pivot][pivot..];
        for row in below.iter_mut() {
            let is_larger = row[pivot].aad_abs().gt(top[0].aad_abs());
            top.iter_mut().zip(&mut row[pivot..]).for_each(|(a, b)| Merger::of().swap(is_larger, a, b));
            sign = select(is_larger, -sign, sign);
        }
        for row in below {
            // A pivot of 0 has only zeros below it, and leaves them as they are.
            let factor = row[pivot] / select(top[0].test(Prim::Eq, 0.0), Real::new(1.0), top[0]);
            row[pivot..]
                .iter_mut()
                .zip(&*top)
                .skip(1)
                .for_each(|(item, above)| *item = *item - factor * above);
        }
    }
    (rows, sign)
}

fn solved(matrix: &Rows, right: Rows) -> Opt<Rows> {
    assert_eq!(matrix.len(), right.len(), "the two sides of a system have different numbers of rows");
    let (mut triangle, _) =
        eliminated(matrix.iter().zip(right).map(|(row, more)| [&row[..], &more].concat()).collect());
    let right = triangle.iter_mut().map(|row| row.split_off(matrix.len())).collect();
    has_no_zero_pivot(&triangle).aad_then_some(substituted(&triangle, false, right))
}

fn diagonal_product(square: &Rows) -> Real {
    square.iter().enumerate().fold(Real::new(1.0), |product, (k, row)| product * row[k])
}

impl<D: Dim, S: Storage<Real, D, D>> Traced<D, D, S>
where
    DefaultAllocator: Allocator<D, D>,
{
    #[track_caller]
    pub fn aad_cholesky(&self) -> Opt<TracedCholesky<D>> {
        here();
        let (lower, exists) = cholesky(square(self));
        exists.aad_then_some(TracedCholesky(shaped(&lower, self)))
    }

    pub fn aad_lu(&self) -> TracedLu<D> {
        TracedLu(self.aad_into_owned())
    }

    #[track_caller]
    pub fn aad_try_inverse(&self) -> Opt<Owned<D, D>> {
        here();
        solved(&square(self), identity(self.inner().nrows())).aad_map(|inverse| shaped(&inverse, self))
    }

    #[track_caller]
    pub fn aad_determinant(&self) -> Real {
        here();
        let (triangle, sign) = eliminated(square(self));
        sign * diagonal_product(&triangle)
    }

    #[track_caller]
    pub fn aad_solve_lower_triangular<R: Dim, C: Dim, S2: Storage<Real, R, C>>(
        &self,
        right: &Traced<R, C, S2>,
    ) -> Opt<Owned<R, C>>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        self.solved_as_triangle(true, right)
    }

    #[track_caller]
    pub fn aad_solve_upper_triangular<R: Dim, C: Dim, S2: Storage<Real, R, C>>(
        &self,
        right: &Traced<R, C, S2>,
    ) -> Opt<Owned<R, C>>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        self.solved_as_triangle(false, right)
    }

    #[track_caller]
    fn solved_as_triangle<R: Dim, C: Dim, S2: Storage<Real, R, C>>(
        &self,
        is_lower: bool,
        right: &Traced<R, C, S2>,
    ) -> Opt<Owned<R, C>>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        here();
        let triangle = square(self);
        has_no_zero_pivot(&triangle)
            .aad_then_some(shaped(&substituted(&triangle, is_lower, rows_of(right)), right))
    }
}

/// The twin of `Cholesky`, which holds the lower triangle.
#[derive(Clone)]
pub struct TracedCholesky<D: Dim>(Owned<D, D>)
where
    DefaultAllocator: Allocator<D, D>;

impl<D: Dim> Lift for Cholesky<f64, D>
where
    DefaultAllocator: Allocator<D, D>,
{
    type Twin = TracedCholesky<D>;

    fn lift(&self) -> TracedCholesky<D> {
        TracedCholesky(Dense::of(self.l().map(Real::new)))
    }
}

impl<D: Dim> Merge for TracedCholesky<D>
where
    DefaultAllocator: Allocator<D, D>,
{
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        Self(choice.part(values, Merger::of(), |factor| &factor.0))
    }
}

impl<D: Dim> TracedCholesky<D>
where
    DefaultAllocator: Allocator<D, D>,
{
    #[track_caller]
    pub fn aad_new<S: Storage<Real, D, D>>(matrix: Traced<D, D, S>) -> Opt<Self> {
        matrix.aad_cholesky()
    }

    pub fn aad_l(&self) -> Owned<D, D> {
        self.0.clone()
    }

    pub fn aad_unpack(&self) -> Owned<D, D> {
        self.aad_l()
    }

    #[track_caller]
    pub fn aad_solve<R: Dim, C: Dim, S: Storage<Real, R, C>>(&self, right: &Traced<R, C, S>) -> Owned<R, C>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        shaped(&self.solved(rows_of(right)), right)
    }

    #[track_caller]
    pub fn aad_inverse(&self) -> Owned<D, D> {
        shaped(&self.solved(identity(self.0.inner().nrows())), &self.0)
    }

    #[track_caller]
    pub fn aad_determinant(&self) -> Real {
        here();
        diagonal_product(&rows_of(&self.0)).powi(2)
    }

    #[track_caller]
    fn solved(&self, right: Rows) -> Rows {
        here();
        let lower = rows_of(&self.0);
        substituted(&transposed(&lower), false, substituted(&lower, true, right))
    }
}

forwarded!(impl[D: Dim,] Cholesky<f64, D> => TracedCholesky<D> where [DefaultAllocator: Allocator<D, D>] {
    fn aad_new[S: Storage<Real, D, D>](matrix: Traced<D, D, S> => OMatrix<f64, D, D>) -> Opt<TracedCholesky<D>> => Option<Cholesky<f64, D>>;
});

/// The twin of `LU`. It holds the matrix and eliminates for each use, and the graph shares the steps that repeat.
#[derive(Clone)]
pub struct TracedLu<D: Dim>(Owned<D, D>)
where
    DefaultAllocator: Allocator<D, D>;

impl<D: Dim> TracedLu<D>
where
    DefaultAllocator: Allocator<D, D>,
{
    #[track_caller]
    pub fn aad_solve<R: Dim, C: Dim, S: Storage<Real, R, C>>(
        &self,
        right: &Traced<R, C, S>,
    ) -> Opt<Owned<R, C>>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        here();
        solved(&square(&self.0), rows_of(right)).aad_map(|solution| shaped(&solution, right))
    }

    #[track_caller]
    pub fn aad_try_inverse(&self) -> Opt<Owned<D, D>> {
        self.0.aad_try_inverse()
    }

    #[track_caller]
    pub fn aad_determinant(&self) -> Real {
        self.0.aad_determinant()
    }
}
