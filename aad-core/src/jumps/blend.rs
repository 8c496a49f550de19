//! Arithmetic on masks and integers that may lie between their values.
//!
//! Invariant: where every weight is 0 or 1 and every offset 0, each result has the bits of the exact
//! operation, whatever the arm that is not taken holds. In between it moves continuously, so that its slope
//! across a ramp adds up to the jump.

use smallvec::SmallVec;

use crate::ir::{Algebra, Builder, Op, Prim, Type, ValueId};

/// A cubic ramp is narrowed by half this share, so that no rounding, even in single precision, puts its ends on it.
/// Many paths may lie exactly there.
const MARGIN: f64 = 1.0 / 32768.0;
/// The steepness of a cubic ramp that has no width. Single precision can hold it.
const SHEER: f64 = 1e36;

/// The shape of a ramp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RampShape {
    /// A straight line, which gives first derivatives the least variance for their bias.
    Linear,
    /// A cubic with no slope at either end, which can be differentiated twice.
    Cubic,
    /// A cubic that overshoots a little at both ends, so that its bias is of the fourth order in its width.
    Overshooting,
}

/// A value in the smoothed payoff.
#[derive(Clone, Copy, Debug)]
pub(super) enum Soft {
    /// An ordinary value of the original's type.
    Hard(ValueId),
    /// A mask, as a real that is 0 for false and 1 for true.
    Weight(ValueId),
    /// An integer plus a real. Keeping them apart keeps large integers exact.
    Between { base: ValueId, offset: ValueId },
    /// An integer that is a real `share` of the way from `base` to `other`, which equals it off the ramp.
    /// Working on both ends is cheaper than finding them again for each operation.
    Either { base: ValueId, other: ValueId, share: ValueId },
}

pub(super) struct Blender<'a> {
    pub ir: &'a mut Builder,
    pub shape: RampShape,
}

