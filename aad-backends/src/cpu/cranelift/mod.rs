//! The portable code generator: Cranelift compiles each template to a loop over 128-bit vectors.
//!
//! `routine` builds the loops, `select`, `prims` and `patch` fill them, and `host` compiles them and owns the code.
#![allow(unsafe_code)]

mod host;
mod patch;
mod prims;
mod routine;
mod select;

use aad_core::Error;
use aad_core::ir::Prim;
use aad_core::program::{Instr, Program, Template};

use self::host::{Jit, JitCode};
use self::routine::{Routine, Spaces};
use crate::block::kernel::{Guards, Kernel, Memory, run_one_stage};
use crate::vector::isa::Isa;
use crate::{Group, Precision};

/// More groups in a block spread the cost of the calls, until the tape leaves the cache.
const MAX_GROUPS: usize = 4;
/// The most bytes of tape for which a block still gets more groups.
const TAPE_BUDGET: usize = 1 << 19;

pub(crate) struct Cranelift {
    program: Program,
    groups: usize,
    /// Each template's function with guards and without. They point into `_code`.
    routines: Vec<[Routine; 2]>,
    _code: JitCode,
}

impl Cranelift {
    /// Why this back end cannot run here, if it cannot.
    pub fn obstacle() -> Option<String> {
        host::obstacle()
    }

    pub fn new(program: Program, isa: Isa, precision: Precision) -> Result<Self, Error> {
        let fitting = TAPE_BUDGET / (program.sizes.rows_without_checkpoints.max(1) * size_of::<Group>());
        let groups = 1 << fitting.clamp(1, MAX_GROUPS).ilog2();
        let mut jit = Jit::new(isa, precision)?;
        let features = jit.features;
        let mut ids = Vec::new();
        for (template, is_unguarded) in program.templates.iter().zip(program.unguarded_templates()) {
            let mut define =
                |guards| jit.define(|function| routine::build(function, template, groups, features, guards));
            let guarded = define(Guards::On)?;
            ids.push([
                guarded,
                if is_unguarded && has_chain(template) { define(Guards::Optional)? } else { guarded },
            ]);
        }
        let (_code, addresses) = jit.finish(ids.as_flattened())?;
        // SAFETY: `routine::build` gave each function this signature, in the platform's C convention.
        let routine = |address| unsafe { std::mem::transmute::<*const u8, Routine>(address) };
        let routines = addresses.as_chunks::<2>().0.iter().map(|pair| pair.map(routine)).collect();
        Ok(Self { program, groups, routines, _code })
    }
}

impl Kernel for Cranelift {
    fn program(&self) -> &Program {
        &self.program
    }

    fn groups(&self) -> usize {
        self.groups
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) -> usize {
        run_one_stage(self, stage, guards, memory, Self::run_loops)
    }
}

impl Cranelift {
    fn run_loops(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) {
        let spaces = Spaces {
            uniforms: memory.uniforms.as_ptr(),
            draws: memory.draws.as_ptr(),
            draw_stride: memory.draw_stride,
            tape: memory.tape.as_mut_ptr(),
            sums: memory.sums.as_mut_ptr(),
        };
        for run in self.program.runs(stage) {
            let routine = self.routines[run.template as usize][usize::from(guards == Guards::Optional)];
            let columns = self.program.table[run.table_start as usize..].as_ptr();
            // SAFETY: `self` keeps the code mapped. The verifier has proved that the run has an instance, that
            // its columns are in the table and that every place is inside its space, the code clamps computed
            // indices, and `Sweeper` has checked the spaces' lengths.
            unsafe { routine(&spaces, columns, run.count as usize) };
        }
    }
}

fn has_chain(template: &Template) -> bool {
    template.instrs.iter().any(|instr| match instr {
        Instr::AddTerm(_, term) | Instr::Accumulate(_, term) => term.times.is_some(),
        instr => matches!(instr, Instr::Prim(Prim::Chain, _)),
    })
}
