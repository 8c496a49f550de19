//! Walks a program's stages on one block: runs go to the kernel, and calls and shortcuts are handled here.

use std::ops::Range;

use aad_core::ir::{Argument, Scalar, Word};
use aad_core::program::{Bridge, Call, Space, Stage};
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::kernel::{Guards, Kernel, Memory};
use crate::{CallFailed, Group};

pub(crate) struct Sweeper<'a> {
    pub kernel: &'a dyn Kernel,
    pub memory: Memory<'a>,
    pub call_words: &'a mut Vec<Word>,
}

impl Sweeper<'_> {
    /// Gives the shortcut that it took, if any.
    pub fn forward(&mut self, guards: Guards) -> Result<Option<usize>, CallFailed> {
        let (program, groups) = (self.kernel.program(), self.kernel.groups());
        let mut next = 0;
        for (number, shortcut) in program.shortcuts.iter().enumerate() {
            self.stages(next..shortcut.before, guards)?;
            next = shortcut.before;
            let mask: &[Word] = cast_slice(&self.memory.tape[shortcut.row as usize * groups..][..groups]);
            if mask.iter().all(|&lane| lane == shortcut.when.to_word()) {
                return self.cross(&shortcut.forward).map(|()| Some(number));
            }
        }
        self.stages(next..program.forward_stages, guards).map(|()| None)
    }

    pub fn reverse(&mut self, shortcut: Option<usize>, guards: Guards) -> Result<(), CallFailed> {
        let program = self.kernel.program();
        let mut stages = program.reverse();
        if let Some(shortcut) = shortcut.map(|number| &program.shortcuts[number]) {
            self.cross(&shortcut.reverse)?;
            stages.start = shortcut.resume;
        }
        self.stages(stages, guards)
    }

    fn cross(&mut self, bridge: &Bridge) -> Result<(), CallFailed> {
        self.copy_rows(&bridge.before);
        self.stages(bridge.stages.clone(), Guards::On)?;
        self.copy_rows(&bridge.after);
        Ok(())
    }

    fn copy_rows(&mut self, moves: &[(u32, u32)]) {
        let groups = self.kernel.groups();
        for &(from, to) in moves {
            let from = from as usize * groups;
            self.memory.tape.copy_within(from..from + groups, to as usize * groups);
        }
    }

    fn stages(&mut self, stages: Range<usize>, guards: Guards) -> Result<(), CallFailed> {
        let kernel = self.kernel;
        for stage in stages {
            match &kernel.program().stages[stage] {
                Stage::Runs(_) => kernel.run(stage, guards, &mut self.memory),
                Stage::Call(call) => self.call(call)?,
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<(), CallFailed> {
        let (memory, words) = (&mut self.memory, &mut *self.call_words);
        let (groups, lanes) = (self.kernel.groups(), self.kernel.groups() * Group::LANES);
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
