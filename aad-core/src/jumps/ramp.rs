//! What one edge becomes on its ramp.

use super::blend::{Blender, RampShape, Soft};
use super::{Edge, Role, Step};
use crate::ir::{Algebra, Builder, Op, Prim, Type, ValueId};

/// How far above a comparison a floor or a cap is looked for.
const DEPTH: u32 = 8;

/// The values that every kind of edge is blended from. Those that its kind does not read are dropped later.
pub(super) struct Ramp {
    step: Step,
    shape: RampShape,
    operands: [ValueId; 2],
    /// The edge's result on those operands, with no ramp.
    abrupt: ValueId,
    /// The position of the nearest step, and how far the edge is above it.
    nearest: Option<ValueId>,
    gap: ValueId,
    ends: [ValueId; 2],
    inside: ValueId,
    /// Whether the weight is right off the ramp too, so that nothing need test where the gap is.
    is_level_outside: bool,
}

/// A rounding on its ramp.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    /// Its result, with no ramp.
    pub abrupt: ValueId,
    /// What an integer gains across the step: 1 or -1 on the ramp, and 0 off it.
    gain: ValueId,
    /// The weight of that other side.
    share: ValueId,
}

impl Rounding {
    /// The blend of the integer that `abrupt` is, or is cast to.
    pub fn around(self, ir: &mut Builder, base: ValueId) -> Soft {
        Soft::Either { base, other: ir.apply(Prim::IntAdd, &[base, self.gain]), share: self.share }
    }
}

impl Ramp {
    /// Takes the edge's exact operands and its blended ones, and declares the ramp's two inputs.
    pub fn new(
        ir: &mut Builder,
        shape: RampShape,
        edge: &Edge,
        [exact, operands]: [[ValueId; 2]; 2],
        abrupt: ValueId,
    ) -> Self {
        let has_one_side =
            operands[0] == operands[1] || operands.iter().any(|&operand| !ir.graph().varies(operand));
        let is_exposed = shape == RampShape::Cubic && edge.width.is_none() && has_one_side;
        let operands =
            operands.map(|operand| with_own_limits(ir, operand, if is_exposed { DEPTH } else { 0 }));
        let (step, position) = (edge.step, edge.step.position(ir, operands));
        let nearest = matches!(step, Step::Stairs(_)).then(|| step.nearest(ir, position));
        let gap = nearest.map_or(position, |nearest| ir.sub(position, nearest));
        let ends @ [low, high] = [(); 2].map(|()| ir.new_input(Type::Real));
        let (past_low, short_of_high) = (ir.apply(Prim::Lt, &[low, gap]), ir.apply(Prim::Lt, &[gap, high]));
        let mut inside = ir.and(past_low, short_of_high);
        if edge.role == Role::Stepwise {
            // Its ramp spans the values that the pilot saw. A rarer one between them is not on it.
            let exact = step.position(ir, exact);
            let is_carried = ir.apply(Prim::Ne, &[position, exact]);
            inside = ir.and(inside, is_carried);
        }
        let is_level_outside = shape != RampShape::Linear
            && edge.role != Role::Stepwise
            && matches!(step, Step::Single(Prim::Lt | Prim::Le | Prim::Beats) | Step::Stairs(Prim::Floor));
        Self { step, shape, operands, abrupt, nearest, gap, ends, inside, is_level_outside }
    }

    /// The weight of a comparison.
    pub fn mask(&self, ir: &mut Builder) -> ValueId {
        if self.is_level_outside && self.step == Step::Single(Prim::Le) {
            // Equal infinities have a NaN for a gap, which would count as false.
            let (differ, zero) = (ir.apply(Prim::Ne, &self.operands), ir.real(0.0));
            let gap = ir.select(differ, self.gap, zero);
            return self.weight_at(ir, gap);
        }
        let weight = self.weight_at(ir, self.gap);
        let abrupt = Blender { ir, shape: self.shape }.weight(Soft::Hard(self.abrupt));
        self.on_ramp_else(ir, weight, abrupt)
    }

