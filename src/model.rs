//! A compiled payoff, seen through flat inputs. Nothing here is generic, so it is compiled once.

use std::sync::Arc;

use aad_backends::Target;
use aad_backends::engine::{Engine, Fault};
use aad_core::ir::eval::Path;
use aad_core::ir::{Graph, Word};
use aad_core::jumps::without_marks;
use aad_core::{Error, passes};

use crate::explain::Subject;
use crate::jumps::{Analysis, Options, Ramps, Widths};
use crate::runs::Limits;

/// The simplified graph, which says what the payoff means, and the engines that run it.
pub(crate) struct Model {
    pub graph: Arc<Graph>,
    /// It gives the value and the gradient.
    pub engine: Engine,
    /// Of the inputs that have Greeks.
    pub names: Arc<[String]>,
    pub recipe: Arc<Recipe>,
    pub analysis: Arc<Analysis>,
    pub ramps: Ramps,
    smoothed: Option<Graph>,
    /// It gives a row of the Hessian.
    pub second: Option<Engine>,
}

/// What makes a model of a recording.
#[derive(Clone)]
pub(crate) struct Recipe {
    /// Of the inputs that have Greeks.
    pub names: Arc<[String]>,
    /// Of the others.
    pub data_names: Arc<[String]>,
    /// The inputs at which it is decided what to smooth.
    pub market: Arc<[Word]>,
    pub options: Options,
    pub limits: Limits,
}

impl Recipe {
    pub fn build(self: Arc<Self>, recorded: &Graph, target: Target) -> Result<Model, Error> {
        self.compile(Arc::new(passes::simplify(recorded)), target)
    }

    /// [`build`](Self::build) for a graph that is simplified already.
    pub fn compile(self: Arc<Self>, marked: Arc<Graph>, target: Target) -> Result<Model, Error> {
        let names = self.names.clone();
        let graph = without_marks(&marked).map_or_else(|| marked.clone(), Arc::new);
        let (analysis, graphs) = Analysis::new(marked, names.clone(), &self.market, &self.options)?;
        let compile = |graph: &Graph| self.limits.admit(Engine::new(graph, names.len(), target)?);
        let engine = compile(graphs.smoothed.as_ref().unwrap_or(&graph))?;
        let second = graphs.slopes.as_ref().map(compile).transpose()?;
        let (analysis, ramps, smoothed) = (Arc::new(analysis), Ramps::default(), graphs.smoothed);
        let model = Model { graph, engine, names, recipe: self, analysis, ramps, smoothed, second };
        // A width that cannot be used is refused now, and the first run finds its widths ready.
        model.with_widths(model.recipe.market.to_vec(), None)?;
        Ok(model)
    }
}

impl Model {
    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.graph.signature().draws as usize
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { graph: &self.graph, names: &self.names }
    }

    /// What the engine was built from. It has the payoff's values, and reads the widths after the market.
    pub fn differentiated(&self) -> &Graph {
        self.smoothed.as_ref().unwrap_or(&self.graph)
    }

    /// What the engine takes at a market.
    pub fn with_widths(&self, mut market: Vec<Word>, pinned: Option<&Widths>) -> Result<Vec<Word>, Error> {
        match pinned {
            Some(widths) => market.extend(widths.words()),
            None => self.ramps.append(&self.analysis, &mut market)?,
        }
        Ok(market)
    }

    /// The same with ramps of no width, which need no pilot and leave the Greeks pathwise.
    pub fn without_widths(&self, mut market: Vec<Word>) -> Vec<Word> {
        market.resize(market.len() + self.analysis.ramp_words(), 0);
        market
    }

    /// The error for a fault on the path with this number.
    pub fn explain(&self, fault: Fault, number: u64, path: Path<'_>) -> Error {
        let error = self.subject().fault_on_path(fault.clone(), number, path);
        if error.location().is_some() {
            return error;
        }
        let in_row = |(row, graph, inputs): (usize, &Graph, Vec<Word>)| {
            let subject = Subject { graph, names: &self.names };
            subject.fault_in_row(&fault, &self.names[row], Path { inputs: &inputs, ..path })
        };
        let error = self
            .analysis
            .slopes_of_rows(path.inputs)
            .find_map(in_row)
            .map_or(error, |error| error.on_path(number));
        if !self.analysis.blends_jumps() {
            return error;
        }
        error.help(
            "the exact payoff and its gradient are sound there, so the fault is in a blend or a second \
             derivative. On a ramp a choice takes values between its two arms, and both arms are computed; \
             make that safe, or mark the `if` `#[aad(no_smooth)]`",
        )
    }

    /// The engine and its inputs for each row of the Hessian.
    pub fn rows(&self, inputs: &[Word]) -> Vec<(&Engine, Vec<Word>)> {
        let Some(engine) = &self.second else { return Vec::new() };
        self.analysis.rows().iter().map(|&row| (engine, self.analysis.inputs_for_row(row, inputs))).collect()
    }
}
