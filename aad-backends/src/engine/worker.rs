//! Runs chunks of paths on one thread, in memory that is kept from run to run.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;

use aad_core::ir::Word;
use bytemuck::{cast_slice, cast_slice_mut};

use super::Fault;
use super::device::Request;
use super::source::Feed;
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

/// A runner at work on one request.
pub(super) struct Pass<'a> {
    pub runner: &'a Runner,
    pub request: &'a Request<'a>,
    uniforms: Uniforms,
    sweeps: usize,
}

/// A pass on one thread.
pub(super) struct Worker<'a> {
    pass: &'a Pass<'a>,
    workspace: &'a mut Workspace,
    reverse: Sweep,
}

struct Workspace {
    /// The thread that used it last, in whose cache it is.
    user: ThreadId,
    tape: Tape,
    feed: Feed,
    seeded: Seeded,
    /// Cleared totals, at hand without a lock and in this thread's cache. A task leaves one for each level of its tree.
    spare: Vec<Totals>,
}

/// What the seeds on a tape are. Only the leading `lanes` of any seed are not 0.
#[derive(Clone, Copy, PartialEq)]
enum Seeded {
    /// One output's seed is 1, and the others are 0.
    Output {
        output: usize,
        lanes: usize,
    },
    /// The weights of one sweep of the current request.
    Weights {
        sweep: usize,
        lanes: usize,
    },
    Unknown,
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
    fn slots(&self) -> usize {
        self.compiled.program().sizes.draws
    }

    /// How many outputs the payoff has. The program has one more, for the paths that trap.
    fn outputs(&self) -> usize {
        self.compiled.program().sizes.outputs - 1
    }

    pub fn pass<'a>(&'a self, request: &'a Request<'a>) -> Pass<'a> {
        let (uniforms, sweeps) =
            (self.compiled.uniforms(request.uniforms), request.sweeps(self.compiled.program()));
        Pass { runner: self, request, uniforms, sweeps }
    }

    /// Keeps totals that are no longer needed for later use.
    pub fn recycle(&self, used: impl IntoIterator<Item = Totals>) {
        for mut totals in used {
            totals.clear();
            lock(&self.idle_totals).push(totals);
        }
    }

    fn cleared_totals(&self, spare: Option<Totals>, sweeps: usize) -> Totals {
        let idle = spare.or_else(|| lock(&self.idle_totals).pop());
        idle.unwrap_or_default().reshaped(self.outputs(), sweeps, self.compiled.program().sizes.sums)
    }

    fn workspace(&self) -> Workspace {
        let (user, mut all_idle) = (std::thread::current().id(), lock(&self.idle_workspaces));
        let own = all_idle.iter().rposition(|workspace| workspace.user == user);
        let idle = own.map(|own| all_idle.swap_remove(own)).or_else(|| all_idle.pop());
        drop(all_idle);
        idle.map(|workspace| Workspace { user, ..workspace }).unwrap_or_else(|| Workspace {
            user,
            tape: self.compiled.tape(),
            feed: Feed::new(self.isa, self.slots(), self.compiled.lanes()),
            seeded: Seeded::Unknown,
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
        if let Seeded::Weights { .. } = workspace.seeded {
            workspace.seeded = Seeded::Unknown;
        }
        lock(&runner.idle_workspaces).push(workspace);
        result
    }
}

impl Worker<'_> {
    /// The totals of the leading paths of one chunk.
    pub fn chunk(&mut self, paths: Range<u64>) -> Result<Totals, Fault> {
        let runner = self.pass.runner;
        let mut totals = runner.cleared_totals(self.workspace.spare.pop(), self.pass.sweeps);
        let lanes = runner.compiled.lanes();
        for first in paths.clone().step_by(lanes) {
            self.block(first, (paths.end - first).min(lanes as u64) as usize, &mut totals)?;
        }
        match runner.isa.compile(
            #[inline(always)]
            || totals.first_not_finite(),
        ) {
            Some(output) => Err(Fault::NotFinite { output, input: None }),
            None => Ok(totals),
        }
    }

    pub fn merge(&mut self, mut left: Totals, mut right: Totals) -> Totals {
        self.pass.runner.isa.compile(
            #[inline(always)]
            || left.take_from(&mut right),
        );
        self.workspace.spare.push(right);
        left
    }

    fn block(&mut self, first: u64, paths: usize, totals: &mut Totals) -> Result<(), Fault> {
        let Pass { runner, request, uniforms, sweeps } = self.pass;
        let Workspace { tape, feed, seeded, .. } = self.workspace;
        let (compiled, outputs) = (&runner.compiled, runner.outputs());
        let (draws, draw_stride) = feed.block(request.source, first, paths);
        let run = |sweep, tape: &mut Tape, sums: &mut [_]| {
            let rounded =
                || Some(request.source.in_place(first, paths, compiled.lanes())?.rounded_from(first));
            let swept = compiled.run_with_rounded(
                sweep,
                &mut Block { uniforms, draws, draw_stride, tape, sums },
                rounded,
            );
            swept.map_err(|CallFailed(cause)| Fault::Panic(Some(cause)))
        };

        // The forward sweep adds to no sum, so any sweep's will do.
        run(Sweep::Forward, tape, totals.adjoints_mut(0))?;
        let (rows, groups) = (compiled.outputs(tape), compiled.groups());
        runner.isa.compile(
            #[inline(always)]
            || totals.add_values(rows, groups, paths),
        );
        if let Some(kept) = request.kept {
            for (output, row) in rows.chunks_exact(groups).take(outputs).enumerate() {
                kept.write(output, first, &cast_slice(row)[..paths]);
            }
        }
        for sweep in 0..*sweeps {
            match request.weights {
                None => seeded.set_output(compiled, tape, sweep, paths),
                Some(weights) => seeded.set_weights(compiled, tape, weights, sweep, paths),
            }
            run(self.reverse, tape, totals.adjoints_mut(sweep))?;
        }
        let traps: &[Word] = &cast_slice(compiled.output(tape, outputs))[..paths];
        if traps.iter().fold(0, |any, trap| any | trap) == 0 { Ok(()) } else { Err(Fault::Panic(None)) }
    }
}

