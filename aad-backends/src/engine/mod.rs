//! Runs a compiled payoff over paths, and turns the sums into estimates.
//!
//! Invariant: the result's bits depend on the paths alone, never on the threads. Paths come in chunks of
//! 256, and path `k` of chunk `c` belongs to batch `(c mod 8, k mod 8)`. The chunks with one `c mod 8` form a
//! column, and each column is summed in a fixed binary tree.
//!
//! A range of chunks is a few complete subtrees of those trees, so ranges that were summed apart, on any thread,
//! device or machine, join to the same bits.
//!
//! The engine finds which path fails. Saying why takes the graph and the inputs' names, which the caller has.

mod batches;
mod device;
pub(crate) mod epilogue;
mod forest;
mod kept;
mod locate;
mod outcomes;
mod runner;
mod seeds;
mod simulation;
mod source;
mod threads;
mod together;
mod totals;
mod tree;
mod worker;

use std::sync::OnceLock;

use aad_core::Error;
use aad_core::ir::{Graph, Word};
use aad_core::pipeline::Plan;
use aad_core::program::Program;

pub use self::batches::BatchSums;
use self::device::Executor;
pub use self::device::{Device, Request};
pub use self::forest::{Forest, Subtree};
pub use self::kept::Kept;
pub use self::outcomes::{Outcome, Stop};
pub use self::simulation::{Extras, Simulation};
pub use self::source::Source;
pub use self::totals::Totals;
use crate::block::kernel::MAX_LANES;
use crate::{Digest, Epilogue, Target};

/// How many paths a chunk has.
pub const CHUNK: u64 = MAX_LANES as u64;
/// How many columns the chunks are dealt into.
pub const COLUMNS: u64 = 8;

/// A payoff compiled for one target. It serves any number of threads at once.
pub struct Engine {
    plan: Plan,
    target: Target,
    differentiable: usize,
    risk: Executor,
    epilogue: Epilogue,
    value: OnceLock<Result<Executor, Error>>,
    digest: OnceLock<Digest>,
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

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Paths(fault, None)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Panic(Some(error.to_string()))
    }
}

impl Engine {
    /// Compiles a simplified graph, with derivatives in its first `differentiable` inputs. On a device, the
    /// draw-free work stays on the CPU.
    ///
    /// # Errors
    /// The graph cannot be differentiated, or the target cannot hold it.
    pub fn new(graph: &Graph, differentiable: usize, target: Target) -> Result<Self, Error> {
        assert!(graph.signature().outputs > 0, "a payoff has outputs");
        let plan = Plan::new(graph, differentiable)?;
        let risk = Executor::new(&plan, true, target)?;
        let epilogue = Epilogue::new(&plan.epilogue, target);
        Ok(Self {
            plan,
            target,
            differentiable,
            risk,
            epilogue,
            value: OnceLock::new(),
            digest: OnceLock::new(),
        })
    }

    /// What it was compiled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The payoff, split and differentiated.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The program that each block of paths runs for the value and the gradient.
    pub fn program(&self) -> &Program {
        self.risk.program()
    }

    /// The hash of all that decides what its sums mean. No line number is part of that.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| {
            let program = self.program();
            let code = Digest::default().text(&self.plan.prologue).text(program);
            code.words(program.constants.iter().copied()).words(program.table.iter().copied().map(u64::from))
        })
    }

    /// How many bytes each thread's tape and draws take in a run with Greeks. A device sizes its own.
    pub fn tape_bytes(&self) -> u64 {
        let Executor::Cpu(runner) = &self.risk else { return 0 };
        (runner.tape_bytes() + self.program().sizes.draws * runner.compiled.lanes() * size_of::<f64>()) as u64
    }

    /// How many bytes the columns' sums, and the batches made of them, take in a run of this many reverse sweeps.
    pub fn sums_bytes(&self, paths: u64, sweeps: usize) -> u64 {
        let sizes = self.program().sizes;
        let columns = if sizes.draws == 0 { 1 } else { paths.div_ceil(CHUNK).min(COLUMNS) };
        columns * sweeps as u64 * ((sizes.sums + self.differentiable) * size_of::<crate::Group>()) as u64
    }

    /// Gives an outcome for each output.
    ///
    /// # Errors
    /// A path panics, a result is not finite, or the threads or the value's program cannot be made.
    pub fn run(&self, job: Job<'_>) -> Result<Vec<Outcome>, Failure> {
        self.start(job, Extras::default())?.run()
    }

    /// Does a job's draw-free work, after which its paths can be summed in any number of ranges.
    ///
    /// # Errors
    /// That work panics, or the threads or the value's program cannot be made.
    pub fn start<'a>(&'a self, job: Job<'a>, extras: Extras<'a>) -> Result<Simulation<'a>, Failure> {
        Simulation::new(self, job, extras)
    }

    fn executor(&self, greeks: bool) -> Result<&Executor, Error> {
        if greeks {
            return Ok(&self.risk);
        }
        let compile = || Executor::new(&self.plan, false, self.target);
        self.value.get_or_init(compile).as_ref().map_err(Error::clone)
    }
}
