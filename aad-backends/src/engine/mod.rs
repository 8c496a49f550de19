//! Runs a compiled payoff over paths, and turns the sums into estimates.
//!
//! Invariant: the result's bits depend on the paths alone, never on the threads. Paths come in chunks of
//! 256, and path `k` of chunk `c` belongs to batch `(c mod 8, k mod 8)`. The chunks with one `c mod 8` form a
//! column, and each column is summed in a fixed binary tree.
//!
//! The engine finds which path fails. Saying why takes the graph and the inputs' names, which the caller has.

mod batches;
mod locate;
mod source;
mod threads;
mod totals;
mod tree;
mod worker;

use std::sync::OnceLock;

use aad_core::eval::{Path, evaluate};
use aad_core::ir::{Graph, Word};
use aad_core::plan::Plan;
use aad_core::{Error, Estimate, Site};

use self::batches::Batches;
pub use self::source::Source;
use self::totals::Totals;
use self::worker::{Pass, Runner};
use crate::kernel::MAX_LANES;
use crate::{Epilogue, Target};

/// How many paths a chunk has.
const CHUNK: u64 = MAX_LANES as u64;
/// How many columns the chunks are dealt into.
const COLUMNS: u64 = 8;

/// A payoff compiled for one target. It serves any number of threads at once.
pub struct Engine {
    plan: Plan,
    target: Target,
    differentiable: usize,
    risk: Runner,
    epilogue: Epilogue,
    value: OnceLock<Result<Runner, Error>>,
}

/// What to run.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// A value for each of the graph's inputs.
    pub inputs: &'a [Word],
    /// Supplied draws must cover the paths and the graph's slots.
    pub source: Source<'a>,
    /// At least 1.
    pub paths: u64,
    /// At least 1, or `None` for rayon's current pool.
    pub threads: Option<usize>,
    /// Whether to compute the gradient too.
    pub greeks: bool,
}

/// The result for one of the payoff's outputs.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The output's mean.
    pub value: Estimate,
    /// Its derivative in each differentiable input, if the job asked for them.
    pub gradient: Vec<Estimate>,
    /// Whether there were several paths, with draws, and all gave one value.
    pub never_varied: bool,
    /// The lines at which a draw-free infinite slope was taken as 0.
    pub flattened: Vec<Site>,
}

/// Why a job has no result.
#[derive(Clone, Debug)]
pub enum Failure {
    /// Something that belongs to no path.
    Other(Error),
    /// A fault, and the lowest path that has one. There is no path if only the sum over many overflows.
    Paths(Fault, Option<u64>),
}

/// What went wrong on some paths.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A trap fired, or a called function failed with this message.
    Panic(Option<String>),
    /// A sum is NaN or infinite.
    NotFinite {
        /// The output that it belongs to.
        output: usize,
        /// The input, if it is a derivative.
        input: Option<usize>,
    },
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Panic(Some(error.to_string()))
    }
}

impl Engine {
    /// Compiles a simplified graph, with derivatives in its first `differentiable` inputs.
    ///
    /// # Errors
    /// The graph cannot be differentiated, or the target cannot hold it.
    pub fn new(graph: &Graph, differentiable: usize, target: Target) -> Result<Self, Error> {
        assert!(graph.signature().outputs > 0, "a payoff has outputs");
        let plan = Plan::new(graph, differentiable)?;
        let risk = Runner::new(target.compile(plan.risk_program())?, target.isa());
        let epilogue = Epilogue::new(&plan.epilogue, target);
        Ok(Self { plan, target, differentiable, risk, epilogue, value: OnceLock::new() })
    }

    /// What it was compiled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The program that each block of paths runs for the value and the gradient.
    pub fn program(&self) -> &aad_core::program::Program {
        self.risk.compiled().program()
    }

    /// Gives an outcome for each output.
    ///
    /// # Errors
    /// A path panics, a result is not finite, or the threads or the value's program cannot be made.
    pub fn run(&self, job: Job<'_>) -> Result<Vec<Outcome>, Failure> {
        assert!(job.paths > 0 && job.threads != Some(0), "a job has paths and threads");
        let runner = self.runner(job.greeks).map_err(Failure::Other)?;
        // Without draws every path is the same, and one of them gives the exact answer.
        let job = Job { paths: if runner.slots() == 0 { 1 } else { job.paths }, ..job };

        let prologue = evaluate(&self.plan.prologue, Path { inputs: job.inputs, ..Path::default() });
        if let Some(error) = prologue.failure {
            return Err(Failure::Paths(error.into(), Some(0)));
        }
        let pass = runner.pass(&prologue.outputs, job.source);
        let threads = threads::Threads::for_job(&job).map_err(Failure::Other)?;
        let result = tree::sum_columns(&pass, job.paths, &threads).and_then(|columns| {
            let outcomes = self.outcomes(&job, &pass, &columns, job.paths);
            runner.recycle(columns);
            outcomes
        });
        result.map_err(|fault| locate::lowest_failure(self, &job, &pass, &threads, fault))
    }

    fn runner(&self, greeks: bool) -> Result<&Runner, Error> {
        if greeks {
            return Ok(&self.risk);
        }
        let compile = || Ok(Runner::new(self.target.compile(self.plan.value_program())?, self.target.isa()));
        self.value.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// The estimates from the totals of each column that has some of the first `paths` paths.
    fn outcomes(
        &self,
        job: &Job<'_>,
        pass: &Pass<'_>,
        columns: &[Totals],
        paths: u64,
    ) -> Result<Vec<Outcome>, Fault> {
        let is_formula = pass.runner.slots() == 0;
        let batches = Batches::new(paths, is_formula);
        let mut epilogue = job.greeks.then(|| self.epilogue.at(job.inputs)).transpose()?;
        let inputs = if job.greeks { self.differentiable } else { 0 };
        // For the value and then each input, its sums in each column.
        let mut sums = vec![crate::Group::default(); (1 + inputs) * columns.len()];
        let outcome = |output: usize| {
            for (column, totals) in columns.iter().enumerate() {
                sums[column] = totals.value(output);
                if let Some(epilogue) = &mut epilogue {
                    let adjoints = &epilogue.sweep(totals.adjoints(output))?[..inputs];
                    for (input, adjoint) in adjoints.iter().enumerate() {
                        sums[(1 + input) * columns.len() + column] = *adjoint;
                    }
                }
            }
            let estimate = |row: usize| {
                let fault = Fault::NotFinite { output, input: row.checked_sub(1) };
                batches.estimate(&sums[row * columns.len()..][..columns.len()]).ok_or(fault)
            };
            let (value, only_value) =
                (estimate(0)?, Totals::only_value(columns, output).filter(|_| paths > 1));
            Ok(Outcome {
                // Adding equal values rounds, which would show as a small error where there is none.
                value: only_value.map_or(value, |value| Estimate::new(value, 0.0)),
                gradient: (1..=inputs).map(estimate).collect::<Result<_, _>>()?,
                never_varied: only_value.is_some(),
                flattened: epilogue.as_mut().map_or_else(Vec::new, |epilogue| epilogue.take_flattened()),
            })
        };
        (0..pass.runner.outputs()).map(outcome).collect()
    }
}
