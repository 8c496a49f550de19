//! One path of a run, on its own.

use aad_backends::engine::Source;
use aad_core::ir::Word;
use aad_core::ir::eval::{Evaluation, Path, evaluate};

use crate::model::Model;
use crate::run::refuse;
use crate::{Error, Run};

impl Model {
    /// The draws that the plain function takes on one path of a run.
    pub(crate) fn draws_of(&self, inputs: &[Word], run: &Run, path: u64) -> Result<Vec<f64>, Error> {
        let sampler = run.sampler(self.slots())?;
        if path >= run.paths {
            let fix = format!("its paths are numbered 0 to {}", run.paths - 1);
            return refuse(format!("the run has no path {path}"), fix);
        }
        Ok(self.replay(inputs, &self.slots_of(sampler.source(), path)).1)
    }

    /// The draw in each slot of a path.
    pub(crate) fn slots_of(&self, source: Source<'_>, path: u64) -> Vec<f64> {
        source.path(self.engine.target().isa(), path, self.slots())
    }

    /// Evaluates the graph on one path, and gives the draws that its branches do not skip.
    pub(crate) fn replay(&self, inputs: &[Word], slots: &[f64]) -> (Evaluation, Vec<f64>) {
        let evaluation = evaluate(&self.graph, Path { inputs, draws: slots, seeds: &[] });
        let is_taken = |slot: &u32| evaluation.skipped_draws.binary_search(slot).is_err();
        let taken = (0..slots.len() as u32).filter(is_taken).map(|slot| slots[slot as usize]).collect();
        (evaluation, taken)
    }
}
