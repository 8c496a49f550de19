//! Turns the sums over paths into estimates.

use std::borrow::Cow;
use std::sync::{Arc, MutexGuard};

use aad_core::{Estimate, Site, lock};

use super::Simulation;
use super::batches::{BatchSums, Batches, Dependence, MOST_BATCHES};
use crate::executor::{Fault, RangeSums, Totals};
use crate::vector::isa::Isa;
use crate::{Group, PrologueRun};

/// The result for one of the payoff's outputs, or for a weighted sum of them.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The output's mean.
    pub value: Estimate,
    /// The mean's derivative in each differentiable input, if the job asked for them.
    pub gradient: Vec<Estimate>,
    /// Whether there were several paths, with draws, and all gave one value.
    pub never_varied: bool,
    /// The lines at which a draw-free infinite slope was taken as 0.
    pub infinite_slopes: Vec<Site>,
    /// How many paths were run.
    pub paths: u64,
    /// The value on each path, if the job kept them.
    pub path_values: Option<Vec<f64>>,
    /// The value and the gradient in each batch. A formula's are all equal, and may be left out.
    pub(super) batches: Option<BatchSums>,
}

impl Outcome {
    /// A number for each batch: row 0 is for the value, and row `1 + k` for the Greek in input `k`.
    ///
    /// They are linear in the sums, and [`Estimate::from_batches`] makes the row's estimate of them. Where the
    /// batches are of one size, they are the batches' means.
    pub fn batch_row(&self, row: usize) -> Vec<f64> {
        let exact =
            || vec![row.checked_sub(1).map_or(self.value, |input| self.gradient[input]).mean; MOST_BATCHES];
        self.batches.as_ref().map_or_else(exact, |batches| batches.row(row))
    }
}

/// The sums over some paths, arranged by batch.
struct Estimator<'a, 'b> {
    isa: Isa,
    paths: u64,
    dependence: Dependence,
    batches: Arc<Batches>,
    /// The totals of each set of eight batches, which has one batch in each lane.
    sets: Vec<Cow<'a, Totals>>,
    prologue: Option<MutexGuard<'a, PrologueRun<'b>>>,
    inputs: usize,
}

impl Simulation<'_> {
    /// The estimates of each output, and then of any weighted sum. The sums must be over at least one path.
    pub(super) fn estimate(&self, sums: &RangeSums) -> Result<Vec<Outcome>, Fault> {
        let paths = sums.paths();
        let dependence = Dependence::of(self.job.source, self.executor.program().sizes.draws);
        let mut estimator = Estimator {
            isa: self.engine.target.isa(),
            paths: paths.end - paths.start,
            dependence,
            batches: Arc::new(Batches::new(&paths, dependence)),
            sets: dependence.sets().filter_map(|columns| sums.total_of(columns)).collect(),
            prologue: self.job.greeks.then(|| lock(&self.prologue)),
            inputs: self.engine.differentiable,
        };
        let mut outcomes = Vec::with_capacity(self.outputs());
        for output in 0..self.outputs() {
            let sweep = self.job.weights.is_none().then_some(output);
            outcomes.push(estimator.outcome(output, std::iter::once((output, 1.0)), sweep)?);
        }
        if let Some(weights) = self.job.weights {
            outcomes.push(estimator.outcome(weights.len(), weights.iter().copied().enumerate(), Some(0))?);
        }
        Ok(outcomes)
    }
}

impl Estimator<'_, '_> {
    /// The outcome with this number, whose value is a weighted sum of outputs and whose gradient, if it has
    /// one, comes from this sweep.
    fn outcome(
        &mut self,
        number: usize,
        terms: impl Iterator<Item = (usize, f64)> + Clone,
        sweep: Option<usize>,
    ) -> Result<Outcome, Fault> {
        let terms = terms.filter(|&(_, weight)| weight != 0.0);
        let mut reverse = self.prologue.as_mut().zip(sweep);
        let (sets, inputs) = (self.sets.len(), if reverse.is_some() { self.inputs } else { 0 });
        let mut sums = vec![Group::default(); (1 + inputs) * sets];
        for (set, totals) in self.sets.iter().enumerate() {
            let add = |sum: [f64; Group::LANES], (output, weight): (usize, f64)| {
                std::array::from_fn(|k| sum[k] + weight * totals.values()[output].0[k])
            };
            sums[set] = self.dependence.gather(Group(terms.clone().fold([0.0; Group::LANES], add)));
            if let Some((prologue, sweep)) = &mut reverse {
                let adjoints = prologue.sweep(totals.adjoints(*sweep))?;
                for (input, &adjoint) in adjoints[..inputs].iter().enumerate() {
                    sums[(1 + input) * sets + set] = self.dependence.gather(adjoint);
                }
            }
        }
        let (value, gradient) = self.isa.vectorised(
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
            infinite_slopes: reverse.map_or_else(Vec::new, |(prologue, _)| prologue.take_infinite_slopes()),
            paths: self.paths,
            path_values: None,
            batches: Some(BatchSums { batches: self.batches.clone(), sums }),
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
