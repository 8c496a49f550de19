use aad::prelude::*;
use ndarray::{Array, Array1, Array2, ArrayView1, ArrayViewMut1, Axis, array, s};

use crate::harness::{cases, check, refusal};

#[differentiable]
fn mean_of(row: ArrayView1<f64>) -> f64 {
    row.sum() / row.len() as f64
}

#[differentiable]
fn halve(mut row: ArrayViewMut1<f64>) {
    row *= 0.5;
}

#[differentiable]
fn grown(start: &Array1<f64>, growth: &Array2<f64>) -> Array1<f64> {
    growth.dot(start) + 1.0
}

cases! {
    fn arrays_are_made_in_each_way(m, rng) {
        let zeros: Array1<f64> = Array::zeros(m.n);
        let ones = Array2::<f64>::ones((2, m.n));
        let filled = Array1::from_elem(m.n, m.x);
        let listed = Array::from(m.v.clone());
        let drawn = Array2::from_shape_fn((m.n, 2), |(i, j)| rng.normal() * m.v[i] + j as f64);
        let reshaped = Array2::from_shape_vec((2, 2), m.v[..4].to_vec()).unwrap();
        let grid = Array::linspace(m.x, m.y, 5);
        let collected: Array1<f64> = m.v.iter().map(|v| v * m.y).collect();
        let literal = array![[m.x, 1.0], [m.y, 2.0]];
        let same = Array1::<f64>::zeros(filled.raw_dim()) + Array1::from_iter((0..m.n).map(|k| k as f64));
        (zeros + &filled + same).sum() + ones.dot(&drawn).sum() + (&listed * &grid).dot(&collected)
            + reshaped.dot(&literal.t()).dot(&Array2::eye(2))[[1, 0]]
    }

    fn a_path_is_written_step_by_step(m, rng) {
        let mut paths = Array2::zeros((2, m.n + 1));
        paths.column_mut(0).fill(m.x);
        for step in 1..=m.n {
            for asset in 0..2 {
                paths[[asset, step]] = paths[(asset, step - 1)] * (m.y * 0.1 * rng.normal()).exp();
            }
        }
        let later = paths.slice(s![.., 1..]);
        later.mean_axis(Axis(1)).unwrap().iter().fold(0.0_f64, |best, &mean| best.max(mean))
            + paths.slice(s![0, ..m.n;2]).sum() + paths.rows().into_iter().map(mean_of).sum::<f64>()
    }

    fn only_the_paths_that_write_see_the_change(m, rng) {
        let mut values = Array1::from_vec(m.v.clone());
        let mut table = Array2::from_elem((2, 5), m.y);
        if rng.normal() > 0.0 {
            values *= m.x;
            values[1] = 7.0;
            table.row_mut(0).assign(&values);
        } else {
            values.mapv_inplace(|value| value * value);
            values += &table.row(1);
            halve(table.row_mut(1));
        }
        if rng.normal() > 0.3 {
            table.slice_mut(s![.., 1..3]).fill(m.x);
            values.scaled_add(m.y, &table.row(0));
            for value in values.iter_mut() {
                *value -= m.x;
            }
            values.zip_mut_with(&table.row(1), |a, b| *a = a.max(*b + 0.05));
        }
        if rng.normal() < 0.0 {
            values = 2.0 * &values - values.mapv(f64::sin);
        }
        table.dot(&values).sum() + values.std(1.0) + values.mean().unwrap()
    }

    fn an_index_may_vary(m, rng) {
        let mut table = Array2::from_shape_fn((2, 3), |(i, j)| m.v[i + j]);
        let (row, column) = (usize::from(rng.normal() > 0.0), (3.0 * rng.uniform()) as usize);
        table[[row, column]] *= m.x;
        table[[1, column]] = m.y;
        table[[row, 1]] + table[[0, column]] + table.indexed_iter().map(|((i, j), v)| v * (i + 2 * j) as f64).sum::<f64>()
    }
}

#[derive(Inputs, Clone)]
struct Network {
    start: Array1<f64>,
    growth: Array2<f64>,
}

#[payoff]
fn total(m: &Network) -> f64 {
    let weights = m.start.map(|start| start.exp());
    let next = grown(&m.start, &m.growth);
    (&next / &weights).sum()
        + (-&m.growth).sum_axis(Axis(0)).dot(&next)
        + m.growth.row(1).to_owned().exp().product()
}

#[test]
fn the_fields_of_a_market_are_multiplied() {
    check(total::PAYOFF, &[Network { start: array![0.3, 0.9], growth: array![[1.1, 0.2], [-0.4, 0.8]] }]);
}

#[test]
fn a_choice_between_two_shapes_is_refused() {
    #[payoff]
    fn case(m: &crate::harness::Small) -> f64 {
        let values = if m.x > 1.0 { Array1::from_elem(2, m.y) } else { Array1::zeros(3) };
        values.sum()
    }
    assert!(refusal(case::PAYOFF).message().contains("arrays of shapes [2] and [3]"));
}

cases! {
    fn a_loop_over_rows_may_end_early(m, rng) {
        let mut grid = Array2::from_elem((3, 2), m.x);
        for mut row in grid.rows_mut() {
            if rng.normal() > 0.3 {
                break;
            }
            row[1] = m.y;
        }
        if rng.normal() > 0.0 {
            grid.swap([0, 1], [2, 0]);
            grid.diag_mut().fill(m.v[0]);
            grid.as_slice_mut().unwrap()[4] *= m.y;
        }
        let weights = array![1.0, 2.0, 3.0].insert_axis(Axis(1));
        (&grid * &weights).sum()
    }
}
