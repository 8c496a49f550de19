//! Rows of the Hessian: which were asked for, how each is run, and how they are read.

use aad_core::ir::{Graph, Word};

use super::Analysis;
use super::analysis::{Parts, along};
use crate::{Error, ErrorKind, Estimate, Inputs, Risk};

/// For each row that was run, its input and its estimates.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hessian(pub Vec<(usize, Vec<Estimate>)>);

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
            let some: Vec<String> = names.iter().take(8).map(|name| format!("`{name}`")).collect();
            let cause = format!("`second_order` names `{field}`, which is no input that has a Greek");
            let fix = format!("use one of `market.names()`, such as {}", some.join(", "));
            return Err(Error::new(ErrorKind::InvalidInput, cause).help(fix));
        }
        let new: Vec<usize> = inputs.into_iter().filter(|input| !rows.contains(input)).collect();
        rows.extend(new);
    }
    Ok(rows)
}

impl Analysis {
    /// The inputs that have a row.
    pub(crate) fn rows(&self) -> &[usize] {
        self.second.as_ref().map_or(&[], |second| &second.rows)
    }

    /// For each row, the graph whose gradient it is and that graph's inputs, before any kink has a ramp.
    pub(crate) fn slopes_of_rows(&self, inputs: &[Word]) -> impl Iterator<Item = (usize, &Graph, Vec<Word>)> {
        let Parts { market, jumps, .. } = self.split(inputs);
        self.second.iter().flat_map(move |second| {
            let slopes =
                move |&row| (row, second.kinks.pilot.graph(), along([(row, 1.0)].into_iter(), market, jumps));
            second.rows.iter().map(slopes)
        })
    }

    /// What the engine for second derivatives takes to give one input's row.
    pub(crate) fn inputs_for_row(&self, row: usize, inputs: &[Word]) -> Vec<Word> {
        let parts = self.split(inputs);
        let mut inputs = along([(row, 1.0)].into_iter(), parts.market, parts.jumps);
        inputs.extend(parts.kinks);
        inputs
    }
}

impl<M: Inputs> Risk<M> {
    /// The value's second derivative in two inputs, per unit of each: `second("spot", "spot")` is gamma.
    ///
    /// It is `None` unless both are among [`Inputs::names`], one of them was given to
    /// [`second_order`](crate::PricerBuilder::second_order), and the run computed Greeks. The order of the
    /// two makes no difference.
    pub fn second(&self, first: &str, second: &str) -> Option<Estimate> {
        let place = |name| self.names.iter().position(|known| known == name);
        self.hessian.entry(place(first)?, place(second)?)
    }

    /// Each distinct second derivative, with the names of its row and its column.
    pub(crate) fn seconds(&self) -> impl Iterator<Item = ([&str; 2], Estimate)> {
        let name = |input: usize| self.names[input].as_str();
        self.hessian.distinct().map(move |(row, column, estimate)| ([name(row), name(column)], estimate))
    }
}

impl Hessian {
    /// Two rows may both hold it, with different noise. The earlier one speaks for both.
    fn entry(&self, a: usize, b: usize) -> Option<Estimate> {
        let (row, estimates) = self.0.iter().find(|(row, _)| [a, b].contains(row))?;
        Some(estimates[if *row == a { b } else { a }])
    }

    /// Each distinct entry, with its row and its column.
    fn distinct(&self) -> impl Iterator<Item = (usize, usize, Estimate)> {
        self.0.iter().enumerate().flat_map(move |(place, (row, estimates))| {
            let is_new = move |column: &usize| self.0[..place].iter().all(|(earlier, _)| earlier != column);
            (0..estimates.len()).filter(is_new).map(move |column| (*row, column, estimates[column]))
        })
    }
}
