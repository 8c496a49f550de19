//! The trait that every CPU back end implements. A back end runs only the stages that hold templates.

use aad_core::ir::Word;
use aad_core::program::Program;

use crate::Group;

/// How many words follow the uniforms, so that a small table can be loaded as whole vectors.
pub(crate) const UNIFORM_PADDING: usize = 32;

/// Whether a `chain`, the chain rule's product, must give 0 for a zero seed whatever its partial holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guards {
    On,
    /// A kernel may use a plain product. Where that makes no NaN, it gives the same bits as with guards.
    Optional,
}

/// The spaces of a program, for one block of paths. `Sweeper` has checked every length.
pub(crate) struct Memory<'a> {
    pub uniforms: &'a [Word],
    /// Place `p` of group `g` is `draws[g * draw_stride + p]`.
    pub draws: &'a [Group],
    pub draw_stride: usize,
    /// Row `r` of group `g` is `tape[r * groups + g]`.
    pub tape: &'a mut [Group],
    pub sums: &'a mut [Group],
    /// At least [`Kernel::scratch`] groups, whose contents are arbitrary.
    pub scratch: &'a mut [Group],
}

/// A verified program, ready to run on blocks of paths.
pub(crate) trait Kernel: Send + Sync {
    fn program(&self) -> &Program;

    /// How many groups of eight paths a block has: a power of two, for at most [`MAX_LANES`](crate::group::MAX_LANES) paths.
    fn groups(&self) -> usize;

    /// How many groups of working memory the kernel needs.
    fn scratch(&self) -> usize {
        0
    }

    /// Runs the templates of one stage.
    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>);
}
