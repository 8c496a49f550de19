//! The trait that every CPU back end implements, and the sweeps that are built on it.
//!
//! A back end runs only the stages that hold templates. Calls to Rust and early exits are handled here.

use std::ops::Range;

use aad_core::ir::{Argument, Scalar, Word};
use aad_core::program::{Call, Program, Remainder, Space, Stage};
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::compiled::CallFailed;
use super::group::Group;

/// The most paths in a block. Every block size divides it.
pub(crate) const MAX_LANES: usize = 256;

/// How many words follow the uniforms, so that a small table can be loaded as whole vectors.
pub(crate) const UNIFORM_PADDING: usize = 32;

/// Whether a `chain`, the chain rule's product, must give 0 for a zero seed whatever its partial holds.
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
    /// At least [`Kernel::scratch`] groups, whose contents are arbitrary.
    pub scratch: &'a mut [Group],
    /// Room for the arguments and results of a call to Rust.
    pub call_words: &'a mut Vec<Word>,
}

/// A verified program, ready to run on blocks of paths.
pub(crate) trait Kernel: Send + Sync {
    fn program(&self) -> &Program;

    /// How many groups of eight paths a block has: a power of two, for at most [`MAX_LANES`] paths.
    fn groups(&self) -> usize;

    /// How many groups of working memory the kernel needs.
    fn scratch(&self) -> usize {
        0
    }

    /// Runs the templates of one stage.
    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>);
}

impl dyn Kernel {
    /// Runs the forward sweep, and returns the index of the early exit that the block took, if any.
    pub fn forward(&self, guards: Guards, memory: &mut Memory<'_>) -> Result<Option<usize>, CallFailed> {
        let (program, groups) = (self.program(), self.groups());
        let mut next = 0;
        for (index, shortcut) in program.shortcuts.iter().enumerate() {
            self.run_stages(next..shortcut.before, guards, memory)?;
            next = shortcut.before;
            let mask: &[Word] = cast_slice(&memory.tape[shortcut.row as usize * groups..][..groups]);
            if mask.iter().all(|&lane| lane == shortcut.when.to_word()) {
                return self.run_remainder(&shortcut.forward, memory).map(|()| Some(index));
            }
        }
        self.run_stages(next..program.forward_stages, guards, memory).map(|()| None)
    }

    /// Runs the reverse of a forward sweep that took this early exit.
    pub fn reverse(
        &self,
        exit: Option<usize>,
        guards: Guards,
        memory: &mut Memory<'_>,
    ) -> Result<(), CallFailed> {
        let mut stages = self.program().reverse();
        if let Some(shortcut) = exit.map(|index| &self.program().shortcuts[index]) {
            self.run_remainder(&shortcut.reverse, memory)?;
            stages.start = shortcut.resume;
        }
        self.run_stages(stages, guards, memory)
    }

    /// Runs the code that stands in for the stages that an early exit skips.
    fn run_remainder(&self, remainder: &Remainder, memory: &mut Memory<'_>) -> Result<(), CallFailed> {
        memory.copy_rows(&remainder.before, self.groups());
        self.run_stages(remainder.stages.clone(), Guards::On, memory)?;
        memory.copy_rows(&remainder.after, self.groups());
        Ok(())
    }

    fn run_stages(
        &self,
        stages: Range<usize>,
        guards: Guards,
        memory: &mut Memory<'_>,
    ) -> Result<(), CallFailed> {
        for stage in stages {
            match &self.program().stages[stage] {
                Stage::Runs(_) => self.run(stage, guards, memory),
                Stage::Call(call) => memory.call(call, self.groups())?,
            }
        }
        Ok(())
    }
}

impl Memory<'_> {
    fn copy_rows(&mut self, moves: &[(u32, u32)], groups: usize) {
        for &(from, to) in moves {
            let from = from as usize * groups;
            self.tape.copy_within(from..from + groups, to as usize * groups);
        }
    }

    fn call(&mut self, call: &Call, groups: usize) -> Result<(), CallFailed> {
        let lanes = groups * Group::LANES;
        self.call_words.resize((call.args.len() + call.function.results().len()) * lanes, 0);
        let (copies, results) = self.call_words.split_at_mut(call.args.len() * lanes);
        let mut args = SmallVec::<[Argument<'_>; 8]>::new();
        for (&(space, place), copy) in call.args.iter().zip(copies.chunks_exact_mut(lanes)) {
            let place = place as usize;
            args.push(match space {
                Space::Uniform => Argument::Same(self.uniforms[place]),
                Space::Tape => Argument::PerPath(cast_slice(&self.tape[place * groups..][..groups])),
                Space::Draw => {
                    for (group, words) in copy.chunks_exact_mut(Group::LANES).enumerate() {
                        words.copy_from_slice(cast_slice(&self.draws[group * self.draw_stride + place].0));
                    }
                    Argument::PerPath(copy)
                }
                Space::Sum => unreachable!("the verifier refuses a call that reads a sum"),
            });
        }
        call.function.call(args[0], &args[1..], results).map_err(CallFailed)?;
        drop(args);
        for &(which, row) in &call.results {
            let row: &mut [Word] = cast_slice_mut(&mut self.tape[row as usize * groups..][..groups]);
            row.copy_from_slice(&results[which as usize * lanes..][..lanes]);
        }
        Ok(())
    }
}
