//! A compiled payoff, seen through flat inputs. Nothing here is generic, so it is compiled once for all payoffs.

mod limits;
mod replay;

use std::sync::{Arc, OnceLock, Weak};

use aad_backends::Target;
use aad_backends::engine::Engine;
use aad_backends::random::Moments;
use aad_core::ir::{Graph, Word};
use aad_core::{Error, pipeline};

pub(crate) use self::limits::Limits;
use crate::Run;
use crate::explain::Subject;
use crate::jumps::{Analysis, Options, Order, Point, Searches, Widths};
use crate::names::unknown_input;

/// A payoff's simplified graph, which says what it means, and the engines that run it.
pub(crate) struct CompiledPayoff {
    pub graph: Arc<Graph>,
    /// The engine for the value and the gradient.
    pub engine: Engine,
    /// The graph and the engine for the pathwise part of rows of the Hessian, if any were asked for.
    pub second: Option<Tangents>,
    /// The names of the inputs that have Greeks.
    pub names: Arc<[String]>,
    pub spec: Arc<BuildSpec>,
    pub analysis: Arc<Analysis>,
    pub searches: Searches,
    definition: Arc<Definition>,
    forward_mode: OnceLock<Result<Tangents, Error>>,
}

/// What a result keeps of its payoff. The parts sit behind one `Arc`, because cloning each would take an atomic
/// operation, and those are a visible share of a closed form's run.
pub(crate) struct Definition {
    pub spec: Arc<BuildSpec>,
    pub analysis: Arc<Analysis>,
    pub graph: Arc<Graph>,
    pub target: Target,
    /// The reference is weak, so that a result does not keep a dropped pricer's code and working memory. The first result
    /// sets it, because the compiled payoff is not yet in an `Arc` when this is made.
    compiled: OnceLock<Weak<CompiledPayoff>>,
}

/// All that compiling a payoff takes, besides its recording and a target.
#[derive(Clone)]
pub(crate) struct BuildSpec {
    /// The names of the inputs that have Greeks.
    pub names: Arc<[String]>,
    /// The names of the fields marked as data.
    pub data_names: Vec<String>,
    /// The inputs that the payoff was built at.
    pub market: Vec<Word>,
    pub options: Options,
    pub limits: Limits,
}

/// A payoff's derivative along a direction. Its inputs are the payoff's and then the direction. In forward mode, its
/// outputs are the payoff's and then their derivatives; for the Hessian, they are the derivatives alone.
pub(crate) struct Tangents {
    pub graph: Arc<Graph>,
    pub engine: Engine,
}

impl BuildSpec {
    pub fn build(self: Arc<Self>, recorded: Graph, target: Target) -> Result<CompiledPayoff, Error> {
        self.compile(Arc::new(pipeline::into_simplified(recorded)), target)
    }

    /// [`build`](Self::build) for a graph that is simplified already.
    pub fn compile(self: Arc<Self>, marked: Arc<Graph>, target: Target) -> Result<CompiledPayoff, Error> {
        let names = self.names.clone();
        let graph = pipeline::strip_marks(&marked);
        let analysis = Arc::new(Analysis::new(marked, names.clone(), &self.options, &self.market)?);
        let pathwise = |order| analysis.pathwise_part(order).unwrap_or(&graph);
        let compile = |graph: &Arc<Graph>| self.limits.engine(graph, names.len(), target);
        let second = |rows| {
            let graph = Arc::new(pipeline::hessian_tangent(pathwise(Order::Second), rows)?);
            Ok::<_, Error>(Tangents { engine: compile(&graph)?, graph })
        };
        let (engine, rows) =
            (compile(pathwise(Order::First))?, Some(analysis.rows()).filter(|rows| !rows.is_empty()));
        let second = rows.map(second).transpose()?;
        let searches = Searches::new(analysis.clone(), target)?;
        self.limits.check_tape(searches.tape_bytes())?;
        let definition = Definition {
            spec: self.clone(),
            analysis: analysis.clone(),
            graph: graph.clone(),
            target,
            compiled: OnceLock::new(),
        };
        Ok(CompiledPayoff {
            definition: Arc::new(definition),
            graph,
            engine,
            second,
            names,
            spec: self,
            analysis,
            searches,
            forward_mode: OnceLock::new(),
        })
    }
}

impl Definition {
    /// The compiled payoff, unless every pricer that shared it has been dropped.
    pub fn compiled(&self) -> Option<Arc<CompiledPayoff>> {
        self.compiled.get()?.upgrade()
    }
}

impl CompiledPayoff {
    /// What a result keeps of this payoff.
    #[inline]
    pub fn definition(self: &Arc<Self>) -> Arc<Definition> {
        self.definition.compiled.get_or_init(|| Arc::downgrade(self));
        self.definition.clone()
    }

    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.graph.signature().draws as usize
    }

    pub fn outputs(&self) -> usize {
        self.graph.signature().outputs as usize
    }

    /// The graph whose derivatives on each path are the first engine's.
    pub fn pathwise(&self) -> &Arc<Graph> {
        self.analysis.pathwise_part(Order::First).unwrap_or(&self.graph)
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { graph: &self.graph, names: &self.names }
    }

    /// The same payoff without smoothing, if that changes the Greeks of single paths.
    pub fn unsmoothed(&self) -> Result<Option<Self>, Error> {
        let spec = || Arc::new(BuildSpec { options: Options::default(), ..BuildSpec::clone(&self.spec) });
        let compile = |_| spec().compile(self.analysis.marked().clone(), self.engine.target());
        self.analysis.pathwise_part(Order::First).map(compile).transpose()
    }

    /// The graph and the engine for forward mode, which are compiled on first use.
    pub fn forward_mode(&self) -> Result<&Tangents, Error> {
        let compile = || {
            let graph = Arc::new(pipeline::tangents(self.pathwise(), self.names.len())?);
            let engine = self.spec.limits.engine(&graph, 0, self.engine.target())?;
            Ok(Tangents { graph, engine })
        };
        self.forward_mode.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// A market with these pinned widths, or else with those that a pilot finds there for draws with these moments.
    pub fn point(&self, market: Vec<Word>, pinned: Option<&Widths>, moments: Option<&Moments>) -> Point {
        self.searches.point(market, pinned.and_then(|widths| widths.efforts_for(&self.searches)), moments)
    }

    /// The moments of a run's draws, if they are supplied and a search needs them.
    pub fn moments_for<'a>(&self, run: &'a Run) -> Option<&'a Moments> {
        Order::ALL.into_iter().find_map(|order| self.searches.of(order)).and_then(|_| run.moments())
    }

    /// Whether these widths can be pinned. Empty ones suit any payoff that has nothing to smooth.
    pub fn takes(&self, widths: &Widths) -> bool {
        widths.efforts_for(&self.searches).is_some() || (widths.is_empty() && self.own_widths().is_empty())
    }

    /// The widths at the market that the payoff was built at.
    pub fn own_widths(&self) -> Widths {
        Widths::of(&self.point(self.spec.market.clone(), None, None))
    }

    /// The place of the input with this name.
    pub fn index_of(&self, name: &str) -> Result<usize, Error> {
        let place = self.names.iter().position(|other| other == name);
        place.ok_or_else(|| unknown_input(format!("the market has no input named `{name}`"), &self.names))
    }
}
