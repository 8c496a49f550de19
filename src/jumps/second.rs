//! Rows of the Hessian: which were asked for, and the inputs with which each is run.

use aad_core::Error;
use aad_core::ir::{Graph, Word};

use super::analysis::along;
use super::{Analysis, Point};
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

impl Analysis {
    /// The inputs that have a row.
    pub(crate) fn rows(&self) -> &[usize] {
        self.second.as_ref().map_or(&[], |second| &second.rows)
    }

    /// For each row, the graph whose gradient it is and that graph's inputs, before any kink has a ramp.
    pub(crate) fn slopes_of_rows(&self, point: &Point) -> impl Iterator<Item = (usize, &Graph, Vec<Word>)> {
        let graph = self.second.as_ref().map(|second| second.kinks.pilot.graph());
        self.rows().iter().filter_map(move |&row| Some((row, graph?, point.along_row(row))))
    }
}

impl Point {
    /// What the engine for second derivatives takes to give one input's row.
    pub fn for_row(&self, row: usize) -> Vec<Word> {
        let mut inputs = self.along_row(row);
        inputs.extend(&self.ramps.kinks);
        inputs
    }

    fn along_row(&self, row: usize) -> Vec<Word> {
        along([(row, 1.0)].into_iter(), &self.market, &self.ramps.jumps)
    }
}
