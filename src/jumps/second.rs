//! Rows of the Hessian: which were asked for, and the inputs with which each is run.

use aad_backends::pilot::uneven_step;
use aad_core::Error;
use aad_core::ir::{Scalar, Word};

use crate::names::unknown_input;

/// The inputs with these names, or inside the fields with these names, each once.
pub(super) fn select_rows(names: &[String], wanted: &[String]) -> Result<Vec<usize>, Error> {
    let mut rows = Vec::new();
    for field in wanted {
        let is_inside = |input: &usize| {
            names[*input]
                .strip_prefix(field)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let inputs: Vec<usize> = (0..names.len()).filter(is_inside).collect();
        if inputs.is_empty() {
            let cause = format!("`second_order` names `{field}`, which is no input that has a Greek");
            return Err(unknown_input(cause, names));
        }
        let new: Vec<usize> = inputs.into_iter().filter(|input| !rows.contains(input)).collect();
        rows.extend(new);
    }
    Ok(rows)
}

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
