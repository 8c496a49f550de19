//! The vector interpreter: an accumulator machine over a block's lanes, compiled ahead of time for every
//! instruction set. It needs no executable memory.
//!
//! A template is restated as [`nodes`], ordered by [`schedule`], and turned by [`translate`] into the ops of
//! [`code`]. The [`machine`] runs those in vector registers, and leaves long or rare primitives to [`loops`].
#![allow(unsafe_code)]

mod code;
mod loops;
mod machine;
mod nodes;
mod schedule;
mod translate;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use aad_core::ir::Word;
use aad_core::math::Lane;
use aad_core::precision::{Half, Precision};
use aad_core::program::Program;

use self::code::{Base, Code, Op, Operand};
use self::machine::{Executor, Start};
use self::translate::Routines;
use self::vector::{PORTABLE_COUNT, Portable};
use crate::Group;
use crate::block::kernel::{Guards, Kernel, Memory};
use crate::vector::isa::Isa;

/// What the ops run on.
#[derive(Clone, Copy)]
struct Unit {
    isa: Isa,
    precision: Precision,
}

pub(crate) struct Simd {
    program: Program,
    groups: usize,
    executor: Executor,
    routines: Routines,
    /// The same ops, with each `chain` as a plain product.
    unguarded: Vec<Op>,
    /// The instances of each stage, as [`Start::table`] has them.
    tables: Vec<Vec<u32>>,
}

impl Simd {
    /// With as wide a block as the registers hold. That is the fastest even if its tape outgrows the L2 cache.
    pub fn new(program: Program, isa: Isa, precision: Precision) -> Self {
        let executor = if precision == Precision::F32 { widest::<Half>(isa) } else { widest::<Word>(isa) };
        Self::with(program, Unit { isa, precision }, executor)
    }

    /// With a block of eight paths, in double precision.
    pub fn for_one_group(program: Program, isa: Isa) -> Self {
        let executor: Executor = match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 | Isa::Avx512 => x86::execute_avx2::<Word, 2>,
            _ => machine::execute::<Portable<Word>, 4>,
        };
        Self::with(program, Unit { isa, precision: Precision::F64 }, (1, executor))
    }

    fn with(program: Program, unit: Unit, (groups, executor): (usize, Executor)) -> Self {
        assert!(unit.isa.is_supported(), "the CPU has the instruction set");
        let mut routines = Routines::default();
        routines.push(Code::Stop, Operand::number(0));
        let mut entries = Vec::with_capacity(program.templates.len());
        for template in &program.templates {
            entries.push(u32::try_from(routines.ops.len()).expect("a program has under 2^32 ops"));
            routines.translate(template, unit);
            routines.push(Code::Next, Operand::number(2 + template.columns));
        }
        let mut unguarded: Vec<Op> =
            routines.ops.iter().map(|&op| Op { code: op.code.unguarded(), ..op }).collect();
        code::join(&mut routines.ops);
        code::join(&mut unguarded);
        let tables = (0..program.stages.len()).map(|stage| table(&program, stage, &entries)).collect();
        Self { program, groups, executor, routines, unguarded, tables }
    }
}

/// The widest executor, and how many groups its block has.
fn widest<L: Lane>(isa: Isa) -> (usize, Executor) {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => (8, x86::execute_avx512::<L, 8>),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => (4, x86::execute_avx2::<L, 8>),
        _ => {
            let groups = size_of::<[Portable<L>; PORTABLE_COUNT]>() / size_of::<Group>();
            (groups, machine::execute::<Portable<L>, PORTABLE_COUNT>)
        }
    }
}

/// Each instance's first op, a 0 and its columns, and at last the position of the `Stop`.
fn table(program: &Program, stage: usize, entries: &[u32]) -> Vec<u32> {
    let mut table = Vec::new();
    for &run in program.runs(stage) {
        for columns in program.instances(run) {
            table.extend([entries[run.template as usize], 0]);
            table.extend(columns);
        }
    }
    table.push(0);
    table
}

impl Kernel for Simd {
    fn program(&self) -> &Program {
        &self.program
    }

    fn groups(&self) -> usize {
        self.groups
    }

    fn scratch(&self) -> usize {
        self.routines.scratch_rows * self.groups
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) {
        let mut bases = [std::ptr::null_mut(); Base::COUNT];
        bases[Base::Uniform as usize] = memory.uniforms.as_ptr().cast_mut().cast();
        bases[Base::Constant as usize] = self.routines.constants.as_ptr().cast_mut().cast();
        bases[Base::Draw as usize] = memory.draws.as_ptr().cast_mut().cast();
        bases[Base::Tape as usize] = memory.tape.as_mut_ptr().cast();
        bases[Base::Scratch as usize] = memory.scratch.as_mut_ptr().cast();
        bases[Base::Sum as usize] = memory.sums.as_mut_ptr().cast();
        let start = Start {
            ops: if guards == Guards::On { &self.routines.ops } else { &self.unguarded },
            loops: &self.routines.loops,
            table: &self.tables[stage],
            bases,
            draw_stride: memory.draw_stride * size_of::<Group>(),
        };
        // SAFETY: the verifier has proved every place of every instance to be inside its space, `Compiled` has
        // checked the spaces' lengths, `translate` keeps scratch rows and constants inside theirs and matches
        // codes to operands, and `with` has checked the instruction set and ended each routine and table.
        unsafe { (self.executor)(&start) };
    }
}
