//! Results that are a table of values with their gradients: those of many markets, and those of many outputs.

use std::fmt;
use std::sync::{Arc, OnceLock};

use aad_core::ir::Word;

use super::not_computed;
use crate::compiled::CompiledPayoff;
use crate::diagnose::Diagnosis;
use crate::jumps::Point;
use crate::run::{Answer, Derivatives, Query, Results};
use crate::{Estimate, Run, Warning};

/// The value and the gradient at each market, from [`Pricer::run_many`](crate::Pricer::run_many).
///
/// Its methods panic if they are given an index past the last market.
#[derive(Clone, Debug)]
pub struct Risks(pub(crate) Rows);

impl Risks {
    /// How many markets there are.
    pub fn len(&self) -> usize {
        self.0.values.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.values.is_empty()
    }

    /// The value at a market.
    pub fn value(&self, market: usize) -> Estimate {
        self.0.value(market)
    }

    /// The mean of each Greek at a market, in the order of [`Inputs::names`](crate::Inputs::names).
    pub fn gradient(&self, market: usize) -> &[f64] {
        self.0.row(market)
    }

    /// The same Greeks with their standard errors.
    pub fn greeks(&self, market: usize) -> Vec<Estimate> {
        self.0.greeks(market)
    }

    /// Every reason to doubt a market's numbers, as [`Risk::typed_warnings`](crate::Risk::typed_warnings) gives them.
    pub fn warnings(&self, market: usize) -> Vec<Warning> {
        self.0.warnings(market)
    }
}

/// The value and the gradient of each output, from [`Pricer::jacobian`](crate::Pricer::jacobian).
///
/// Its methods panic if they are given an index past the last output.
#[derive(Clone, Debug)]
pub struct Jacobian(pub(crate) Rows);

impl Jacobian {
    /// Each output's mean.
    pub fn values(&self) -> &[f64] {
        &self.0.values
    }

    /// An output's mean with its standard error.
    pub fn value(&self, output: usize) -> Estimate {
        self.0.value(output)
    }

    /// The name of the input of each column.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// An output's derivative in each input.
    pub fn row(&self, output: usize) -> &[f64] {
        self.0.row(output)
    }

    /// The same derivatives with their standard errors.
    pub fn greeks(&self, output: usize) -> Vec<Estimate> {
        self.0.greeks(output)
    }

    /// Every reason to doubt an output's numbers, as [`Risk::typed_warnings`](crate::Risk::typed_warnings) gives them.
    pub fn warnings(&self, output: usize) -> Vec<Warning> {
        self.0.warnings(output)
    }
}

/// Some values, each with a derivative in every input.
#[derive(Clone)]
pub(crate) struct Rows {
    pub(super) names: Arc<[String]>,
    pub(super) values: Vec<f64>,
    /// The gradients, end to end.
    pub(super) slopes: Vec<f64>,
    pub(super) origin: Origin,
}

/// What the errors and the warnings of some rows come from.
#[derive(Clone)]
pub(super) enum Origin {
    /// The rows are each output at each of these markets. Only a run finds warnings, so one is made when they are asked for.
    /// That of the first market is kept, since a Jacobian's rows share it.
    Formula(Arc<CompiledPayoff>, Vec<Word>, OnceLock<Option<Diagnosed>>),
    /// The rows are each answer of each run.
    Runs(Vec<Diagnosed>),
    /// Each run is in forward mode, and gives one column.
    Directions(Vec<Diagnosed>),
    /// The rows are these inputs of the fit that has these residuals, and every one depends on them all.
    Fit(Vec<usize>, Box<Rows>),
}

/// The answers of a run, and what finds their warnings.
#[derive(Clone)]
pub(super) struct Diagnosed(pub Vec<Answer>, pub Arc<Diagnosis>);

impl Diagnosed {
    #[inline]
    pub fn new(compiled: &Arc<CompiledPayoff>, mut results: Results) -> Self {
        let answers = std::mem::take(&mut results.answers);
        let diagnosis = Arc::new(Diagnosis::new(compiled, results, &answers[0]));
        Self(answers, diagnosis)
    }

    fn warnings(&self, number: usize) -> Vec<Warning> {
        super::warnings_of(&self.1, number, &self.0[number], || self.1.jumps(number))
    }
}

impl Rows {
    pub fn of_formula(
        compiled: &Arc<CompiledPayoff>,
        markets: Vec<Word>,
        values: Vec<f64>,
        slopes: Vec<f64>,
    ) -> Self {
        Self {
            names: compiled.names.clone(),
            values,
            slopes,
            origin: Origin::Formula(compiled.clone(), markets, OnceLock::new()),
        }
    }

