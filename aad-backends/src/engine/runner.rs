//! A compiled program, and the memory that its runs have finished with and the next can use.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;

use aad_core::lock;
use aad_core::program::Quick;

use super::device::Request;
use super::seeds::Seeded;
use super::source::Feed;
use super::totals::Totals;
use crate::vector::isa::Isa;
use crate::{Compiled, Tape, Uniforms};

pub(super) struct Runner {
    pub compiled: Compiled,
    pub isa: Isa,
    /// Set once a quick sweep has made a NaN, since a payoff that did so once will do so again.
    needs_guards: AtomicBool,
    idle_workspaces: Mutex<Vec<Workspace>>,
    /// All cleared.
    idle_totals: Mutex<Vec<Totals>>,
}

/// A runner at work on one request.
pub(super) struct Pass<'a> {
    pub runner: &'a Runner,
    pub request: Request<'a>,
    pub uniforms: Uniforms,
    pub sweeps: usize,
}

/// What one thread needs to run a program.
pub(super) struct Workspace {
    /// The thread that used it last, in whose cache it is.
    user: ThreadId,
    pub feed: Feed,
    pub memory: Memory,
}

pub(super) struct Memory {
    pub tape: Tape,
    pub seeded: Seeded,
    /// Cleared totals, at hand without a lock and in this thread's cache. A task leaves one for each level of its tree.
    pub spare: Vec<Totals>,
}

impl Runner {
    pub fn new(compiled: Compiled, isa: Isa) -> Self {
        let (idle_workspaces, idle_totals) = Default::default();
        Self { compiled, isa, needs_guards: AtomicBool::new(false), idle_workspaces, idle_totals }
    }

    /// How many outputs the payoff has. The program has one more, for the paths that trap.
    pub fn outputs(&self) -> usize {
        self.compiled.program().sizes.outputs - 1
    }

    /// How many bytes a thread's tape takes.
    pub fn tape_bytes(&self) -> usize {
        self.compiled.program().sizes.rows * self.compiled.lanes() * size_of::<f64>()
    }

    pub fn pass<'a>(&'a self, request: Request<'a>) -> Pass<'a> {
        let (uniforms, sweeps) =
            (self.compiled.uniforms(request.uniforms), request.sweeps(self.compiled.program()));
        Pass { runner: self, request, uniforms, sweeps }
    }

    pub fn may_skip_guards(&self) -> bool {
        self.compiled.program().quick != Quick::Neither && !self.needs_guards.load(Relaxed)
    }

    pub fn insist_on_guards(&self) {
        self.needs_guards.store(true, Relaxed);
    }

    /// Keeps totals that are no longer needed for later use.
    pub fn recycle(&self, used: impl IntoIterator<Item = Totals>) {
        for mut totals in used {
            totals.clear();
            lock(&self.idle_totals).push(totals);
        }
    }

    pub fn cleared_totals(&self, spare: Option<Totals>, sweeps: usize) -> Totals {
        let idle = spare.or_else(|| lock(&self.idle_totals).pop());
        idle.unwrap_or_default().reshaped(self.outputs(), sweeps, self.compiled.program().sizes.sums)
    }

    /// The one that this thread used last, or else any other, or else a new one.
    pub fn take_workspace(&self) -> Workspace {
        let user = std::thread::current().id();
        if let Some(idle) = self.idle_workspace(user) {
            return Workspace { user, ..idle };
        }
        let memory = Memory { tape: self.compiled.tape(), seeded: Seeded::Unknown, spare: Vec::new() };
        Workspace { user, feed: Feed::new(self.isa, self.compiled.program().sizes.draws), memory }
    }

    pub fn put_back(&self, mut workspace: Workspace) {
        workspace.memory.seeded.forget_weights();
        lock(&self.idle_workspaces).push(workspace);
    }

    fn idle_workspace(&self, user: ThreadId) -> Option<Workspace> {
        let mut idle = lock(&self.idle_workspaces);
        match idle.iter().rposition(|workspace| workspace.user == user) {
            Some(own) => Some(idle.swap_remove(own)),
            None => idle.pop(),
        }
    }
}
