//! The search for crossings that goes with one job: its sums over a range of paths, and what they add to an outcome.

use std::borrow::Cow;
use std::ops::Range;

use aad_core::ir::Word;
use aad_core::{Error, ErrorKind};

use super::batches::Dependence;
use super::{Outcome, Simulation};
use crate::crossings::{Crossings, Effort, PoolRunner, Pools, Tally, tally_of};
use crate::executor::{CHUNK, COLUMNS, RangeSums, Source, Subtree, Threads, Totals};
use crate::{CallFailed, Group};

/// What a search is to find.
#[derive(Clone, Copy)]
pub struct TermJob<'a, 'b> {
    /// The search, and how it spends its work.
    pub search: (&'a Crossings, &'a Effort),
    /// A value for each input of the search's graph.
    pub inputs: &'b [Word],
    /// The work to spend, as a multiple of that of the paths.
    pub work: f64,
    /// Searches with the same seed take the same arcs.
    pub seed: u64,
}

/// What a term is added to.
#[derive(Clone, Copy)]
pub enum Addend<'a> {
    /// The gradient of each output, or of the weighted sum, gains this multiple of it.
    Gradient(f64),
    /// The value of each tangent, which are the second half of the outcomes, gains it along this direction.
    Tangent(&'a [f64]),
}

/// A search in progress.
pub struct Term<'a> {
    pools: Pools<'a>,
    paths: u64,
    threads: Threads,
}

impl<'a> Term<'a> {
    /// Does the draw-free work of a search that goes with this simulation's paths, draws and weights.
    ///
    /// # Errors
    /// That work fails, or the threads cannot be made.
    pub fn new(job: TermJob<'a, '_>, beside: &Simulation<'a>) -> Result<Self, Error> {
        let (TermJob { search: (crossings, effort), inputs, work, seed }, own) = (job, beside.job);
        let moments = if let Source::Supplied(draws) = own.source { Some(draws.moments()) } else { None };
        let bound = crossings.bind(inputs, moments)?;
        let mut pools =
            Pools { bound, effort, work, source: own.source, seed, weights: own.weights, sobol: None };
        pools.sobol = pools.sobol_for(own.paths);
        Ok(Self { pools, paths: own.paths, threads: Threads::new(own.threads, own.paths)? })
    }

    /// Searches the arcs that go with a range of paths. Unless it is empty, the range starts where a chunk does.
    ///
    /// # Errors
    /// An op fails on an arc.
    pub fn sum(&self, paths: Range<u64>) -> Result<RangeSums, Error> {
        let subtrees = Subtree::covering(&paths);
        if subtrees.is_empty() {
            return Ok(RangeSums::new(&paths, subtrees, Vec::new(), None));
        }
        let runner = self.pools.runner()?;
        let sum = |subtree: &Subtree| {
            Ok(self.add_up(&runner, subtree.column, subtree.rows.clone())?.unwrap_or_else(|| runner.empty()))
        };
        let totals: Vec<Result<Totals, CallFailed>> = if self.threads.count() > 1 {
            use rayon::prelude::*;
            self.threads.install(|| subtrees.par_iter().with_max_len(1).map(sum).collect())
        } else {
            subtrees.iter().map(sum).collect()
        };
        Ok(RangeSums::new(
            &paths,
            subtrees,
            totals.into_iter().collect::<Result<_, _>>().map_err(failed)?,
            None,
        ))
    }

    /// The totals of the pools in a complete subtree, if it has any.
    fn add_up(
        &self,
        runner: &PoolRunner<'_>,
        column: u64,
        rows: Range<u64>,
    ) -> Result<Option<Totals>, CallFailed> {
        let (count, pool) = (rows.end - rows.start, self.pools.rows());
        // Pools are aligned as subtrees are, so one that starts inside a pool's rows also ends there.
        if !rows.start.is_multiple_of(pool) {
            return Ok(None);
        }
        if count <= pool {
            return runner.sum(rows.start * COLUMNS + column, pool, self.paths).map(Some);
        }
        let middle = rows.start + count / 2;
        let left = || self.add_up(runner, column, rows.start..middle);
        let right = || self.add_up(runner, column, middle..rows.end);
        let (left, right) =
            if self.threads.count() > 1 { rayon::join(left, right) } else { (left(), right()) };
        Ok(left?.into_iter().chain(right?).reduce(|mut left, mut right| {
            left.take_from(&mut right);
            left
        }))
    }

