//! The vector interpreter: an accumulator machine over a block's lanes, compiled ahead of time for every
//! instruction set. It needs no executable memory.
//!
//! A template is restated as [`nodes`], ordered by [`schedule`], and turned by [`translate`] into the ops of
//! [`code`]. The [`machine`] runs those in vector registers, and leaves long or rare primitives to [`loops`].
//!
//! For `t1 = t0 * exp(u0 * z0)`, with tape rows `t`, a uniform `u0` and a draw `z0`, the ops are `LoadDraw z0`,
//! `MulWord u0`, `Exp`, `MulRow t0` and `Store t1`. The last two fuse into one `MulRowStore`.
#![allow(unsafe_code)]

mod code;
mod loops;
mod machine;
mod nodes;
mod schedule;
mod translate;

use aad_core::ir::Word;
use aad_core::math::Lane;
use aad_core::precision::{Precision, Word32};
use aad_core::program::Program;

use self::code::{Base, Opcode, Operand, VmOp};
use self::machine::{EntryPoint, StageArgs};
use self::translate::Bytecode;
use crate::Group;
use crate::block::kernel::{Guards, Kernel, Memory, run_one_stage};
use crate::vector::Portable;
use crate::vector::isa::{Isa, VectorType};

/// How many portable vectors make an accumulator: half of the registers.
const PORTABLE_COUNT: usize = if cfg!(target_arch = "aarch64") { 16 } else { 8 };

pub(crate) struct Simd {
    program: Program,
    groups: usize,
    entry_point: EntryPoint,
    bytecode: Bytecode,
    /// The same ops, with each `chain` as a plain product.
    unguarded: Vec<VmOp>,
    /// The instances of each stage, in the form of [`StageArgs::table`].
    tables: Vec<Vec<u32>>,
}

impl Simd {
    /// Compiles for the widest block that the registers hold, which is fastest even if the tape outgrows L2.
    pub fn new(program: Program, isa: Isa, precision: Precision) -> Self {
        let widest = if precision == Precision::F32 { widest::<Word32>(isa) } else { widest::<Word>(isa) };
        Self::compile(program, VectorType { isa, precision }, widest)
    }

    /// Compiles for a block of eight paths, in `f64`.
    pub fn for_one_group(program: Program, isa: Isa) -> Self {
        let entry_point: EntryPoint = match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 | Isa::Avx512 => machine::execute_avx2::<Word, 2>,
            _ => machine::execute::<Portable, 4>,
        };
        Self::compile(program, VectorType { isa, precision: Precision::F64 }, (1, entry_point))
    }

    fn compile(program: Program, vectors: VectorType, (groups, entry_point): (usize, EntryPoint)) -> Self {
        assert!(vectors.isa.is_supported(), "the CPU has the instruction set");
        let mut bytecode = Bytecode::default();
        bytecode.push(Opcode::Stop, Operand::number(0));
        let mut entries = Vec::with_capacity(program.templates.len());
        for template in &program.templates {
            entries.push(u32::try_from(bytecode.ops.len()).expect("a program has under 2^32 ops"));
            bytecode.translate(template, vectors);
            bytecode.push(Opcode::Next, Operand::number(2 + template.columns));
        }
        let mut unguarded: Vec<VmOp> =
            bytecode.ops.iter().map(|&op| VmOp { code: op.code.unguarded(), ..op }).collect();
        code::fuse_superinstructions(&mut bytecode.ops);
        code::fuse_superinstructions(&mut unguarded);
        let tables = (0..program.stages.len()).map(|stage| table(&program, stage, &entries)).collect();
        Self { program, groups, entry_point, bytecode, unguarded, tables }
    }
}

/// The number of groups in the widest block, and its entry point. A group fills four portable vectors.
fn widest<L: Lane>(isa: Isa) -> (usize, EntryPoint) {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => (8, machine::execute_avx512::<L, 8>),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => (4, machine::execute_avx2::<L, 8>),
        _ => (PORTABLE_COUNT / 4, machine::execute::<Portable<L>, PORTABLE_COUNT>),
    }
}

/// Lists each instance's first op, a 0 and its columns, and then the position of the `Stop` op.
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
        self.bytecode.scratch_rows * self.groups
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) -> usize {
        run_one_stage(self, stage, guards, memory, Self::run_loops)
    }
}

impl Simd {
    fn run_loops(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) {
        let mut bases = [std::ptr::null_mut(); Base::COUNT];
        bases[Base::Uniform as usize] = memory.uniforms.as_ptr().cast_mut().cast();
        bases[Base::Constant as usize] = self.bytecode.constants.as_ptr().cast_mut().cast();
        bases[Base::Draw as usize] = memory.draws.as_ptr().cast_mut().cast();
        bases[Base::Tape as usize] = memory.tape.as_mut_ptr().cast();
        bases[Base::Scratch as usize] = memory.scratch.as_mut_ptr().cast();
        bases[Base::Sum as usize] = memory.sums.as_mut_ptr().cast();
        let args = StageArgs {
            ops: if guards == Guards::On { &self.bytecode.ops } else { &self.unguarded },
            loops: &self.bytecode.loops,
            table: &self.tables[stage],
            bases,
            draw_stride: memory.draw_stride * size_of::<Group>(),
        };
        // SAFETY: the verifier has proved every place of every instance to be inside its space, `Sweeper` has
        // checked the spaces' lengths, `translate` keeps scratch rows and constants inside theirs and matches
        // opcodes to operands, and `compile` has checked the instruction set and ended each routine and table.
        unsafe { (self.entry_point)(&args) };
    }
}
