//! Runs one program over a range of paths, and adds up what the paths give.
//!
//! Invariant: the bits of the sums depend on the paths alone, never on the threads. Paths come in chunks of 256, and
//! chunk `8 r + c` is row `r` of column `c`. Each column is summed in a fixed binary tree, with path `k` of a chunk in
//! lane `k mod 8`. The 8 lanes of the 8 columns are the 64 batches whose spread gives the standard errors.
//!
//! A range of chunks is a few complete subtrees of those trees. Rows 2 to 6 of a column, for example, are the subtrees
//! `2..4`, `4..6` and `6..7`. So ranges summed apart, on any thread, device or machine, join to the same bits.

mod cpu;
mod path_values;
mod range_sums;
mod schedule;
mod seeds;
mod source;
mod threads;
mod totals;
mod worker;

use aad_core::Error;
use aad_core::ir::Word;
use aad_core::program::Program;

pub(crate) use self::cpu::CpuExecutor;
pub use self::path_values::PathValues;
pub use self::range_sums::{RangeSums, Subtree};
pub(crate) use self::schedule::sum_on_common_draws;
pub use self::source::Source;
pub(crate) use self::threads::Threads;
pub use self::totals::Totals;
use crate::group::MAX_LANES;

/// How many paths a chunk has.
pub const CHUNK: u64 = MAX_LANES as u64;
/// How many columns the chunks are dealt into.
pub const COLUMNS: u64 = 8;

/// A program that is ready to run, on the CPU's threads or on a device.
pub(crate) trait Executor: Send + Sync {
    fn program(&self) -> &Program;

    /// The totals of each subtree. Together the subtrees cover one range of chunks.
    ///
    /// A chunk may be summed in any fixed order within its lanes, and a subtree's totals must be the sum of its
    /// halves'. A failure need not name its path, and sums that are not finite may be left in the totals.
    fn sum(
        &self,
        request: &Request<'_>,
        subtrees: &[Subtree],
        threads: &Threads,
    ) -> Result<Vec<Totals>, Failure>;

    /// The CPU's executor can also share its draws with others, and use the memory of old totals again.
    fn as_cpu(&self) -> Option<&CpuExecutor> {
        None
    }
}

/// All that a program needs to run over paths.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// A value for each of the program's inputs.
    pub uniforms: &'a [Word],
    /// Where the draws come from.
    pub source: Source<'a>,
    /// The paths from this one on add nothing.
    pub paths: u64,
    /// A seed for each output, in one reverse sweep. Without weights, sweep `k` seeds output `k` alone with 1.
    pub weights: Option<&'a [f64]>,
    /// Where to write each path's outputs, if they are kept.
    pub kept: Option<&'a PathValues>,
}

impl Request<'_> {
    /// How many reverse sweeps follow each forward one.
    pub fn sweeps(&self, program: &Program) -> usize {
        if self.weights.is_some() { program.sizes.seeds.min(1) } else { program.sizes.seeds }
    }
}

/// Why some paths have no result.
#[derive(Clone, Debug)]
pub enum Failure {
    /// An error that belongs to no path.
    Other(Error),
    /// A fault, and the lowest path that has one. There is no path if only the sum over many overflows.
    Paths(Fault, Option<u64>),
}

/// What went wrong on some paths.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A trap fired, or a called function failed with this message.
    Panic(Option<String>),
    /// A sum is NaN or infinite.
    NotFinite {
        /// The output that it belongs to.
        output: usize,
        /// The input, if it is a derivative.
        input: Option<usize>,
    },
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Paths(fault, None)
    }
}

/// An error in the draw-free work, or in its derivatives, is a panic that every path would meet.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Panic(Some(error.to_string()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}
