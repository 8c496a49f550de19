//! A compiled payoff, seen through flat inputs. Nothing here is generic, so it is compiled once.

use std::sync::Arc;

use aad_backends::Target;
use aad_backends::engine::Engine;
use aad_core::ir::Graph;
use aad_core::{Error, passes};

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
}
