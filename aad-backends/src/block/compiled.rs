//! The safe face of a kernel: it hands out the memory for a block of paths, and checks it before each sweep.

use aad_core::ir::Word;
use aad_core::program::{Program, Quick, Space};

use super::kernel::{Guards, Kernel, MAX_LANES, Memory, UNIFORM_PADDING};
use super::single::{Single, Workspace};
use super::sweeper::Sweeper;
use crate::Group;

/// A program compiled for one back end.
pub struct Compiled(Code);

enum Code {
    Kernel(Box<dyn Kernel>),
    Single(Box<Single>),
}

/// The values that are the same on every path of a run.
pub struct Uniforms {
    words: Vec<Word>,
    /// For a program in single precision, if they all fit.
    pub(crate) narrow: Option<Box<Self>>,
}

/// The working memory of one thread. It can serve any number of blocks and runs.
#[derive(Default)]
pub struct Tape {
    pub(crate) rows: Vec<Group>,
    scratch: Vec<Group>,
    call_words: Vec<Word>,
    /// The one that the last forward sweep took.
    shortcut: Option<usize>,
    pub(crate) single: Option<Box<Workspace>>,
}

/// One block of paths.
pub struct Block<'a> {
    /// From [`Compiled::uniforms`].
    pub uniforms: &'a Uniforms,
    /// Slot `s` of the block's group `g` is `draws[g * draw_stride + s]`.
    pub draws: &'a [Group],
    /// At least the program's number of draws.
    pub draw_stride: usize,
    /// From [`Compiled::tape`].
    pub tape: &'a mut Tape,
    /// What the paths add to. Path `k` adds to lane `k % 8`.
    pub sums: &'a mut [Group],
}

/// Which half of a program to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// Computes the outputs.
    Forward,
    /// [`Sweep::Forward`], with tangents carried as [`Sweep::QuickReverse`] carries seeds. A NaN in an output or a
    /// sum means that both sweeps must be made again with their guards.
    QuickForward,
    /// Carries the seeds back to the sums. After one forward sweep it may run any number of times.
    Reverse,
    /// [`Sweep::Reverse`], but faster: it does not test for zero seeds. It leaves the same bits in the sums,
    /// unless it leaves a NaN in one of them; then the sums must be made again with `Reverse`.
    QuickReverse,
}

/// A called function failed on some path of the block.
#[derive(Clone, Debug)]
pub struct CallFailed(pub String);

impl Compiled {
    pub(crate) fn new(kernel: impl Kernel + 'static) -> Self {
        Self(Code::Kernel(Box::new(kernel))).tiling_a_chunk()
    }

    pub(crate) fn single(single: Single) -> Self {
        Self(Code::Single(Box::new(single))).tiling_a_chunk()
    }

    fn tiling_a_chunk(self) -> Self {
        assert!(MAX_LANES.is_multiple_of(self.lanes()), "blocks must tile a chunk");
        self
    }

    pub(crate) fn groups(&self) -> usize {
        match &self.0 {
            Code::Kernel(kernel) => kernel.groups(),
            Code::Single(single) => single.groups(),
        }
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        match &self.0 {
            Code::Kernel(kernel) => kernel.program(),
            Code::Single(single) => single.wide.program(),
        }
    }

    /// How many paths a block has: a power of two from 8 to 256.
    pub fn lanes(&self) -> usize {
        self.groups() * Group::LANES
    }

    /// The uniforms for these values of the program's inputs. Further values are ignored.
    pub fn uniforms(&self, inputs: &[Word]) -> Uniforms {
        let inputs = &inputs[..self.program().sizes.inputs];
        let words = [inputs, &self.program().constants, &[0; UNIFORM_PADDING]].concat();
        let narrow = match &self.0 {
            Code::Kernel(_) => None,
            Code::Single(single) => single.types.narrow_uniforms(&words),
        };
        Uniforms { words, narrow: narrow.map(|words| Box::new(Uniforms { words, narrow: None })) }
    }