    pub fn of_runs(compiled: &Arc<CompiledPayoff>, runs: Vec<Results>) -> Self {
        let count = runs.len() * compiled.outputs();
        Self::estimated(compiled, count, runs, Origin::Runs)
    }

    pub fn of_directions(compiled: &Arc<CompiledPayoff>, runs: Vec<Results>) -> Self {
        Self::estimated(compiled, compiled.outputs(), runs, Origin::Directions)
    }

    fn estimated(
        compiled: &Arc<CompiledPayoff>,
        count: usize,
        runs: Vec<Results>,
        origin: fn(Vec<Diagnosed>) -> Origin,
    ) -> Self {
        let origin = origin(runs.into_iter().map(|results| Diagnosed::new(compiled, results)).collect());
        let rows = Self { names: compiled.names.clone(), values: Vec::new(), slopes: Vec::new(), origin };
        let values = (0..count).map(|row| rows.value(row).mean).collect();
        let slopes = (0..count).flat_map(|row| rows.greeks(row)).map(|greek| greek.mean).collect();
        Self { values, slopes, ..rows }
    }

    pub(super) fn row(&self, row: usize) -> &[f64] {
        self.assert_has(row);
        &self.slopes[row * self.names.len()..][..self.names.len()]
    }

    fn assert_has(&self, row: usize) {
        assert!(row < self.values.len(), "there are {} rows, and no row {row}", self.values.len());
    }

    fn value(&self, row: usize) -> Estimate {
        match &self.origin {
            Origin::Runs(runs) => answer_at(runs, row).outcome.value,
            Origin::Directions(runs) => runs[0].0[row].outcome.value,
            Origin::Formula(..) | Origin::Fit(..) => Estimate::new(self.values[row], 0.0),
        }
    }

    fn greeks(&self, row: usize) -> Vec<Estimate> {
        match &self.origin {
            Origin::Runs(runs) => match &answer_at(runs, row).outcome.gradient[..] {
                [] => vec![not_computed(); self.names.len()],
                gradient => gradient.to_vec(),
            },
            Origin::Directions(runs) => runs.iter().filter_map(|run| run.0[row].derivative).collect(),
            Origin::Formula(..) | Origin::Fit(..) => {
                self.row(row).iter().map(|&slope| Estimate::new(slope, 0.0)).collect()
            }
        }
    }

    fn warnings(&self, row: usize) -> Vec<Warning> {
        self.assert_has(row);
        let all = match &self.origin {
            Origin::Formula(compiled, markets, first) => {
                let (outputs, width) = (compiled.outputs(), compiled.spec.market.len());
                let (run, later) =
                    (|| rerun(compiled, &markets[row / outputs * width..][..width]), OnceLock::new());
                let kept = if row < outputs { first } else { &later };
                kept.get_or_init(run).as_ref().map_or_else(Vec::new, |run| run.warnings(row % outputs))
            }
            Origin::Runs(runs) => runs[row / runs[0].0.len()].warnings(row % runs[0].0.len()),
            Origin::Directions(runs) => runs.iter().flat_map(|run| run.warnings(row)).collect(),
            Origin::Fit(_, residuals) => {
                (0..residuals.values.len()).flat_map(|row| residuals.warnings(row)).collect()
            }
        };
        let is_first = |&(position, warning): &(usize, &Warning)| !all[..position].contains(warning);
        all.iter().enumerate().filter(is_first).map(|(_, warning)| warning.clone()).collect()
    }
}

fn answer_at(runs: &[Diagnosed], row: usize) -> &Answer {
    &runs[row / runs[0].0.len()].0[row % runs[0].0.len()]
}

/// A formula's run at a market at which it is known to succeed.
fn rerun(compiled: &Arc<CompiledPayoff>, market: &[Word]) -> Option<Diagnosed> {
    let (run, mut formula) = (Run::paths(1), compiled.engine.formula()?);
    formula.inputs().copy_from_slice(market);
    let driven = || {
        Query::first_order(compiled, Point::pathwise(market.to_vec()), &run, Derivatives::OfEachOutput)
            .ok()?
            .run()
            .ok()
    };
    Some(Diagnosed::new(compiled, Results::of_formula(compiled, formula, &run).or_else(driven)?))
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.values.iter().enumerate().map(|(row, value)| (value, self.row(row))))
            .finish()
    }
}
