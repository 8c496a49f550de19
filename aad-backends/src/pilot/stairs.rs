//! Finds a staircase that no draw smooths: a draw-free comparison or rounding that comes out differently in the
//! iterations of a loop, and at which an output jumps.
//!
//! The market stands on one tread. The inputs are moved up and down to the nearest point at which a change of the
//! group's outcome changes an output, and a bracket is closed around that point. As the bracket shrinks, the gap
//! across it shrinks too at a kink, and at a stair it stays. Only the nearest points count, since a solver that is
//! sound at the market may diverge far from it.
//!
//! The kinks of a formula are the stairs of its tangent, so the same search on that graph finds them.

use std::collections::{HashMap, HashSet};

use aad_core::ir::{Op, Prim, Scalar, Type, Word};
use aad_core::jumps::{EdgeGroup, Role, Step};

use super::machine::{LANES, Visit};
use super::search::frozen;
use super::{Pilot, uneven_step};

/// How many points a sweep has. Each takes two lanes.
const POINTS: usize = LANES / 2;
/// The farthest move, in uneven steps. It is wide enough to reach the next of a few dates.
const REACH: f64 = 0.6;
/// Each point of the first sweep is this many times as far from the market as the one before.
const GROWTH: f64 = 2.5;
/// After this many sweeps inside a bracket, even the gap at a square root's cusp is below [`SMALLEST_STAIR`].
const ZOOMS: usize = 6;
/// A stair counts if it is this share of the output's whole move over the tread. A converged solver's is far less.
const SMALLEST_STAIR: f64 = 0.005;
/// The same for a slope. It is larger, so that the knots of a nearly straight curve raise no alarm.
const SMALLEST_KINK: f64 = 0.05;
/// A gap below this share of the output could be rounding.
const ROUNDING: f64 = 1e-10;
/// The tangent of a lone `clamp` has up to this many comparisons.
const LONE_KINK: usize = 6;
/// How many nodes, times groups and paths, may be searched. Each takes about ten sweeps.
const BUDGET: usize = 500_000;

/// A group of edges that makes a staircase.
pub struct Staircase {
    /// Its place among the pilot's groups.
    pub group: usize,
    /// For each output, whether the group reaches it and was not seen to leave it continuous.
    pub outputs: Vec<bool>,
}

/// One group on one path, and a direction in which the market moves.
struct Walk<'a> {
    pilot: &'a Pilot,
    inputs: &'a [Word],
    group: &'a EdgeGroup,
    /// The inputs that move, ascending.
    moved: &'a [usize],
    draws: &'a [f64],
}

/// The stretch between two neighbouring points of a sweep.
struct Bracket {
    ends: [f64; 2],
    /// The outputs at each end.
    values: [Vec<f64>; 2],
    /// The outputs at the far end, if the group keeps its outcomes from the near one.
    held: Vec<f64>,
}

impl Pilot {
    /// The staircases at a market. If `rows` has inputs, the graph is a tangent along them, and they alone move.
    pub fn staircases(&self, inputs: &[Word], rows: &[usize]) -> Vec<Staircase> {
        let (graph, edges) = (self.graph(), self.edges());
        let mut groups = self.repeated_groups(inputs, !rows.is_empty());
        let trials = (BUDGET / graph.len()).max(4);
        // A staircase has many copies, so those groups go first if the budget does not reach to all.
        groups.sort_by_key(|&(group, distinct)| (std::cmp::Reverse(distinct), group));
        groups.truncate(trials);
        let paths =
            if graph.signature().draws == 0 { 1 } else { (trials / groups.len().max(1)).clamp(2, LANES) };
        let draws = self.draws(LANES, 1.0);
        let judge = |(index, distinct): (usize, usize)| {
            let group = &edges.groups[index];
            let mut moved = edges.inputs_of(graph, index);
            moved.retain(|input| *input < self.differentiable && (rows.is_empty() || rows.contains(input)));
            let walks =
                draws[..paths].iter().map(|draws| Walk { pilot: self, inputs, group, moved: &moved, draws });
            // The first path on which the group matters decides.
            let (tread, jumps) = walks.into_iter().find_map(|walk| walk.judge(!rows.is_empty()))?;
            // A loop makes a stair with each comparison. A search makes far more, and has a warning of its own.
            let is_search = || tread * (distinct as f64) < 0.01 && self.is_search(inputs, group, false);
            (jumps.contains(&Some(true)) && !is_search()).then(|| {
                let reached = edges.outputs_of(graph, index).into_iter().zip(jumps);
                Staircase {
                    group: index,
                    outputs: reached.map(|(is, jumps)| is && jumps != Some(false)).collect(),
                }
            })
        };
        groups.into_iter().filter_map(judge).collect()
    }