    /// The blend of a rounding to a real, of a share, or of a `copysign`.
    pub fn real(&self, ir: &mut Builder) -> ValueId {
        let weight = self.weight_at(ir, self.gap);
        let blend = if let Some(nearest) = self.nearest {
            let below = ir.with_real(Prim::Sub, nearest, 1.0);
            let level = ir.add(below, weight);
            self.step.at_level(ir, self.operands, level)
        } else if self.step.tolerates_ties() {
            self.level_at_a_tie(ir, weight)
        } else {
            let (twice, size) = (ir.add(weight, weight), ir.apply(Prim::Abs, &[self.operands[0]]));
            let sign = ir.with_real(Prim::Sub, twice, 1.0);
            ir.mul(sign, size)
        };
        self.on_ramp_else(ir, blend, self.abrupt)
    }

    /// For an edge whose results are whole numbers.
    pub fn rounding(&self, ir: &mut Builder) -> Rounding {
        let (weight, above) = (self.weight_at(ir, self.gap), ir.real_with(Prim::Le, 0.0, self.gap));
        let rises = self.step.rises_across(ir, self.operands[0], above);
        let ([up, down, level], zero) = ([1, -1, 0].map(|gain| ir.int(gain)), ir.real(0.0));
        let rest = ir.real_with(Prim::Sub, 1.0, weight);
        let (gain, share) = (ir.select(rises, up, down), ir.select(above, rest, weight));
        let (gain, share) = (ir.select(self.inside, gain, level), ir.select(self.inside, share, zero));
        Rounding { abrupt: self.abrupt, gain, share }
    }

    /// A tie has the ramp's own weight, or else a step would be left there. It has no slope, so that operands which are
    /// equal only at this market keep their halves.
    fn level_at_a_tie(&self, ir: &mut Builder, weight: ValueId) -> ValueId {
        let [zero, half] = [0.0, 0.5].map(|value| ir.real(value));
        let (has_span, at_zero) = (ir.apply(Prim::Lt, &self.ends), self.weight_at(ir, zero));
        let (is_tie, tied) = (ir.apply(Prim::Eq, &self.operands), ir.select(has_span, at_zero, half));
        ir.select(is_tie, tied, weight)
    }

    fn weight_at(&self, ir: &mut Builder, gap: ValueId) -> ValueId {
        Blender { ir, shape: self.shape }.climb(gap, self.ends, self.step.ties_go_up())
    }

    fn on_ramp_else(&self, ir: &mut Builder, blend: ValueId, abrupt: ValueId) -> ValueId {
        if self.is_level_outside { blend } else { ir.select(self.inside, blend, abrupt) }
    }
}

/// The same function of one value of the path, with the ramp's own copy of each floor and cap in it.
///
/// The tangent of a copy gets no ramp. It needs none, since this ramp keeps clear of the paths that pile up there. And
/// it must have none: in `x.max(0.0) > 0.0` that would scale down the whole slope of this one.
fn with_own_limits(ir: &mut Builder, id: ValueId, depth: u32) -> ValueId {
    let graph = ir.graph();
    let (op, mut args) = (graph.op(id), graph.args(id).to_vec());
    let is_arithmetic = matches!(op, Op::Prim(prim) if !prim.has_steps()) && graph.ty(id) == Type::Real;
    let varying: Vec<usize> = (0..args.len()).filter(|&k| graph.varies(args[k])).collect();
    let (&[k], true, 1..) = (&varying[..], is_arithmetic, depth) else { return id };
    let inner = with_own_limits(ir, args[k], depth - 1);
    let is_changed = std::mem::replace(&mut args[k], inner) != inner;
    if is_changed || matches!(op, Op::Prim(prim) if prim.is_limit()) { ir.node(op, &args) } else { id }
}
