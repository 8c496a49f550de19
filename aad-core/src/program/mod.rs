//! The [`Program`]: a graph rolled back into loops. Back ends see only this.
//!
//! Iterations of one shape share a [`Template`], and each is an *instance* of it. Instances differ only in their
//! row of [`Program::table`], so code size does not grow with the number of steps. A *uniform* is an input or a
//! constant, and the *tape* holds the values that pass from one instance to another.
//!
//! Invariant: an instance never stores to a tape row that it also loads, nor twice to one row. A back end may
//! therefore move its loads and stores freely.
//! Invariant: the reverse stages never overwrite what they read from the forward ones, so they can run again
//! with other seeds.

mod carried;
mod fuse;
mod guards;
mod print;
mod reroll;
mod rows;
mod shortcut;
mod splice;
mod template;
mod to_f32;
mod verify;

use std::ops::Range;
use std::sync::Arc;

pub use carried::Carried;
pub use guards::Unguarded;
pub use reroll::{reroll, reroll_without_exits};
pub use template::{Address, Instr, Local, Place, Space, Template, Term};
pub use to_f32::{BoundaryTypes, F32Program};
pub use verify::{ProgramError, ProgramPart};

use crate::ir::{Function, Type, Word};

/// What runs on each block of paths.
#[derive(Clone, Default)]
pub struct Program {
    /// The bodies of the loops.
    pub templates: Vec<Template>,
    /// For each instance of each run in turn, a place for each column of its template.
    pub table: Vec<u32>,
    /// The forward stages, the reverse ones, and then those of the shortcuts.
    pub stages: Vec<Stage>,
    /// How many of the stages are forward.
    pub forward_stages: usize,
    /// How many of the stages are reverse.
    pub reverse_stages: usize,
    /// The early exits, in the order of their tests. Ignoring them changes no result beyond rounding.
    pub shortcuts: Vec<Shortcut>,
    /// The uniforms that follow the inputs.
    pub constants: Vec<Word>,
    /// How much of each space the program uses.
    pub sizes: Sizes,
    /// The sweeps that may first be tried with each `chain` as a plain product.
    pub unguarded: Unguarded,
}

/// How much of each space a program uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizes {
    /// How many uniforms the caller supplies.
    pub inputs: usize,
    /// How many draws a path has.
    pub draws: usize,
    /// How many tape rows hold the seeds. They come first.
    pub seeds: usize,
    /// How many tape rows after the seeds receive the payoff's outputs and then the mask of the paths that trap.
    pub outputs: usize,
    /// How many tape rows there are in all.
    pub rows: usize,
    /// How many sums the paths add to.
    pub sums: usize,
}

impl Sizes {
    /// How many outputs the payoff itself has.
    pub fn payoff_outputs(self) -> usize {
        self.outputs - 1
    }

    /// The tape row that receives the mask of the paths on which a trap fires. It follows the payoff's outputs.
    pub fn trap_row(self) -> usize {
        self.seeds + self.payoff_outputs()
    }
}

/// A part of a sweep.
#[derive(Clone)]
pub enum Stage {
    /// Loops, which a back end compiles.
    Runs(Vec<TemplateRun>),
    /// A call of a Rust function. Keeping calls out of templates means that generated code never calls or unwinds.
    Call(Call),
}

/// A loop: consecutive instances of one template.
#[derive(Clone, Copy, Debug)]
pub struct TemplateRun {
    /// The template's index in [`Program::templates`].
    pub template: u32,
    /// How many instances there are, which is at least 1.
    pub count: u32,
    /// Where the first instance starts in [`Program::table`].
    pub table_start: u32,
}

/// One call of a function, on all the lanes of a block.
#[derive(Clone)]
pub struct Call {
    /// The function to call.
    pub function: Arc<dyn Function>,
    /// Where the mask and then each argument is.
    pub args: Vec<(Space, u32)>,
    /// The type of the mask, and then of each argument.
    pub types: Vec<Type>,
    /// The results that are used: which one, and the tape row that it goes to.
    pub results: Vec<(u32, u32)>,
}

/// An early exit past the rest of the forward sweep and its reverse, for a block whose paths have all finished.
#[derive(Clone, Debug)]
pub struct Shortcut {
    /// The forward stage before which it is tested.
    pub before: usize,
    /// The tape row of the mask that is tested.
    pub row: u32,
    /// The shortcut is taken if the mask has this value on every lane.
    pub when: bool,
    /// What runs in place of the other forward stages.
    pub forward: Remainder,
    /// What runs in place of the reverse stages before `resume`.
    pub reverse: Remainder,
    /// The first reverse stage that runs.
    pub resume: usize,
}

/// The little work that remains of the stages which a shortcut skips. It has tape rows of its own.
#[derive(Clone, Debug)]
pub struct Remainder {
    /// The rows to copy first, from and to.
    pub before: Vec<(u32, u32)>,
    /// The stages, which always run with guards.
    pub stages: Range<usize>,
    /// The rows to copy afterwards.
    pub after: Vec<(u32, u32)>,
}

impl Program {
    /// The stages that compute the outputs.
    pub fn forward(&self) -> Range<usize> {
        0..self.forward_stages
    }

    /// The stages that read the seeds.
    pub fn reverse(&self) -> Range<usize> {
        self.forward_stages..self.forward_stages + self.reverse_stages
    }

    /// For each template, whether it is in a sweep that may skip guards.
    pub fn unguarded_templates(&self) -> Vec<bool> {
        self.templates_in(match self.unguarded {
            Unguarded::Neither => 0..0,
            Unguarded::Reverse => self.reverse(),
            Unguarded::Both => 0..self.reverse().end,
        })
    }

    /// For each template, whether one of these stages runs it.
    fn templates_in(&self, stages: Range<usize>) -> Vec<bool> {
        let mut is_run = vec![false; self.templates.len()];
        stages.flat_map(|stage| self.runs(stage)).for_each(|run| is_run[run.template as usize] = true);
        is_run
    }

    /// The runs of a stage; a call has none.
    pub fn runs(&self, stage: usize) -> &[TemplateRun] {
        match &self.stages[stage] {
            Stage::Runs(runs) => runs,
            Stage::Call(_) => &[],
        }
    }

    /// The columns of each instance in a run.
    pub fn instances(&self, run: TemplateRun) -> impl DoubleEndedIterator<Item = &[u32]> + Clone {
        let width = self.templates[run.template as usize].columns;
        (0..run.count as usize).map(move |k| &self.table[run.table_start as usize + k * width..][..width])
    }

    /// How many places a space has.
    pub fn len_of(&self, space: Space) -> usize {
        match space {
            Space::Uniform => self.sizes.inputs + self.constants.len(),
            Space::Draw => self.sizes.draws,
            Space::Tape => self.sizes.rows,
            Space::Sum => self.sizes.sums,
        }
    }
}
