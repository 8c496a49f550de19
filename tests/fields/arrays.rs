//! `ndarray` arrays as fields.

use aad::prelude::*;
use ndarray::{Array1, Array2, ArrayView1, array};

use crate::{assert_says, verified};

#[derive(Inputs, Clone)]
struct Surface {
    vols: Array2<f64>,
    spots: Array1<f64>,
    #[aad(fixed)]
    weights: Array1<f64>,
    #[aad(data)]
    cell: (usize, usize),
}

fn surface() -> Surface {
    // Column-major in memory, so that an order which follows the memory shows.
    let vols = array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]].reversed_axes();
    Surface { vols, spots: array![7.0, 8.0], weights: array![0.5, 0.25], cell: (1, 0) }
}

#[differentiable]
fn squares(row: ArrayView1<f64>) -> f64 {
    row.iter().map(|vol| vol * vol).sum()
}

#[payoff]
fn read(m: &Surface, rng: &mut Rng) -> f64 {
    let column = ((rng.normal() + 1.5) as usize).min(m.vols.ncols() - 1);
    let mut sum = m.vols[m.cell] + squares(m.vols.row(1)) + m.vols.row(0)[column];
    for row in 0..m.vols.nrows() {
        sum += m.weights[row] * m.spots[row] * m.vols[[row, column]];
    }
    sum + m.spots.iter().sum::<f64>()
}

#[test]
fn elements_are_named_and_listed_in_row_major_order() {
    assert_eq!(surface().to_vec(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    assert_eq!(surface().names()[5..7], ["vols[[1, 2]]", "spots[0]"]);
}

#[test]
fn an_array_is_read_at_any_index() {
    let pricer = verified(read::PAYOFF, &[surface(), Surface { cell: (0, 2), ..surface() }]);
    let risk = pricer.run(&surface(), Run::draws(&Draws::new(&[0.0], 1).unwrap())).unwrap();
    assert_eq!(risk.greeks.vols.map(|greek| greek.mean), array![[0.0, 4.5, 0.0], [9.0, 12.0, 12.0]]);

    // Its place in the flat array is in range.
    let outside = pricer.run(&Surface { cell: (0, 3), ..surface() }, Run::paths(1)).unwrap_err();
    assert_says(&outside, "the len is 3 but the index is 3");
    let turned = pricer.run(&Surface { vols: surface().vols.reversed_axes(), ..surface() }, Run::paths(1));
    assert_says(
        &turned.unwrap_err(),
        "the dimensions of `vols` are [3, 2], but the pricer was built for [2, 3]",
    );
}
