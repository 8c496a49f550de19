//! Turns the sums over paths into estimates.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use aad_core::{Estimate, Site};

use super::batches::{BatchSums, Batches, Dealing};
use super::{Fault, Forest, Simulation, Totals};
use crate::vector::isa::Isa;
use crate::{EpilogueRun, Group};

/// The result for one of the payoff's outputs, or for a weighted sum of them.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The output's mean.
    pub value: Estimate,
    /// Its derivative in each differentiable input, if the job asked for them.
    pub gradient: Vec<Estimate>,
    /// Whether there were several paths, with draws, and all gave one value.
    pub never_varied: bool,
    /// The lines at which a draw-free infinite slope was taken as 0.
    pub flattened: Vec<Site>,
    /// How many paths it is the mean of.
    pub paths: u64,
    /// Why those are fewer than were asked for, if they are.
    pub stop: Option<Stop>,
    /// The value on each path, if the job kept them.
    pub path_values: Option<Vec<f64>>,
    /// The value and the gradient in each batch.
    pub batches: BatchSums,
}

/// Why a run ended before its last path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The standard error came down to its target.
    TargetError,
    /// The deadline passed.
    Deadline,
    /// The run was cancelled.
    Cancelled,
}

impl Stop {
    /// Its name in exported results.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::TargetError => "target_error",
            Self::Deadline => "deadline",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TargetError => "the run stopped before its last path, because it reached its target error",
            Self::Deadline => "the run stopped before its last path, because its deadline passed",
            Self::Cancelled => "the run stopped before its last path, because it was cancelled",
        })
    }
}

/// A forest's totals by batch.
struct Estimator<'a> {
    isa: Isa,
    paths: u64,
    dealing: Dealing,
    batches: Arc<Batches>,
    sets: Vec<Cow<'a, Totals>>,
    epilogue: Option<EpilogueRun<'a>>,
    inputs: usize,
}

impl Simulation<'_> {
    /// The forest must have paths.
    pub(super) fn outcomes(&self, forest: &Forest) -> Result<Vec<Outcome>, Fault> {
        let (paths, outputs) = (forest.paths(), self.outputs());
        let dealing = Dealing::of(self.job.source, self.executor.program().sizes.draws);
        let mut estimator = Estimator {
            isa: self.engine.target.isa(),
            paths: paths.end - paths.start,
            dealing,
            batches: Arc::new(Batches::new(&paths, dealing)),
            sets: dealing.sets().filter_map(|columns| forest.total_of(columns)).collect(),
            epilogue: self.job.greeks.then(|| self.engine.epilogue.at(self.job.inputs)).transpose()?,
            inputs: self.engine.differentiable,
        };
        let mut outcomes = Vec::with_capacity(outputs);
        for output in 0..outputs {
            let sweep = self.extras.weights.is_none().then_some(output);
            outcomes.push(estimator.outcome(output, std::iter::once((output, 1.0)), sweep)?);
        }
        for (sweep, weights) in self.rows_of_weights().enumerate() {
            outcomes.push(estimator.outcome(
                outputs + sweep,
                weights.iter().copied().enumerate(),
                Some(sweep),
            )?);
        }
        Ok(outcomes)
    }

    /// Gives each outcome its value on each path, from those of the outputs if there are any.
    pub(super) fn attach_values(&self, outcomes: &mut [Outcome], values: Vec<Vec<f64>>) {
        let Some(paths) = values.first().map(Vec::len) else { return };
        let weighted = |weights: &[f64]| {
            let mut sums = vec![0.0; paths];
            for (weight, values) in weights.iter().zip(&values) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
            sums
        };
        let sums: Vec<Vec<f64>> = self.rows_of_weights().map(weighted).collect();
        for (outcome, values) in outcomes.iter_mut().zip(values.into_iter().chain(sums)) {
            outcome.path_values = Some(values);
        }
    }

    fn rows_of_weights(&self) -> impl Iterator<Item = &[f64]> {
        self.extras.weights.unwrap_or_default().chunks_exact(self.outputs())
    }
}

impl Estimator<'_> {
    /// The outcome with this number, whose value is a weighted sum of outputs and whose gradient, if it has
    /// one, comes from this sweep.
    fn outcome(
        &mut self,
        number: usize,
        terms: impl Iterator<Item = (usize, f64)> + Clone,
        sweep: Option<usize>,
    ) -> Result<Outcome, Fault> {
        let terms = terms.filter(|&(_, weight)| weight != 0.0);
        let mut reverse = self.epilogue.as_mut().zip(sweep);
        let (sets, inputs) = (self.sets.len(), if reverse.is_some() { self.inputs } else { 0 });
        let mut sums = vec![Group::default(); (1 + inputs) * sets];
        for (set, totals) in self.sets.iter().enumerate() {
            let add = |sum: [f64; Group::LANES], (output, weight): (usize, f64)| {
                std::array::from_fn(|k| sum[k] + weight * totals.values()[output].0[k])
            };
            sums[set] = self.dealing.gather(Group(terms.clone().fold([0.0; Group::LANES], add)));
            if let Some((epilogue, sweep)) = &mut reverse {
                for (input, &adjoint) in epilogue.sweep(totals.adjoints(*sweep))?[..inputs].iter().enumerate()
                {
                    sums[(1 + input) * sets + set] = self.dealing.gather(adjoint);
                }
            }
        }
        let (value, gradient) = self.isa.compile(
            #[inline(always)]
            || estimates(&self.batches, &sums, number),
        )?;
        let only_value = |(output, weight): (usize, f64)| {
            Totals::only_value(self.sets.iter().map(|totals| &**totals), output).map(|value| weight * value)
        };
        let only_value = terms.map(only_value).sum::<Option<f64>>().filter(|_| self.paths > 1);
        Ok(Outcome {
            // Adding equal values rounds, which would show as a small error where there is none.
            value: only_value.map_or(value, |value| Estimate::new(value + 0.0, 0.0)),
            gradient,
            never_varied: only_value.is_some(),
            flattened: reverse.map_or_else(Vec::new, |(epilogue, _)| epilogue.take_flattened()),
            paths: self.paths,
            stop: None,
            path_values: None,
            batches: BatchSums { batches: self.batches.clone(), sums },
        })
    }
}

/// The value and the gradient of the outcome with this number.
#[inline(always)]
fn estimates(batches: &Batches, sums: &[Group], output: usize) -> Result<(Estimate, Vec<Estimate>), Fault> {
    let (value, greeks) = sums.split_at(batches.sets());
    let value = batches.estimate(value).ok_or(Fault::NotFinite { output, input: None })?;
    let mut gradient = Vec::with_capacity(greeks.len() / batches.sets());
    for (input, sums) in greeks.chunks_exact(batches.sets()).enumerate() {
        let Some(greek) = batches.estimate(sums) else {
            return Err(Fault::NotFinite { output, input: Some(input) });
        };
        gradient.push(greek);
    }
    Ok((value, gradient))
}
