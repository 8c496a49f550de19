//! The limits that turn a payoff too large for the machine into an error.

use std::sync::Arc;

use aad_backends::Target;
use aad_backends::engine::Engine;
use aad_core::ir::Graph;
use aad_core::{Error, ErrorKind, trace};

const MIB: u64 = 1 << 20;

/// How large a payoff may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub tape_bytes: u64,
    pub recording: trace::Limits,
}

impl Default for Limits {
    fn default() -> Self {
        Self { tape_bytes: 4_096 * MIB, recording: trace::Limits::default() }
    }
}

impl Limits {
    /// Compiles an engine whose tape, which it has not made yet, will fit.
    pub fn engine(self, graph: &Arc<Graph>, differentiable: usize, target: Target) -> Result<Engine, Error> {
        let engine = Engine::new(graph, differentiable, target, self.tape_bytes)?;
        self.check_tape(engine.tape_bytes()).map(|()| engine)
    }

    /// Checks the memory that each thread takes for its tapes.
    pub fn check_tape(self, bytes: u64) -> Result<(), Error> {
        let fix = "take fewer steps or factors, or price fewer trades at a time";
        self.check(bytes, ErrorKind::Unsupported, "the payoff's tape on each thread", fix)
    }

    /// Checks the memory for the sums of a run of this many paths, with this many reverse sweeps on each.
    pub fn check_sums(self, engine: &Engine, paths: u64, sweeps: usize) -> Result<(), Error> {
        let fix = "use `run_weighted` or `.value_only()`, which do not keep a gradient for each output";
        self.check(engine.sums_bytes(paths, sweeps), ErrorKind::InvalidRun, "the run's sums", fix)
    }

    fn check(self, bytes: u64, kind: ErrorKind, what: &str, fix: &str) -> Result<(), Error> {
        if bytes <= self.tape_bytes {
            return Ok(());
        }
        let cause = format!("{what} would take {}, and the limit is {}", size(bytes), size(self.tape_bytes));
        Err(Error::new(kind, cause)
            .help(format!("{fix}; or raise the limit with the builder's `.max_tape_bytes({bytes})`")))
    }
}

fn size(bytes: u64) -> String {
    if bytes < 10 * MIB { format!("{bytes} bytes") } else { format!("{} MiB", bytes / MIB) }
}
