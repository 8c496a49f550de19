//! Looks for the ways in which a run's numbers can be wrong though it met no error, and words the warnings.
//!
//! The search is made once for a run, when a warning is first asked for, so a run that is never asked pays nothing.
//! It runs a sample of the run's own paths again. Jumps are found on a pilot's paths instead.
//!
//! Invariant: a result does not keep its pricer's compiled code and working memory alive. If the pricer has been
//! dropped and the search needs that code, it compiles the payoff again.

mod boundaries;
mod close_calls;
mod marks;
mod nans;
mod poles;
mod stairs;
mod unsampled;

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use aad_backends::engine::{CHUNK, Outcome};
use aad_backends::pilot::replay;
use aad_core::Error;
use aad_core::ir::Word;

use crate::compiled::{CompiledPayoff, Definition};
use crate::jumps::{Jump, JumpKind, Point, Searches, Survey, Tallies, Widths};
use crate::run::{Answer, Derivatives, Query, Results, Run, least_sample, terms};
use crate::warning::{Warning, WarningKind};

/// A sample grows beyond [`least_sample`] while its paths times the graph's nodes are below this.
const REPLAY_BUDGET: usize = 4_000_000;
/// A sample grows no further than this, however small the graph is.
const MOST_PATHS: u64 = 1 << 16;

/// What the results of one run share.
pub(crate) struct Diagnosis {
    pub payoff: Arc<Definition>,
    point: Point,
    /// The settings with which some of the run's paths can be run again.
    sample: Run,
    /// How many paths were run.
    paths: u64,
    weights: Option<Vec<f64>>,
    /// Whether the run has Greeks from a reverse sweep. A run in forward mode or for the value alone has none.
    has_reverse_sweep: bool,
    /// For each answer, the warnings that come from running a sample of the paths again.
    from_sample: OnceLock<Vec<Vec<Warning>>>,
    tallies: Tallies,
    /// What the pilots find. It is missing if there can be nothing, or the payoff cannot be compiled again.
    survey: OnceLock<Option<Box<Survey>>>,
}

/// One search for warnings. It fetches or rebuilds the compiled payoff on first use, and keeps it until it ends.
struct Search<'a> {
    of: &'a Diagnosis,
    compiled: OnceCell<Result<Arc<CompiledPayoff>, Error>>,
}

impl Diagnosis {
    /// `first` is the run's first answer, which says how many paths it had and whether it had Greeks.
    #[inline]
    pub fn new(
        compiled: &Arc<CompiledPayoff>,
        Results { point, sample, weights, tallies, .. }: Results,
        first: &Answer,
    ) -> Self {
        Self {
            payoff: compiled.definition(),
            point,
            sample,
            paths: first.outcome.paths,
            has_reverse_sweep: !first.outcome.gradient.is_empty(),
            weights,
            from_sample: OnceLock::new(),
            tallies,
            survey: OnceLock::new(),
        }
    }

    /// The warnings of the answer with this number, other than those of its [`jumps`](Self::jumps).
    pub fn warnings(&self, number: usize, answer: &Answer) -> Vec<Warning> {
        let Outcome { paths, never_varied, infinite_slopes, .. } = &answer.outcome;
        let stopped = answer.stop.map(|stop| {
            Warning::new(WarningKind::Stopped, None, format!("{stop}; the result is that of {paths} paths"))
        });
        let constant = never_varied.then(|| {
            let message = "every path gave the same value, so its error of 0 says nothing about outcomes that no \
                           path reached; if the payoff can vary, run more paths";
            Warning::new(WarningKind::NeverVaried, None, message)
        });
        let infinite_slopes = infinite_slopes.iter().map(|&site| {
            let message = "an infinite slope was taken as 0, so the Greeks of the inputs that reach this line \
                           leave it out; move them off the boundary";
            Warning::new(WarningKind::InfiniteSlope, Some(site), message)
        });
        let from_sample = self.from_sample.get_or_init(|| self.search().warnings())[number].iter().cloned();
        let of_run = stopped.into_iter().chain(from_sample).chain(constant).chain(infinite_slopes);
        of_run.chain(self.unsampled_jumps(number, answer)).collect()
    }

    /// Whether a formula's errors of 0 would mislead. A staircase is often a simulation with a generator of its own.
    pub fn has_unknown_errors(&self, number: usize) -> bool {
        let warnings = || &self.from_sample.get_or_init(|| self.search().warnings())[number];
        self.payoff.graph.signature().draws == 0
            && warnings().iter().any(|each| each.kind == WarningKind::Staircase)
    }

    /// The jumps of the answer with this number.
    pub fn jumps(&self, number: usize) -> Vec<Jump> {
        self.survey().map_or_else(Vec::new, |survey| survey.jumps(&self.terms(number), &self.tallies))
    }

    /// How the run searched for crossings.
    pub fn widths(&self) -> Widths {
        if self.has_reverse_sweep { Widths::of(&self.point) } else { Widths::default() }
    }

    fn survey(&self) -> Option<&Survey> {
        let survey =
            |searches: &Searches| Box::new(searches.survey(&self.point.market, self.sample.moments()));
        let find = || match self.payoff.compiled() {
            _ if self.payoff.analysis.is_trivial() => None,
            Some(compiled) => Some(survey(&compiled.searches)),
            None => Searches::new(self.payoff.analysis.clone(), self.payoff.target)
                .ok()
                .map(|searches| survey(&searches)),
        };
        self.survey.get_or_init(find).as_deref()
    }

