//! What is audited: a market, and the numbers that one run reported there.

use std::collections::HashMap;

use crate::{Estimate, Inputs, Risk, RiskBatch};

/// An input's scale is at least this, since a rate of 1e-9 moves by as much as a rate of 1% does.
const LEAST_SCALE: f64 = 0.01;

/// A number for each batch of a run's paths.
pub(crate) type Batches = Vec<f64>;

/// A market, and the run whose Greeks are audited.
pub(crate) struct Subject {
    pub names: Vec<String>,
    pub inputs: Vec<f64>,
    pub outputs: Vec<Reported>,
    pub paths: u64,
    pub has_draws: bool,
    /// Whether the Greeks are meant to count jumps, even those that no path of the run comes near.
    pub counts_jumps: bool,
    pub is_f32: bool,
}

/// What the run gave for one output.
pub(crate) struct Reported {
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
    pub(super) batches: Vec<RiskBatch>,
    /// The second derivatives by row and column. One that two rows share is held by the earlier row alone.
    pub(super) seconds: HashMap<[usize; 2], Estimate>,
    /// The highest value on a path less the lowest.
    pub(super) range: f64,
    /// The standard deviation of the value on a path.
    pub(super) deviation: f64,
}

impl Subject {
    /// What the bumps of an input are shares of.
    pub(super) fn scale(&self, input: usize) -> f64 {
        match self.inputs[input].abs() {
            // Neither says anything of the input's units, and a bump leaves an infinity where it is.
            0.0 | f64::INFINITY => 1.0,
            size => size.max(LEAST_SCALE),
        }
    }

    /// The inputs that have a row of second derivatives.
    pub(super) fn rows(&self) -> Vec<usize> {
        let mut rows: Vec<usize> = self.outputs[0].seconds.keys().map(|&[row, _]| row).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The size of what is added up to make an output. A swap at par is worth 0, but rounds as its legs do.
    pub(super) fn magnitude(&self, output: usize) -> f64 {
        let Reported { value, gradient, deviation, .. } = &self.outputs[output];
        let terms = gradient.iter().zip(&self.inputs).map(|(greek, input)| (greek * input).abs());
        value.abs() + deviation + terms.filter(|term| term.is_finite()).sum::<f64>()
    }

    /// The size beside which a derivative may be small: the most that one input or the draws move an output by.
    pub(super) fn largest_effect(&self, output: usize, is_second: bool) -> f64 {
        let Reported { gradient, seconds, deviation, .. } = &self.outputs[output];
        let firsts = gradient.iter().enumerate().map(|(input, greek)| greek * self.scale(input));
        let seconds = seconds.iter().filter(|_| is_second);
        let seconds = seconds.map(|(&[a, b], second)| second.mean * self.scale(a) * self.scale(b));
        firsts.chain(seconds).map(f64::abs).fold(*deviation, f64::max)
    }
}

impl Reported {
    /// Takes the result with the Greeks, and one that kept the values of some of the same paths.
    pub fn new<M: Inputs>(risk: &Risk<M>, sample: &Risk<M>) -> Self {
        let places: HashMap<String, usize> = risk.named_greeks().map(|(name, _)| name).zip(0..).collect();
        let values = sample.path_values().expect("the sample kept its paths");
        let highest = values.iter().copied().fold(f64::MIN, f64::max);
        let lowest = values.iter().copied().fold(f64::MAX, f64::min);
        let spread = values.iter().map(|value| value - sample.value.mean).fold(0.0, f64::hypot);
        Self {
            value: risk.value.mean,
            gradient: risk.gradient(),
            batches: risk.batches(),
            seconds: risk.seconds().map(|(names, second)| (names.map(|name| places[name]), second)).collect(),
            range: highest - lowest,
            deviation: spread / (values.len() as f64).sqrt(),
        }
    }
}
