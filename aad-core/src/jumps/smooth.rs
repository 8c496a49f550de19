//! Turns chosen edges into ramps, and everything that depends on them into blends.
//!
//! Invariant: a path that is on no ramp computes what it did, so ramps of no width give the pathwise Greeks.
//! Invariant: traps and skipped draws follow the exact payoff alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::blend::{Blender, RampShape, Soft};
use super::facts::Facts;
use super::ramp::{Ramp, Rounding};
use super::{Edge, Edges, Role, Step};
use crate::ir::{Algebra, Graph, Op, Prim, Type, ValueId};
use crate::passes::{Rewrite, simplify};

/// What the outputs of a smoothed graph hold. Either way their derivatives are the blend's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outputs {
    /// The exact payoff's values.
    Exact,
    /// The blend's own values. The graph has no traps.
    Blended,
}

/// A graph with ramps.
pub struct Smoothed {
    /// It has two more inputs for each ramp: the gaps at which the ramp starts and ends, on either side of 0.
    pub graph: Graph,
    /// For each ramp, its place among the edges.
    pub ramps: Vec<usize>,
}

/// Gives a ramp to each edge of the `chosen` groups, and to each edge that moves in steps with those.
pub fn smooth(graph: &Graph, edges: &Edges, chosen: &[bool], shape: RampShape, outputs: Outputs) -> Smoothed {
    let mut pass = Pass {
        shape,
        soft: vec![None; graph.len()],
        ladders: FxHashMap::default(),
        roundings: FxHashMap::default(),
        compared: edges.upstream_of(graph, chosen),
    };
    let mut ramps = Vec::new();
    let mut pending = edges.all.iter().enumerate().peekable();
    let mut rewrite = Rewrite::new(graph);
    rewrite.each(|rewrite, id| {
        let edge = pending.next_if(|(_, edge)| edge.node == id);
        match (graph.op(id), edge) {
            (Op::Output(_), _) => pass.output(rewrite, id, outputs),
            (op, _) if op.is_effect() && outputs == Outputs::Blended => {}
            (op, _) if op.is_effect() => rewrite.copy(id),
            (Op::Prim(Prim::ToInt), _) if pass.roundings.contains_key(&graph.args(id)[0]) => {
                pass.cast(rewrite, id);
            }
            (_, Some((place, edge))) if chosen[edge.group] || pass.follows(graph, edge) => {
                ramps.push(place);
                pass.ramp(rewrite, edge);
            }
            _ => pass.node(rewrite, id),
        }
    });
    Smoothed { graph: simplify(&rewrite.new.finish()), ramps }
}

/// Choices, each the `no` of the next, of which at most one holds: the early returns of a function.
///
/// Blending each with the last would leak the innermost value into paths that never return it. Adding up
/// each one's share does not.
#[derive(Clone, Copy)]
struct Ladder {
    /// The innermost `no`.
    foot: ValueId,
    /// Where this holds, no choice below the top one does.
    guard: Option<ValueId>,
}

struct Pass {
    shape: RampShape,
    /// `None` where it is the exact value.
    soft: Vec<Option<Soft>>,
    /// The ladder that each blended choice of reals is the top of.
    ladders: FxHashMap<ValueId, Ladder>,
    /// The roundings that have a ramp, and a real for a result.
    roundings: FxHashMap<ValueId, Rounding>,
    /// The nodes that a chosen edge depends on.
    compared: Vec<bool>,
}

impl Pass {
    fn value(&self, rewrite: &Rewrite<'_>, id: ValueId) -> Soft {
        self.soft[id.index()].unwrap_or_else(|| Soft::Hard(rewrite.value(id)))
    }

    fn real(&self, rewrite: &Rewrite<'_>, id: ValueId) -> ValueId {
        let Soft::Hard(real) = self.value(rewrite, id) else { panic!("a blended real is a real") };
        real
    }

    fn reads_blend(&self, graph: &Graph, id: ValueId) -> bool {
        graph.args(id).iter().any(|arg| self.soft[arg.index()].is_some())
    }

    /// Whether a ramp upstream would carry this edge across its step, and so leave a jump in the blend.
    fn follows(&self, graph: &Graph, edge: &Edge) -> bool {
        let can_cross = edge.role == Role::Stepwise || (edge.role == Role::Fixed && !edge.step.is_equality());
        can_cross && self.reads_blend(graph, edge.node)
    }