    /// The draw-free groups whose outcome differs between their copies, each with its number of distinct positions.
    /// A lone rounding counts if a loop compares its counter with it, or if it picks the cell that a slope comes from.
    fn repeated_groups(&self, inputs: &[Word], of_slopes: bool) -> Vec<(usize, usize)> {
        let (graph, edges) = (self.graph(), self.edges());
        let mut pending = edges.all.iter().filter(|edge| edge.role == Role::DrawFree).peekable();
        let mut positions = vec![HashSet::new(); edges.groups.len()];
        let mut is_repeated = vec![false; edges.groups.len()];
        let mut first_outcomes = HashMap::new();
        let mut rounding_behind: Vec<Option<usize>> = vec![None; graph.len()];
        let visit = |node: Visit<'_>| {
            let id = node.id;
            let mut note = |group: usize, site, outcome: Word| {
                is_repeated[group] |= *first_outcomes.entry((group, site)).or_insert(outcome) != outcome;
            };
            if let Some(edge) = pending.next_if(|edge| edge.node == id) {
                let position = edge.step.position_on(node.operands(0), node.result[0]);
                positions[edge.group].insert(position.to_word());
                note(edge.group, None, (edge.step.level(position) + 0.0).to_word());
                rounding_behind[id.index()] = matches!(edge.step, Step::Stairs(_)).then_some(edge.group);
            } else if !graph.varies(id) {
                let behind = graph.args(id).iter().find_map(|arg| rounding_behind[arg.index()]);
                match (behind, graph.op(id)) {
                    (Some(group), Op::Prim(Prim::Lt | Prim::Le | Prim::IntLt | Prim::IntEq)) => {
                        note(group, Some(graph.site(id)), node.result[0]);
                    }
                    _ if graph.ty(id) != Type::Mask => rounding_behind[id.index()] = behind,
                    _ => {}
                }
            }
        };
        self.machine(inputs).run(graph.len(), |_, _| 0.0, visit);
        let counts = |&(index, group): &(usize, &EdgeGroup)| match group.step {
            Step::Stairs(_) if of_slopes => group.role == Role::DrawFree,
            _ => is_repeated[index] && (!of_slopes || group.edges.len() > LONE_KINK),
        };
        edges
            .groups
            .iter()
            .enumerate()
            .filter(counts)
            .map(|(index, _)| (index, positions[index].len()))
            .collect()
    }
}

impl Walk<'_> {
    /// The width of the tread, and for each output that the group changes at its ends, whether it jumps there. It is
    /// `None` if the group changes nothing within reach.
    fn judge(&self, of_slopes: bool) -> Option<(f64, Vec<Option<bool>>)> {
        let outwards = |k: usize| if k == 0 { 0.0 } else { REACH / GROWTH.powi((POINTS - 1 - k) as i32) };
        let sides = [1.0, -1.0].map(|sign| self.sweep(std::array::from_fn(|k| sign * outwards(k))));
        let [Some((base, up)), Some((_, down))] = sides else { return None };
        // One kink leaves the curvature on either side of it as it is.
        if [&up, &down].into_iter().filter(|side| side.matters()).count() <= usize::from(of_slopes) {
            return None;
        }
        let least = |output: usize| {
            let moved: f64 =
                [&up, &down].map(|side| (side.values[1][output] - base[output]).abs()).iter().sum();
            (if of_slopes { SMALLEST_KINK } else { SMALLEST_STAIR } * moved)
                .max(ROUNDING * base[output].abs())
        };
        // A tangent's graph has the values first. Their jumps are found on the payoff's own graph.
        let judged = if of_slopes { base.len() / 2 } else { 0 }..base.len();
        let least: Vec<f64> = (0..base.len()).map(least).collect();
        let jumps_in = |bracket: &Bracket| -> Vec<usize> {
            judged.clone().filter(|&output| bracket.gap(output) > least[output]).collect()
        };
        let is_felt =
            |output: usize| [&up, &down].iter().any(|side| side.held[output] != side.values[1][output]);
        let mut jumps: Vec<Option<bool>> =
            (0..base.len()).map(|output| is_felt(output).then_some(false)).collect();
        let tread = up.ends[1] - down.ends[1];
        for mut bracket in [up, down] {
            for _ in 0..ZOOMS {
                if !jumps_in(&bracket).is_empty() {
                    let [near, far] = bracket.ends;
                    let inside = |k: usize| near + (far - near) * k as f64 / (POINTS - 1) as f64;
                    (_, bracket) = self.sweep(std::array::from_fn(inside))?;
                }
            }
            jumps_in(&bracket).into_iter().for_each(|output| jumps[output] = Some(true));
        }
        Some((tread, jumps))
    }

    /// The outputs at the first point, and the first bracket in which the group matters, or else the last one before
    /// the payoff fails.
    fn sweep(&self, points: [f64; POINTS]) -> Option<(Vec<f64>, Bracket)> {
        let (graph, edges) = (self.pilot.graph(), self.pilot.edges());
        let mut members = self.group.edges.iter().map(|&edge| edges.all[edge].node).peekable();
        let visit = |node: Visit<'_>| {
            if let Op::Input(index) = graph.op(node.id)
                && self.moved.binary_search(&(index as usize)).is_ok()
            {
                let value = f64::from_word(node.result[0]);
                let step = uneven_step(index as usize, value);
                *node.result = std::array::from_fn(|lane| (value + points[lane / 2] * step).to_word());
            }
            // Each odd lane keeps the outcomes of the point before.
            if members.next_if_eq(&node.id).is_some() {
                for lane in (3..LANES).step_by(2) {
                    node.result[lane] = frozen(self.group.step, &node, lane - 3, lane);
                }
            }
        };
        let mut machine = self.pilot.machine(self.inputs);
        machine.run(graph.len(), |_, slot| self.draws[slot], visit);
        let bracket = |k: usize| Bracket {
            ends: [points[k - 1], points[k]],
            values: [machine.outputs(2 * k - 2), machine.outputs(2 * k)],
            held: machine.outputs(2 * k + 1),
        };
        let sound = (1..POINTS).map(bracket).take_while(|each| each.values[1].iter().all(|x| x.is_finite()));
        let chosen = sound.reduce(|first, next| if first.matters() { first } else { next })?;
        Some((machine.outputs(0), chosen))
    }
}

impl Bracket {
    fn matters(&self) -> bool {
        self.held != self.values[1]
    }

    /// How far an output moves across the bracket, as far as the group is the cause. Holding the group alone would not
    /// do, since another line may test the same boundary and make up the difference.
    fn gap(&self, output: usize) -> f64 {
        let [near, far] = self.values.each_ref().map(|values| values[output]);
        (far - near).abs().min((far - self.held[output]).abs())
    }
}