impl Seeded {
    fn set_output(&mut self, compiled: &Compiled, tape: &mut Tape, output: usize, lanes: usize) {
        match std::mem::replace(self, Self::Output { output, lanes }) {
            before if before == *self => return,
            Self::Output { output, .. } => set_seed(compiled, tape, output, 0.0, 0),
            _ => (0..compiled.program().sizes.seeds).for_each(|seed| set_seed(compiled, tape, seed, 0.0, 0)),
        }
        set_seed(compiled, tape, output, 1.0, lanes);
    }

    fn set_weights(
        &mut self,
        compiled: &Compiled,
        tape: &mut Tape,
        weights: &[f64],
        sweep: usize,
        lanes: usize,
    ) {
        if std::mem::replace(self, Self::Weights { sweep, lanes }) != *self {
            let seeds = compiled.program().sizes.seeds;
            for (seed, &weight) in weights[sweep * seeds..][..seeds].iter().enumerate() {
                set_seed(compiled, tape, seed, weight, lanes);
            }
        }
    }
}

/// Sets a seed on the leading lanes, and to 0 on the padding.
fn set_seed(compiled: &Compiled, tape: &mut Tape, seed: usize, value: f64, lanes: usize) {
    let (real, padding) = cast_slice_mut(compiled.seed(tape, seed)).split_at_mut(lanes);
    real.fill(value);
    padding.fill(0.0);
}

/// A list of idle things is whole whenever its lock is free, even after a panic.
pub(super) fn lock<T>(idle: &Mutex<Vec<T>>) -> MutexGuard<'_, Vec<T>> {
    idle.lock().unwrap_or_else(PoisonError::into_inner)
}
