//! The instructions for each primitive. A mask is a vector with every bit of a lane set or clear.

use aad_core::ir::{self, Algebra, Prim, Word};
use aad_core::math::{self, Machine};
use aad_core::precision::Precision;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::host::Features;
use super::select::{GroupValue, Selector, read_as, vector_of};

impl Algebra for Selector<'_, '_> {
    type Value = GroupValue;

    fn constant(&mut self, ty: ir::Type, bits: Word) -> GroupValue {
        GroupValue::Constant(ty, bits)
    }

    fn apply(&mut self, prim: Prim, args: &[GroupValue]) -> GroupValue {
        use Prim::*;
        let [a, b, c] = [0, 1, 2].map(|k| args[k % args.len()]);
        let Features { reals, integers, .. } = self.features;
        // Applies one of Cranelift's instructions to each vector, read as `$ty`, after any condition.
        macro_rules! emit {
            ($ty:ident, $method:ident $([$condition:expr])? ($($arg:ident),+)) => {
                self.each($ty, [$($arg),+], &|at, [$($arg),+]| at.ins().$method($($condition,)? $($arg),+))
            };
        }
        match prim {
            Add => emit!(reals, fadd(a, b)),
            Sub => emit!(reals, fsub(a, b)),
            Mul => emit!(reals, fmul(a, b)),
            Div => emit!(reals, fdiv(a, b)),
            Fma => emit!(reals, fma(a, b, c)),
            Sqrt => emit!(reals, sqrt(a)),
            Chain => {
                let partial = self.guarded(a, b);
                self.mul(a, partial)
            }
            Neg => self.with_int(Xor, a, i64::MIN),
            Abs => self.with_int(And, a, i64::MAX),
            Copysign => {
                let sign = self.int(i64::MIN);
                self.select(sign, b, a)
            }
            AtLeast => self.each(reals, [a, b], &|at, [x, low]| if_less(at, x, low, low, x)),
            AtMost => self.each(reals, [a, b], &|at, [x, high]| if_less(at, high, x, high, x)),
            Max => self.dropping_nan(AtLeast, a, b),
            Min => self.dropping_nan(AtMost, a, b),
            Floor => emit!(reals, floor(a)),
            Ceil => emit!(reals, ceil(a)),
            Trunc => emit!(reals, trunc(a)),
            RoundEven => emit!(reals, nearest(a)),

            Lt => emit!(reals, fcmp[FloatCC::LessThan](a, b)),
            Le => emit!(reals, fcmp[FloatCC::LessThanOrEqual](a, b)),
            Eq => emit!(reals, fcmp[FloatCC::Equal](a, b)),
            Ne => emit!(reals, fcmp[FloatCC::NotEqual](a, b)),
            IntLt => emit!(integers, icmp[IntCC::SignedLessThan](a, b)),
            IntEq => emit!(integers, icmp[IntCC::Equal](a, b)),
            And | BitAnd => emit!(reals, band(a, b)),
            Or | BitOr => emit!(reals, bor(a, b)),
            Xor | BitXor => emit!(reals, bxor(a, b)),
            Not => emit!(reals, bnot(a)),
            Select => match (b, c) {
                (_, GroupValue::Constant(_, 0)) => emit!(reals, band(a, b)),
                (GroupValue::Constant(_, 0), _) => emit!(reals, band_not(c, a)),
                _ => emit!(reals, bitselect(a, b, c)),
            },

            IntAdd => emit!(integers, iadd(a, b)),
            IntSub => emit!(integers, isub(a, b)),
            IntMul => emit!(integers, imul(a, b)),
            IntMax => emit!(integers, smax(a, b)),
            IntMin => emit!(integers, smin(a, b)),
            Shl | Shr => self.shift(prim, a, b),
            ToReal if self.features.has_conversions => emit!(integers, fcvt_from_sint[reals](a)),
            ToInt if self.features.has_conversions => emit!(reals, fcvt_to_sint_sat[integers](a)),
            ToReal => math::to_real(self, a),
            ToInt => math::to_int(self, a, math::to_int_by_halves),
            ToBits | FromBits => a,

            _ => self.expanded(prim, args),
        }
    }
}

impl Selector<'_, '_> {
    /// A function's expansion, followed by a patch if some operands are beyond its reach.
    fn expanded(&mut self, prim: Prim, args: &[GroupValue]) -> GroupValue {
        let result = math::expand(self, prim, args).expect("outlining has removed what has no expansion");
        let Some(mask) = math::needs_scalar(self, prim, args) else { return result };
        self.patch(prim, [result, args[0], args[args.len() - 1]], mask)
    }

    /// Cranelift's own `fmax` and `fmin` keep a NaN. The clamp gives `b` if either is one, which needs mending.
    fn dropping_nan(&mut self, clamp: Prim, a: GroupValue, b: GroupValue) -> GroupValue {
        let chosen = self.apply(clamp, &[b, a]);
        if matches!(b, GroupValue::Constant(_, bits) if !f64::from_bits(bits).is_nan()) {
            return chosen;
        }
        let is_number = self.apply(Prim::Eq, &[b, b]);
        self.select(is_number, chosen, a)
    }

    /// Cranelift shifts a whole vector by one count, which it takes modulo 64. In `f32` every count is
    /// a constant in range.
    fn shift(&mut self, prim: Prim, a: GroupValue, count: GroupValue) -> GroupValue {
        let shifted = |at: &mut FuncCursor<'_>, value, count| match prim {
            Prim::Shl => at.ins().ishl(value, count),
            _ => at.ins().ushr(value, count),
        };
        if let GroupValue::Constant(_, count @ 0..64) = count {
            return self.each(self.features.integers, [a], &|at, [vector]| {
                let count = at.ins().iconst(I64, count.cast_signed());
                shifted(at, vector, count)
            });
        }
        let wrapped = self.each(self.features.integers, [a, count], &|at, vectors| {
            let lanes = [0, 1].map(|lane| {
                let [value, count] = vectors.map(|vector| at.ins().extractlane(vector, lane));
                shifted(at, value, count)
            });
            vector_of(at, &lanes)
        });
        let excess = self.with_int(Prim::BitAnd, count, !63);
        let is_in_range = self.with_int(Prim::IntEq, excess, 0);
        self.and(is_in_range, wrapped)
    }
}

/// `if a < b { yes } else { no }`, in the form that Cranelift makes one instruction of where there is one.
fn if_less(at: &mut FuncCursor<'_>, a: Value, b: Value, yes: Value, no: Value) -> Value {
    let is_less = at.ins().fcmp(FloatCC::LessThan, a, b);
    let is_less = read_as(at, at.func.dfg.value_type(yes), is_less);
    at.ins().bitselect(is_less, yes, no)
}

impl Machine for Selector<'_, '_> {
    fn fuses(&self) -> bool {
        self.features.has_fma
    }

    fn precision(&self) -> Precision {
        self.features.precision
    }

    fn sub_product(&mut self, c: GroupValue, a: GroupValue, b: GroupValue) -> GroupValue {
        if !self.fuses() {
            let product = self.mul(a, b);
            return self.sub(c, product);
        }
        self.each(self.features.reals, [a, b, c], &|at, [a, b, c]| {
            let negated = at.ins().fneg(a);
            at.ins().fma(negated, b, c)
        })
    }
}
