//! What a query gives, before its Greeks are put into the market's own fields.

use aad_backends::Precision;
use aad_backends::engine::{Formula, Outcome};
use aad_core::Estimate;

use super::{Derivatives, Query, Run, Stop};
use crate::compiled::CompiledPayoff;
use crate::jumps::{Point, Tallies};

/// All that one run gives.
pub(crate) struct Results {
    /// An answer for each output, or with weights one for their sum.
    pub answers: Vec<Answer>,
    /// In a weighted run, the value of each output on its own. Other runs leave this empty.
    pub weighted_outputs: Vec<Outcome>,
    /// The weights of a weighted run.
    pub weights: Option<Vec<f64>>,
    pub point: Point,
    pub tallies: Tallies,
    /// The settings with which some of the run's paths can be run again.
    pub sample: Run,
}

/// The estimates for one output, or for a weighted sum of the outputs.
#[derive(Clone)]
pub(crate) struct Answer {
    pub outcome: Outcome,
    /// The rows of the Hessian that were run, in the order in which they were asked for.
    pub rows: Vec<HessianRow>,
    /// In forward mode, the derivative along the direction.
    pub derivative: Option<Estimate>,
    pub stop: Option<Stop>,
}

/// The Greek in one input, with its derivative in every input.
#[derive(Clone)]
pub(crate) struct HessianRow {
    input: usize,
    greek: Estimate,
    gradient: Vec<Estimate>,
}

impl Results {
    /// What a run gives for a formula whose inputs are set. It skips the driver, whose work would be most of a small
    /// formula's time, and so gives nothing where the run needs more than one evaluation or would fail.
    #[inline]
    pub fn of_formula(compiled: &CompiledPayoff, mut formula: Formula<'_>, run: &Run) -> Option<Self> {
        if compiled.second.is_some()
            || compiled.engine.target().precision() != Precision::F64
            || !run.is_simple()
        {
            return None;
        }
        formula.evaluate()?;
        let answer = |outcome| Answer { outcome, rows: Vec::new(), derivative: None, stop: None };
        let mut answers = Vec::with_capacity(compiled.outputs());
        formula.outcomes(run.greeks, |outcome| answers.push(answer(outcome)))?;
        let (point, tallies) = (Point::pathwise(formula.inputs().to_vec()), Tallies::default());
        Some(Self {
            answers,
            weighted_outputs: Vec::new(),
            weights: None,
            point,
            tallies,
            sample: run.sample(),
        })
    }

    /// Takes the outcomes of each of the query's engines, which are empty if no path was run.
    pub(super) fn new(
        query: &Query<'_>,
        mut all: Vec<Vec<Outcome>>,
        tallies: Tallies,
        stop: Option<Stop>,
    ) -> Self {
        let mut outcomes = all.remove(0);
        let (mut weighted_outputs, mut derivatives) = (Vec::new(), Vec::new());
        let mut sample = query.run.sample();
        match query.derivatives {
            Derivatives::OfEachOutput => {}
            Derivatives::OfWeightedSum(_) => {
                weighted_outputs.extend(outcomes.drain(..outcomes.len().max(1) - 1))
            }
            Derivatives::Along(_) => {
                derivatives = outcomes.split_off(outcomes.len() / 2);
                // The derivative is in doubt wherever Greeks would be, even if the run was told to leave those out.
                sample.greeks = true;
            }
        }
        let answer = |(number, outcome)| {
            let rows = query.compiled.analysis.rows().iter().zip(&mut all).map(|(&input, of_row)| {
                let Outcome { value, gradient, .. } = &mut of_row[weighted_outputs.len() + number];
                HessianRow { input, greek: *value, gradient: std::mem::take(gradient) }
            });
            let derivative = derivatives.get(number).map(|derivative: &Outcome| derivative.value);
            Answer { outcome, rows: rows.collect(), derivative, stop }
        };
        let answers = outcomes.into_iter().enumerate().map(answer).collect();
        let weights = query.derivatives.weights().map(<[f64]>::to_vec);
        Self { answers, weighted_outputs, weights, point: query.point.clone(), tallies, sample }
    }
}

impl Answer {
    /// The value with its gradient, and then the Greek of each row with its own.
    pub fn gradients(&self) -> impl Iterator<Item = (Estimate, &[Estimate])> {
        let rows = self.rows.iter().map(|row| (row.greek, &row.gradient[..]));
        std::iter::once((self.outcome.value, &self.outcome.gradient[..])).chain(rows)
    }

    /// The second derivative in two inputs. If two rows hold it, with different noise, the earlier one counts.
    pub fn second(&self, a: usize, b: usize) -> Option<Estimate> {
        let row = self.rows.iter().find(|row| [a, b].contains(&row.input))?;
        Some(row.gradient[if row.input == a { b } else { a }])
    }

    /// Each distinct second derivative, with its row and its column.
    pub fn seconds(&self) -> impl Iterator<Item = ([usize; 2], Estimate)> {
        self.rows.iter().enumerate().flat_map(move |(place, row)| {
            let is_new =
                move |column: &usize| self.rows[..place].iter().all(|earlier| earlier.input != *column);
            (0..row.gradient.len())
                .filter(is_new)
                .map(move |column| ([row.input, column], row.gradient[column]))
        })
    }

    /// Each line of the table, with its kind and its name. `value` is the estimate for the first line.
    pub fn lines(
        &self,
        value: Estimate,
        names: &[String],
    ) -> impl Iterator<Item = (&'static str, String, Estimate)> {
        let plain = |kind: &'static str, estimate| (kind, kind.to_owned(), estimate);
        let greeks = names.iter().zip(&self.outcome.gradient);
        let second = |([a, b], second): ([usize; 2], _)| {
            ("second", format!("d2/d {} d {}", names[a], names[b]), second)
        };
        std::iter::once(plain("value", value))
            .chain(self.derivative.map(|derivative| plain("derivative", derivative)))
            .chain(greeks.map(|(name, &greek)| ("greek", format!("d/d {name}"), greek)))
            .chain(self.seconds().map(second))
    }
}

/// The outputs that make up a run's answer with this number, each with its weight. With weights there is one answer.
pub(crate) fn terms(weights: Option<&[f64]>, answer: usize) -> Vec<(usize, f64)> {
    match weights {
        Some(weights) => weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect(),
        None => vec![(answer, 1.0)],
    }
}
