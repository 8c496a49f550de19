//! The one trait that every back end implements.

use aad_core::ir::Word;
use aad_core::program::Program;

use crate::Group;

/// The most paths in a block. Every block size divides it.
pub(crate) const MAX_LANES: usize = 256;

/// How many words follow the uniforms, so that a small table can be loaded as whole vectors.
pub(crate) const UNIFORM_PADDING: usize = 32;

/// Whether a `chain` tests its seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guards {
    On,
    /// A kernel may use a plain product. Where that makes no NaN, it gives the same bits as with guards.
    Optional,
}

/// The spaces of a program, for one block of paths. `Compiled` has checked every length.
pub(crate) struct Memory<'a> {
    pub uniforms: &'a [Word],
    /// Slot `s` of group `g` is `draws[g * draw_stride + s]`.
    pub draws: &'a [Group],
    pub draw_stride: usize,
    /// Row `r` of group `g` is `tape[r * groups + g]`.
    pub tape: &'a mut [Group],
    pub sums: &'a mut [Group],
    /// As many groups as the kernel asks for, holding anything.
    pub scratch: &'a mut [Group],
}

/// A verified program, ready to run on blocks of paths.
pub(crate) trait Kernel: Send + Sync {
    /// The program that it was made from.
    fn program(&self) -> &Program;

    /// How many groups of eight paths a block has: a power of two, for at most [`MAX_LANES`] paths.
    fn groups(&self) -> usize;

    /// How much working memory it needs, in groups.
    fn scratch(&self) -> usize;

    /// Runs a stage that is no call.
    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>);
}
