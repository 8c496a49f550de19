//! One run of a model, over flat inputs. Every way of running goes through here, and nothing is generic.
//!
//! A run is one simulation for the value and the gradient, and one more on the same paths for each row of
//! second derivatives.

use std::ops::Range;

use aad_backends::engine::{Engine, Extras, Failure, Forest, Job, Outcome, Simulation, Stop};
use aad_core::ir::Word;
use aad_core::ir::eval::Path;

use super::waves::{Alone, Team};
use crate::diagnose::sample_of;
use crate::model::Model;
use crate::run::Sampler;
use crate::{Error, Run};

/// A run whose settings have been checked.
pub(crate) struct Setup<'a> {
    pub(super) model: &'a Model,
    pub(super) inputs: Vec<Word>,
    /// The engine and the inputs for each row of second derivatives.
    pub(super) rows: Vec<(&'a Engine, Vec<Word>)>,
    pub(super) run: &'a Run,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) sampler: Sampler<'a>,
}

/// A run whose draw-free work is done.
pub(super) struct Started<'a> {
    pub setup: &'a Setup<'a>,
    pub simulations: Vec<Simulation<'a>>,
}

/// Each simulation's sums over one range of paths.
#[derive(Clone, Debug)]
pub(super) struct Sums(pub Vec<Forest>);

/// What a run gives. A weighted sum's outcome follows those of the outputs.
pub(crate) struct Results {
    pub inputs: Vec<Word>,
    pub outcomes: Vec<Outcome>,
    /// For each row of second derivatives, outcomes whose gradients are that row.
    pub rows: Vec<Vec<Outcome>>,
    /// The settings with which some of the run's paths can be run again.
    pub sample: Run,
}

impl Results {
    /// Leaves out this many leading outcomes, which under weights are those of the outputs.
    pub fn without_outputs(mut self, outputs: usize) -> Self {
        self.rows.iter_mut().chain([&mut self.outcomes]).for_each(|outcomes| drop(outcomes.drain(..outputs)));
        self
    }

    /// The outcome with this number, and then its rows of second derivatives.
    pub fn of_result(&self, number: usize) -> impl Iterator<Item = &Outcome> {
        std::iter::once(&self.outcomes).chain(&self.rows).map(move |outcomes| &outcomes[number])
    }
}

impl Model {
    /// The value and the gradient of each output.
    pub(crate) fn run(&self, inputs: &[Word], run: &Run) -> Result<Vec<Outcome>, Error> {
        Ok(Setup::new(self, inputs.to_vec(), Vec::new(), run, None)?.run()?.outcomes)
    }

    /// The outcome and the rows of second derivatives of each output, or with weights of their sum alone.
    pub(crate) fn results(
        &self,
        inputs: Vec<Word>,
        run: &Run,
        weights: Option<&[f64]>,
    ) -> Result<Results, Error> {
        let rows = self.rows(&inputs);
        Ok(Setup::new(self, inputs, rows, run, weights)?
            .run()?
            .without_outputs(weights.map_or(0, <[f64]>::len)))
    }
}

impl<'a> Setup<'a> {
    pub fn new(
        model: &'a Model,
        inputs: Vec<Word>,
        mut rows: Vec<(&'a Engine, Vec<Word>)>,
        run: &'a Run,
        weights: Option<&'a [f64]>,
    ) -> Result<Self, Error> {
        rows.retain(|_| run.greeks);
        if run.greeks {
            let sweeps = if weights.is_some() { 1 } else { model.graph.signature().outputs as usize };
            model.recipe.limits.check_sums(&model.engine, run.paths, sweeps * (1 + rows.len()))?;
        }
        Ok(Self { model, inputs, rows, run, weights, sampler: run.sampler(model.slots())? })
    }

    /// Runs every path, or stops early if the settings say so.
    pub fn run(&self) -> Result<Results, Error> {
        let started = self.start()?;
        if self.run.watch.is_idle() {
            let all = Simulation::run_each(&started.simulations);
            return Ok(self.results(all.map_err(|failure| self.explain(failure))?, None));
        }
        started.run_with(&Alone)
    }

    pub(super) fn start(&self) -> Result<Started<'_>, Error> {
        let &Run { paths, threads, greeks, keep_paths, .. } = self.run;
        let job = Job { inputs: &self.inputs, source: self.sampler.source(), paths, threads, greeks };
        let extras = Extras { weights: self.weights, keep_paths };
        let rows = self.rows.iter().map(|(engine, inputs)| {
            engine.start(Job { inputs, ..job }, Extras { keep_paths: false, ..extras })
        });
        let simulations = std::iter::once(self.model.engine.start(job, extras)).chain(rows);
        let simulations = simulations.collect::<Result<_, _>>().map_err(|failure| self.explain(failure))?;
        Ok(Started { setup: self, simulations })
    }

