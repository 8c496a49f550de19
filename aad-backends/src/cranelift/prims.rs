//! The instructions for each primitive. A mask is a vector with every bit of a lane set or clear.

use aad_core::ir::{self, Algebra, Prim, Word};
use aad_core::lower::{self, Machine};
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64X2, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::select::{Selector, Wide, pair, read_as};

impl Algebra for Selector<'_, '_> {
    type Value = Wide;

    fn constant(&mut self, _: ir::Type, bits: Word) -> Wide {
        Wide::Constant(bits)
    }

    fn apply(&mut self, prim: Prim, args: &[Wide]) -> Wide {
        use Prim::*;
        let [a, b, c] = [0, 1, 2].map(|k| args[k % args.len()]);
        // One of Cranelift's instructions on each vector, after its type and any condition.
        macro_rules! one {
            ($ty:ident, $method:ident $([$condition:expr])? ($($arg:ident),+)) => {
                self.each($ty, [$($arg),+], |at, [$($arg),+]| at.ins().$method($($condition,)? $($arg),+))
            };
        }
        match prim {
            Add => one!(F64X2, fadd(a, b)),
            Sub => one!(F64X2, fsub(a, b)),
            Mul => one!(F64X2, fmul(a, b)),
            Div => one!(F64X2, fdiv(a, b)),
            Fma => one!(F64X2, fma(a, b, c)),
            Sqrt => one!(F64X2, sqrt(a)),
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
            AtLeast => self.each(F64X2, [a, b], |at, [x, low]| if_less(at, x, low, low, x)),
            AtMost => self.each(F64X2, [a, b], |at, [x, high]| if_less(at, high, x, high, x)),
            Max => self.dropping_nan(AtLeast, a, b),
            Min => self.dropping_nan(AtMost, a, b),
            Floor => one!(F64X2, floor(a)),
            Ceil => one!(F64X2, ceil(a)),
            Trunc => one!(F64X2, trunc(a)),
            RoundEven => one!(F64X2, nearest(a)),

            Lt => one!(F64X2, fcmp[FloatCC::LessThan](a, b)),
            Le => one!(F64X2, fcmp[FloatCC::LessThanOrEqual](a, b)),
            Eq => one!(F64X2, fcmp[FloatCC::Equal](a, b)),
            Ne => one!(F64X2, fcmp[FloatCC::NotEqual](a, b)),
            IntLt => one!(I64X2, icmp[IntCC::SignedLessThan](a, b)),
            IntEq => one!(I64X2, icmp[IntCC::Equal](a, b)),
            And | BitAnd => one!(F64X2, band(a, b)),
            Or | BitOr => one!(F64X2, bor(a, b)),
            Xor | BitXor => one!(F64X2, bxor(a, b)),
            Not => one!(F64X2, bnot(a)),
            Select => match (b, c) {
                (_, Wide::Constant(0)) => one!(F64X2, band(a, b)),
                (Wide::Constant(0), _) => one!(F64X2, band_not(c, a)),
                _ => one!(F64X2, bitselect(a, b, c)),
            },

            IntAdd => one!(I64X2, iadd(a, b)),
            IntSub => one!(I64X2, isub(a, b)),
            IntMul => one!(I64X2, imul(a, b)),
            IntMax => one!(I64X2, smax(a, b)),
            IntMin => one!(I64X2, smin(a, b)),
            Shl | Shr => self.shift(prim, a, b),
            ToReal if self.unit.converts => one!(I64X2, fcvt_from_sint[F64X2](a)),
            ToInt if self.unit.converts => one!(F64X2, fcvt_to_sint_sat[I64X2](a)),
            ToReal => lower::to_real(self, a),
            ToInt => lower::to_int(self, a, lower::to_int_by_halves),
            ToBits | FromBits => a,

            _ => lower::expand(self, prim, args).expect("a rare function is a call by now"),
        }
    }
}

impl Selector<'_, '_> {
    /// Cranelift's own `fmax` and `fmin` keep a NaN. The clamp gives `b` if either is one, which needs mending.
    fn dropping_nan(&mut self, clamp: Prim, a: Wide, b: Wide) -> Wide {
        let chosen = self.apply(clamp, &[b, a]);
        if matches!(b, Wide::Constant(bits) if !f64::from_bits(bits).is_nan()) {
            return chosen;
        }
        let is_number = self.apply(Prim::Eq, &[b, b]);
        self.select(is_number, chosen, a)
    }

    /// Cranelift shifts a whole vector by one count, which it takes modulo 64.
    fn shift(&mut self, prim: Prim, a: Wide, count: Wide) -> Wide {
        let shifted = |at: &mut FuncCursor<'_>, value, count| match prim {
            Prim::Shl => at.ins().ishl(value, count),
            _ => at.ins().ushr(value, count),
        };
        if let Wide::Constant(count @ 0..64) = count {
            return self.each(I64X2, [a], |at, [vector]| {
                let count = at.ins().iconst(I64, count.cast_signed());
                shifted(at, vector, count)
            });
        }
        let wrapped = self.each(I64X2, [a, count], |at, vectors| {
            let lanes = [0, 1].map(|lane| {
                let [value, count] = vectors.map(|vector| at.ins().extractlane(vector, lane));
                shifted(at, value, count)
            });
            pair(at, lanes)
        });
        let excess = self.with_int(Prim::BitAnd, count, !63);
        let is_in_range = self.with_int(Prim::IntEq, excess, 0);
        self.and(is_in_range, wrapped)
    }
}

/// `if a < b { yes } else { no }`, in the form that Cranelift makes one instruction of where there is one.
fn if_less(at: &mut FuncCursor<'_>, a: Value, b: Value, yes: Value, no: Value) -> Value {
    let is_less = at.ins().fcmp(FloatCC::LessThan, a, b);
    let is_less = read_as(at, F64X2, is_less);
    at.ins().bitselect(is_less, yes, no)
}

impl Machine for Selector<'_, '_> {
    fn fuses(&self) -> bool {
        self.unit.fuses
    }

    fn sub_product(&mut self, c: Wide, a: Wide, b: Wide) -> Wide {
        if !self.fuses() {
            let product = self.mul(a, b);
            return self.sub(c, product);
        }
        self.each(F64X2, [a, b, c], |at, [a, b, c]| {
            let negated = at.ins().fneg(a);
            at.ins().fma(negated, b, c)
        })
    }
}
