//! The safe interface to a kernel. It allocates a block's memory, which is checked before each sweep.

use aad_core::ir::{Scalar, Word};
use aad_core::program::{Condition, Program, Unguarded};

use super::draws::{DrawBuffer, Normals};
use super::forecast::Forecast;
use super::kernel::{Guards, Kernel, UNIFORM_PADDING};
use super::mixed::{F32Tape, MixedPrecision};
use super::sweep::Sweeper;
use crate::group::{Group, MAX_LANES};
use crate::vector::isa::VectorType;

/// A program compiled for one back end.
pub struct Compiled(Code);

enum Code {
    /// A kernel that works on the caller's memory as it is.
    Direct(Box<dyn Kernel>, VectorType),
    /// A kernel in `f32` whose values are converted on the way in and out, and its fallback in `f64`.
    F32(Box<MixedPrecision>),
}

/// The values that are the same on every path of a run.
pub struct Uniforms {
    pub(super) words: Vec<Word>,
    /// Whether each of the program's conditions holds.
    pub(super) holds: Vec<bool>,
    /// The same values for a program in `f32`, unless an integer among them is too large.
    pub(super) in_f32: Option<Box<Self>>,
}

/// The working memory of one thread. It can serve any number of blocks and runs.
#[derive(Default)]
pub struct Tape {
    pub(super) rows: Vec<Group>,
    pub(super) scratch: Vec<Group>,
    pub(super) draws: DrawBuffer,
    pub(super) forecast: Forecast,
    /// Room for the arguments and results of a call to Rust.
    pub(super) call_words: Vec<Word>,
    pub(super) in_f32: Option<Box<F32Tape>>,
}

/// One block of paths.
pub struct Block<'a> {
    /// The result of [`Compiled::uniforms`].
    pub uniforms: &'a Uniforms,
    /// The paths' draws. A reverse sweep takes the same as the forward one before it.
    pub normals: Normals<'a>,
    /// The result of [`Compiled::tape`].
    pub tape: &'a mut Tape,
    /// The sums over paths. Path `k` adds to lane `k % 8`.
    pub sums: &'a mut [Group],
}

/// Which half of a program to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// Computes the outputs.
    Forward,
    /// [`Sweep::Forward`], but faster: it does not test for zero tangents. A NaN in an output or a
    /// sum means that both sweeps must be made again with their guards.
    UnguardedForward,
    /// Carries the seeds back to the sums. After one forward sweep it may run any number of times.
    Reverse,
    /// [`Sweep::Reverse`], but faster: it does not test for zero seeds. It leaves the same bits in the sums,
    /// unless it leaves a NaN in one of them; then the sums must be made again with `Reverse`.
    UnguardedReverse,
}

/// A called function failed on some path of the block.
#[derive(Clone, Debug)]
pub struct CallFailed(pub String);

impl Compiled {
    pub(crate) fn new(kernel: impl Kernel + 'static, vectors: VectorType) -> Self {
        Self::checked(Code::Direct(Box::new(kernel), vectors))
    }

    pub(crate) fn mixed(code: MixedPrecision) -> Self {
        Self::checked(Code::F32(Box::new(code)))
    }

    fn checked(code: Code) -> Self {
        let compiled = Self(code);
        assert!(MAX_LANES.is_multiple_of(compiled.lanes()), "blocks must tile a chunk");
        compiled
    }

    pub(crate) fn groups(&self) -> usize {
        match &self.0 {
            Code::Direct(kernel, _) => kernel.groups(),
            Code::F32(code) => code.groups(),
        }
    }

    /// Whether blocks run in `f32` where they can.
    pub(crate) fn is_f32(&self) -> bool {
        matches!(self.0, Code::F32(_))
    }

    /// The program as it was given, in `f64`.
    pub fn program(&self) -> &Program {
        match &self.0 {
            Code::Direct(kernel, _) => kernel.program(),
            Code::F32(code) => code.fallback.program(),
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
        let rounded = match &self.0 {
            Code::Direct(..) => None,
            Code::F32(code) => code.types.uniforms_in_f32(&words),
        };
        let mut holds: Vec<bool> = Vec::new();
        for &Condition { mask, when, or } in &self.program().conditions {
            holds.push(
                words[mask as usize] == when.to_word() || or.is_some_and(|outer| holds[outer as usize]),
            );
        }
        let in_f32 = rounded.map(|words| Box::new(Uniforms { words, holds: holds.clone(), in_f32: None }));
        Uniforms { words, holds, in_f32 }
    }

    /// Fresh working memory, with zero seeds.
    pub fn tape(&self) -> Tape {
        let sizes = self.program().sizes;
        let zeros = |count| vec![Group::default(); count];
        match &self.0 {
            Code::Direct(kernel, _) => Tape {
                rows: zeros(sizes.rows * self.groups()),
                scratch: zeros(kernel.scratch()),
                forecast: Forecast::new(kernel.program()),
                ..Tape::default()
            },
            Code::F32(code) => Tape {
                rows: zeros((sizes.seeds + sizes.outputs) * self.groups()),
                in_f32: Some(Box::new(code.tape())),
                ..Tape::default()
            },
        }
    }

    /// One seed on each path of the block. No sweep changes it.
    pub fn seed<'a>(&self, tape: &'a mut Tape, index: usize) -> &'a mut [Group] {
        &mut self.seeds(tape)[index * self.groups()..][..self.groups()]
    }

    /// One output on each path of the block. A true mask has every bit set.
    pub fn output<'a>(&self, tape: &'a Tape, index: usize) -> &'a [Group] {
        &self.outputs(tape)[index * self.groups()..][..self.groups()]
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
        let mut sweeper = match &self.0 {
            Code::Direct(kernel, vectors) => Sweeper::new(&**kernel, *vectors, block),
            Code::F32(code) => return code.run(sweep, block),
        };
        let guards = match (sweep, self.program().unguarded) {
            (Sweep::UnguardedForward, Unguarded::Both)
            | (Sweep::UnguardedReverse, Unguarded::Reverse | Unguarded::Both) => Guards::Optional,
            _ => Guards::On,
        };
        match sweep {
            Sweep::Forward | Sweep::UnguardedForward => sweeper.forward(guards),
            Sweep::Reverse | Sweep::UnguardedReverse => sweeper.reverse(guards),
        }
    }
}
