//! The result of a run in forward mode.

use std::fmt;

use super::{Risk, table};
use crate::{Estimate, Inputs, Jump, Stop, Warning};

/// One output's value, and its derivative along a direction. It prints as a table.
pub struct Directional<M: Inputs> {
    /// The output's mean over the paths.
    pub value: Estimate,
    /// The sum of its Greeks, each times the direction's entry for that input.
    pub derivative: Estimate,
    /// The same output as a `Risk` with no Greeks, which supplies the paths, the jumps and the warnings.
    risk: Risk<M>,
}

impl<M: Inputs> Directional<M> {
    pub(crate) fn new(risk: Risk<M>) -> Self {
        let derivative = risk.answer.derivative.expect("the run was in forward mode");
        Self { value: risk.value, derivative, risk }
    }

    /// The jumps whose effect the derivative leaves out, as [`Risk::jumps`] gives them.
    pub fn jumps(&self) -> &[Jump] {
        self.risk.jumps()
    }

    /// What the table prints under itself, as [`Risk::warnings`] gives it.
    pub fn warnings(&self) -> Vec<String> {
        self.risk.warnings()
    }

    /// The same warnings in parts, as [`Risk::typed_warnings`] gives them.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        self.risk.typed_warnings()
    }

    /// How many paths were run, as [`Risk::paths`] counts them.
    pub fn paths(&self) -> u64 {
        self.risk.paths()
    }

    /// Why the run ended before its last path, if it did.
    pub fn stopped(&self) -> Option<Stop> {
        self.risk.stopped()
    }
}

impl<M: Inputs> fmt::Display for Directional<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.risk.shown();
        let rows = [("value", shown(self.value)), ("derivative", shown(self.derivative))];
        table::write(f, rows.into_iter().map(|(name, row)| (name.to_owned(), row)), &self.warnings())
    }
}

impl<M: Inputs> fmt::Debug for Directional<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Directional");
        fields.field("value", &self.value).field("derivative", &self.derivative).finish_non_exhaustive()
    }
}

impl<M: Inputs> Clone for Directional<M> {
    fn clone(&self) -> Self {
        Self { risk: self.risk.clone(), ..*self }
    }
}
