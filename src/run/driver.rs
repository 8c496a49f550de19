//! The one driver of runs. It has a simulation for the payoff, and one more on the same paths for each Hessian row.
//! Beside them it has a term for each search for crossings, which is added to one simulation's batches.

use std::borrow::Borrow;
use std::ops::Range;

use aad_backends::crossings::Tally;
use aad_backends::engine::{Addend, Job, Outcome, RangeSums, Simulation, Term, TermJob};
use aad_core::Error;

use super::waves::OneProcess;
use super::{Derivatives, Query, Results, Stop};
use crate::jumps::{Order, PlannedTerm, Tallies};

/// A query whose draw-free work is done, so that its paths can be summed a range at a time.
pub(super) struct Driver<'a> {
    pub query: &'a Query<'a>,
    pub simulations: Vec<Simulation<'a>>,
    pub terms: Vec<(PlannedTerm<'a>, Term<'a>)>,
}

/// Each simulation's sums over one range of paths, and then each term's.
#[derive(Clone, Debug)]
pub(super) struct Sums(pub Vec<RangeSums>);

impl<'a> Driver<'a> {
    pub fn start(query: &'a Query<'a>) -> Result<Self, Error> {
        let Query { compiled, run, engines, .. } = query;
        let (greeks, weights) = (query.has_reverse_sweep(), query.derivatives.weights());
        let has_derivatives = greeks || matches!(query.derivatives, Derivatives::Along(_));
        let mut planned = query.point.terms(&compiled.searches, engines.len() > 1);
        planned.retain(|_| has_derivatives);
        let with_sums = if greeks { engines.len() } else { 0 } + planned.len();
        let sweeps = if weights.is_some() { 1 } else { compiled.outputs() };
        compiled.spec.limits.check_sums(&compiled.engine, run.paths, sweeps * with_sums)?;
        let simulations = engines.iter().enumerate().map(|(number, (engine, inputs))| {
            let source = query.sampler.source();
            let keep_paths = run.keep_paths && number == 0;
            let job =
                Job { inputs, source, paths: run.paths, threads: run.threads, greeks, weights, keep_paths };
            query.explained(Simulation::new(engine, job))
        });
        let simulations: Vec<Simulation<'a>> = simulations.collect::<Result<_, _>>()?;
        let start = |planned: PlannedTerm<'a>| {
            let search = compiled.searches.of(planned.order).expect("a planned search is compiled");
            let job = TermJob {
                search: (search, planned.effort),
                inputs: &planned.inputs,
                work: planned.work,
                seed: run.seed,
            };
            Term::new(job, &simulations[0]).map(|term| (planned, term))
        };
        let terms = planned.into_iter().map(start).collect::<Result<_, _>>()?;
        Ok(Self { query, simulations, terms })
    }

    /// How many paths the run has, which is 1 if they take no draws.
    pub fn paths(&self) -> u64 {
        self.simulations[0].paths()
    }

    /// Runs every path in this process: at once, or in waves if anything watches the run.
    pub fn run(&self) -> Result<Results, Error> {
        if self.query.run.watch.is_idle() {
            return self
                .with_terms(self.query.explained(Simulation::run_each(&self.simulations))?, self.paths());
        }
        let (sums, stop) = self.in_waves(0..self.paths(), &OneProcess)?;
        self.finish(sums, stop)
    }

    /// Runs the paths of several queries side by side, unless one is watched or fails.
    pub fn run_together(queries: &'a [Query<'a>]) -> Option<Vec<Results>> {
        let start = |query: &'a Query<'a>| query.run.watch.is_idle().then(|| Self::start(query).ok())?;
        let mut drivers: Vec<Self> = queries.iter().map(start).collect::<Option<_>>()?;
        let simulations = Vec::from_iter(drivers.iter_mut().flat_map(|driver| driver.simulations.drain(..)));
        let mut outcomes = Simulation::run_each(&simulations).ok()?.into_iter();
        let finish = |driver: &Self| {
            driver
                .with_terms(
                    outcomes.by_ref().take(driver.query.engines.len()).collect(),
                    simulations[0].paths(),
                )
                .ok()
        };
        drivers.iter().map(finish).collect()
    }

    /// The results of a whole run, given the outcomes of its simulations.
    fn with_terms(&self, mut outcomes: Vec<Vec<Outcome>>, paths: u64) -> Result<Results, Error> {
        let tallies = self.add_terms(self.terms.iter().map(|(_, term)| term.sum(0..paths)), &mut outcomes)?;
        Ok(Results::new(self.query, outcomes, tallies, None))
    }

    /// Runs a range of paths. Unless it is empty, the range starts where a chunk does.
    pub fn sum(&self, paths: Range<u64>) -> Result<Sums, Error> {
        let mut sums = self.query.explained(Simulation::sum_each(&self.simulations, paths.clone()))?;
        for (_, term) in &self.terms {
            sums.push(term.sum(paths.clone())?);
        }
        Ok(Sums(sums))
    }

    /// The estimates of the first `count` simulations over the paths of these sums alone. Each has none if there are no
    /// paths.
    pub fn peek(&self, count: usize, sums: &Sums) -> Result<(Vec<Vec<Outcome>>, Tallies), Error> {
        if sums.paths().is_empty() {
            return Ok((vec![Vec::new(); count], Tallies::default()));
        }
        let outcomes =
            self.simulations.iter().zip(&sums.0).take(count).map(|(simulation, sums)| simulation.peek(sums));
        let mut outcomes: Vec<_> = self.query.explained(outcomes.collect())?;
        let tallies = self.add_terms(sums.0[self.simulations.len()..].iter().map(Ok), &mut outcomes)?;
        Ok((outcomes, tallies))
    }

    pub fn finish(&self, mut sums: Sums, stop: Option<Stop>) -> Result<Results, Error> {
        let outcomes =
            self.simulations.iter().zip(&mut sums.0).map(|(simulation, sums)| simulation.finish(sums));
        let mut outcomes: Vec<_> = self.query.explained(outcomes.collect())?;
        let tallies = self.add_terms(sums.0[self.simulations.len()..].iter().map(Ok), &mut outcomes)?;
        Ok(Results::new(self.query, outcomes, tallies, stop))
    }

    /// Adds each term, from its sums, to the outcomes of its simulation if those are among the ones given.
    fn add_terms<S: Borrow<RangeSums>>(
        &self,
        sums: impl Iterator<Item = Result<S, Error>>,
        outcomes: &mut [Vec<Outcome>],
    ) -> Result<Tallies, Error> {
        let mut tallies = Tallies::default();
        for ((planned, term), sums) in self.terms.iter().zip(sums) {
            let Some(outcomes) = outcomes.get_mut(planned.engine) else { continue };
            let addend = match self.query.derivatives {
                Derivatives::Along(direction) => Addend::Tangent(direction),
                _ => Addend::Gradient(planned.factor),
            };
            let own = term.add_to(sums?.borrow(), addend, outcomes)?;
            // A row's differences are left out, since its search for kinks meets the same jumps.
            if planned.engine == 0 || planned.order == Order::Second {
                let all = &mut tallies[planned.order as usize];
                all.resize(own.len(), Tally::default());
                all.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
            }
        }
        Ok(tallies)
    }

    /// Whether sums that were read from outside have the shape of this run's.
    pub fn fits(&self, sums: &Sums) -> bool {
        sums.0.len() == self.simulations.len() + self.terms.len()
            && self.simulations.iter().zip(&sums.0).all(|(simulation, sums)| simulation.fits(sums))
            && self
                .terms
                .iter()
                .zip(&sums.0[self.simulations.len()..])
                .all(|((_, term), sums)| term.fits(sums))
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
