//! Runs a kernel's sweeps on a block of paths: checks the memory, and makes the calls between stages.

use aad_core::ir::{Argument, Word};
use aad_core::program::{Call, Program, Space, Stage};
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use crate::Group;
use crate::kernel::{Guards, Kernel, MAX_LANES, Memory, UNIFORM_PADDING};

/// A program compiled for one back end.
pub struct Compiled(Box<dyn Kernel>);

/// The values that are the same on every path of a run.
pub struct Uniforms(Vec<Word>);

/// The working memory of one thread. It can serve any number of blocks and runs.
pub struct Tape {
    rows: Vec<Group>,
    scratch: Vec<Group>,
    call_words: Vec<Word>,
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
        assert!(MAX_LANES.is_multiple_of(kernel.groups() * Group::LANES), "blocks must tile a chunk");
        Self(Box::new(kernel))
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        self.0.program()
    }

    /// How many paths a block has: a power of two from 8 to 256.
    pub fn lanes(&self) -> usize {
        self.0.groups() * Group::LANES
    }

    /// The uniforms for these values of the program's inputs.
    pub fn uniforms(&self, inputs: &[Word]) -> Uniforms {
        assert_eq!(inputs.len(), self.program().sizes.inputs, "each input has a value");
        Uniforms([inputs, &self.program().constants, &[0; UNIFORM_PADDING]].concat())
    }

    /// Fresh working memory, with zero seeds.
    pub fn tape(&self) -> Tape {
        Tape {
            rows: vec![Group::default(); self.program().sizes.rows * self.0.groups()],
            scratch: vec![Group::default(); self.0.scratch()],
            call_words: Vec::new(),
        }
    }

    /// A seed on each path of the block. No sweep changes it.
    pub fn seed<'a>(&self, tape: &'a mut Tape, index: usize) -> &'a mut [Group] {
        assert!(index < self.program().sizes.seeds, "the program has this seed");
        &mut tape.rows[index * self.0.groups()..][..self.0.groups()]
    }

    /// An output on each path of the block. A true mask has every bit set.
    pub fn output<'a>(&self, tape: &'a Tape, index: usize) -> &'a [Group] {
        let sizes = self.program().sizes;
        assert!(index < sizes.outputs, "the program has this output");
        &tape.rows[(sizes.seeds + index) * self.0.groups()..][..self.0.groups()]
    }

    /// Runs one sweep.
    ///
    /// # Errors
    /// A called function failed; the sweep stops there.
    pub fn run(&self, sweep: Sweep, block: &mut Block<'_>) -> Result<(), CallFailed> {
        self.check(block);
        let program = self.program();
        let (stages, guards) = match sweep {
            Sweep::Forward => (program.forward(), Guards::On),
            Sweep::QuickReverse if program.may_skip_guards => (program.reverse(), Guards::Optional),
            Sweep::Reverse | Sweep::QuickReverse => (program.reverse(), Guards::On),
        };
        let mut memory = Memory {
            uniforms: &block.uniforms.0,
            draws: block.draws,
            draw_stride: block.draw_stride,
            tape: &mut block.tape.rows,
            sums: block.sums,
            scratch: &mut block.tape.scratch,
        };
        for stage in stages {
            match &program.stages[stage] {
                Stage::Runs(_) => self.0.run(stage, guards, &mut memory),
                Stage::Call(call) => self.call(call, &mut memory, &mut block.tape.call_words)?,
            }
        }
        Ok(())
    }

    /// Kernels rely on these lengths for memory safety.
    fn check(&self, block: &Block<'_>) {
        let (program, groups) = (self.program(), self.0.groups());
        let draws =
            block.draw_stride.checked_mul(groups - 1).and_then(|n| n.checked_add(program.sizes.draws));
        assert!(
            block.uniforms.0.len() == program.len_of(Space::Uniform) + UNIFORM_PADDING,
            "the uniforms fit the program"
        );
        assert!(block.draw_stride >= program.sizes.draws, "the groups of draws do not overlap");
        assert!(draws.is_some_and(|len| len <= block.draws.len()), "the draws cover the block");
        assert!(block.tape.rows.len() >= program.sizes.rows * groups, "the tape fits the program");
        assert!(block.tape.scratch.len() >= self.0.scratch(), "the tape fits the kernel");
        assert!(block.sums.len() >= program.sizes.sums, "the sums fit the program");
    }

    fn call(&self, call: &Call, memory: &mut Memory<'_>, words: &mut Vec<Word>) -> Result<(), CallFailed> {
        let (groups, lanes) = (self.0.groups(), self.lanes());
        words.resize((call.args.len() + call.function.results().len()) * lanes, 0);
        let (copies, results) = words.split_at_mut(call.args.len() * lanes);
        let mut args = SmallVec::<[Argument<'_>; 8]>::new();
        for (&(space, place), copy) in call.args.iter().zip(copies.chunks_exact_mut(lanes)) {
            let place = place as usize;
            args.push(match space {
                Space::Uniform => Argument::Same(memory.uniforms[place]),
                Space::Tape => Argument::PerPath(cast_slice(&memory.tape[place * groups..][..groups])),
                Space::Draw => {
                    for (group, words) in copy.chunks_exact_mut(Group::LANES).enumerate() {
                        words
                            .copy_from_slice(cast_slice(&memory.draws[group * memory.draw_stride + place].0));
                    }
                    Argument::PerPath(copy)
                }
                Space::Sum => unreachable!("the verifier refuses a call that reads a sum"),
            });
        }
        call.function.call(args[0], &args[1..], results).map_err(CallFailed)?;
        drop(args);
        for &(which, row) in &call.results {
            let row: &mut [Word] = cast_slice_mut(&mut memory.tape[row as usize * groups..][..groups]);
            row.copy_from_slice(&results[which as usize * lanes..][..lanes]);
        }
        Ok(())
    }
}
