//! Looks for the ways in which a run's numbers can be wrong though it met no error, and words the warnings.
//!
//! The search is made once for a run, when a warning is first asked for, so a run that is never asked pays nothing.
//! It runs a sample of the run's own paths again. Jumps have a search of their own, in `jumps`.
//!
//! Invariant: a result does not keep its pricer's compiled code and working memory alive. If the pricer has been
//! dropped and the search needs that code, it compiles the payoff again.

mod boundaries;
mod close_calls;
mod nans;
mod unsampled;

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock, Weak};

use aad_backends::Target;
use aad_backends::engine::CHUNK;
use aad_backends::pilot::replay;
use aad_core::ir::{Graph, Word};

pub(crate) use self::unsampled::OnJump;
use crate::jumps::Analysis;
use crate::model::{Model, Recipe};
use crate::runs::{Results, terms};
use crate::{Error, Run};

/// A sample has this many times the square root of a run's paths. Whatever happens on enough of the paths to move a
/// mean by its standard error then shows in it about this many times.
const LEAST_PER_ROOT: u64 = 8;
/// It has more paths, up to [`MOST_PATHS`], while their number times the graph's nodes is below this.
const REPLAY_BUDGET: usize = 4_000_000;
const MOST_PATHS: u64 = 1 << 16;
/// A result keeps this many supplied draws, or more if its sample needs them.
const KEPT_DRAWS: usize = 1 << 17;

/// What the results of one run share.
pub(crate) struct Diagnosis {
    model: Weak<Model>,
    recipe: Arc<Recipe>,
    analysis: Arc<Analysis>,
    graph: Arc<Graph>,
    target: Target,
    /// The market's, and then the widths of any ramps.
    inputs: Vec<Word>,
    /// The run's own settings, from [`sample_of`].
    sample: Run,
    /// How many paths were run.
    paths: u64,
    weights: Option<Vec<f64>>,
    /// Whether the run's derivatives, if it has any, are in reverse mode and not in forward mode.
    has_reverse_sweep: bool,
    /// The warnings of each result.
    found: OnceLock<Vec<Vec<String>>>,
    on_jumps: OnceLock<Vec<OnJump>>,
}

/// One search, which has the compiled payoff at hand once it has needed it.
struct Search<'a> {
    of: &'a Diagnosis,
    model: OnceCell<Result<Arc<Model>, Error>>,
}

/// The settings with which to run a sample of a run's paths. They hold none of its callbacks, and few of its draws.
pub(crate) fn sample_of(run: &Run) -> Run {
    run.sampled(|draws| {
        draws.sample((least_paths(draws.paths() as u64) as usize).max(KEPT_DRAWS / draws.per_path()))
    })
}

fn least_paths(paths: u64) -> u64 {
    (LEAST_PER_ROOT * paths.isqrt()).next_multiple_of(CHUNK)
}

impl Diagnosis {
    /// With weights, the run has one result, which is their sum.
    pub fn new(model: &Arc<Model>, results: &Results, weights: Option<&[f64]>) -> Self {
        Self {
            model: Arc::downgrade(model),
            recipe: model.recipe.clone(),
            analysis: model.analysis.clone(),
            graph: model.graph.clone(),
            target: model.engine.target(),
            inputs: results.inputs.clone(),
            sample: results.sample.clone(),
            paths: results.outcomes.first().map_or(0, |outcome| outcome.paths),
            has_reverse_sweep: results.outcomes.iter().any(|outcome| !outcome.gradient.is_empty()),
            weights: weights.map(<[f64]>::to_vec),
            found: OnceLock::new(),
            on_jumps: OnceLock::new(),
        }
    }

    /// The warnings of the result with this number.
    pub fn warnings(&self, result: usize) -> &[String] {
        &self.found.get_or_init(|| self.search().warnings())[result]
    }

    fn search(&self) -> Search<'_> {
        Search { of: self, model: OnceCell::new() }
    }

    fn results(&self) -> usize {
        if self.weights.is_some() { 1 } else { self.graph.signature().outputs as usize }
    }

    /// The outputs that make up a result, each with its weight.
    fn terms(&self, result: usize) -> Vec<(usize, f64)> {
        terms(self.weights.as_deref(), result)
    }

    /// Some of the run's paths, as many as this budget of nodes times paths allows. Generated ones are its first.
    fn some_paths(&self, budget: usize, most: u64) -> Run {
        let affordable = ((budget / self.graph.len()) as u64).min(most).next_multiple_of(CHUNK);
        let paths = affordable.max(least_paths(self.paths)).min(self.paths);
        let mut run = self.sample.sampled(|draws| draws.thinned(paths as usize));
        run.paths = run.paths.min(paths);
        run
    }
}

impl Search<'_> {
    fn warnings(&self) -> Vec<Vec<String>> {
        let Diagnosis { graph, inputs, target, .. } = self.of;
        let mut warnings = vec![Vec::new(); self.of.results()];
        let run = self.of.some_paths(REPLAY_BUDGET, MOST_PATHS);
        let sampler = run.sampler(graph.signature().draws as usize).expect("the run had these settings");
        let source = sampler.source();
        let replayed = replay(graph, inputs, source, target.isa(), run.paths as usize);
        let compiled = self.compiled_values(&run);
        for (result, warnings) in warnings.iter_mut().enumerate() {
            warnings.extend(self.of.dropped_nans(result, &replayed, source));
            if let Some(compiled) = &compiled {
                warnings.extend(self.of.close_calls(result, &replayed.values, compiled, source));
            }
        }
        if self.of.sample.greeks {
            self.boundaries(source, run.paths)
                .into_iter()
                .for_each(|(result, warning)| warnings[result].push(warning));
        }
        warnings
    }

    fn rerun(&self, inputs: Vec<Word>, run: &Run) -> Result<Results, Error> {
        self.model()?.results(inputs, run, self.of.weights.as_deref())
    }

    fn model(&self) -> Result<&Model, Error> {
        let Diagnosis { model, recipe, analysis, target, .. } = self.of;
        let compile = || recipe.clone().compile(analysis.marked().clone(), *target).map(Arc::new);
        self.model.get_or_init(|| model.upgrade().map_or_else(compile, Ok)).as_deref().map_err(Error::clone)
    }
}
