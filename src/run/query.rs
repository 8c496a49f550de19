//! What a run is to compute, once that has been checked.

use aad_backends::Digest;
use aad_backends::engine::{Engine, Failure};
use aad_core::ir::eval::Path;
use aad_core::ir::{Graph, Scalar, Word};
use aad_core::{Error, ErrorKind};

use super::driver::Driver;
use super::settings::Sampler;
use super::{Results, Run, refuse};
use crate::compiled::CompiledPayoff;
use crate::explain::Subject;
use crate::jumps::{Point, along, along_row};

/// Which derivatives a run takes.
#[derive(Clone, Copy)]
pub(crate) enum Derivatives<'a> {
    /// The gradient of each output, in a reverse sweep each.
    OfEachOutput,
    /// The gradient of the outputs' sum with these weights, in one reverse sweep.
    OfWeightedSum(&'a [f64]),
    /// The derivative of each output along this direction, in forward mode.
    Along(&'a [f64]),
}

/// A compiled payoff, a market, the settings of a run and the derivatives that it takes.
pub(crate) struct Query<'a> {
    pub(super) compiled: &'a CompiledPayoff,
    pub(super) point: Point,
    pub(super) run: &'a Run,
    pub(super) derivatives: Derivatives<'a>,
    pub(super) sampler: Sampler<'a>,
    /// The graph that the first engine runs.
    pub(super) graph: &'a Graph,
    /// What runs on each path, with its inputs: first the payoff, and then each row of the Hessian.
    pub(super) engines: Vec<(&'a Engine, Vec<Word>)>,
}

impl<'a> Query<'a> {
    /// A query for these derivatives, and for any rows of the Hessian that the payoff was compiled with.
    pub fn new(
        compiled: &'a CompiledPayoff,
        point: Point,
        run: &'a Run,
        derivatives: Derivatives<'a>,
    ) -> Result<Self, Error> {
        let mut query = Self::first_order(compiled, point, run, derivatives)?;
        if let Some(second) = compiled.second.as_ref().filter(|_| query.has_reverse_sweep()) {
            let rows = compiled
                .analysis
                .rows()
                .iter()
                .map(|&row| (&second.engine, along_row(&query.point.market, row)));
            query.engines.extend(rows);
        }
        Ok(query)
    }

    /// A query for these derivatives alone, with no rows of the Hessian.
    pub fn first_order(
        compiled: &'a CompiledPayoff,
        point: Point,
        run: &'a Run,
        derivatives: Derivatives<'a>,
    ) -> Result<Self, Error> {
        derivatives.check(compiled)?;
        let (graph, engine, inputs) = if let Derivatives::Along(direction) = derivatives {
            let forward = compiled.forward_mode()?;
            (&*forward.graph, &forward.engine, along(&point.market, direction.iter().copied().enumerate()))
        } else {
            (&*compiled.graph, &compiled.engine, point.market.clone())
        };
        let sampler = run.sampler(compiled.slots())?;
        Ok(Self { compiled, point, run, derivatives, sampler, graph, engines: vec![(engine, inputs)] })
    }

    /// Runs every path, or stops early if the settings say so.
    pub fn run(&self) -> Result<Results, Error> {
        Driver::start(self)?.run()
    }

    /// [`run`](Self::run) for each of some queries whose settings are the same. They make their draws once, as far as
    /// memory allows. An error comes with the position of its query.
    pub fn run_each(all: &[Self]) -> Result<Vec<Results>, (usize, Error)> {
        let alone = |(position, query): (usize, &Self)| query.run().map_err(|error| (position, error));
        Driver::run_together(all).map_or_else(|| all.iter().enumerate().map(alone).collect(), Ok)
    }

    pub(super) fn has_reverse_sweep(&self) -> bool {
        self.run.greeks && !matches!(self.derivatives, Derivatives::Along(_))
    }

    /// The settings that decide what each path adds up to, as parts compare them.
    pub(super) fn describe(&self) -> String {
        let digest = |numbers: &[f64]| Digest::default().words(numbers.iter().map(|x| x.to_word())).0;
        let settings = self.run.describe();
        match self.derivatives {
            Derivatives::OfEachOutput => settings,
            Derivatives::OfWeightedSum(weights) => format!("{settings}.weights({:016x})", digest(weights)),
            Derivatives::Along(direction) => format!("{settings}.direction({:016x})", digest(direction)),
        }
    }

    /// Turns an engine's failure into an error that names the line at fault.
    pub(super) fn explained<T>(&self, result: Result<T, Failure>) -> Result<T, Error> {
        result.map_err(|failure| self.explain(failure))
    }

    fn explain(&self, failure: Failure) -> Error {
        let is_forward = matches!(self.derivatives, Derivatives::Along(_));
        let subject =
            if is_forward { Subject { graph: self.graph, names: &[] } } else { self.compiled.subject() };
        let error = match failure {
            Failure::Other(error) => error,
            Failure::Paths(fault, None) => subject.fault_of_many(fault),
            Failure::Paths(fault, Some(number)) => {
                let draws = &self.compiled.slots_of(self.sampler.source(), number);
                if is_forward {
                    let path = Path { inputs: &self.engines[0].1, draws, seeds: &[] };
                    subject.fault_on_path(fault, number, path)
                } else {
                    let weights = self.derivatives.weights().unwrap_or_default();
                    self.compiled.explain(fault, number, &self.point, draws, weights)
                }
            }
        };
        if is_forward && error.kind() == ErrorKind::NotFinite {
            return error
                .help("in forward mode, the second half of the outputs are the derivatives of the first");
        }
        error
    }
}

impl<'a> Derivatives<'a> {
    /// Reverse mode, of the weighted sum if there are weights.
    pub fn reverse(weights: Option<&'a [f64]>) -> Self {
        weights.map_or(Self::OfEachOutput, Self::OfWeightedSum)
    }

    pub fn weights(self) -> Option<&'a [f64]> {
        if let Self::OfWeightedSum(weights) = self { Some(weights) } else { None }
    }

    /// Refuses weights or a direction that do not fit the payoff.
    pub fn check(self, compiled: &CompiledPayoff) -> Result<(), Error> {
        let names = &compiled.names;
        let outputs = compiled.outputs();
        let not_finite = |numbers: &[f64]| numbers.iter().position(|number| !number.is_finite());
        let bad_direction = |cause: String| {
            Err(Error::new(ErrorKind::InvalidInput, cause)
                .help("give a finite number for each of `names()`, in that order"))
        };
        match self {
            Self::OfEachOutput => Ok(()),
            Self::OfWeightedSum(weights) if weights.len() != outputs => refuse(
                format!("the payoff has {outputs} outputs, but {} weights were given", weights.len()),
                "give one weight for each output, with 0 for any that the sum leaves out",
            ),
            Self::OfWeightedSum(weights) => not_finite(weights).map_or(Ok(()), |index| {
                refuse(format!("weight {index} is {}", weights[index]), "give finite weights")
            }),
            Self::Along(direction) if direction.len() != names.len() => bad_direction(format!(
                "there are {} inputs, but the direction has {} entries",
                names.len(),
                direction.len()
            )),
            Self::Along(direction) => not_finite(direction).map_or(Ok(()), |input| {
                bad_direction(format!("the direction is {} for `{}`", direction[input], names[input]))
            }),
        }
    }
}