    fn node(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId) {
        let graph = rewrite.old;
        rewrite.copy(id);
        if !self.reads_blend(graph, id) {
            return;
        }
        let args: SmallVec<[Soft; 4]> = graph.args(id).iter().map(|&arg| self.value(rewrite, arg)).collect();
        let all_hard = args.iter().all(|arg| matches!(arg, Soft::Hard(_)));
        let foot = self.foot(graph, id).map(|foot| self.real(rewrite, foot));
        let mut blender = Blender { ir: rewrite.new.on_ramp(), shape: self.shape };
        self.soft[id.index()] = match (graph.op(id), &args[..], foot) {
            (Op::NoSmooth, ..) => None,
            (Op::RampWidth, &[weight @ Soft::Weight(_), _], _) => Some(weight),
            (_, &[Soft::Weight(weight), Soft::Hard(yes), Soft::Hard(no)], Some(foot)) => {
                Some(Soft::Hard(blender.mix(weight, [yes, no, foot])))
            }
            (Op::Table, ..) if !all_hard => Some(blender.table(graph.ty(id), &args)),
            (op @ (Op::Prim(_) | Op::Gather), ..) if !all_hard => Some(blender.apply(op, &args)),
            _ => {
                let args: SmallVec<[ValueId; 4]> = args.iter().map(|&arg| blender.harden(arg)).collect();
                rewrite.new.copy(graph, id, &args).map(Soft::Hard)
            }
        };
    }

    /// If a node is a blended choice of reals, puts it on a ladder and gives what it replaces: that ladder's
    /// foot, as it is where the choice holds.
    fn foot(&mut self, graph: &Graph, id: ValueId) -> Option<ValueId> {
        let (Op::Prim(Prim::Select), Type::Real, &[mask, _, no]) =
            (graph.op(id), graph.ty(id), graph.args(id))
        else {
            return None;
        };
        let Some(Soft::Weight(_)) = self.soft[mask.index()] else { return None };
        let higher = self.ladders.get(&no).and_then(|&Ladder { foot, guard }| {
            let excludes_all = |mask: &ValueId| {
                let facts = Facts::given(graph, *mask, true);
                facts.imply(graph, graph.args(no)[0], false)
                    && guard.is_none_or(|guard| facts.imply(graph, guard, true))
            };
            // In `still_running && leaves_now`, the first half is what the next choice will imply.
            let halves = if graph.op(mask) == Op::Prim(Prim::And) { graph.args(mask) } else { &[] };
            let guard = halves.iter().copied().chain([mask]).find(excludes_all)?;
            Some(Ladder { foot, guard: Some(guard) })
        });
        let ladder = higher.unwrap_or(Ladder { foot: no, guard: None });
        self.ladders.insert(id, ladder);
        // A state that a later ramp compares is left to lag, since a full swing there makes that ramp noisy.
        let resolved = || Facts::given(graph, mask, true).resolve(graph, ladder.foot);
        Some(if self.compared[id.index()] { ladder.foot } else { resolved() })
    }

    fn ramp(&mut self, rewrite: &mut Rewrite<'_>, edge: &Edge) {
        let (graph, Edge { node, step, .. }) = (rewrite.old, *edge);
        let (op, args) = (graph.op(node), graph.args(node));
        let pair = [args[0], args[args.len() - 1]];
        let (exact, blended) = (pair.map(|arg| rewrite.value(arg)), pair.map(|arg| self.real(rewrite, arg)));
        let result = rewrite.new.on_ramp().node(op, &exact[..args.len()]);
        rewrite.set(node, result);

        let ir = &mut rewrite.new;
        let abrupt = ir.node(op, &blended[..args.len()]);
        let ramp = Ramp::new(ir, self.shape, edge, [exact, blended], abrupt);
        self.soft[node.index()] = Some(match graph.ty(node) {
            Type::Mask => Soft::Weight(ramp.mask(ir)),
            Type::Int => ramp.rounding(ir).around(ir, abrupt),
            Type::Real => Soft::Hard(ramp.real(ir)),
        });
        if matches!(step, Step::Stairs(prim) if !matches!(prim, Prim::Rem | Prim::ToInt)) {
            self.roundings.insert(node, ramp.rounding(ir));
        }
    }

    /// The cast in `x.floor() as usize`, which keeps the rounding's ramp.
    fn cast(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId) {
        rewrite.copy(id);
        let (rounding, ir) = (self.roundings[&rewrite.old.args(id)[0]], rewrite.new.on_ramp());
        let base = ir.apply(Prim::ToInt, &[rounding.abrupt]);
        self.soft[id.index()] = Some(rounding.around(ir, base));
    }

    fn output(&self, rewrite: &mut Rewrite<'_>, id: ValueId, outputs: Outputs) {
        let arg = rewrite.old.args(id)[0];
        let (exact, blended) = (rewrite.value(arg), self.real(rewrite, arg));
        let ir = &mut rewrite.new;
        let value = if outputs == Outputs::Blended || exact == blended {
            blended
        } else {
            // This is `exact - 0` with the slopes of `blended`.
            let [exact, stopped] = [exact, blended].map(|real| ir.node(Op::StopGradient, &[real]));
            let nothing = ir.sub(stopped, blended);
            ir.sub(exact, nothing)
        };
        ir.effect(rewrite.old.op(id), &[value]);
    }
}
