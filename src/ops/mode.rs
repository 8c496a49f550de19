//! Which forms of its functions an op records. That depends on the run, and not on the op.

use std::cell::RefCell;
use std::sync::Arc;

use super::bridge::Bridge;

thread_local! {
    static MODE: RefCell<Mode> = const { RefCell::new(Mode::Sync) };
}

/// What a recording is for.
#[derive(Clone)]
pub(crate) enum Mode {
    /// A sync run on a CPU.
    Sync,
    /// A single point, or a GPU, which cannot run batch rules.
    Unbatched,
    /// The async run at the other end of this bridge.
    Async(Arc<Bridge>),
}

impl Mode {
    pub fn current() -> Self {
        MODE.with_borrow(Self::clone)
    }

    /// Makes this the mode of what `work` records.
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

    pub fn bridge(&self) -> Option<&Arc<Bridge>> {
        if let Self::Async(bridge) = self { Some(bridge) } else { None }
    }
}
