//! Checks a compiled payoff against the function as it was written.
//!
//! Invariant: the graph runs first, so the plain function is asked only for paths that are known to end well,
//! and is handed just the draws that such a path takes.

mod bumps;
mod distribution;
mod repeatable;
mod rounding;

use std::panic::{AssertUnwindSafe, catch_unwind};

use aad_backends::engine::{Outcome, Source};
use aad_core::ir::{Scalar, Word};
use aad_core::trace::panic_text;

pub(crate) use self::bumps::greeks;
pub(crate) use self::distribution::own_samplers;
pub(crate) use self::repeatable::Constants;
pub(crate) use self::rounding::Rounding;
use self::rounding::epsilon;
use crate::compiled::CompiledPayoff;
use crate::run::{Derivatives, Query};
use crate::{Draws, Error, ErrorKind, Estimate, Precision, Rng, Run};

/// The plain function at one market.
pub(crate) type Plain<'a> = dyn Fn(&mut Rng) -> Vec<f64> + 'a;

/// What the draws of each path that checks a recording are multiplied by. Wide ones reach rare branches.
const DRAW_SCALES: [f64; 4] = [1.0, 1.0, 2.0, 3.0];
/// How many paths [`values`] compares.
const PATHS: u64 = 24;
/// How closely back ends agree on a path that is well conditioned.
const AGREEMENT: f64 = 1e-12;

/// One path, on which the back end and the plain function agree.
pub(crate) struct Sample {
    path: u64,
    /// The draws that the path takes, and then zeros, in case a bump makes it take more.
    draws: Vec<f64>,
    plain: Vec<f64>,
    compiled: Vec<Outcome>,
    /// What rounding can do in the plain function.
    rounding: Rounding,
    /// What rounding can do in the back end, if that runs in `f32`.
    f32_rounding: Option<Rounding>,
}

/// Compares the graph with the plain function on a few paths. `place` tells the reader which market it was.
pub(crate) fn recording(
    payoff: &CompiledPayoff,
    inputs: &[Word],
    plain: &Plain<'_>,
    place: &str,
) -> Result<(), Error> {
    let paths = if payoff.slots() == 0 { 1 } else { DRAW_SCALES.len() };
    for (path, scale) in (0..).zip(&DRAW_SCALES[..paths]) {
        let slots: Vec<f64> =
            payoff.slots_of(Source::Seed(0), path).iter().map(|draw| draw * scale).collect();
        let (evaluation, draws) = payoff.replay(inputs, &slots);
        if evaluation.failure.is_some() {
            continue;
        }
        let got: Vec<f64> = evaluation.outputs.iter().copied().map(f64::from_word).collect();
        let want = replay(plain, &draws, got.len()).map_err(|mismatch| mismatch.error(place))?;
        // Rounding is costly to work out, and the two nearly always have the same bits.
        if got != want
            && let Some(mismatch) =
                difference(payoff, &got, &want, &Rounding::of(&payoff.graph, &evaluation, Precision::F64))
        {
            return Err(mismatch.error(place));
        }
    }
    Ok(())
}

/// Compares the back end with the plain function on each of a few paths alone, and then on their mean.
pub(crate) fn values(
    payoff: &CompiledPayoff,
    inputs: &[Word],
    plain: &Plain<'_>,
) -> Result<Vec<Sample>, Error> {
    let run = Run::paths(if payoff.slots() == 0 { 1 } else { PATHS });
    let pathwise = |run: &Run| pathwise(payoff, inputs, run);
    let together = [pathwise(&run)?, pathwise(&run.clone().value_only())?];
    let precision = payoff.engine.target().precision();
    let mut samples = Vec::new();
    let mut alone = Vec::new();
    for path in 0..run.paths {
        let slots = payoff.slots_of(Source::Seed(0), path);
        let one_path =
            if slots.is_empty() { Run::paths(1) } else { Run::draws(&Draws::new(&slots, slots.len())?) };
        let compiled = pathwise(&one_path).map_err(|error| error.on_path(path))?;
        let got: Vec<f64> = compiled.iter().map(|outcome| outcome.value.mean).collect();

        let (evaluation, mut draws) = payoff.replay(inputs, &slots);
        if let Some(failure) = evaluation.failure {
            return Err(failure.on_path(path));
        }
        let plain = replay(plain, &draws, got.len()).map_err(|mismatch| mismatch.error("").on_path(path))?;
        let rounding = Rounding::of(&payoff.graph, &evaluation, Precision::F64);
        let f32_rounding =
            (precision == Precision::F32).then(|| Rounding::of(&payoff.graph, &evaluation, precision));
        let exact: Vec<f64> = evaluation.outputs.iter().copied().map(f64::from_word).collect();
        // A close comparison excuses the back end, but not the graph, which uses std's functions too.
        let in_back_end = f32_rounding.as_ref().unwrap_or(&rounding);
        let of_back_end = difference(payoff, &got, &plain, in_back_end);
        let of_graph = difference(payoff, &exact, &plain, &rounding);
        if let Some(mismatch) = of_graph.or(of_back_end.clone().filter(|_| !in_back_end.may_branch_otherwise))
        {
            return Err(mismatch.error("").on_path(path));
        }
        // In `f32`, a path that may have taken another branch has other Greeks too.
        if of_back_end.is_none()
            && !f32_rounding.as_ref().is_some_and(|rounding| rounding.may_branch_otherwise)
        {
            draws.resize(slots.len(), 0.0);
            samples.push(Sample { path, draws, plain, compiled, rounding, f32_rounding });
        }
        alone.push(got);
    }
    together.iter().try_for_each(|outcomes| means(payoff, outcomes, &alone))?;
    Ok(samples)
}

