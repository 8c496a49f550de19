//! Steps through the stages of a sweep. Loops and skips go to the kernel; calls, draws and replays are handled here.

use std::ops::Range;

use aad_core::ir::{Argument, Word};
use aad_core::program::{Call, Draw, Program, Space, Stage};
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::compiled::{Block, CallFailed, Tape, Uniforms};
use super::draws::Normals;
use super::kernel::{Guards, Kernel, Memory, UNIFORM_PADDING};
use crate::Group;
use crate::vector::isa::VectorType;

/// A kernel with the memory of one block.
pub(super) struct Sweeper<'a> {
    kernel: &'a dyn Kernel,
    program: &'a Program,
    groups: usize,
    vectors: VectorType,
    uniforms: &'a Uniforms,
    normals: Normals<'a>,
    /// The draws and their stride, if the program reads them where they lie and not from the tape's buffer.
    in_place: Option<(&'a [Group], usize)>,
    tape: &'a mut Tape,
    sums: &'a mut [Group],
}

impl<'a> Sweeper<'a> {
    /// # Panics
    /// If some memory is too short for the program. Kernels rely on these lengths for memory safety.
    pub fn new(kernel: &'a dyn Kernel, vectors: VectorType, block: &'a mut Block<'_>) -> Self {
        let (program, groups, uniforms) = (kernel.program(), kernel.groups(), block.uniforms);
        let in_place = block.normals.in_place(program, vectors);
        if let Some((draws, stride)) = in_place {
            let len = stride.checked_mul(groups - 1).and_then(|n| n.checked_add(program.sizes.draws));
            assert!(stride >= program.sizes.draws, "the groups of draws do not overlap");
            assert!(len.is_some_and(|len| len <= draws.len()), "the draws cover the block");
        } else {
            block.tape.draws.reserve(groups, program.sizes.draw_places, vectors.precision);
        }
        assert!(
            uniforms.words.len() == program.len_of(Space::Uniform) + UNIFORM_PADDING,
            "the uniforms fit the program"
        );
        assert!(block.tape.rows.len() >= program.sizes.rows * groups, "the tape fits the program");
        assert!(block.tape.scratch.len() >= kernel.scratch(), "the tape fits the kernel");
        assert!(block.sums.len() >= program.sizes.sums, "the sums fit the program");
        let Block { normals, tape, sums, .. } = block;
        Self { kernel, program, groups, vectors, uniforms, normals: *normals, in_place, tape, sums }
    }

    pub fn forward(&mut self, guards: Guards) -> Result<(), CallFailed> {
        let mut forecast = std::mem::take(&mut self.tape.forecast);
        self.make_draws(forecast.start_block(self.program));
        self.tape.forecast = forecast;
        self.run(self.program.forward(), guards)
    }

    pub fn reverse(&mut self, guards: Guards) -> Result<(), CallFailed> {
        self.run(self.program.reverse(), guards)
    }

    fn run(&mut self, stages: Range<usize>, guards: Guards) -> Result<(), CallFailed> {
        let (kernel, program, mut stage) = (self.kernel, self.program, stages.start);
        while stage < stages.end {
            match &program.stages[stage] {
                Stage::Runs(_) | Stage::Skip(_) => {
                    stage = kernel.run(stage, guards, &mut self.memory());
                    continue;
                }
                Stage::Call(call) => self.call(call)?,
                Stage::Draws(draws) => {
                    if self.tape.forecast.visit(stage) {
                        self.make_draws(draws);
                    }
                }
                Stage::Replay(again) => self.run(again.clone(), Guards::On)?,
            }
            stage += 1;
        }
        Ok(())
    }

    #[inline]
    fn memory(&mut self) -> Memory<'_> {
        let Tape { rows, scratch, draws, .. } = self.tape;
        let (draws, draw_stride) = self.in_place.unwrap_or((&draws.groups, self.program.sizes.draw_places));
        Memory { uniforms: &self.uniforms.words, draws, draw_stride, tape: rows, sums: self.sums, scratch }
    }

    fn make_draws(&mut self, draws: &[Draw]) {
        if self.in_place.is_none() {
            self.tape.draws.make(
                self.normals,
                draws,
                &self.uniforms.holds,
                self.program.sizes.draw_places,
                self.vectors,
            );
        }
    }

    fn call(&mut self, call: &Call) -> Result<(), CallFailed> {
        let (groups, lanes) = (self.groups, self.groups * Group::LANES);
        let Tape { rows, draws, call_words, .. } = self.tape;
        let (draws, draw_stride) = self.in_place.unwrap_or((&draws.groups, self.program.sizes.draw_places));
        call_words.resize((call.args.len() + call.function.results().len()) * lanes, 0);
        let (copies, results) = call_words.split_at_mut(call.args.len() * lanes);
        // A call leaves the lanes of paths that are not live alone, and what an earlier block left there could sway a skip.
        results.fill(0);
        let mut args = SmallVec::<[Argument<'_>; 8]>::new();
        for (&(space, place), copy) in call.args.iter().zip(copies.chunks_exact_mut(lanes)) {
            let place = place as usize;
            args.push(match space {
                Space::Uniform => Argument::Same(self.uniforms.words[place]),
                Space::Tape => Argument::PerPath(cast_slice(&rows[place * groups..][..groups])),
                Space::Draw => {
                    for (group, words) in copy.chunks_exact_mut(Group::LANES).enumerate() {
                        words.copy_from_slice(cast_slice(&draws[group * draw_stride + place].0));
                    }
                    Argument::PerPath(copy)
                }
                Space::Sum => unreachable!("the verifier refuses a call that reads a sum"),
            });
        }
        call.function.call(args[0], &args[1..], results).map_err(CallFailed)?;
        drop(args);
        for &(which, row) in &call.results {
            let row: &mut [Word] = cast_slice_mut(&mut rows[row as usize * groups..][..groups]);
            row.copy_from_slice(&results[which as usize * lanes..][..lanes]);
        }
        Ok(())
    }
}
