//! The executor for the CPU: a compiled program, and the memory that its runs have finished with.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;

use aad_core::lock;
use aad_core::program::{Program, Unguarded};

use super::seeds::Seeded;
use super::source::Feed;
use super::{Executor, Failure, Request, Subtree, Threads, Totals, sum_on_common_draws};
use crate::vector::isa::Isa;
use crate::{Compiled, Tape};

pub(crate) struct CpuExecutor {
    pub(super) compiled: Compiled,
    pub(super) isa: Isa,
    /// Set once a sweep without guards has made a NaN, since a payoff that did so once will do so again.
    needs_guards: AtomicBool,
    idle_workspaces: Mutex<Vec<Workspace>>,
    /// Cleared totals, which the next run takes in place of new ones.
    idle_totals: Mutex<Vec<Totals>>,
}

/// What one thread needs to run a program.
pub(super) struct Workspace {
    /// The thread that used this workspace last, and so has it in its cache.
    user: ThreadId,
    pub feed: Feed,
    pub tape: Tape,
    pub seeded: Seeded,
    /// Cleared totals that this thread can take without a lock. A task leaves one for each level of its tree.
    pub spare: Vec<Totals>,
}

impl Executor for CpuExecutor {
    fn program(&self) -> &Program {
        self.compiled.program()
    }

    fn sum(
        &self,
        request: &Request<'_>,
        subtrees: &[Subtree],
        threads: &Threads,
    ) -> Result<Vec<Totals>, Failure> {
        Ok(sum_on_common_draws([(self, *request)], subtrees, threads)?.remove(0))
    }

    fn as_cpu(&self) -> Option<&Self> {
        Some(self)
    }
}

impl CpuExecutor {
    pub fn new(compiled: Compiled, isa: Isa) -> Self {
        let (idle_workspaces, idle_totals) = Default::default();
        Self { compiled, isa, needs_guards: AtomicBool::new(false), idle_workspaces, idle_totals }
    }

    /// How many bytes each thread takes for this many rows of a block, as of its tape or its draws.
    pub fn bytes_of(&self, rows: usize) -> usize {
        rows * self.compiled.lanes() * size_of::<f64>()
    }

    /// Keeps the memory of totals that are no longer needed.
    pub fn recycle(&self, used: impl IntoIterator<Item = Totals>) {
        for mut totals in used {
            totals.clear();
            lock(&self.idle_totals).push(totals);
        }
    }

    pub(super) fn may_skip_guards(&self) -> bool {
        self.program().unguarded != Unguarded::Neither && !self.needs_guards.load(Relaxed)
    }

    pub(super) fn insist_on_guards(&self) {
        self.needs_guards.store(true, Relaxed);
    }

    pub(super) fn cleared_totals(&self, spare: Option<Totals>, sweeps: usize) -> Totals {
        let sizes = self.program().sizes;
        let idle = spare.or_else(|| lock(&self.idle_totals).pop());
        idle.unwrap_or_default().reshaped(sizes.payoff_outputs(), sweeps, sizes.sums)
    }

    /// The workspace that this thread used last, or else any other, or else a new one.
    pub(super) fn take_workspace(&self) -> Workspace {
        let user = std::thread::current().id();
        let mut idle = lock(&self.idle_workspaces);
        let own = idle.iter().rposition(|workspace| workspace.user == user);
        if let Some(place) = own.or(idle.len().checked_sub(1)) {
            return Workspace { user, ..idle.swap_remove(place) };
        }
        drop(idle);
        let feed = Feed::new(self.isa, self.program().sizes.draws);
        Workspace { user, feed, tape: self.compiled.tape(), seeded: Seeded::Unknown, spare: Vec::new() }
    }

    pub(super) fn put_back(&self, mut workspace: Workspace) {
        workspace.seeded.forget_weights();
        lock(&self.idle_workspaces).push(workspace);
    }
}