/// The outcomes of a run, with no terms for jumps.
fn pathwise(payoff: &CompiledPayoff, inputs: &[Word], run: &Run) -> Result<Vec<Outcome>, Error> {
    let point = crate::jumps::Point::pathwise(inputs.to_vec());
    let query = Query::first_order(payoff, point, run, Derivatives::OfEachOutput)?;
    Ok(query.run()?.answers.into_iter().map(|answer| answer.outcome).collect())
}

/// Checks that paths give together what they give alone.
fn means(payoff: &CompiledPayoff, together: &[Outcome], alone: &[Vec<f64>]) -> Result<(), Error> {
    for (output, outcome) in together.iter().enumerate() {
        let terms = alone.iter().map(|values| values[output] / alone.len() as f64);
        let got = outcome.value.mean;
        let want: f64 = terms.clone().sum();
        // Alone, a path may run in double precision where in a block it does not, or the other way round.
        let agreement = AGREEMENT / f64::EPSILON * epsilon(payoff.engine.target().precision());
        if (got - want).abs() > agreement * terms.map(f64::abs).sum::<f64>() + f64::MIN_POSITIVE {
            let what = payoff.subject().result(output, None);
            return Err(Mismatch::Mean { what, got, want }.error(""));
        }
    }
    Ok(())
}

/// The plain function's outputs on these draws, if it takes them all and gives as many outputs as the graph.
fn replay(plain: &Plain<'_>, draws: &[f64], outputs: usize) -> Result<Vec<f64>, Mismatch> {
    let mut rng = Rng::from_draws(draws);
    let values = call(plain, &mut rng)?;
    for (what, plain, compiled) in [("draws", rng.taken(), draws.len()), ("outputs", values.len(), outputs)] {
        if plain != compiled {
            return Err(Mismatch::Count { what, compiled, plain });
        }
    }
    Ok(values)
}

fn call(plain: &Plain<'_>, rng: &mut Rng) -> Result<Vec<f64>, Mismatch> {
    catch_unwind(AssertUnwindSafe(|| plain(rng)))
        .map_err(|payload| Mismatch::Panic(panic_text(&*payload).to_owned()))
}

/// The mismatch of the first output that differs by more than rounding.
fn difference(payoff: &CompiledPayoff, got: &[f64], want: &[f64], rounding: &Rounding) -> Option<Mismatch> {
    let agrees = |output: usize| {
        let (got, want) = (got[output], want[output]);
        let tolerance = AGREEMENT * got.abs().min(want.abs()) + rounding.outputs[output] + f64::MIN_POSITIVE;
        got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= tolerance
    };
    let output = (0..got.len()).find(|&output| !agrees(output))?;
    let what = payoff.subject().result(output, None);
    Some(Mismatch::Value { what, got: got[output], want: want[output] })
}

/// A way in which the compiled payoff differs from the plain function. `what` names the thing that differs.
#[derive(Clone)]
enum Mismatch {
    Panic(String),
    Count { what: &'static str, compiled: usize, plain: usize },
    Value { what: String, got: f64, want: f64 },
    Mean { what: String, got: f64, want: f64 },
    Distribution { what: String, got: Estimate, want: Estimate },
}

impl Mismatch {
    /// The error to report. `place` says at which market this happened, and may be empty.
    fn error(self, place: &str) -> Error {
        let cause = match self {
            Self::Panic(text) => {
                format!("the plain function panics ({text}) where the compiled payoff does not")
            }
            Self::Count { what, compiled, plain } => {
                format!("the compiled payoff has {compiled} {what}, but the plain function has {plain}")
            }
            Self::Value { what, got, want } => {
                format!("{what} is {got:?} when compiled, but {want:?} from the plain function")
            }
            Self::Mean { what, got, want } => {
                format!("{what} is {got:?} over several paths, but their mean is {want:?}")
            }
            Self::Distribution { what, got, want } => {
                format!(
                    "{what} is {got} when compiled, but {want} from the plain function on its own samplers"
                )
            }
        };
        Error::new(ErrorKind::Mismatch, cause + place).help(
            "a payoff must depend on its market and its draws alone: look for a call that reads a clock, a \
             counter, a global or its own random numbers, and move that into the market. Look too for a \
             hand-written `Clone`, which a payoff does not call, and for a method that hides a \
             differentiable trait's and has no `#[differentiable]`. If there is none, this is a bug in \
             aad-compiler. `.unchecked()` makes `build` skip this check",
        )
    }
}
