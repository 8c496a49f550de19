//! Runs a planned payoff over paths, and turns the sums into estimates.
//!
//! An [`Engine`] holds the compiled programs. A [`Simulation`] is one [`Job`] on an engine: it evaluates the prologue,
//! has an executor sum the paths, and sweeps the prologue back from each batch's sums. A [`Term`] adds to those batches
//! what the paths leave out at jumps.
//!
//! The engine finds which path fails. Saying why takes the graph and the inputs' names, which the caller has.

mod batches;
mod common_draws;
mod estimates;
mod formula;
mod locate;
mod markets;
mod simulation;
mod term;

use std::sync::{Arc, OnceLock};

use aad_core::Error;
use aad_core::ir::{Graph, Word};
use aad_core::pipeline::Plan;
use aad_core::program::Program;

pub use self::estimates::Outcome;
pub use self::formula::Formula;
use self::markets::Lanes;
pub use self::markets::Markets;
pub use self::simulation::Simulation;
pub use self::term::{Addend, Term, TermJob};
use crate::executor::Executor;
pub use crate::executor::{CHUNK, COLUMNS, Failure, Fault, RangeSums, Source};
use crate::{Digest, Group, Prologue, Target};

/// A payoff compiled for one target. It serves any number of threads at once.
pub struct Engine {
    plan: Plan,
    target: Target,
    /// How many of the graph's inputs have derivatives. They come first.
    differentiable: usize,
    with_greeks: Box<dyn Executor>,
    /// The program for the value alone, which is compiled when a job first asks for it.
    value_only: OnceLock<Result<Box<dyn Executor>, Error>>,
    prologue: Prologue,
    /// How many outputs the payoff has, if it has no draws. They are then the prologue's.
    formula: Option<usize>,
    /// A formula's code for many markets, which is compiled on first use, unless it is too large.
    lanes: OnceLock<Option<Lanes>>,
    digest: OnceLock<Digest>,
}

/// What an engine is to run.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// A value for each of the graph's inputs.
    pub inputs: &'a [Word],
    /// Where the draws come from. Supplied ones must cover the paths and the graph's slots.
    pub source: Source<'a>,
    /// How many paths to run: at least 1.
    pub paths: u64,
    /// How many threads to use: at least 1, or `None` for rayon's current pool.
    pub threads: Option<usize>,
    /// Whether to compute the gradient too.
    pub greeks: bool,
    /// A weight for each output. The outputs then get no gradient, and are followed by their weighted sum, which does.
    pub weights: Option<&'a [f64]>,
    /// Whether to keep the value of each path.
    pub keep_paths: bool,
}

impl Engine {
    /// Compiles a simplified graph, with derivatives in its first `differentiable` inputs. On a device, the
    /// draw-free work stays on the CPU. It keeps checkpoints if its tape would pass `tape_bytes`, and may still pass it.
    ///
    /// # Errors
    /// The graph cannot be differentiated, or the target cannot hold it.
    pub fn new(
        graph: &Arc<Graph>,
        differentiable: usize,
        target: Target,
        tape_bytes: u64,
    ) -> Result<Self, Error> {
        let signature = graph.signature();
        assert!(signature.outputs > 0, "a payoff has outputs");
        let plan = Plan::sharing(graph, differentiable, target.most_rows(tape_bytes))?;
        let with_greeks = target.executor(&plan, true)?;
        let prologue = Prologue::new(&plan, target);
        let formula = (signature.draws == 0).then_some(signature.outputs as usize);
        if formula.is_some() {
            prologue.prepare();
        }
        let (value_only, lanes, digest) = Default::default();
        Ok(Self { plan, target, differentiable, with_greeks, value_only, prologue, formula, lanes, digest })
    }

    /// The target that this engine was compiled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The payoff, split and differentiated.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The program that each block of paths runs for the value and the gradient.
    pub fn program(&self) -> &Program {
        self.with_greeks.program()
    }

    /// The hash of all that decides what this engine's sums mean. No line number is part of that.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| {
            let program = self.program();
            let code = Digest::default().text(&self.plan.prologue).text(program);
            code.words(program.constants.iter().copied()).words(program.table.iter().copied().map(u64::from))
        })
    }

    /// How many bytes each thread's tape and draws take in a run with Greeks. A device sizes its own.
    pub fn tape_bytes(&self) -> u64 {
        let sizes = self.program().sizes;
        self.with_greeks.as_cpu().map_or(0, |cpu| cpu.bytes_of(sizes.rows + sizes.draw_places) as u64)
    }

    /// How many bytes the columns' sums, and the batches made of them, take in a run of this many reverse sweeps.
    pub fn sums_bytes(&self, paths: u64, sweeps: usize) -> u64 {
        let sizes = self.program().sizes;
        let columns = if sizes.draws == 0 { 1 } else { paths.div_ceil(CHUNK).min(COLUMNS) };
        columns * sweeps as u64 * ((sizes.sums + self.differentiable) * size_of::<Group>()) as u64
    }

    fn executor(&self, greeks: bool) -> Result<&dyn Executor, Error> {
        if greeks {
            return Ok(&*self.with_greeks);
        }
        let compile = || self.target.executor(&self.plan, false);
        self.value_only.get_or_init(compile).as_deref().map_err(Error::clone)
    }
}
