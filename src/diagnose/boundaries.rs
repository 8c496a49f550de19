//! Warns where the market lies exactly on a kink or a jump: of the draw-free work, or of many paths at once.
//!
//! The slope at such a tie is a convention, and conventions do not compose: `sign(x) * f(x.abs())` is smooth, yet gets
//! a slope of 0 at 0. Many ties do no harm, such as one in an arm that is not taken, or one where two formulas join
//! smoothly. So the payoff is run at markets just to either side, and the warning is given if its Greeks there are
//! not those at the tie.

use std::collections::{BTreeMap, BTreeSet};

use aad_backends::Precision;
use aad_backends::engine::Source;
use aad_backends::pilot::{ties, uneven_step};
use aad_core::ir::{Graph, Op, Scalar, ValueId, Word};
use aad_core::{Estimate, Site};

use super::Search;
use crate::names::listed;
use crate::run::{Answer, Run};
use crate::warning::{Warning, WarningKind};

/// How far each input is moved, as a share of its size. A smooth result changes a thousand times as much at each
/// distance as at the one before, and across a kink it changes about the same.
///
/// One pair of distances is not enough: a formula that cancels, such as `1 - exp(-x * x)`, rounds to its value at the
/// tie until `x` is about 1e-8.
const DISTANCES: [f64; 3] = [1e-9, 1e-6, 1e-3];
/// How many paths are searched for ties. One that a formula on a path has is on all of them, as in a forward start.
const TRIED_PATHS: u64 = 10;
/// Ties are rare, and these runs are compiled, so they may take many more nodes times paths than a replay.
const BUDGET: usize = 100_000_000;

/// The parts of one answer that are not continuous at the market.
#[derive(Clone, Default)]
struct Changes {
    /// The inputs whose Greeks, or whose entries in a row of second derivatives, change abruptly.
    inputs: BTreeSet<usize>,
    /// Whether the value does too, or no market nearby can be run.
    is_total: bool,
}