    /// Fresh working memory, with zero seeds.
    pub fn tape(&self) -> Tape {
        let (sizes, zeros) = (self.program().sizes, |count| vec![Group::default(); count]);
        match &self.0 {
            Code::Kernel(kernel) => Tape {
                rows: zeros(sizes.rows * self.groups()),
                scratch: zeros(kernel.scratch()),
                ..Tape::default()
            },
            Code::Single(single) => Tape {
                rows: zeros((sizes.seeds + sizes.outputs) * self.groups()),
                single: Some(Box::new(single.workspace())),
                ..Tape::default()
            },
        }
    }

    /// A seed on each path of the block. No sweep changes it.
    pub fn seed<'a>(&self, tape: &'a mut Tape, index: usize) -> &'a mut [Group] {
        assert!(index < self.program().sizes.seeds, "the program has this seed");
        &mut tape.rows[index * self.groups()..][..self.groups()]
    }

    /// An output on each path of the block. A true mask has every bit set.
    pub fn output<'a>(&self, tape: &'a Tape, index: usize) -> &'a [Group] {
        let sizes = self.program().sizes;
        assert!(index < sizes.outputs, "the program has this output");
        &tape.rows[(sizes.seeds + index) * self.groups()..][..self.groups()]
    }

    /// Every seed's row, end to end.
    pub fn seeds<'a>(&self, tape: &'a mut Tape) -> &'a mut [Group] {
        &mut tape.rows[..self.program().sizes.seeds * self.groups()]
    }

    /// Every output's row, end to end.
    pub fn outputs<'a>(&self, tape: &'a Tape) -> &'a [Group] {
        let (sizes, groups) = (self.program().sizes, self.groups());
        &tape.rows[sizes.seeds * groups..][..sizes.outputs * groups]
    }

    /// Runs one sweep.
    ///
    /// # Errors
    /// A called function failed; the sweep stops there.
    pub fn run(&self, sweep: Sweep, block: &mut Block<'_>) -> Result<(), CallFailed> {
        self.run_with_rounded(sweep, block, || None)
    }

    /// [`Compiled::run`] for draws that may be at hand in single precision too, sixteen paths to a group and
    /// with the same stride. Only a program in single precision asks for them.
    pub(crate) fn run_with_rounded<'a>(
        &self,
        sweep: Sweep,
        block: &mut Block<'_>,
        rounded: impl FnOnce() -> Option<&'a [Group]>,
    ) -> Result<(), CallFailed> {
        let kernel = match &self.0 {
            Code::Kernel(kernel) => &**kernel,
            Code::Single(single) => return single.run(sweep, block, rounded()),
        };
        check(kernel, block);
        let Tape { rows, scratch, call_words, shortcut, .. } = block.tape;
        let memory = Memory {
            uniforms: &block.uniforms.words,
            draws: block.draws,
            draw_stride: block.draw_stride,
            tape: rows,
            sums: block.sums,
            scratch,
        };
        let mut sweeper = Sweeper { kernel, memory, call_words };
        let guards = match (sweep, self.program().quick) {
            (Sweep::QuickForward, Quick::Both) | (Sweep::QuickReverse, Quick::Reverse | Quick::Both) => {
                Guards::Optional
            }
            _ => Guards::On,
        };
        match sweep {
            Sweep::Forward | Sweep::QuickForward => sweeper.forward(guards).map(|taken| *shortcut = taken),
            Sweep::Reverse | Sweep::QuickReverse => sweeper.reverse(*shortcut, guards),
        }
    }
}

/// Kernels rely on these lengths for memory safety.
fn check(kernel: &dyn Kernel, block: &Block<'_>) {
    let (program, groups) = (kernel.program(), kernel.groups());
    let draws = block.draw_stride.checked_mul(groups - 1).and_then(|n| n.checked_add(program.sizes.draws));
    assert!(
        block.uniforms.words.len() == program.len_of(Space::Uniform) + UNIFORM_PADDING,
        "the uniforms fit the program"
    );
    assert!(block.draw_stride >= program.sizes.draws, "the groups of draws do not overlap");
    assert!(draws.is_some_and(|len| len <= block.draws.len()), "the draws cover the block");
    assert!(block.tape.rows.len() >= program.sizes.rows * groups, "the tape fits the program");
    assert!(block.tape.scratch.len() >= kernel.scratch(), "the tape fits the kernel");
    assert!(block.sums.len() >= program.sizes.sums, "the sums fit the program");
}
