//! Checks each path's Greeks against bumps of the plain function.
//!
//! Each input is bumped both ways by three step sizes. A Greek is wrong only if those six slopes agree with
//! one another far better than with it. At a kink, a jump or an infinite slope they do not agree, and there
//! is no verdict.

use std::ops::Range;

use super::{Plain, Sample, call};
use crate::explain::Subject;
use crate::{Error, ErrorKind, Rng};

/// The sizes of the bumps relative to the input, largest first.
const STEPS: [f64; 3] = [1e-5, 1e-6, 1e-7];
/// The relative error that always passes.
const TOLERANCE: f64 = 1e-6;
/// The further relative error that passes in `f32`.
const F32_TOLERANCE: f64 = 1e-2;
/// How many times the slopes' own spread a Greek may lie from them.
const MARGIN: f64 = 4.0;
/// Beyond this many inputs, neighbours are bumped together, so that the cost is not quadratic.
const MOST_DIRECTIONS: usize = 2_048;

/// Moves the market to these inputs, and calls back with the plain function there.
pub(crate) type AtInputs<'a> = dyn FnMut(&[f64], &mut dyn FnMut(&Plain<'_>)) -> Result<(), Error> + 'a;

/// Checks every Greek of every sample.
pub(crate) fn greeks(
    subject: Subject<'_>,
    base: &[f64],
    samples: &[Sample],
    at: &mut AtInputs<'_>,
) -> Result<(), Error> {
    let together = base.len().div_ceil(MOST_DIRECTIONS).max(1);
    for first in (0..base.len()).step_by(together) {
        let direction = Direction { base, inputs: first..base.len().min(first + together) };
        let mut trials = direction.trials(samples);
        for step in STEPS {
            if trials.is_empty() {
                break;
            }
            direction.bump(step, &mut trials, at)?;
            direction.bump(-step, &mut trials, at)?;
            trials.retain(Trial::is_suspect);
        }
        if let Some(trial) = trials.iter().find(|trial| trial.settles()) {
            return Err(direction.error(subject, trial));
        }
    }
    Ok(())
}

/// Some inputs that move together, each in proportion to its size.
struct Direction<'a> {
    base: &'a [f64],
    inputs: Range<usize>,
}

/// One output of one path, along a direction.
struct Trial<'a> {
    sample: &'a Sample,
    output: usize,
    /// The slope that the Greeks give.
    claimed: f64,
    /// The slope of each bump so far, or NaN where the plain function gave no number.
    slopes: Vec<f64>,
}

impl Direction<'_> {
    /// How far an input moves in a step of 1. Neighbours differ, so that two faults do not cancel.
    fn unit(&self, input: usize) -> f64 {
        let size = match self.base[input].abs() {
            f64::INFINITY => 0.0,
            ..1e-290 => 1.0,
            size => size,
        };
        size / (1.0 + ((input - self.inputs.start) as f64 * 0.618).fract())
    }

    fn trials<'a>(&self, samples: &'a [Sample]) -> Vec<Trial<'a>> {
        let trial = |sample: &'a Sample, output: usize| {
            let gradient = &sample.compiled[output].gradient;
            let claimed = self.inputs.clone().map(|input| gradient[input].mean * self.unit(input)).sum();
            Trial { sample, output, claimed, slopes: Vec::new() }
        };
        samples
            .iter()
            .flat_map(|sample| (0..sample.plain.len()).map(move |output| trial(sample, output)))
            .collect()
    }

    fn bump(&self, step: f64, trials: &mut [Trial<'_>], at: &mut AtInputs<'_>) -> Result<(), Error> {
        let mut moved = self.base.to_vec();
        self.inputs.clone().for_each(|input| moved[input] += step * self.unit(input));
        at(&moved, &mut |plain| {
            for of_path in trials.chunk_by_mut(|a, b| a.sample.path == b.sample.path) {
                let sample = of_path[0].sample;
                let values = call(plain, &mut Rng::from_draws(&sample.draws)).unwrap_or_default();
                for Trial { output, slopes, .. } in of_path {
                    let value = values.get(*output).unwrap_or(&f64::NAN);
                    slopes.push((value - sample.plain[*output]) / step);
                }
            }
        })
    }

    fn error(&self, subject: Subject<'_>, trial: &Trial<'_>) -> Error {
        let first = self.inputs.start;
        let unit = self.unit(first);
        let mut what = subject.result(trial.output, Some(first));
        if self.inputs.len() > 1 {
            what = format!("a weighted sum of {what} and the next {}", self.inputs.len() - 1);
        }
        let (claimed, bumped) = (trial.claimed / unit, trial.central(0) / unit);
        let cause = format!("{what} is {claimed:?}, but bumping the plain function gives {bumped:?}");
        Error::new(ErrorKind::Mismatch, cause).on_path(trial.sample.path).help(
            "a derivative does not pass through a comparison or a rounding, as in a bisection, a \
             grid search or an iteration that starts on its root; use `aad::math::root`, or make such a \
             search always end with `x -= f(x) / slope(x)`. If the payoff has none, \
             this is a bug in aad-compiler",
        )
    }
}

impl Trial<'_> {
    /// The mean of the slopes up and down, for one of the steps.
    fn central(&self, step: usize) -> f64 {
        self.slopes[2 * step].midpoint(self.slopes[2 * step + 1])
    }

    /// How far rounding may move a slope, for one of the steps.
    fn noise(&self, step: usize) -> f64 {
        let size = self.central(step).abs();
        let f32_rounding = self.sample.f32_rounding.as_ref();
        let in_f32 =
            f32_rounding.map_or(0.0, |rounding| F32_TOLERANCE * size + rounding.outputs[self.output]);
        TOLERANCE * size + self.sample.rounding.outputs[self.output] / STEPS[step] + in_f32
    }

    /// Whether the bumps so far agree with one another and not with the Greeks.
    fn is_suspect(&self) -> bool {
        let low = self.slopes.iter().copied().fold(f64::MAX, f64::min);
        let high = self.slopes.iter().copied().fold(f64::MIN, f64::max);
        let is_far = (self.central(0) - self.claimed).abs() > MARGIN * (high - low) + self.noise(0);
        is_far && self.slopes.iter().all(|slope| slope.is_finite())
    }

    /// Whether the slopes near a limit as the step shrinks. Next to a singularity, every step is too long.
    fn settles(&self) -> bool {
        let change = |step: usize| (self.central(step) - self.central(step - 1)).abs();
        change(2) <= change(1) + self.noise(2)
    }
}
