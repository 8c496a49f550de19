//! The one driver of runs. It has a simulation for the payoff, and one more on the same paths for each Hessian row.

use std::ops::Range;

use aad_backends::engine::{Job, Outcome, RangeSums, Simulation};
use aad_core::Error;

use super::waves::OneProcess;
use super::{Query, Results, Stop};

/// A query whose draw-free work is done, so that its paths can be summed a range at a time.
pub(super) struct Driver<'a> {
    pub query: &'a Query<'a>,
    pub simulations: Vec<Simulation<'a>>,
}

/// Each simulation's sums over one range of paths.
#[derive(Clone, Debug)]
pub(super) struct Sums(pub Vec<RangeSums>);

impl<'a> Driver<'a> {
    pub fn start(query: &'a Query<'a>) -> Result<Self, Error> {
        let Query { compiled, run, engines, .. } = query;
        let (greeks, weights) = (query.has_reverse_sweep(), query.derivatives.weights());
        if greeks {
            let sweeps = if weights.is_some() { 1 } else { compiled.outputs() };
            compiled.spec.limits.check_sums(&compiled.engine, run.paths, sweeps * engines.len())?;
        }
        let simulations = engines.iter().enumerate().map(|(number, (engine, inputs))| {
            let source = query.sampler.source();
            let keep_paths = run.keep_paths && number == 0;
            let job =
                Job { inputs, source, paths: run.paths, threads: run.threads, greeks, weights, keep_paths };
            query.explained(Simulation::new(engine, job))
        });
        Ok(Self { query, simulations: simulations.collect::<Result<_, _>>()? })
    }

    /// How many paths the run has, which is 1 if they take no draws.
    pub fn paths(&self) -> u64 {
        self.simulations[0].paths()
    }

    /// Runs every path in this process: at once, or in waves if anything watches the run.
    pub fn run(&self) -> Result<Results, Error> {
        if self.query.run.watch.is_idle() {
            let outcomes = self.query.explained(Simulation::run_each(&self.simulations))?;
            return Ok(Results::new(self.query, outcomes, None));
        }
        let (sums, stop) = self.in_waves(0..self.paths(), &OneProcess)?;
        self.finish(sums, stop)
    }

    /// Runs a range of paths. Unless it is empty, the range starts where a chunk does.
    pub fn sum(&self, paths: Range<u64>) -> Result<Sums, Error> {
        self.query.explained(Simulation::sum_each(&self.simulations, paths)).map(Sums)
    }

    /// One simulation's estimates over the paths of these sums alone. There are none if there are no paths.
    pub fn peek(&self, simulation: usize, sums: &Sums) -> Result<Vec<Outcome>, Error> {
        if sums.paths().is_empty() {
            return Ok(Vec::new());
        }
        self.query.explained(self.simulations[simulation].peek(&sums.0[simulation]))
    }

    pub fn finish(&self, mut sums: Sums, stop: Option<Stop>) -> Result<Results, Error> {
        let outcomes =
            self.simulations.iter().zip(&mut sums.0).map(|(simulation, sums)| simulation.finish(sums));
        let outcomes = self.query.explained(outcomes.collect::<Result<_, _>>())?;
        Ok(Results::new(self.query, outcomes, stop))
    }

    /// Whether sums that were read from outside have the shape of this run's.
    pub fn fits(&self, sums: &Sums) -> bool {
        sums.0.len() == self.simulations.len()
            && self.simulations.iter().zip(&sums.0).all(|(simulation, sums)| simulation.fits(sums))
    }
}

impl Sums {
    pub fn paths(&self) -> Range<u64> {
        self.0[0].paths()
    }

    /// Joins on the sums over the paths that follow these.
    pub fn append(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(sums, later)| sums.append(later));
    }
}