    fn results(&self, mut all: Vec<Vec<Outcome>>, stop: Option<Stop>) -> Results {
        let mut outcomes = all.remove(0);
        outcomes.iter_mut().for_each(|outcome| outcome.stop = stop);
        Results { inputs: self.inputs.clone(), outcomes, rows: all, sample: sample_of(self.run) }
    }

    fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::Other(error) => error,
            Failure::Paths(fault, None) => self.model.subject().fault_of_many(fault),
            Failure::Paths(fault, Some(number)) => {
                let draws = &self.model.slots_of(self.sampler.source(), number);
                let path = Path { inputs: &self.inputs, draws, seeds: self.weights.unwrap_or_default() };
                self.model.explain(fault, number, path)
            }
        }
    }
}

impl Started<'_> {
    /// How many paths the run has, which is 1 if they take no draws.
    pub fn paths(&self) -> u64 {
        self.simulations[0].paths()
    }

    pub fn threads(&self) -> usize {
        self.simulations[0].threads()
    }

    /// Runs the paths with a team, a wave at a time.
    pub fn run_with(&self, team: &dyn Team) -> Result<Results, Error> {
        let (sums, stop) = self.in_waves(0..self.paths(), team)?;
        self.finish(sums, stop)
    }

    /// The range starts where a chunk does, unless it is empty.
    pub fn sum(&self, paths: Range<u64>) -> Result<Sums, Error> {
        Simulation::sum_each(&self.simulations, paths)
            .map(Sums)
            .map_err(|failure| self.setup.explain(failure))
    }

    /// The value and the gradient of each output over these paths alone, if there are any.
    pub fn peek(&self, sums: &Sums) -> Result<Vec<Outcome>, Error> {
        self.peek_at(0, sums)
    }

    /// [`peek`](Self::peek) with the rows of second derivatives too.
    pub fn results_so_far(&self, sums: &Sums) -> Result<Results, Error> {
        let all = (0..self.simulations.len()).map(|number| self.peek_at(number, sums));
        Ok(self.setup.results(all.collect::<Result<_, _>>()?, None))
    }

    fn peek_at(&self, simulation: usize, sums: &Sums) -> Result<Vec<Outcome>, Error> {
        if sums.paths().is_empty() {
            return Ok(Vec::new());
        }
        self.simulations[simulation].peek(&sums.0[simulation]).map_err(|failure| self.setup.explain(failure))
    }

    pub fn finish(&self, mut sums: Sums, stop: Option<Stop>) -> Result<Results, Error> {
        let all =
            self.simulations.iter().zip(&mut sums.0).map(|(simulation, forest)| simulation.finish(forest));
        let all = all.collect::<Result<_, _>>().map_err(|failure| self.setup.explain(failure))?;
        Ok(self.setup.results(all, stop))
    }

    /// Whether sums that were read from outside have the shape of this run's.
    pub fn fits(&self, sums: &Sums) -> bool {
        sums.0.len() == self.simulations.len()
            && self.simulations.iter().zip(&sums.0).all(|(simulation, forest)| simulation.fits(forest))
    }
}

impl Sums {
    pub fn paths(&self) -> Range<u64> {
        self.0[0].paths()
    }

    /// Joins on the sums over the paths that follow these.
    pub fn append(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(forest, later)| forest.append(later));
    }
}