impl Search<'_> {
    /// Each warning, with the number of its answer. `source` has the draws of this many of the run's paths.
    pub(super) fn boundaries(&self, source: Source<'_>, paths: u64) -> Vec<(usize, Warning)> {
        let graph = &*self.of.payoff.graph;
        let mut by_line = BTreeMap::<Site, Vec<ValueId>>::new();
        let markets = [0.0, DISTANCES[1], -DISTANCES[1]].map(|step| self.moved(step));
        let looks = paths.min(TRIED_PATHS);
        let draws: Vec<_> =
            (0..looks).map(|k| self.of.draws_of(source, (k * paths / looks) as usize)).collect();
        for id in ties(graph, markets.each_ref().map(Vec::as_slice), &draws) {
            by_line.entry(graph.site(id)).or_default().push(id);
        }
        let run = self.of.some_paths(BUDGET / self.of.answer_count(), u64::MAX);
        let Some(Ok(base)) = (!by_line.is_empty()).then(|| self.rerun(self.moved(0.0), &run)) else {
            return Vec::new();
        };
        let (changes, names) = (self.changes(&base, &run), &self.of.payoff.spec.names);

        let mut warnings = Vec::new();
        for (site, nodes) in by_line {
            let behind = inputs_upstream(graph, &nodes);
            for (answer, Changes { inputs, is_total }) in changes.iter().enumerate() {
                let is_changed =
                    |input: &&usize| **input < names.len() && (*is_total || inputs.contains(input));
                let changed: Vec<String> =
                    behind.iter().filter(is_changed).map(|&input| names[input].clone()).collect();
                // The run itself has reported an infinite slope that it took as 0. Forward mode does not.
                let is_reported =
                    self.of.has_reverse_sweep && base[answer].outcome.infinite_slopes.contains(&site);
                if !changed.is_empty() && !is_reported {
                    warnings.push((answer, warning(site, changed)));
                }
            }
        }
        warnings
    }

    /// The run's inputs, with each that has a Greek moved by about this share of its size.
    fn moved(&self, step: f64) -> Vec<Word> {
        let mut inputs = self.of.point.market.clone();
        let count = if step == 0.0 { 0 } else { self.of.payoff.spec.names.len() };
        for (index, word) in inputs[..count].iter_mut().enumerate() {
            let value = f64::from_word(*word);
            *word = (value + step * uneven_step(index, value)).to_word();
        }
        inputs
    }

    /// For each answer, what changes abruptly on the way to a market on either side.
    fn changes(&self, base: &[Answer], run: &Run) -> Vec<Changes> {
        let mut changes = vec![Changes::default(); self.of.answer_count()];
        // A market that fails, as one with a volatility below 0 may, is none that the Greeks are about.
        let sides = [1.0, -1.0].map(|sign| {
            let run_at = |distance: &f64| self.rerun(self.moved(sign * distance), run).ok();
            DISTANCES.iter().map_while(run_at).collect::<Vec<Vec<Answer>>>()
        });
        let pairs = || sides.iter().flat_map(|runs| runs.iter().zip(runs.iter().skip(1)));
        for (answer, changes) in changes.iter_mut().enumerate() {
            changes.is_total = pairs().next().is_none();
            for (near, far) in pairs() {
                let paths = base[answer].outcome.paths;
                let gradients =
                    base[answer].gradients().zip(near[answer].gradients()).zip(far[answer].gradients());
                for (order, ((base, near), far)) in gradients.enumerate() {
                    let mut abrupt = self.abrupt([base, near, far], paths);
                    // The value of a row of second derivatives is a Greek, which has been looked at already.
                    changes.is_total |= abrupt.next() == Some(true) && order == 0;
                    changes.inputs.extend(abrupt.enumerate().filter_map(|(input, is)| is.then_some(input)));
                }
            }
        }
        changes
    }

    /// For the value and then each Greek, whether it changes by more than rounding and curvature explain, and by
    /// enough to matter. The runs are at the market, near it and further off.
    fn abrupt(&self, runs: [(Estimate, &[Estimate]); 3], paths: u64) -> impl Iterator<Item = bool> + use<> {
        // Times a step of its input, a Greek is in the units of the value.
        let scaled = |(value, gradient): (Estimate, &[Estimate])| -> Vec<Estimate> {
            let market = self.of.point.market.iter().enumerate();
            let greeks =
                gradient.iter().zip(market.map(|(input, &word)| uneven_step(input, f64::from_word(word))));
            let greeks = greeks.map(|(greek, step)| Estimate::new(greek.mean * step, greek.std_error * step));
            std::iter::once(value).chain(greeks).collect()
        };
        let [base, near, far] = runs.map(scaled);
        let largest = base.iter().fold(0.0, |largest, entry| entry.mean.abs().max(largest));
        let rounding =
            largest * if self.of.payoff.target.precision() == Precision::F32 { 1e-4 } else { 1e-13 };
        let sampled = (paths as f64 / self.of.paths as f64).sqrt();
        (0..base.len()).map(move |k| {
            let [near, far] = [&near, &far].map(|moved| (moved[k].mean - base[k].mean).abs());
            // A change of a tenth of the run's standard error misleads nobody.
            near > rounding.max(0.1 * far).max(0.1 * base[k].std_error * sampled)
        })
    }
}

/// The inputs that any of these nodes depends on, by slopes or through choices.
fn inputs_upstream(graph: &Graph, nodes: &[ValueId]) -> BTreeSet<usize> {
    let (mut pending, mut seen, mut inputs) = (nodes.to_vec(), vec![false; graph.len()], BTreeSet::new());
    while let Some(id) = pending.pop() {
        if let Op::Input(input) = graph.op(id) {
            inputs.insert(input as usize);
        }
        pending.extend(graph.args(id).iter().filter(|arg| !std::mem::replace(&mut seen[arg.index()], true)));
    }
    inputs
}

fn warning(site: Site, inputs: Vec<String>) -> Warning {
    let message = format!(
        "the market lies exactly on a kink or a jump of this line, so the derivatives in {} are wrong, or hold for \
         one side only",
        listed(&inputs)
    );
    let warning = Warning::new(WarningKind::OnBoundary, Some(site), message).about(inputs);
    warning.help("move an input off the boundary, by a billionth of its size or so")
}
