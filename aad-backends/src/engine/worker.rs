//! Runs chunks of paths on one thread, in memory that is kept from run to run.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aad_core::ir::Word;
use bytemuck::{cast_slice, cast_slice_mut};

use super::Fault;
use super::source::{Feed, Source};
use super::totals::Totals;
use crate::isa::Isa;
use crate::{Block, CallFailed, Compiled, Sweep, Tape, Uniforms};

/// A compiled program, with the memory that its runs have finished with.
pub(super) struct Runner {
    compiled: Compiled,
    isa: Isa,
    /// Set once the quick reverse sweep has made a NaN, since a payoff that did so once will do so again.
    needs_guards: AtomicBool,
    idle_workspaces: Mutex<Vec<Workspace>>,
    /// All cleared.
    idle_totals: Mutex<Vec<Totals>>,
}

/// A runner at one market, on one source of draws.
pub(super) struct Pass<'a> {
    pub runner: &'a Runner,
    uniforms: Uniforms,
    source: Source<'a>,
}

/// A pass on one thread.
pub(super) struct Worker<'a> {
    pass: &'a Pass<'a>,
    workspace: &'a mut Workspace,
    reverse: Sweep,
}

struct Workspace {
    tape: Tape,
    feed: Feed,
    /// The one output whose seed is not all zero on the tape, and on how many leading lanes it is 1.
    seeded: Option<(usize, usize)>,
    /// Cleared totals, at hand without a lock.
    spare: Vec<Totals>,
}

impl Runner {
    pub fn new(compiled: Compiled, isa: Isa) -> Self {
        let (idle_workspaces, idle_totals) = Default::default();
        Self { compiled, isa, needs_guards: AtomicBool::new(false), idle_workspaces, idle_totals }
    }

    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.compiled.program().sizes.draws
    }

    /// How many outputs the payoff has. The program has one more, for the paths that trap.
    pub fn outputs(&self) -> usize {
        self.compiled.program().sizes.outputs - 1
    }

    pub fn pass<'a>(&'a self, inputs: &[Word], source: Source<'a>) -> Pass<'a> {
        Pass { runner: self, uniforms: self.compiled.uniforms(inputs), source }
    }

    /// Keeps totals that are no longer needed for later use.
    pub fn recycle(&self, used: impl IntoIterator<Item = Totals>) {
        for mut totals in used {
            totals.clear();
            lock(&self.idle_totals).push(totals);
        }
    }

    fn cleared_totals(&self) -> Totals {
        let idle = lock(&self.idle_totals).pop();
        idle.unwrap_or_else(|| Totals::new(self.outputs(), self.compiled.program().sizes.sums))
    }

    fn workspace(&self) -> Workspace {
        let idle = lock(&self.idle_workspaces).pop();
        idle.unwrap_or_else(|| Workspace {
            tape: self.compiled.tape(),
            feed: Feed::new(self.isa, self.slots(), self.compiled.lanes()),
            seeded: None,
            spare: Vec::new(),
        })
    }
}

impl Pass<'_> {
    /// Gives the totals that `work` makes with a worker. It is called again if the quick sweep falls short.
    pub fn sum(&self, work: impl Fn(&mut Worker<'_>) -> Result<Totals, Fault>) -> Result<Totals, Fault> {
        let runner = self.runner;
        let mut workspace = runner.workspace();
        let reverse = if runner.needs_guards.load(Relaxed) { Sweep::Reverse } else { Sweep::QuickReverse };
        let mut worker = Worker { pass: self, workspace: &mut workspace, reverse };
        let mut result = work(&mut worker);
        if reverse == Sweep::QuickReverse && result.as_ref().is_ok_and(Totals::has_nan) {
            runner.needs_guards.store(true, Relaxed);
            runner.recycle(result);
            worker.reverse = Sweep::Reverse;
            result = work(&mut worker);
        }
        lock(&runner.idle_totals).append(&mut workspace.spare);
        lock(&runner.idle_workspaces).push(workspace);
        result
    }
}

impl Worker<'_> {
    /// The totals of the leading paths of one chunk.
    pub fn chunk(&mut self, paths: Range<u64>) -> Result<Totals, Fault> {
        let runner = self.pass.runner;
        let mut totals = self.workspace.spare.pop().unwrap_or_else(|| runner.cleared_totals());
        let lanes = runner.compiled.lanes();
        for first in paths.clone().step_by(lanes) {
            self.block(first, (paths.end - first).min(lanes as u64) as usize, &mut totals)?;
        }
        match totals.first_not_finite() {
            Some(output) => Err(Fault::NotFinite { output, input: None }),
            None => Ok(totals),
        }
    }

    pub fn merge(&mut self, mut left: Totals, mut right: Totals) -> Totals {
        left.take_from(&mut right);
        self.workspace.spare.push(right);
        left
    }

    fn block(&mut self, first: u64, paths: usize, totals: &mut Totals) -> Result<(), Fault> {
        let Pass { runner, uniforms, source } = self.pass;
        let Workspace { tape, feed, seeded, .. } = self.workspace;
        let (compiled, outputs) = (&runner.compiled, runner.outputs());
        let (draws, draw_stride) = feed.block(*source, first, paths);
        let run = |sweep, tape: &mut Tape, sums: &mut [_]| {
            let swept = compiled.run(sweep, &mut Block { uniforms, draws, draw_stride, tape, sums });
            swept.map_err(|CallFailed(cause)| Fault::Panic(Some(cause)))
        };

        // The forward sweep adds to no sum, so any output's will do.
        run(Sweep::Forward, tape, totals.adjoints_mut(0))?;
        for output in 0..outputs {
            totals.add_values(output, &cast_slice(compiled.output(tape, output))[..paths]);
            if output < compiled.program().sizes.seeds {
                seed_only(compiled, tape, seeded, (output, paths));
                run(self.reverse, tape, totals.adjoints_mut(output))?;
            }
        }
        let traps: &[Word] = &cast_slice(compiled.output(tape, outputs))[..paths];
        if traps.iter().fold(0, |any, trap| any | trap) == 0 { Ok(()) } else { Err(Fault::Panic(None)) }
    }
}

/// Seeds one output with 1 on the leading lanes, and everything else with 0.
fn seed_only(
    compiled: &Compiled,
    tape: &mut Tape,
    seeded: &mut Option<(usize, usize)>,
    wanted: (usize, usize),
) {
    if *seeded == Some(wanted) {
        return;
    }
    for (seed, fill) in [(seeded.replace(wanted), 0.0), (Some(wanted), 1.0)] {
        if let Some((output, lanes)) = seed {
            cast_slice_mut(compiled.seed(tape, output))[..lanes].fill(fill);
        }
    }
}

/// A list of idle things is whole whenever its lock is free, even after a panic.
pub(super) fn lock<T>(idle: &Mutex<Vec<T>>) -> MutexGuard<'_, Vec<T>> {
    idle.lock().unwrap_or_else(PoisonError::into_inner)
}
