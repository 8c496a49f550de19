//! Roots and linear systems.

use aad_core::ir::root::find_root;
use aad_core::trace::traced_root;

use crate::{Real, differentiable};

/// The root of `f` between `low` and `high`, to a few ulp. `f` must have opposite signs at the two.
///
/// Its first and second derivatives are those of the implicit function, whatever steps the search took.
///
/// ```
/// let yearly = aad::math::root(|rate| (1.0 + rate).powi(2) - 1.21, 0.0, 1.0);
/// assert!((yearly - 0.1).abs() < 1e-15);
/// ```
///
/// # Panics
/// If the bracket is not finite or has no change of sign, or if `f` is NaN or jumps across 0. That fails a run.
#[differentiable(__library)]
#[track_caller]
#[allow(
    clippy::redundant_closure,
    reason = "a closure among the arguments tells the macros to call the twin, and never the plain function"
)]
pub fn root(f: impl Fn(f64) -> f64, low: f64, high: f64) -> f64 {
    Search::between(|x| f(x), low, high)
}

/// The search has a twin that is written by hand, under the name that the macros look for.
struct Search;

impl Search {
    #[track_caller]
    fn between(f: impl Fn(f64) -> f64, low: f64, high: f64) -> f64 {
        match find_root(|x| Ok(f(x)), low, high) {
            Ok(root) => root,
            Err(cause) => panic!("{cause}"),
        }
    }

    fn aad_between(f: impl Fn(Real) -> Real, low: Real, high: Real) -> Real {
        traced_root(f, low, high)
    }
}

/// The lower triangle `L` for which `L L'` is the matrix. Both are lists of rows, and only the matrix's lower triangle is read.
///
/// # Panics
/// If the matrix is not square or not positive definite. That fails a run.
#[differentiable(__library)]
pub fn cholesky(matrix: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let size = matrix.len();
    assert!(matrix.iter().all(|row| row.len() == size), "the matrix given to `cholesky` is not square");
    let mut factor = vec![vec![0.0_f64; size]; size];
    for row in 0..size {
        for column in 0..=row {
            let rest =
                (0..column).fold(matrix[row][column], |rest, k| rest - factor[row][k] * factor[column][k]);
            factor[row][column] = if column < row {
                rest / factor[column][column]
            } else {
                let is_positive = rest > f64::EPSILON * size as f64 * matrix[row][row];
                assert!(
                    is_positive,
                    "the matrix given to `cholesky` is not positive definite, as row {row} shows"
                );
                rest.sqrt()
            };
        }
    }
    factor
}

/// The `x` for which `matrix x = right`, by elimination with scaled partial pivoting. The matrix is a list of rows.
///
/// # Panics
/// If the sizes differ, or the matrix is singular to within rounding. That fails a run.
#[differentiable(__library)]
#[allow(clippy::needless_range_loop, reason = "each step reads one row and writes another")]
pub fn solve_dense(matrix: &[Vec<f64>], right: &[f64]) -> Vec<f64> {
    let size = right.len();
    let is_square = matrix.len() == size && matrix.iter().all(|row| row.len() == size);
    assert!(is_square, "`solve_dense` has {size} values, and needs a square matrix of that size");
    let greatest = |greatest: f64, item: f64| greatest.max(item.abs());
    // Each row carries its right side and its original size, which change places with it.
    let mut rows = matrix.to_vec();
    for row in 0..size {
        rows[row].push(right[row]);
        rows[row].push(matrix[row].iter().copied().fold(0.0, greatest));
    }
    for pivot in 0..size {
        for row in pivot + 1..size {
            if rows[row][pivot].abs() / rows[row][size + 1] > rows[pivot][pivot].abs() / rows[pivot][size + 1]
            {
                rows.swap(row, pivot);
            }
        }
        let scale = matrix.iter().map(|row| row[pivot]).fold(0.0, greatest).min(rows[pivot][size + 1]);
        let is_regular = rows[pivot][pivot].abs() > f64::EPSILON * size as f64 * scale;
        assert!(is_regular, "the matrix given to `solve_dense` is singular, as column {pivot} shows");
        for row in pivot + 1..size {
            let factor = rows[row][pivot] / rows[pivot][pivot];
            for column in pivot + 1..=size {
                rows[row][column] -= factor * rows[pivot][column];
            }
        }
    }
    let mut solution = vec![0.0_f64; size];
    for row in (0..size).rev() {
        solution[row] = (row + 1..size).fold(rows[row][size], |rest, k| rest - rows[row][k] * solution[k])
            / rows[row][row];
    }
    solution
}

/// The solution of a tridiagonal system, by Thomas's method. `below` and `above` each have one item fewer than `diagonal`.
///
/// It does not pivot, which is safe for a matrix that is diagonally dominant or positive definite.
///
/// # Panics
/// If the sizes differ, or a pivot is 0 to within rounding. That fails a run.
#[differentiable(__library)]
pub fn solve_tridiagonal(below: &[f64], diagonal: &[f64], above: &[f64], right: &[f64]) -> Vec<f64> {
    let size = diagonal.len();
    let fits = right.len() == size && below.len() + 1 == size && above.len() + 1 == size;
    assert!(
        fits,
        "`solve_tridiagonal` has a diagonal of {size}, and needs as many values and one fewer on each side"
    );
    let (mut ratios, mut solution) = (vec![0.0_f64; size], right.to_vec());
    for row in 0..size {
        let mut pivot = diagonal[row];
        let mut scale = pivot.abs() + if row + 1 < size { above[row].abs() } else { 0.0 };
        if row > 0 {
            scale += below[row - 1].abs();
            pivot -= below[row - 1] * ratios[row - 1];
            solution[row] -= below[row - 1] * solution[row - 1];
        }
        let is_regular = pivot.abs() > 2.0 * f64::EPSILON * scale;
        assert!(
            is_regular,
            "the matrix given to `solve_tridiagonal` is singular, or needs the pivoting of `solve_dense`"
        );
        solution[row] /= pivot;
        if row + 1 < size {
            ratios[row] = above[row] / pivot;
        }
    }
    for row in (1..size).rev() {
        solution[row - 1] -= ratios[row - 1] * solution[row];
    }
    solution
}
