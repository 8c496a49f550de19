//! The markets beside a run's own at which the search runs.

use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Scalar, ValueId, Word};
use aad_core::jumps::{Edge, Role, inputs_behind};

use super::effort::{Effort, duties};
use super::search::Care;
use super::slopes::{Normal, SlopeRunner};
use super::trial::Trial;
use super::{Crossings, Moments, has_term};
use crate::pilot::uneven_step;

/// The share of its size by which an input is moved to part boundaries that coincide.
const PARTING: f64 = 3e-8;
/// How far a central difference moves the boundaries, in standard deviations of the draws. Its bias is of the order of
/// the square of this over 6, and its variance goes as one over this.
const SHIFT: f64 = 0.11;
/// The most by which it moves any but a twentieth of them, however small their jumps are.
const MOST_SHIFT: f64 = 0.3;
/// How much that move may stretch the boundaries' normals, as a move of the volatility does.
const STRETCH: f64 = 0.06;
/// The most times that a step is halved.
const HALVINGS: usize = 20;

impl Crossings {
    /// The market, with the inputs that move boundaries each changed in its eighth digit.
    ///
    /// Two levels often have the same value, as a coupon barrier and an autocall level may. Their crossings would then
    /// be one, and its whole term would go to the first of them.
    pub fn parted(&self, market: &[Word]) -> Vec<Word> {
        let nodes: Vec<ValueId> =
            self.edges().iter().filter(|edge| has_term(edge)).map(|edge| edge.node).collect();
        let mut moving =
            if self.circuit.tests.len() > 1 { inputs_behind(self.pilot.graph(), nodes) } else { Vec::new() };
        moving.retain(|&input| input < self.pilot.differentiable());
        // Each try holds still the inputs that the last one took across a boundary of the draw-free work.
        for _ in 0..3 {
            if moving.is_empty() {
                break;
            }
            let mut moved = market.to_vec();
            for &input in &moving {
                // A move towards 0 keeps a correlation of 1 valid, and one up from 0 keeps a volatility so.
                let value = f64::from_word(market[input]);
                let step = PARTING * uneven_step(input, value);
                moved[input] = if value > 0.0 { value - step } else { value + step }.to_word();
            }
            match self.edges_between(market, &moved) {
                Some(edges) if edges.is_empty() => return moved,
                Some(edges) => {
                    let held = inputs_behind(self.pilot.graph(), edges);
                    moving.retain(|input| held.binary_search(input).is_err());
                }
                None => moving.retain(|&input| f64::from_word(market[input]) != 0.0),
            }
        }
        market.to_vec()
    }

    /// The moves of an input, each with its weight, for a difference with about this step.
    ///
    /// The difference is central unless that would reach across a jump or a failure of the draw-free work. If every
    /// difference would, the market lies on such a boundary, and has a warning of its own unless that does no harm.
    pub fn stencil(&self, market: &[Word], input: usize, step: f64) -> Vec<[f64; 2]> {
        let is_free = |step: f64| {
            let edges = self.edges_between(market, &bumped(market, input, step));
            edges.is_some_and(|edges| edges.is_empty())
        };
        let central = |step: f64| vec![[step, 0.5 / step], [-step, -0.5 / step]];
        let one_sided = |step: f64| vec![[0.0, -3.0 / step], [step / 2.0, 4.0 / step], [step, -1.0 / step]];
        let stencil = |step: f64| match (is_free(step), is_free(-step)) {
            (true, true) => Some(central(step)),
            (false, false) => None,
            (up, _) if is_free(if up { -step / 4.0 } else { step / 4.0 }) => None,
            (up, _) => Some(one_sided(if up { step } else { -step })),
        };
        halves(step).find_map(stencil).unwrap_or_else(|| central(step))
    }

    /// The step of a difference in an input that moves no jump. The units of an input near 0 are not known, so this and
    /// [`Crossings::difference_steps`] take it for a rate.
    pub fn plain_step(input: Word) -> f64 {
        (0.01 * f64::from_word(input).abs()).max(1e-4)
    }

