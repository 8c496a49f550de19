//! Checks each path's Greeks against bumps of the plain function.
//!
//! Each input is bumped both ways by three step sizes. A Greek is wrong only if those six slopes agree with
//! one another far better than with it. At a kink, a jump or an infinite slope they do not agree, and there
//! is no verdict.

use std::ops::Range;

use super::{Plain, Sample, call};
use crate::explain::Subject;
use crate::{Error, ErrorKind, Rng};

/// Relative to the input, largest first.
const STEPS: [f64; 3] = [1e-5, 1e-6, 1e-7];
/// The relative error that always passes.
const TOLERANCE: f64 = 1e-6;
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
        if let Some(trial) = trials.first() {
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
        let size = self.base[input].abs();
        let size = if size.is_infinite() {
            0.0
        } else if size < 1e-290 {
            1.0
        } else {
            size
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
                    slopes.push(
                        values.get(*output).map_or(f64::NAN, |value| (value - sample.plain[*output]) / step),
                    );
                }
            }
        })
    }

    fn error(&self, subject: Subject<'_>, trial: &Trial<'_>) -> Error {
        let (first, unit) = (self.inputs.start, self.unit(self.inputs.start));
        let mut what = subject.result(trial.output, Some(first));
        if self.inputs.len() > 1 {
            what = format!("a weighted sum of {what} and the next {}", self.inputs.len() - 1);
        }
        let (claimed, bumped) = (trial.claimed / unit, trial.central() / unit);
        Error::new(
            ErrorKind::Mismatch,
            format!("{what} is {claimed:?}, but bumping the plain function gives {bumped:?}"),
        )
        .on_path(trial.sample.path)
        .help(
            "a derivative does not pass through a comparison or a rounding, as in a bisection or a \
                 grid search; end such a search with a Newton step. If the payoff has none, this is a bug \
                 in aad-compiler",
        )
    }
}

impl Trial<'_> {
    fn central(&self) -> f64 {
        self.slopes[0].midpoint(self.slopes[1])
    }

    /// Whether the bumps so far agree with one another and not with the Greeks.
    fn is_suspect(&self) -> bool {
        let (low, high) = self
            .slopes
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), &slope| (low.min(slope), high.max(slope)));
        let noise = self.sample.rounding.outputs[self.output] / STEPS[0];
        let tolerance = TOLERANCE * self.claimed.abs() + MARGIN * (high - low) + noise;
        self.slopes.iter().all(|slope| slope.is_finite()) && (self.central() - self.claimed).abs() > tolerance
    }
}
