//! Arithmetic on masks and integers that may lie between their values.
//!
//! Invariant: where every weight is 0 or 1 and every offset 0, each result has the bits of the exact
//! operation, whatever the arm that is not taken holds. In between it moves continuously, so that its slope
//! across a ramp adds up to the jump.

use smallvec::SmallVec;

use crate::ir::{Algebra, Builder, Op, Prim, Type, ValueId};

/// The shape of a ramp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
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
}

pub(super) struct Blender<'a> {
    pub ir: &'a mut Builder,
    pub kernel: Kernel,
}

impl Blender<'_> {
    /// The weight at a share `t` of the way up a ramp.
    pub fn shape(&mut self, t: ValueId) -> ValueId {
        let (ir, kernel) = (&mut *self.ir, self.kernel);
        // Both are `t * (a + t * (b + t * c))`.
        let [a, b, c] = match kernel {
            Kernel::Linear => return t,
            Kernel::Cubic => [0.0, 3.0, -2.0],
            Kernel::Overshooting => [-1.5, 7.5, -5.0],
        };
        let inner = ir.with_real(Prim::Mul, t, c);
        let inner = ir.with_real(Prim::Add, inner, b);
        let outer = ir.mul(inner, t);
        let outer = ir.with_real(Prim::Add, outer, a);
        ir.mul(outer, t)
    }

    /// A mask as a real.
    pub fn weight(&mut self, mask: Soft) -> ValueId {
        match mask {
            Soft::Hard(mask) => {
                let (one, zero) = (self.ir.real(1.0), self.ir.real(0.0));
                self.ir.select(mask, one, zero)
            }
            Soft::Weight(weight) => weight,
            Soft::Between { .. } => panic!("an integer is no mask"),
        }
    }

    /// The nearest thing of the original's type. A mask holds wherever it has any weight.
    pub fn harden(&mut self, value: Soft) -> ValueId {
        match value {
            Soft::Hard(value) | Soft::Between { base: value, .. } => value,
            Soft::Weight(weight) => self.ir.with_real(Prim::Ne, weight, 0.0),
        }
    }

    /// A primitive or a gather, of which some operand is not hard.
    pub fn apply(&mut self, op: Op, args: &[Soft]) -> Soft {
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
        let ir = &mut *self.ir;
        let (rise, leans) = (ir.sub(yes, from), ir.real_with(Prim::Le, 0.5, weight));
        let (started, unfinished) =
            (ir.with_real(Prim::Ne, weight, 0.0), ir.with_real(Prim::Ne, weight, 1.0));
        let (partial, size) = (ir.and(started, unfinished), ir.apply(Prim::Abs, &[rise]));
        let is_finite = ir.with_real(Prim::Lt, size, f64::INFINITY);
        let (blends, zero) = (ir.and(partial, is_finite), ir.real(0.0));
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
            Soft::Between { .. } => Type::Int,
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
        let weight = if self.kernel == Kernel::Cubic { self.shape(fraction) } else { fraction };
        self.choose(Soft::Weight(weight), above, below)
    }

    fn parts(&mut self, integer: Soft) -> (ValueId, ValueId) {
        match integer {
            Soft::Between { base, offset } => (base, offset),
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
