//! One job in progress: its draw-free work is done, and its paths can be summed a range at a time.

use std::ops::Range;

use aad_core::ir::Word;
use aad_core::ir::eval::{Path, evaluate};

use super::device::{Executor, Request};
use super::threads::Threads;
use super::{CHUNK, Engine, Failure, Forest, Job, Kept, Outcome, Subtree, Totals};

/// What a job may be asked for besides an outcome for each output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    /// One or more rows with a weight for each output. The outputs' own outcomes then have no gradient, and
    /// are followed by an outcome for each row's weighted sum.
    pub weights: Option<&'a [f64]>,
    /// Whether each outcome has its value on every path.
    pub keep_paths: bool,
}

/// A job in progress.
pub struct Simulation<'a> {
    pub(super) engine: &'a Engine,
    pub(super) executor: &'a Executor,
    pub(super) job: Job<'a>,
    pub(super) extras: Extras<'a>,
    uniforms: Vec<Word>,
    pub(super) threads: Threads,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(engine: &'a Engine, job: Job<'a>, extras: Extras<'a>) -> Result<Self, Failure> {
        assert!(job.paths > 0 && job.threads != Some(0), "a job has paths and threads");
        let executor = engine.executor(job.greeks).map_err(Failure::Other)?;
        let sizes = executor.program().sizes;
        // Without draws every path is the same, and one of them gives the exact answer.
        let job = Job { paths: if sizes.draws == 0 { 1 } else { job.paths }, ..job };
        let prologue = evaluate(&engine.plan.prologue, Path { inputs: job.inputs, ..Path::default() });
        if let Some(error) = prologue.failure {
            return Err(Failure::Paths(error.into(), Some(0)));
        }
        let mut uniforms = prologue.outputs;
        uniforms.truncate(sizes.inputs);
        let threads = match executor {
            Executor::Cpu(_) => Threads::new(job.threads, job.paths).map_err(Failure::Other)?,
            Executor::Device(..) => Threads::Caller,
        };
        Ok(Self { engine, executor, job, extras, uniforms, threads })
    }

    /// How many paths the job has, which is 1 if they take no draws.
    pub fn paths(&self) -> u64 {
        self.job.paths
    }

    /// How many of the CPU's threads share the work.
    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    /// The draw-free values that its paths read.
    pub fn uniforms(&self) -> &[Word] {
        &self.uniforms
    }

    /// Runs all of the job's paths.
    ///
    /// # Errors
    /// Those of [`sum`](Self::sum) and [`finish`](Self::finish).
    pub fn run(&self) -> Result<Vec<Outcome>, Failure> {
        let paths = 0..self.paths();
        // Nothing will be joined on, so threads can total whole columns and hold fewer sums.
        let subtrees = match self.executor {
            Executor::Cpu(_) => Subtree::columns(paths.end),
            Executor::Device(..) => Subtree::covering(&paths),
        };
        self.conclude(self.sum_as(paths, subtrees)?)
    }

    /// The outcomes over a forest that this run has summed.
    pub(super) fn conclude(&self, mut forest: Forest) -> Result<Vec<Outcome>, Failure> {
        let outcomes = self.finish(&mut forest);
        // Only this run's own totals are kept: those of merged parts would pile up, with no run to take them.
        self.executor.recycle(forest.into_totals());
        outcomes
    }

    /// Runs a range of the job's paths, which starts where a chunk does unless it is empty.
    ///
    /// # Errors
    /// A path panics or has a value that is not finite, or the device fails.
    pub fn sum(&self, paths: Range<u64>) -> Result<Forest, Failure> {
        if paths.is_empty() {
            return Ok(Forest::new(paths, Vec::new()));
        }
        assert!(
            paths.start.is_multiple_of(CHUNK) && paths.end <= self.paths(),
            "the range is one of the job's"
        );
        self.sum_as(paths.clone(), Subtree::covering(&paths))
    }

    fn sum_as(&self, paths: Range<u64>, subtrees: Vec<Subtree>) -> Result<Forest, Failure> {
        let kept = self.room_for(&paths)?;
        let forest =
            self.add_up(&paths, subtrees, kept.as_ref()).map_err(|seen| self.locate(&paths, seen))?;
        Ok(forest.keeping(kept))
    }

    /// What keeps these paths' values, if the job asks for them.
    pub(super) fn room_for(&self, paths: &Range<u64>) -> Result<Option<Kept>, Failure> {
        self.extras.keep_paths.then(|| Kept::new(paths, self.outputs())).transpose().map_err(Failure::Other)
    }

    /// The outcomes over a forest's paths, without their kept values.
    ///
    /// # Errors
    /// A result is not finite, or a derivative rule fails.
    pub fn peek(&self, forest: &Forest) -> Result<Vec<Outcome>, Failure> {
        self.outcomes(forest).map_err(|fault| self.locate(&forest.paths(), fault.into()))
    }

    /// The outcomes over a forest's paths, which take its kept values.
    ///
    /// # Errors
    /// Those of [`peek`](Self::peek).
    pub fn finish(&self, forest: &mut Forest) -> Result<Vec<Outcome>, Failure> {
        let mut outcomes = self.peek(forest)?;
        self.attach_values(&mut outcomes, std::mem::take(&mut forest.values));
        Ok(outcomes)
    }

    /// Whether a forest that was read from outside has the shape of this job's.
    pub fn fits(&self, forest: &Forest) -> bool {
        let program = self.executor.program();
        let own = Totals::new(self.outputs(), self.request(0, None).sweeps(program), program.sizes.sums);
        let keeps = !forest.values.is_empty();
        forest.shape().is_none_or(|shape| shape == own.shape() && keeps == self.extras.keep_paths)
    }

    /// The program has one more, for the paths that trap.
    pub(super) fn outputs(&self) -> usize {
        self.executor.program().sizes.outputs - 1
    }

    pub(super) fn add_up(
        &self,
        paths: &Range<u64>,
        subtrees: Vec<Subtree>,
        kept: Option<&Kept>,
    ) -> Result<Forest, Failure> {
        let totals = self.executor.sum(&self.request(paths.end, kept), &subtrees, &self.threads)?;
        Ok(Forest::new(paths.clone(), subtrees.into_iter().zip(totals).collect()))
    }

    pub(super) fn request<'b>(&'b self, paths: u64, kept: Option<&'b Kept>) -> Request<'b> {
        Request {
            uniforms: &self.uniforms,
            source: self.job.source,
            paths,
            weights: self.extras.weights,
            kept,
        }
    }
}
