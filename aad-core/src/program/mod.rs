//! The [`Program`]: a graph rolled back into loops. Back ends see only this.
//!
//! Iterations of one shape share a [`Template`], and differ only in a row of the offset table, so code size
//! does not grow with the number of steps.
//!
//! Invariant: an instance never stores to a tape row that it also loads, nor twice to one row. A back end may
//! therefore move its loads and stores freely.
//! Invariant: the reverse stages never overwrite what they read from the forward ones, so they can run again
//! with other seeds.

mod carried;
mod fuse;
mod guards;
mod halves;
mod narrow;
mod print;
mod reroll;
mod rows;
mod shortcut;
mod splice;
mod template;
mod verify;

use std::ops::Range;
use std::sync::Arc;

pub use carried::Carried;
pub use guards::Quick;
pub use narrow::{Narrowed, Types};
pub use reroll::reroll;
pub use template::{Address, Instr, Local, Place, Space, Template, Term};
pub use verify::{ProgramError, ProgramPart};

use crate::ir::{Function, Type, Word};

/// What runs on each block of paths.
#[derive(Clone, Default)]
pub struct Program {
    /// The code.
    pub templates: Vec<Template>,
    /// For each instance of each run in turn, a place for each column of its template.
    pub table: Vec<u32>,
    /// The forward stages, the reverse ones, and then those of the shortcuts.
    pub stages: Vec<Stage>,
    /// How many of the stages are forward.
    pub forward_stages: usize,
    /// How many of the stages are reverse.
    pub reverse_stages: usize,
    /// Ways to skip work, in the order of their tests. Ignoring them changes no result beyond rounding.
    pub shortcuts: Vec<Shortcut>,
    /// The uniforms that follow the inputs.
    pub constants: Vec<Word>,
    /// How much of each space it uses.
    pub sizes: Sizes,
    /// The sweeps that may first be tried with each `chain` as a plain product.
    pub quick: Quick,
}

/// How much of each space a program uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizes {
    /// The uniforms that a run supplies.
    pub inputs: usize,
    /// Draws on a path.
    pub draws: usize,
    /// The first tape rows, which hold the seeds.
    pub seeds: usize,
    /// The tape rows after the seeds, which receive the payoff's outputs and then the mask of the paths that trap.
    pub outputs: usize,
    /// All tape rows.
    pub rows: usize,
    /// Sums over paths.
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
    /// Work for a back end.
    Runs(Vec<Run>),
    /// Work for Rust. Keeping calls out of templates means that generated code never calls or unwinds.
    Call(Call),
}

/// Consecutive instances of one template.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// Its index in [`Program::templates`].
    pub template: u32,
    /// How many instances; at least 1.
    pub count: u32,
    /// Where the first instance starts in [`Program::table`].
    pub table_start: u32,
}

/// A function of the lanes of a block.
#[derive(Clone)]
pub struct Call {
    /// What runs.
    pub function: Arc<dyn Function>,
    /// Where the mask and then each argument is.
    pub args: Vec<(Space, u32)>,
    /// The type of each of those.
    pub types: Vec<Type>,
    /// The results that are used: which one, and the tape row that it goes to.
    pub results: Vec<(u32, u32)>,
}

/// A way past the rest of the forward sweep and its reverse, for a block whose paths have all finished.
#[derive(Clone, Debug)]
pub struct Shortcut {
    /// The forward stage before which it is tested.
    pub before: usize,
    /// The tape row of a mask.
    pub row: u32,
    /// The shortcut is taken if the mask has this value on every lane.
    pub when: bool,
    /// What runs in place of the other forward stages.
    pub forward: Bridge,
    /// What runs in place of the reverse stages before `resume`.
    pub reverse: Bridge,
    /// The first reverse stage that runs.
    pub resume: usize,
}

/// Stages with tape rows of their own.
#[derive(Clone, Debug)]
pub struct Bridge {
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
    pub fn quick_templates(&self) -> Vec<bool> {
        self.templates_in(match self.quick {
            Quick::Neither => 0..0,
            Quick::Reverse => self.reverse(),
            Quick::Both => 0..self.reverse().end,
        })
    }

    /// For each template, whether one of these stages runs it.
    fn templates_in(&self, stages: Range<usize>) -> Vec<bool> {
        let mut is_run = vec![false; self.templates.len()];
        stages.flat_map(|stage| self.runs(stage)).for_each(|run| is_run[run.template as usize] = true);
        is_run
    }

    /// The runs of a stage; a call has none.
    pub fn runs(&self, stage: usize) -> &[Run] {
        match &self.stages[stage] {
            Stage::Runs(runs) => runs,
            Stage::Call(_) => &[],
        }
    }

    /// The columns of each instance in a run.
    pub fn instances(&self, run: Run) -> impl DoubleEndedIterator<Item = &[u32]> + Clone {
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
