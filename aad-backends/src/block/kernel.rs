//! The trait that every CPU back end implements. A back end runs only loops and skips.

use aad_core::ir::{Scalar, Word};
use aad_core::program::{Program, Skip, Space, Stage};
use bytemuck::cast_slice;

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

    /// Runs a stage of loops or a skip, and returns the next stage to run. It may run more such stages first, but it stops at
    /// the end of a sweep or of a window.
    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) -> usize;
}

/// [`Kernel::run`] for a kernel that runs one stage of loops at a time, with `run_loops`.
#[inline]
pub(crate) fn run_one_stage<K: Kernel>(
    kernel: &K,
    stage: usize,
    guards: Guards,
    memory: &mut Memory<'_>,
    run_loops: impl Fn(&K, usize, Guards, &mut Memory<'_>),
) -> usize {
    match &kernel.program().stages[stage] {
        Stage::Skip(skip) if is_taken(skip, kernel.groups(), memory) => {
            run_loops(kernel, skip.remainder, Guards::On, memory);
            return skip.to;
        }
        Stage::Skip(_) => {}
        _ => run_loops(kernel, stage, guards, memory),
    }
    stage + 1
}

#[inline]
fn is_taken(&Skip { mask: (space, place), when, .. }: &Skip, groups: usize, memory: &Memory<'_>) -> bool {
    let (place, wanted) = (place as usize, when.to_word());
    if space == Space::Uniform {
        return memory.uniforms[place] == wanted;
    }
    // Stopping at the first lane that differs would be a branch that cannot be predicted.
    let lanes: &[Word] = cast_slice(&memory.tape[place * groups..][..groups]);
    lanes.iter().fold(0, |differing, lane| differing | (lane ^ wanted)) == 0
}