    /// For a search for rows of the Hessian, the step in each row's input for a central difference of the jumps' terms.
    /// It takes the efforts of both orders. `inputs` gives the inputs of its graph for a market and a row.
    pub fn difference_steps(
        &self,
        (market, moments): (&[Word], Option<&Moments>),
        [first, effort]: [&Effort; 2],
        inputs: impl Fn(&[Word], usize) -> Vec<Word>,
    ) -> Vec<f64> {
        let rows = self.rows.as_deref().unwrap_or_default();
        let size = |row: usize| f64::from_word(market[row]).abs();
        let plain = |row: usize| Self::plain_step(market[row]);
        let Some(Ok(bound)) = rows.first().map(|&row| self.bind(&inputs(market, row), moments)) else {
            return rows.iter().map(|&row| plain(row)).collect();
        };
        self.with_workspace(|workspace| {
            let mut trial = Trial::new(&bound, workspace);
            let jumps = |edge: usize| effort.edges[edge].breaks && effort.edges[edge].class.is_some();
            let duties = duties(self, &effort.edges, jumps);
            let step = trial.step_for(&duties);
            trial.search(&duties, step, 256, Care::Usual);
            let size_of = |jumps: &[f64]| jumps[..self.outputs()].iter().map(|jump| jump.abs()).sum::<f64>();
            let sizes: Vec<f64> = workspace.found.jumps.chunks(self.watched()).map(size_of).collect();
            let mut normals_at = |market: &[Word], row: usize| {
                let bound = self.bind(&inputs(market, row), moments).ok()?;
                SlopeRunner::new(&bound).ok()?.normals(workspace).ok()
            };
            let step_for = |&row: &usize| {
                let normals = normals_at(market, row).unwrap_or_default();
                let mut speeds: Vec<f64> =
                    normals.iter().map(|Normal { length, speed }| (speed / length).powi(2)).collect();
                // A boundary's share of a second derivative grows with the square of its speed, and so does its bias.
                let shares: Vec<f64> = speeds.iter().zip(&sizes).map(|(speed, size)| speed * size).collect();
                // A search that needs extra work is noisy, and so is worth more bias.
                let usual =
                    SHIFT * first.boost.sqrt() / weighted_mean(speeds.iter().copied(), &shares).sqrt();
                speeds.retain(|speed| speed.is_finite());
                speeds.sort_by(|a, b| b.total_cmp(a));
                let longest =
                    speeds.get(speeds.len() / 20).map_or(usual, |fast| usual.min(MOST_SHIFT / fast.sqrt()));
                let mut is_mild = |step: f64| {
                    let moved = normals_at(&bumped(market, row, step), row).unwrap_or_default();
                    let stretches =
                        moved.iter().zip(&normals).map(|(moved, own)| (moved.length / own.length).ln());
                    weighted_mean(stretches, &sizes).abs() < STRETCH
                };
                let mut steps =
                    halves(longest.min((0.1 * size(row)).max(0.02))).take(4).filter(|_| longest.is_finite());
                steps.find(|&step| is_mild(step) && is_mild(-step)).unwrap_or(plain(row).min(longest))
            };
            rows.iter().map(step_for).collect()
        })
    }

    /// The draw-free edges that lie between two markets. They are missing if the draw-free work fails at the second, or
    /// stops being finite.
    fn edges_between(&self, market: &[Word], other: &[Word]) -> Option<Vec<ValueId>> {
        let [own, moved] =
            [market, other].map(|inputs| evaluate(&self.prologue, Path { inputs, ..Path::default() }));
        let is_finite = |word: &Word| f64::from_word(*word).is_finite();
        let stays_finite =
            own.outputs.iter().zip(&moved.outputs).all(|(own, moved)| !is_finite(own) || is_finite(moved));
        if moved.failure.is_some() || !stays_finite {
            return None;
        }
        let mut edges = self.edges().iter().filter(|edge| edge.role == Role::DrawFree).peekable();
        if edges.peek().is_none() {
            return Some(Vec::new());
        }
        let (graph, draws) = (self.pilot.graph(), &vec![0.0; self.slots()][..]);
        let values = [market, other].map(|inputs| evaluate(graph, Path { inputs, draws, seeds: &[] }).values);
        let level = |edge: &Edge, values: &[Word]| {
            let args = graph.args(edge.node);
            let operands = [args[0], args[args.len() - 1]].map(|arg| values[arg.index()]);
            edge.step.level(edge.step.position_on(operands, values[edge.node.index()])).to_bits()
        };
        Some(
            edges
                .filter(|edge| level(edge, &values[0]) != level(edge, &values[1]))
                .map(|edge| edge.node)
                .collect(),
        )
    }
}

/// A market with one input moved.
pub fn bumped(market: &[Word], input: usize, step: f64) -> Vec<Word> {
    let mut moved = market.to_vec();
    moved[input] = (f64::from_word(market[input]) + step).to_word();
    moved
}

fn halves(step: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(step), |step| Some(step / 2.0)).take(HALVINGS)
}

/// The mean of the finite values. It is NaN if they have no weight.
fn weighted_mean(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    let finite = values.zip(weights).filter(|(value, weight)| (value * **weight).is_finite());
    let (sum, total) =
        finite.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
    sum / total
}