    fn search(&self) -> Search<'_> {
        Search { of: self, compiled: OnceCell::new() }
    }

    fn answer_count(&self) -> usize {
        if self.weights.is_some() { 1 } else { self.payoff.graph.signature().outputs as usize }
    }

    /// The outputs that make up an answer, each with its weight.
    fn terms(&self, answer: usize) -> Vec<(usize, f64)> {
        terms(self.weights.as_deref(), answer)
    }

    /// The numbers of the answers that have any of the outputs that are set here.
    fn answers_with(&self, outputs: &[bool]) -> impl Iterator<Item = usize> {
        (0..self.answer_count())
            .filter(|&answer| self.terms(answer).iter().any(|&(output, _)| outputs[output]))
    }

    /// The names of those of these inputs that have Greeks.
    fn named(&self, inputs: Vec<usize>) -> Vec<String> {
        inputs.into_iter().filter_map(|input| self.payoff.spec.names.get(input).cloned()).collect()
    }

    /// The inputs whose rows of second derivatives the run has.
    fn rows(&self) -> &[usize] {
        if self.has_reverse_sweep { self.payoff.analysis.rows() } else { &[] }
    }

    /// Some of the run's paths, as many as this budget of nodes times paths allows. Generated ones are its first.
    fn some_paths(&self, budget: usize, most: u64) -> Run {
        let affordable = ((budget / self.payoff.graph.len()) as u64).min(most).next_multiple_of(CHUNK);
        let paths = affordable.max(least_sample(self.paths)).min(self.paths);
        let mut run = self.sample.unwatched(|draws| draws.thinned(paths as usize));
        run.paths = run.paths.min(paths);
        run
    }
}

impl Search<'_> {
    fn warnings(&self) -> Vec<Vec<Warning>> {
        let (Definition { graph, target, .. }, point) = (&*self.of.payoff, &self.of.point);
        let mut warnings = vec![Vec::new(); self.of.answer_count()];
        let run = self.of.some_paths(REPLAY_BUDGET, MOST_PATHS);
        let sampler = run.sampler(graph.signature().draws as usize).expect("the run had these settings");
        let source = sampler.source();
        let replayed = replay(graph, &point.market, source, target.isa(), run.paths as usize);
        let compiled = self.compiled_values(&run);
        for (answer, warnings) in warnings.iter_mut().enumerate() {
            warnings.extend(self.of.dropped_nans(answer, &replayed, source));
            if let Some(compiled) = &compiled {
                warnings.extend(self.of.close_calls(answer, &replayed.values, compiled, source));
            }
        }
        if self.of.sample.greeks {
            let found =
                [self.boundaries(source, run.paths), self.of.staircases(), self.of.marked_boundaries()];
            found.into_iter().flatten().for_each(|(answer, warning)| warnings[answer].push(warning));
            for (answer, warning) in self.poles(source, run.paths, &warnings) {
                // Slopes that are all noise change abruptly with any move of the market, as they would at a tie.
                drop_ties(&mut warnings[answer], &warning);
                warnings[answer].push(warning);
            }
        }
        warnings
    }

    /// The run's answers on other paths or at another market, with the same search for crossings.
    fn rerun(&self, market: Vec<Word>, run: &Run) -> Result<Vec<Answer>, Error> {
        let point = self.compiled()?.searches.moved(&self.of.point, market);
        let derivatives = Derivatives::reverse(self.of.weights.as_deref());
        Ok(Query::new(self.compiled()?, point, run, derivatives)?.run()?.answers)
    }

    fn compiled(&self) -> Result<&CompiledPayoff, Error> {
        let Definition { spec, analysis, target, .. } = &*self.of.payoff;
        let compile = || spec.clone().compile(analysis.marked().clone(), *target).map(Arc::new);
        let compiled = self.compiled.get_or_init(|| self.of.payoff.compiled().map_or_else(compile, Ok));
        compiled.as_deref().map_err(Error::clone)
    }
}

/// Adds the warnings of these jumps. Where two searches have seen one fault, the warning whose advice fits is kept.
pub(crate) fn add_jumps(warnings: &mut Vec<Warning>, jumps: &[Jump]) {
    use WarningKind::{MissedCurvature, Pole, Staircase};
    for jump in jumps {
        let warning = jump.warning();
        // Fine stairs and kinks pass for a search, and a pole for a cliff.
        let explains = |other: &Warning| {
            other.site == warning.site && matches!(other.kind, Staircase | MissedCurvature | Pole)
        };
        if matches!(jump.kind, JumpKind::Search | JumpKind::Cliff) && warnings.iter().any(explains) {
            continue;
        }
        // A search that starts on its root is on the kink of its `abs`, and a tiny move of the market would not help.
        if jump.kind == JumpKind::Search && jump.order == 1 {
            drop_ties(warnings, &warning);
        }
        warnings.push(warning);
    }
}

/// Removes the warnings of ties elsewhere that name only inputs whose Greeks have this deeper fault.
fn drop_ties(warnings: &mut Vec<Warning>, fault: &Warning) {
    let follows =
        |tie: &Warning| tie.site != fault.site && tie.inputs.iter().all(|input| fault.inputs.contains(input));
    warnings.retain(|warning| !(warning.kind == WarningKind::OnBoundary && follows(warning)));
}
