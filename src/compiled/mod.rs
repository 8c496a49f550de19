//! A compiled payoff, seen through flat inputs. Nothing here is generic, so it is compiled once for all payoffs.

mod limits;
mod replay;

use std::sync::{Arc, Mutex, OnceLock};

use aad_backends::Target;
use aad_backends::engine::Engine;
use aad_core::ir::{Graph, Word};
use aad_core::{Error, lock, pipeline};

pub(crate) use self::limits::Limits;
use crate::explain::Subject;
use crate::jumps::{Analysis, Options, Point, Widths};
use crate::names::unknown_input;

/// A payoff's simplified graph, which says what it means, and the engines that run it.
pub(crate) struct CompiledPayoff {
    pub graph: Arc<Graph>,
    /// The engine for the value and the gradient.
    pub engine: Engine,
    /// The engine for rows of the Hessian, if any were asked for.
    pub second: Option<Engine>,
    /// The names of the inputs that have Greeks.
    pub names: Arc<[String]>,
    pub spec: Arc<BuildSpec>,
    pub analysis: Arc<Analysis>,
    smoothed: Option<Graph>,
    forward_mode: OnceLock<Result<ForwardMode, Error>>,
    /// The point of the latest run, so that many runs at one market need one pilot.
    latest: Mutex<Option<Arc<Point>>>,
}

/// All that compiling a payoff takes, besides its recording and a target.
pub(crate) struct BuildSpec {
    /// The names of the inputs that have Greeks.
    pub names: Arc<[String]>,
    /// The names of the fields marked as data.
    pub data_names: Vec<String>,
    /// The inputs at which it is decided what to smooth.
    pub market: Vec<Word>,
    pub options: Options,
    pub limits: Limits,
}

/// A payoff with its tangent. Its inputs are the payoff's and then a direction, and its outputs are the payoff's and
/// then their derivatives along that direction.
pub(crate) struct ForwardMode {
    pub graph: Graph,
    pub engine: Engine,
}

impl BuildSpec {
    pub fn build(self: Arc<Self>, recorded: &Graph, target: Target) -> Result<CompiledPayoff, Error> {
        self.compile(Arc::new(pipeline::simplify_recording(recorded)), target)
    }

    /// [`build`](Self::build) for a graph that is simplified already.
    pub fn compile(self: Arc<Self>, marked: Arc<Graph>, target: Target) -> Result<CompiledPayoff, Error> {
        let names = self.names.clone();
        let graph = pipeline::strip_marks(&marked);
        let (analysis, graphs) = Analysis::new(marked, names.clone(), &self.market, &self.options)?;
        let compile = |graph: &Graph| self.limits.admit(Engine::new(graph, names.len(), target)?);
        let compiled = CompiledPayoff {
            engine: compile(graphs.smoothed.as_ref().unwrap_or(&graph))?,
            second: graphs.slopes.as_ref().map(compile).transpose()?,
            graph,
            names,
            spec: self,
            analysis: Arc::new(analysis),
            smoothed: graphs.smoothed,
            forward_mode: OnceLock::new(),
            latest: Mutex::new(None),
        };
        // A width that cannot be used is refused now, and the first run finds its widths ready.
        compiled.point(compiled.spec.market.clone(), None)?;
        Ok(compiled)
    }
}

impl CompiledPayoff {
    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.graph.signature().draws as usize
    }

    pub fn outputs(&self) -> usize {
        self.graph.signature().outputs as usize
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { graph: &self.graph, names: &self.names }
    }

    /// The graph that the engine was built from, which has the payoff's values and any ramps.
    pub fn differentiated(&self) -> &Graph {
        self.smoothed.as_ref().unwrap_or(&self.graph)
    }

    /// The graph and the engine for forward mode, which are compiled on first use.
    pub fn forward_mode(&self) -> Result<&ForwardMode, Error> {
        let compile = || {
            let graph = pipeline::tangents(self.differentiated(), self.names.len())?;
            let engine = self.spec.limits.admit(Engine::new(&graph, 0, self.engine.target())?)?;
            Ok(ForwardMode { graph, engine })
        };
        self.forward_mode.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// A market with these pinned widths, or else with the widths that a pilot finds there.
    pub fn point(&self, market: Vec<Word>, pinned: Option<&Widths>) -> Result<Arc<Point>, Error> {
        if let Some(widths) = pinned {
            return Ok(Arc::new(Point { market, ramps: widths.ends(&self.analysis) }));
        }
        if !self.analysis.has_ramps() {
            return Ok(self.pathwise_point(market));
        }
        if let Some(known) = lock(&self.latest).clone().filter(|known| known.market == market) {
            return Ok(known);
        }
        let point = Arc::new(Point { ramps: self.analysis.ramp_ends(&market)?, market });
        Ok(lock(&self.latest).insert(point).clone())
    }

    /// A market with ramps of no width, which need no pilot and leave the Greeks pathwise.
    pub fn pathwise_point(&self, market: Vec<Word>) -> Arc<Point> {
        Arc::new(Point { market, ramps: self.analysis.closed_ramps() })
    }

    /// The place of the input with this name.
    pub fn index_of(&self, name: &str) -> Result<usize, Error> {
        let place = self.names.iter().position(|other| other == name);
        place.ok_or_else(|| unknown_input(format!("the market has no input named `{name}`"), &self.names))
    }
}