impl Blender<'_> {
    /// The weight at a gap, on a ramp from the gap `low` to `high`. A straight ramp runs on beyond them. A cubic
    /// one is exactly 0 and 1 from there on, and 0 at a NaN; with no width it climbs within 3e-36 of 0, on the
    /// side that `ties_go_up` leaves free.
    pub fn climb(&mut self, gap: ValueId, [low, high]: [ValueId; 2], ties_go_up: bool) -> ValueId {
        let ir = &mut *self.ir;
        let span = ir.sub(high, low);
        let has_span = ir.real_with(Prim::Lt, 0.0, span);
        let or_else = |ir: &mut Builder, value, otherwise: f64| {
            let otherwise = ir.real(otherwise);
            ir.select(has_span, value, otherwise)
        };
        if self.shape == RampShape::Linear {
            let slope = ir.real_with(Prim::Div, 1.0, span);
            let (slope, climbed) = (or_else(ir, slope, 0.0), ir.sub(gap, low));
            return ir.mul(climbed, slope);
        }
        let (scale, ends) = (ir.real_with(Prim::Div, 2.0 + MARGIN, span), ir.add(low, high));
        let (scale, middle) = (or_else(ir, scale, SHEER), ir.with_real(Prim::Mul, ends, 0.5));
        let middle = or_else(ir, middle, if ties_go_up { -2.0 } else { 2.0 } / SHEER);
        let centred = ir.sub(gap, middle);
        let scaled = ir.mul(centred, scale);
        self.cubic(scaled)
    }

    /// The weight on a ramp from -1 to 1.
    fn cubic(&mut self, x: ValueId) -> ValueId {
        let prim = if self.shape == RampShape::Cubic { Prim::Cubic } else { Prim::Overshoot };
        let height = self.ir.apply(prim, &[x]);
        self.ir.with_real(Prim::Add, height, 0.5)
    }

    /// A mask as a real.
    pub fn weight(&mut self, mask: Soft) -> ValueId {
        match mask {
            Soft::Hard(mask) => {
                let (one, zero) = (self.ir.real(1.0), self.ir.real(0.0));
                self.ir.select(mask, one, zero)
            }
            Soft::Weight(weight) => weight,
            Soft::Between { .. } | Soft::Either { .. } => panic!("an integer is no mask"),
        }
    }

    /// The nearest thing of the original's type. A mask holds wherever it has any weight.
    pub fn harden(&mut self, value: Soft) -> ValueId {
        match value {
            Soft::Hard(value) | Soft::Between { base: value, .. } | Soft::Either { base: value, .. } => value,
            Soft::Weight(weight) => self.ir.with_real(Prim::Ne, weight, 0.0),
        }
    }

    /// A primitive or a gather, of which some operand is not hard.
    pub fn apply(&mut self, op: Op, args: &[Soft]) -> Soft {
        if let Some(result) = self.at_both_ends(op, args) {
            return result;
        }
        let between = |&arg: &Soft| match arg {
            Soft::Either { .. } => {
                let (base, offset) = self.parts(arg);
                Soft::Between { base, offset }
            }
            _ => arg,
        };
        let args: SmallVec<[Soft; 3]> = args.iter().map(between).collect();
        self.on_weights_and_offsets(op, &args)
    }

    /// The result, if the only operands that are not hard lie between two integers on one ramp.
    fn at_both_ends(&mut self, op: Op, args: &[Soft]) -> Option<Soft> {
        let mut shared = None;
        let ends = |arg: &Soft| match *arg {
            Soft::Hard(value) => Some((value, value)),
            Soft::Either { base, other, share } if *shared.get_or_insert(share) == share => {
                Some((base, other))
            }
            _ => None,
        };
        let (bases, others): (Vec<_>, Vec<_>) = args.iter().map(ends).collect::<Option<_>>()?;
        let share = shared?;
        let (base, other) = (self.ir.node(op, &bases), self.ir.node(op, &others));
        Some(match self.ir.graph().ty(base) {
            _ if base == other => Soft::Hard(base),
            Type::Int => Soft::Either { base, other, share },
            Type::Mask => {
                let ends = [base, other].map(|mask| self.weight(Soft::Hard(mask)));
                Soft::Weight(self.towards(ends, share, true))
            }
            Type::Real => Soft::Hard(self.towards([base, other], share, op == Op::Prim(Prim::ToReal))),
        })
    }

    /// A share of the way from one real to another, or the first if they are not both finite.
    fn towards(&mut self, [base, other]: [ValueId; 2], share: ValueId, are_finite: bool) -> ValueId {
        let mut fall = self.ir.sub(base, other);
        if !are_finite {
            let (is_finite, zero) = (self.is_finite(fall), self.ir.real(0.0));
            fall = self.ir.select(is_finite, fall, zero);
        }
        let fallen = self.ir.mul(share, fall);
        self.ir.sub(base, fallen)
    }

    fn is_finite(&mut self, real: ValueId) -> ValueId {
        let size = self.ir.apply(Prim::Abs, &[real]);
        self.ir.with_real(Prim::Lt, size, f64::INFINITY)
    }

    fn on_weights_and_offsets(&mut self, op: Op, args: &[Soft]) -> Soft {
        use Prim::*;
        match (op, args) {
            (Op::Prim(Not), &[a]) => Soft::Weight(self.complement(a)),
            (Op::Prim(And), &[a, b]) => Soft::Weight(self.both(a, b)),
            (Op::Prim(Or), &[a, b]) => {
                let (a, b) = (self.negate(a), self.negate(b));
                let neither = self.both(a, b);
                Soft::Weight(self.complement(Soft::Weight(neither)))
            }
            (Op::Prim(Xor), &[a, b]) => {
                let not_b = self.negate(b);
                self.choose(a, not_b, b)
            }
            (Op::Prim(Select), &[mask, yes, no]) => self.choose(mask, yes, no),
            (Op::Prim(prim @ (IntAdd | IntSub)), &[a, b]) => {
                let ((a, a_offset), (b, b_offset)) = (self.parts(a), self.parts(b));
                let offset = self.ir.apply(if prim == IntAdd { Add } else { Sub }, &[a_offset, b_offset]);
                Soft::Between { base: self.ir.apply(prim, &[a, b]), offset }
            }
            (Op::Prim(ToReal), &[Soft::Between { base, offset }]) => {
                let whole = self.ir.apply(ToReal, &[base]);
                Soft::Hard(self.ir.add(whole, offset))
            }
            (Op::Gather, &[Soft::Weight(table), Soft::Hard(index)]) => {
                Soft::Weight(self.ir.node(op, &[table, index]))
            }
            (Op::Gather, &[Soft::Between { base, offset }, Soft::Hard(index)]) => Soft::Between {
                base: self.ir.node(op, &[base, index]),
                offset: self.ir.node(op, &[offset, index]),
            },
            _ => self.interpolate(op, args),
        }
    }

    /// A table of masks or of integers.
    pub fn table(&mut self, ty: Type, entries: &[Soft]) -> Soft {
        if ty == Type::Mask {
            let weights: Vec<ValueId> = entries.iter().map(|&entry| self.weight(entry)).collect();
            return Soft::Weight(self.ir.node(Op::Table, &weights));
        }
        let (bases, offsets): (Vec<_>, Vec<_>) = entries.iter().map(|&entry| self.parts(entry)).unzip();
        Soft::Between { base: self.ir.node(Op::Table, &bases), offset: self.ir.node(Op::Table, &offsets) }
    }

    /// `yes` at a weight of 1, `no` at 0, and `no + weight * (yes - from)` in between. An arm that is not
    /// finite cannot be blended, and the choice then stays abrupt.
    pub fn mix(&mut self, weight: ValueId, [yes, no, from]: [ValueId; 3]) -> ValueId {
        let [one, zero] = [1.0, 0.0].map(|value| self.ir.real(value));
        if [yes, no, from] == [one, zero, zero] {
            return weight;
        }
        let rise = self.ir.sub(yes, from);
        let (is_finite, ir) = (self.is_finite(rise), &mut *self.ir);
        let leans = ir.real_with(Prim::Le, 0.5, weight);
        let (started, unfinished) =
            (ir.with_real(Prim::Ne, weight, 0.0), ir.with_real(Prim::Ne, weight, 1.0));
        let partial = ir.and(started, unfinished);
        let blends = ir.and(partial, is_finite);
        // Cleared before the product, so that the reverse sweep meets no NaN either.
        let rise = ir.select(blends, rise, zero);
        let share = ir.mul(weight, rise);
        let (blended, chosen) = (ir.add(no, share), ir.select(leans, yes, no));
        ir.select(blends, blended, chosen)
    }

    fn choose(&mut self, mask: Soft, yes: Soft, no: Soft) -> Soft {
        let pick = |this: &mut Self, yes, no| match mask {
            Soft::Weight(weight) => this.mix(weight, [yes, no, no]),
            _ => {
                let mask = this.harden(mask);
                this.ir.select(mask, yes, no)
            }
        };
        let ty = match yes {
            Soft::Hard(yes) => self.ir.graph().ty(yes),
            Soft::Weight(_) => Type::Mask,
            Soft::Between { .. } | Soft::Either { .. } => Type::Int,
        };
        match ty {
            Type::Real => {
                let (yes, no) = (self.harden(yes), self.harden(no));
                Soft::Hard(pick(self, yes, no))
            }
            Type::Mask => {
                let (yes, no) = (self.weight(yes), self.weight(no));
                Soft::Weight(pick(self, yes, no))
            }
            Type::Int => {
                let (leans, arms) = (self.harden(mask), [self.parts(yes), self.parts(no)]);
                let base = self.ir.select(leans, arms[0].0, arms[1].0);
                let [yes, no] = arms.map(|(whole, offset)| {
                    let distance = self.ir.apply(Prim::IntSub, &[whole, base]);
                    let distance = self.ir.apply(Prim::ToReal, &[distance]);
                    self.ir.add(distance, offset)
                });
                Soft::Between { base, offset: pick(self, yes, no) }
            }
        }
    }

    /// Any operation on an integer, as a blend of its results at the two whole numbers around it.
    fn interpolate(&mut self, op: Op, args: &[Soft]) -> Soft {
        let place = args.iter().rposition(|arg| matches!(arg, Soft::Between { .. }));
        let Some((place, (base, offset))) = place.map(|place| (place, self.parts(args[place]))) else {
            let args: SmallVec<[ValueId; 3]> = args.iter().map(|&arg| self.harden(arg)).collect();
            return Soft::Hard(self.ir.node(op, &args));
        };
        let whole = self.ir.apply(Prim::Floor, &[offset]);
        let (steps, fraction) = (self.ir.apply(Prim::ToInt, &[whole]), self.ir.sub(offset, whole));
        let below = self.ir.apply(Prim::IntAdd, &[base, steps]);
        let [above, below] = [self.ir.with_int(Prim::IntAdd, below, 1), below].map(|integer| {
            let mut args = SmallVec::<[Soft; 3]>::from_slice(args);
            args[place] = Soft::Hard(integer);
            self.apply(op, &args)
        });
        let mut weight = fraction;
        if self.shape == RampShape::Cubic {
            let twice = self.ir.add(fraction, fraction);
            let centred = self.ir.with_real(Prim::Sub, twice, 1.0);
            weight = self.cubic(centred);
        }
        self.choose(Soft::Weight(weight), above, below)
    }

    fn parts(&mut self, integer: Soft) -> (ValueId, ValueId) {
        match integer {
            Soft::Between { base, offset } => (base, offset),
            Soft::Either { base, other, share } => {
                let distance = self.ir.apply(Prim::IntSub, &[other, base]);
                let distance = self.ir.apply(Prim::ToReal, &[distance]);
                (base, self.ir.mul(share, distance))
            }
            // Adding -0.0 folds away.
            other => (self.harden(other), self.ir.real(-0.0)),
        }
    }

    fn both(&mut self, a: Soft, b: Soft) -> ValueId {
        match (a, b) {
            (Soft::Hard(mask), other) | (other, Soft::Hard(mask)) => {
                let (weight, zero) = (self.weight(other), self.ir.real(0.0));
                self.ir.select(mask, weight, zero)
            }
            _ => {
                let (a, b) = (self.weight(a), self.weight(b));
                self.ir.mul(a, b)
            }
        }
    }

    fn negate(&mut self, mask: Soft) -> Soft {
        match mask {
            Soft::Hard(mask) => Soft::Hard(self.ir.not(mask)),
            _ => Soft::Weight(self.complement(mask)),
        }
    }

    fn complement(&mut self, mask: Soft) -> ValueId {
        let (weight, one) = (self.weight(mask), self.ir.real(1.0));
        match (self.ir.graph().op(weight), self.ir.graph().args(weight)) {
            (Op::Prim(Prim::Sub), &[first, inner]) if first == one => inner,
            _ => self.ir.sub(one, weight),
        }
    }
}
