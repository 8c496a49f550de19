//! The limits that turn a payoff too large for the machine into an error.

use aad_backends::engine::Engine;
use aad_core::trace;

use crate::{Error, ErrorKind, Inputs, Output, PricerBuilder};

const MIB: u64 = 1 << 20;

/// How large a payoff may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    tape_bytes: u64,
    pub recording: trace::Limits,
}

impl Default for Limits {
    fn default() -> Self {
        Self { tape_bytes: 4_096 * MIB, recording: trace::Limits::default() }
    }
}

impl<M: Inputs, O: Output> PricerBuilder<M, O> {
    /// Sets the most memory that one thread's tape may take. The default is 4 GiB.
    ///
    /// The tape holds what the reverse sweep needs of a block of paths. A run's sums over paths, which grow
    /// with the outputs times the inputs, are held to the same limit.
    pub fn max_tape_bytes(mut self, bytes: u64) -> Self {
        self.limits.tape_bytes = bytes;
        self
    }

    /// Sets the most operations that one path may have once its loops are unrolled. The default is 16 million.
    pub fn max_nodes(mut self, nodes: usize) -> Self {
        self.limits.recording.nodes = nodes;
        self
    }

    /// Sets the most iterations of a `while`, a `loop` or an endless iterator that has no `max_iter`. The default
    /// is 250,000.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.limits.recording.iterations = iterations;
        self
    }

    /// Sets how deeply differentiable functions may call each other. The default is 2,000.
    pub fn max_depth(mut self, calls: usize) -> Self {
        self.limits.recording.depth = calls;
        self
    }
}

impl Limits {
    /// Gives back the engine if its tape fits. It has made none yet.
    pub fn admit(self, engine: Engine) -> Result<Engine, Error> {
        let fix = "take fewer steps or factors, or price fewer trades at a time";
        self.check(engine.tape_bytes(), ErrorKind::Unsupported, "the payoff's tape on each thread", fix)
            .map(|()| engine)
    }

    /// For a run of this many paths, with this many reverse sweeps on each.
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
