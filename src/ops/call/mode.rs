//! Which implementation of an op a recording uses. That depends on the kind of run, and not on the op.

use std::cell::RefCell;
use std::sync::Arc;

use super::RuleQueue;
use crate::ops::definition::{Definition, FnKind};

thread_local! {
    /// The mode cannot be an argument: ops are called from the user's twins, which pass on only their own values.
    static MODE: RefCell<Mode> = const { RefCell::new(Mode::Sync) };
}

/// What a recording is for.
#[derive(Clone)]
pub(crate) enum Mode {
    /// A sync run on a CPU, which calls batch rules.
    Sync,
    /// A single point or a GPU, where batch rules are ignored.
    Unbatched,
    /// An async run, which calls async rules through this queue, and batch rules where there are none.
    Async(Arc<RuleQueue>),
}

impl Mode {
    pub(super) fn current() -> Self {
        MODE.with_borrow(Self::clone)
    }

    /// Makes this the mode of whatever `work` records on this thread.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Mode);

        impl Drop for Restore {
            fn drop(&mut self) {
                MODE.set(self.0.clone());
            }
        }

        let _outer = Restore(MODE.replace(self.clone()));
        work()
    }

    /// Whether a run in this mode uses an async rule for this function of the op.
    pub(super) fn awaits(&self, op: &Definition, kind: FnKind) -> bool {
        matches!(self, Self::Async(_)) && op.code(kind).awaited.is_some()
    }

    /// Whether the op has this function at all, in this mode.
    pub(super) fn can_run(&self, op: &Definition, kind: FnKind) -> bool {
        op.code(kind).plain.is_some() || self.awaits(op, kind)
    }
}
