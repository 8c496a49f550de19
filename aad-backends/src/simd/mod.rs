//! The vector interpreter: each instruction is a short loop over a block's lanes, compiled ahead of time for
//! every instruction set. It needs no executable memory.
#![allow(unsafe_code)]

mod loops;
mod translate;

use aad_core::program::Program;

use self::loops::{Operand, Row};
use self::translate::{Base, Routine, translate};
use crate::Group;
use crate::isa::Isa;
use crate::kernel::{Guards, Kernel, Memory};

/// Wide blocks spread the cost of dispatch, until their tape no longer fits a typical L2 cache.
const GROUPS: std::ops::RangeInclusive<usize> = 4..=16;
const TAPE_BUDGET: usize = 1 << 20;

pub(crate) struct Simd {
    program: Program,
    groups: usize,
    /// One for each template.
    routines: Vec<Routine>,
    scratch: usize,
}

impl Simd {
    /// The widest block whose tape fits the cache.
    pub fn new(program: Program, isa: Isa) -> Self {
        let fitting = TAPE_BUDGET / (program.sizes.rows.max(1) * size_of::<Group>());
        let groups = 1 << fitting.clamp(*GROUPS.start(), *GROUPS.end()).ilog2();
        Self::with_groups(program, isa, groups)
    }

    pub fn with_groups(program: Program, isa: Isa, groups: usize) -> Self {
        assert!(isa.is_supported(), "the CPU has the instruction set");
        let routines: Vec<Routine> =
            program.templates.iter().map(|template| translate(template, isa)).collect();
        let scratch = routines.iter().map(|routine| routine.scratch_rows).max().unwrap_or(0) * groups;
        Self { program, groups, routines, scratch }
    }
}

impl Kernel for Simd {
    fn program(&self) -> &Program {
        &self.program
    }

    fn groups(&self) -> usize {
        self.groups
    }

    fn scratch(&self) -> usize {
        self.scratch
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) {
        const GROUP: usize = size_of::<Group>();
        let space = |start: *const u8, place_size, group_stride| (start.cast_mut(), place_size, group_stride);
        let mut spaces = [(std::ptr::null_mut(), 0, 0); Base::COUNT];
        spaces[Base::Uniform as usize] = space(memory.uniforms.as_ptr().cast(), size_of::<u64>(), 0);
        spaces[Base::Draw as usize] = space(memory.draws.as_ptr().cast(), GROUP, memory.draw_stride * GROUP);
        spaces[Base::Tape as usize] = (memory.tape.as_mut_ptr().cast(), self.groups * GROUP, GROUP);
        spaces[Base::Sum as usize] = (memory.sums.as_mut_ptr().cast(), GROUP, 0);
        spaces[Base::Scratch as usize] = (memory.scratch.as_mut_ptr().cast(), self.groups * GROUP, GROUP);

        for &run in self.program.runs(stage) {
            let routine = &self.routines[run.template as usize];
            spaces[Base::Constant as usize] = space(routine.constants.as_ptr().cast(), size_of::<u64>(), 0);
            for columns in self.program.instances(run) {
                let row = |Operand { base, place }: Operand| {
                    let (start, place_size, stride) = spaces[base as usize];
                    Row { start: start.wrapping_add(place.resolve(columns) * place_size), stride }
                };
                for step in &routine.steps {
                    let rows = step.operands.map(row);
                    let run = if guards == Guards::On { step.guarded } else { step.unguarded };
                    // SAFETY: the verifier has proved every place of every instance to be inside its space,
                    // `Compiled` has checked the spaces' lengths, `translate` keeps scratch rows and constants
                    // inside theirs, and `with_groups` has checked the instruction set.
                    unsafe { run(&rows, self.groups, step.len) };
                }
            }
        }
    }
}
