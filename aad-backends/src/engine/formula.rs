//! The value and the derivatives of a payoff with no draws, straight from its prologue.
//!
//! Nothing here explains a failure. A caller that meets one makes a run, which does.

use aad_core::Estimate;
use aad_core::ir::{Scalar, Word};

use super::{Engine, Outcome};
use crate::PrologueRun;
use crate::prologue::WIDE;

/// A formula at one market.
pub struct Formula<'a> {
    run: PrologueRun<'a>,
    outputs: usize,
    /// How many inputs have derivatives.
    inputs: usize,
}

impl Engine {
    /// The payoff as a formula whose inputs have yet to be set, if it has no draws.
    #[inline]
    pub fn formula(&self) -> Option<Formula<'_>> {
        Some(Formula { outputs: self.formula?, run: self.prologue.start(), inputs: self.differentiable })
    }
}

impl Formula<'_> {
    /// The place for the inputs and the data.
    #[inline]
    pub fn inputs(&mut self) -> &mut [Word] {
        self.run.inputs()
    }

    /// Computes the values, unless the payoff panics.
    #[inline]
    pub fn evaluate(&mut self) -> Option<()> {
        self.run.evaluate().ok()
    }

    /// An output's value, if it is finite.
    #[inline]
    pub fn value(&self, output: usize) -> Option<f64> {
        Some(summed(f64::from_word(self.run.output(output)))).filter(|value| value.is_finite())
    }

    /// Every output's value, if all are finite.
    pub fn values(&self) -> Option<Vec<f64>> {
        let values = Vec::from_iter(self.run.outputs().map(f64::from_word).map(summed));
        are_finite(&values).then_some(values)
    }

    /// An output's gradient, if it is finite.
    #[inline]
    pub fn gradient(&mut self, output: usize) -> Option<&[f64]> {
        Some(&self.run.gradient([(output, 1.0)]).ok()?[..self.inputs]).filter(|slopes| are_finite(slopes))
    }

    /// The first output's value, with its gradient written to `slopes`, if it fits there and all are finite.
    #[inline]
    pub fn value_and_gradient(&mut self, slopes: &mut [f64]) -> Option<f64> {
        self.evaluate()?;
        let gradient = self.gradient(0).filter(|gradient| gradient.len() == slopes.len())?;
        slopes.copy_from_slice(gradient);
        self.value(0)
    }

    /// Each output's gradient in turn, if all are finite.
    pub fn jacobian(&mut self) -> Option<Vec<f64>> {
        self.forward_jacobian().or_else(|| {
            let mut rows = Vec::with_capacity(self.outputs * self.inputs);
            for output in 0..self.outputs {
                rows.extend_from_slice(self.gradient(output)?);
            }
            Some(rows)
        })
    }

    /// The Jacobian by forward mode, if that takes under half the sweeps of reverse mode. Each of its own costs more.
    #[inline]
    fn forward_jacobian(&mut self) -> Option<Vec<f64>> {
        if 2 * self.inputs.div_ceil(WIDE) >= self.outputs {
            return None;
        }
        let mut rows = vec![0.0; self.outputs * self.inputs];
        for first in (0..self.inputs).step_by(WIDE) {
            let tangents_of = self.run.tangents(first)?;
            for (output, row) in rows.chunks_exact_mut(self.inputs).enumerate() {
                for (lane, tangent) in tangents_of(output).into_iter().enumerate() {
                    row.get_mut(first + lane).into_iter().for_each(|slope| *slope = summed(tangent));
                }
            }
        }
        are_finite(&rows).then_some(rows)
    }

    /// Hands over what a run gives for each output in turn, until one is not finite.
    #[inline]
    pub fn outcomes(&mut self, greeks: bool, mut take: impl FnMut(Outcome)) -> Option<()> {
        let inputs = self.inputs;
        // Only a reverse sweep can tell which outputs have met an infinite slope.
        let rows = greeks.then(|| self.forward_jacobian()).flatten().filter(|_| !self.has_infinite_slope());
        let exact = |slopes: &[f64]| slopes.iter().map(|&slope| Estimate::new(slope, 0.0)).collect();
        for output in 0..self.outputs {
            take(Outcome {
                value: Estimate::new(self.value(output)?, 0.0),
                gradient: match &rows {
                    Some(rows) => exact(&rows[output * inputs..][..inputs]),
                    None if greeks => exact(self.gradient(output)?),
                    None => Vec::new(),
                },
                never_varied: false,
                infinite_slopes: self.run.take_infinite_slopes(),
                paths: 1,
                path_values: None,
                batches: None,
            });
        }
        Some(())
    }

    /// Whether any output meets an infinite slope, or a rule fails. Unrelated seeds keep the outputs from cancelling.
    fn has_infinite_slope(&mut self) -> bool {
        let seeds = (0..self.outputs).map(|output| (output, (2.0 + output as f64).ln()));
        self.run.gradient(seeds).is_err() | !self.run.take_infinite_slopes().is_empty()
    }
}

/// A number as a run's sums give it, which start from 0 and so never come to `-0.0`.
#[inline]
pub(super) fn summed(number: f64) -> f64 {
    number + 0.0
}

/// Whether every number is finite. Unlike `all`, a fold has no early exit, so it compiles to vector code.
#[inline]
fn are_finite(numbers: &[f64]) -> bool {
    numbers.iter().fold(true, |all, number| all & number.is_finite())
}
