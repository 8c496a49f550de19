//! Finds comparisons that cut off a derivative, as those of a bisection do, or the test of an iteration that
//! starts on its root.
//!
//! The inputs are bumped up and down, once freely and once with the group's results frozen, which is what a
//! derivative sees. At a kink or a jump the two agree on at least one side. In a search they agree on
//! neither.

use aad_core::ir::{Graph, Op, Prim, Scalar, Type, Word};
use aad_core::jumps::{EdgeGroup, Role, Step, feeds};

use super::machine::{LANES, Row, Visit};
use super::{Pilot, uneven_step};

/// What each of a path's lanes does: the sign of its bump, and whether the group is frozen.
const VARIANTS: [(f64, bool); 5] = [(0.0, false), (1.0, false), (1.0, true), (-1.0, false), (-1.0, true)];
const PATHS_PER_BLOCK: usize = LANES / VARIANTS.len();
/// The relative bump for draw-free work, which a search of ten halvings can just follow.
const COARSE_BUMP: f64 = 1e-3;
/// On paths it is smaller, or a path would often meet two ordinary edges, one on each side.
const FINE_BUMP: f64 = 1e-5;
/// Fewer comparisons on a path than this are no search. A few are enough for an iteration that starts on its root.
const FEWEST_STEPS: usize = 3;
/// The share of a value's move that may be lost without remark.
const TOLERANCE: f64 = 0.02;

impl Pilot {
    /// Whether a group is part of a search at these inputs. `jumps` says whether the payoff was seen to jump there.
    pub fn is_search(&self, inputs: &[Word], group: &EdgeGroup, jumps: bool) -> bool {
        let graph = &self.graph;
        match (group.role, group.step) {
            (Role::DrawFree, _) => self.cut_paths(inputs, group, COARSE_BUMP, 1, &handed_on(graph)) > 0,
            (Role::Boundary, Step::Single(_)) if group.edges.len() < FEWEST_STEPS => false,
            (Role::Boundary, _) => {
                let mut outputs = vec![false; graph.len()];
                graph.output_nodes().into_iter().for_each(|id| outputs[graph.args(id)[0].index()] = true);
                let blocks = self.affordable(LANES, 4 * LANES) / LANES;
                // With thousands of true jumps on a path, the odd path does meet one on each side.
                let by_chance = if jumps { blocks * PATHS_PER_BLOCK / 4 } else { 1 };
                self.cut_paths(inputs, group, FINE_BUMP, blocks, &outputs) > by_chance
            }
            (Role::Fixed | Role::Stepwise, _) => false,
        }
    }

    /// On how many paths some `observed` value loses its derivative.
    fn cut_paths(
        &self,
        inputs: &[Word],
        group: &EdgeGroup,
        bump: f64,
        blocks: usize,
        observed: &[bool],
    ) -> usize {
        let variant = |lane: usize| VARIANTS[lane % VARIANTS.len()];
        let (mut machine, draws) = (self.machine(inputs), self.draws(LANES, 1.0));
        let mut cut = vec![false; blocks * PATHS_PER_BLOCK];
        for (block, cut) in cut.chunks_mut(PATHS_PER_BLOCK).enumerate() {
            let mut members = group.edges.iter().map(|&edge| self.edges.all[edge].node).peekable();
            let visit = |node: Visit<'_>| {
                if let Op::Input(index) = self.graph.op(node.id)
                    && (index as usize) < self.differentiable
                {
                    let value = f64::from_word(node.result[0]);
                    let step = bump * uneven_step(index as usize, value);
                    *node.result = std::array::from_fn(|lane| (value + variant(lane).0 * step).to_word());
                }
                if members.next_if_eq(&node.id).is_some() {
                    for lane in (0..LANES).filter(|&lane| variant(lane).1) {
                        node.result[lane] = frozen(group.step, &node, lane - lane % VARIANTS.len(), lane);
                    }
                }
                if observed[node.id.index()] {
                    cut.iter_mut().enumerate().for_each(|(path, cut)| *cut |= is_cut(node.result, path));
                }
            };
            let draw =
                |lane: usize, slot: usize| draws[block * PATHS_PER_BLOCK + lane / VARIANTS.len()][slot];
            machine.run(self.graph.len(), draw, visit);
        }
        cut.into_iter().filter(|&cut| cut).count()
    }
}

/// An edge's result on a lane, if it stayed on the level that it has on the lane `base`.
pub(super) fn frozen(step: Step, node: &Visit<'_>, base: usize, lane: usize) -> Word {
    let real = |row: &Row, lane: usize| f64::from_word(row[lane]);
    let [a, b, _] = node.args;
    match step {
        Step::Single(Prim::Copysign) => real(a, lane).copysign(real(b, base)).to_word(),
        Step::Stairs(Prim::Rem) => {
            (real(a, lane) - real(b, lane) * (real(a, base) / real(b, base)).trunc()).to_word()
        }
        _ => node.result[base],
    }
}

fn is_cut(row: &Row, path: usize) -> bool {
    let [base, up, frozen_up, down, frozen_down] =
        std::array::from_fn(|k| f64::from_word(row[path * VARIANTS.len() + k]));
    [(up, frozen_up), (down, frozen_down)].into_iter().all(|(free, frozen)| {
        let moved = (free - base).abs().max((frozen - base).abs());
        (free - frozen).abs() > TOLERANCE * moved + 1e-11 * base.abs()
    })
}

/// The draw-free reals that a path or an output reads.
fn handed_on(graph: &Graph) -> Vec<bool> {
    let (mut reaches, mut handed) = (vec![false; graph.len()], vec![false; graph.len()]);
    for id in graph.ids().rev() {
        let is_output = matches!(graph.op(id), Op::Output(_));
        if is_output || reaches[id.index()] {
            // A table has no value of its own, and hands on its entries.
            let hands_on = is_output || graph.varies(id) || (graph.op(id) == Op::Table && handed[id.index()]);
            for &arg in feeds(graph, id) {
                reaches[arg.index()] = true;
                handed[arg.index()] |= hands_on && !graph.varies(arg) && graph.ty(arg) == Type::Real;
            }
        }
    }
    handed
}