    /// Whether sums that were read from outside have the shape of this search's.
    pub fn fits(&self, sums: &RangeSums) -> bool {
        let own = self.pools.runner().map(|runner| runner.empty().shape());
        sums.values.is_empty() && sums.shape().is_none_or(|shape| own.is_ok_and(|own| own == shape))
    }

    /// Adds the term over the paths of these sums to the outcomes of the same paths, batch by batch. Gives the tally of
    /// each group of edges.
    ///
    /// # Errors
    /// The term is not finite, or an op or its rule fails.
    pub fn add_to(
        &self,
        sums: &RangeSums,
        addend: Addend<'_>,
        outcomes: &mut [Outcome],
    ) -> Result<Vec<Tally>, Error> {
        let (runner, dependence) = (self.pools.runner()?, Dependence::of(self.pools.source, 1));
        let mut sets = Vec::new();
        for columns in dependence.sets() {
            let columns: Vec<u64> = columns.collect();
            let Some(mut totals) = sums.total_of(columns.iter().copied()) else { continue };
            if totals.values()[0] == Group::default() {
                // A short part may lie between two pools. Its own estimates then need a pool that no merge will use.
                let chunks = sums.paths().start / CHUNK..;
                let chunk = chunks.into_iter().find(|chunk| columns.contains(&(chunk % COLUMNS)));
                totals = Cow::Owned(runner.sum(chunk.unwrap_or_default(), 1, self.paths).map_err(failed)?);
            }
            sets.push(totals);
        }

        let (mut prologue, inputs) = (runner.prologue()?, self.pools.differentiable());
        let first = outcomes.len() - self.pools.sweeps();
        for (sweep, outcome) in outcomes[first..].iter_mut().enumerate() {
            for (set, totals) in sets.iter().enumerate() {
                let stood_for = dependence.gather(totals.values()[0]);
                let adjoints = prologue.sweep(totals.adjoints(sweep))?[..inputs].iter().enumerate();
                for (input, &adjoint) in adjoints.filter(|(_, adjoint)| **adjoint != Group::default()) {
                    let (row, factor) = match addend {
                        Addend::Gradient(factor) => (1 + input, factor),
                        Addend::Tangent(direction) => (0, direction[input]),
                    };
                    outcome.batches.as_mut().expect("a run with draws has batches").add(
                        row,
                        set,
                        factor,
                        [dependence.gather(adjoint), stood_for],
                    );
                }
            }
            outcome.estimate_again(addend).ok_or_else(|| {
                Error::new(ErrorKind::NotFinite, "the derivative of a boundary at which the payoff jumps is not finite")
                    .help("mark the `if` `#[aad(no_smooth)]` to leave its jump out, and bump the inputs that move it")
            })?;
        }

        let mut tallies: Vec<Tally> = Vec::new();
        for totals in &sets {
            tallies.resize(totals.values().len() - 1, Tally::default());
            tallies.iter_mut().zip(tally_of(totals)).for_each(|(sum, own)| *sum += own);
        }
        Ok(tallies)
    }
}

impl Outcome {
    /// Takes the estimates that a term has changed from the batches again, unless one is not finite.
    fn estimate_again(&mut self, addend: Addend<'_>) -> Option<()> {
        match addend {
            Addend::Tangent(_) => self.value = self.batches.as_ref()?.estimate(0)?,
            Addend::Gradient(_) => {
                for (input, greek) in self.gradient.iter_mut().enumerate() {
                    *greek = self.batches.as_ref()?.estimate(1 + input)?;
                }
            }
        }
        Some(())
    }
}

fn failed(CallFailed(cause): CallFailed) -> Error {
    Error::new(ErrorKind::Panic, cause).help("the search for jumps runs the payoff on draws of its own too")
}
