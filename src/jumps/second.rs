//! Rows of the Hessian: which were asked for, and the inputs with which each is run.

use aad_backends::pilot::uneven_step;
use aad_core::ir::{Scalar, Word};

/// The inputs of a graph with tangents, for the derivative in one input.
pub(crate) fn along_row(market: &[Word], row: usize) -> Vec<Word> {
    along(market, [(row, 1.0)].into_iter())
}

/// The same for a direction in which the slope jumps if that of any row does.
pub(super) fn along_every_row(rows: &[usize], market: &[Word]) -> Vec<Word> {
    along(market, rows.iter().map(|&row| (row, uneven_step(row, f64::from_word(market[row])))))
}

/// The same for a direction that moves these inputs by these amounts.
pub(crate) fn along(market: &[Word], direction: impl Iterator<Item = (usize, f64)>) -> Vec<Word> {
    let mut inputs = market.to_vec();
    inputs.resize(2 * market.len(), 0.0.to_word());
    direction.for_each(|(input, amount)| inputs[market.len() + input] = amount.to_word());
    inputs
}
