//! The seam between the engine and whatever runs the paths: the CPU's threads, or a device such as a GPU.

use aad_core::Error;
use aad_core::ir::Word;
use aad_core::pipeline::Plan;
use aad_core::program::Program;

use super::runner::Runner;
use super::threads::Threads;
use super::{Failure, Kept, Source, Subtree, Totals, tree};
use crate::{Backend, Target, cuda};

/// Something other than the CPU's threads that runs one program over paths.
pub trait Device: Send + Sync {
    /// The totals of each subtree, which together cover one range of chunks.
    ///
    /// A chunk may be summed in any fixed order, with path `k` in lane `k % 8`. A subtree's totals must be
    /// the sum of its halves'. Sums that are not finite are left in the totals.
    ///
    /// # Errors
    /// Some path traps, which need not be named, or the device fails.
    fn sum(&self, request: &Request<'_>, subtrees: &[Subtree]) -> Result<Vec<Totals>, Failure>;
}

/// All that a program needs to run over paths.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// A value for each of the program's inputs.
    pub uniforms: &'a [Word],
    /// Where the draws come from.
    pub source: Source<'a>,
    /// The paths from this one on add nothing.
    pub paths: u64,
    /// For each reverse sweep, a seed for each output. Without them, sweep `k` seeds output `k` with 1.
    pub weights: Option<&'a [f64]>,
    /// What receives each path's outputs.
    pub kept: Option<&'a Kept>,
}

impl Request<'_> {
    /// How many reverse sweeps follow each forward one.
    pub fn sweeps(&self, program: &Program) -> usize {
        match (program.sizes.seeds, self.weights) {
            (0, _) => 0,
            (seeds, None) => seeds,
            (seeds, Some(weights)) => weights.len() / seeds,
        }
    }
}

/// A program, ready to run.
pub(super) enum Executor {
    Cpu(Runner),
    Device(Box<Program>, Box<dyn Device>),
}

impl Executor {
    /// For the value, or for the gradient too.
    pub fn new(plan: &Plan, greeks: bool, target: Target) -> Result<Self, Error> {
        if target.backend() != Backend::Cuda {
            let program = if greeks { plan.risk_program() } else { plan.value_program() };
            return Ok(Self::Cpu(Runner::new(target.compile(program)?, target.isa())));
        }
        let program = plan.whole_program(greeks);
        program.verify().unwrap_or_else(|fault| panic!("a malformed program: {fault}"));
        cuda::load(&program, target.precision()).map(|device| Self::Device(Box::new(program), device))
    }

    pub fn program(&self) -> &Program {
        match self {
            Self::Cpu(runner) => runner.compiled.program(),
            Self::Device(program, _) => program,
        }
    }

    pub fn sum(
        &self,
        request: &Request<'_>,
        subtrees: &[Subtree],
        threads: &Threads,
    ) -> Result<Vec<Totals>, Failure> {
        match self {
            Self::Cpu(runner) => Ok(tree::sum(&[runner.pass(*request)], subtrees, threads)?.remove(0)),
            Self::Device(_, device) => device.sum(request, subtrees),
        }
    }

    /// Keeps the memory of totals that are no longer needed, if that is of any use.
    pub fn recycle(&self, used: impl IntoIterator<Item = Totals>) {
        if let Self::Cpu(runner) = self {
            runner.recycle(used);
        }
    }
}
