//! A compiled payoff, seen through flat inputs. Nothing here is generic, so it is compiled once.

use std::sync::Arc;

use aad_backends::Target;
use aad_backends::engine::{Engine, Failure, Job, Outcome, Source};
use aad_core::eval::{Evaluation, Path, evaluate};
use aad_core::ir::{Graph, Word};
use aad_core::{Error, ErrorKind, passes};

use crate::Run;
use crate::explain::Subject;

/// The simplified graph, which says what the payoff means, and the engine that runs it.
pub(crate) struct Model {
    pub graph: Graph,
    pub engine: Engine,
    /// Of the inputs that have Greeks.
    pub names: Arc<[String]>,
}

impl Model {
    pub fn new(recorded: &Graph, names: Vec<String>, target: Target) -> Result<Self, Error> {
        let marked = passes::simplify(recorded);
        let graph = aad_core::jumps::without_marks(&marked).unwrap_or(marked);
        let engine = Engine::new(&graph, names.len(), target)?;
        Ok(Self { graph, engine, names: names.into() })
    }

    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.graph.signature().draws as usize
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { graph: &self.graph, names: &self.names }
    }

    pub fn run(&self, inputs: &[Word], run: &Run) -> Result<Vec<Outcome>, Error> {
        let source = run.source(self.slots())?;
        let job = Job { inputs, source, paths: run.paths, threads: run.threads, greeks: run.greeks };
        self.engine.run(job).map_err(|failure| match failure {
            Failure::Other(error) => error,
            Failure::Paths(fault, None) => self.subject().fault_of_many(fault),
            Failure::Paths(fault, Some(path)) => {
                let draws = &self.slots_of(source, path);
                self.subject().fault_on_path(fault, path, Path { inputs, draws, seeds: &[] })
            }
        })
    }

    /// The draws that the plain function takes on one path of a run.
    pub fn draws_of(&self, inputs: &[Word], run: &Run, path: u64) -> Result<Vec<f64>, Error> {
        let source = run.source(self.slots())?;
        if path >= run.paths {
            let error = Error::new(ErrorKind::InvalidRun, format!("the run has no path {path}"));
            return Err(error.help(format!("its paths are numbered 0 to {}", run.paths - 1)));
        }
        Ok(self.replay(inputs, &self.slots_of(source, path)).1)
    }

    /// The draw in each slot of a path.
    pub fn slots_of(&self, source: Source<'_>, path: u64) -> Vec<f64> {
        source.path(self.engine.target().isa(), path, self.slots())
    }

    /// Evaluates the graph on one path, and gives the draws that its branches do not skip.
    pub fn replay(&self, inputs: &[Word], slots: &[f64]) -> (Evaluation, Vec<f64>) {
        let evaluation = evaluate(&self.graph, Path { inputs, draws: slots, seeds: &[] });
        let is_taken = |slot: &u32| evaluation.skipped_draws.binary_search(slot).is_err();
        let taken = (0..slots.len() as u32).filter(is_taken).map(|slot| slots[slot as usize]).collect();
        (evaluation, taken)
    }
}
