use aad::prelude::*;
use nalgebra::{Cholesky, DMatrix, DVector, Matrix2, Matrix3, SVector, Vector2, Vector3, dmatrix, dvector};

use crate::harness::{cases, check};

#[differentiable]
fn correlated(factor: &DMatrix<f64>, rng: &mut Rng) -> DVector<f64> {
    factor * DVector::from_fn(factor.nrows(), |_, _| rng.normal())
}

cases! {
    fn small_matrices_are_multiplied(m, rng) {
        let turn = Matrix2::new(m.x.cos(), -m.x.sin(), m.x.sin(), m.x.cos());
        let mut point = Vector2::new(m.y, rng.normal());
        point = turn * point + 0.5 * Vector2::<f64>::from_element(m.x);
        point.x += m.y;
        let spread = Vector3::from([point.x, point[1], m.v[0]]);
        let outer = spread * spread.transpose() + Matrix3::identity();
        outer.trace() + outer[(0, 2)] + outer[5] + spread.normalize().dot(&SVector::<f64, 3>::repeat(m.y)) + point.norm()
    }

    fn a_correlation_is_factorised(m, rng) {
        let rho = 0.4 * m.x;
        let correlation = DMatrix::from_row_slice(3, 3, &[1.0, rho, 0.1, rho, 1.0, 0.2 * m.y, 0.1, 0.2 * m.y, 1.0]);
        let factor = correlation.clone().cholesky().expect("it is positive").l();
        let shocks = correlated(&factor, rng);
        let again = Cholesky::new(correlation).unwrap();
        shocks.map(f64::exp).max() + again.solve(&shocks).sum() + again.inverse()[(0, 1)] + again.determinant()
    }

    fn pivots_differ_between_paths(m, rng) {
        let mut matrix = DMatrix::from_fn(3, 3, |i, j| rng.normal() + m.v[(i + 2 * j) % 5]);
        matrix[(0, 0)] = 0.0;
        let right = dvector![m.x, m.y, 1.0];
        let solution = matrix.clone().lu().solve(&right).unwrap();
        let inverse = matrix.clone().try_inverse().unwrap();
        // The tangent keeps a nearly singular path from swamping the others.
        solution[1].atan() + (&inverse * &right)[2].atan() + matrix.determinant()
    }

    fn a_factorisation_that_fails_is_none(m, rng) {
        let rho = rng.normal() * m.x;
        let matrix = dmatrix![1.0, rho; rho, 1.0];
        let lower = matrix.solve_lower_triangular(&dvector![m.y, 1.0]).unwrap();
        match matrix.cholesky() {
            Some(factor) => factor.l()[(1, 0)],
            None => lower[1],
        }
    }

    fn only_the_paths_that_write_see_the_change(m, rng) {
        let mut matrix = DMatrix::<f64>::identity(2, 2) * m.x;
        let mut vector = DVector::from_vec(m.v[..2].to_vec());
        if rng.normal() > 0.0 {
            matrix *= dmatrix![m.y, 1.0; 0.5, m.x];
            vector += matrix.column(1);
            matrix.set_column(0, &vector);
        } else {
            vector.apply(|item| *item *= m.y);
            matrix.row_mut(1).fill(m.y);
        }
        vector[usize::from(rng.normal() > 0.0)] = m.x;
        (matrix * &vector).component_mul(&vector).sum()
    }
}

#[derive(Inputs, Clone)]
struct Basket {
    spots: DVector<f64>,
    vols: Vector2<f64>,
    correlation: DMatrix<f64>,
}

#[payoff]
fn basket(m: &Basket, rng: &mut Rng) -> f64 {
    let shocks = correlated(&m.correlation.clone().cholesky().unwrap().unpack(), rng);
    let growth = DVector::from_iterator(2, m.vols.iter().zip(shocks.iter()).map(|(vol, z)| (vol * z).exp()));
    (m.spots.dot(&growth) - m.spots.map(|spot| 0.9 * spot).sum()).max(0.0)
}

#[test]
fn matrices_are_fields_of_a_market() {
    let market = Basket {
        spots: dvector![1.0, 1.2],
        vols: Vector2::new(0.2, 0.3),
        correlation: dmatrix![1.0, 0.6; 0.5, 1.0],
    };
    assert_eq!(
        market.names()[1..6],
        ["spots[1]", "vols[0]", "vols[1]", "correlation[(0, 0)]", "correlation[(0, 1)]"]
    );
    assert_eq!(market.to_vec()[5], 0.6);
    check(basket::PAYOFF, std::slice::from_ref(&market));
    let greeks = Pricer::new(basket::PAYOFF, &market).unwrap().run(&market, Run::paths(100)).unwrap().greeks;
    // nalgebra reads only the lower triangle.
    assert!(greeks.correlation[(0, 1)].mean == 0.0 && greeks.correlation[(1, 0)].mean != 0.0);
}

cases! {
    fn a_matrix_is_changed_in_place(m, rng) {
        let shocks = DVector::from_fn(3, |_, _| rng.normal());
        let squares = shocks.map(|z| z * z);
        let mut state = dvector![m.x, m.y, m.v[0]];
        if shocks[0] > 0.0 {
            state.axpy(m.x, &squares, m.y);
            state.swap_rows(0, 2);
            state.scale_mut(m.y);
        } else {
            state.component_mul_assign(&shocks);
            state.swap((0, 0), (1, 0));
            state.add_scalar_mut(m.x);
        }
        state[0] + state.variance() + shocks.iter().sum::<f64>() + squares.transpose()[(0, squares.len() - 1)]
    }
}
