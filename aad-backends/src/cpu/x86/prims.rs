//! The instructions for each primitive.

use aad_core::ir::{Algebra, Prim, Type, Word};
use aad_core::math::{self, Machine, Permutes, Shuffles};
use aad_core::precision::{Precision, splat};

use super::code::{Action, Class};
use super::opcode::Opcode;
use super::select::{BlockValue, Selector};
use crate::Group;
use crate::block::kernel::Guards;

/// The predicates of `vcmppd`. Only "not equal" holds for a NaN.
const EQUAL: u8 = 0x00;
const NOT_EQUAL: u8 = 0x04;
const LESS: u8 = 0x11;
const LESS_OR_EQUAL: u8 = 0x12;

/// The modes of `vroundpd`, with the inexact flag left alone.
const TO_EVEN: u8 = 0x8;
const DOWN: u8 = 0x9;
const UP: u8 = 0xA;
const TO_ZERO: u8 = 0xB;

/// `vgetmantpd`: a mantissa in `[0.75, 1.5)`, and NaN for a negative number.
const MANTISSA_NEAR_ONE: u8 = 0b1111;

impl Algebra for Selector<'_> {
    type Value = BlockValue;

    fn constant(&mut self, ty: Type, bits: Word) -> BlockValue {
        let lanes = self.lanes([splat(self.precision(), ty, bits); Group::LANES]);
        BlockValue { constant: Some(bits), ..self.as_type(ty, lanes) }
    }

    fn apply(&mut self, prim: Prim, args: &[BlockValue]) -> BlockValue {
        use Prim::*;
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        match prim {
            Add => self.op(Opcode::Add, args),
            Sub => self.op(Opcode::Sub, args),
            Mul => self.op(Opcode::Mul, args),
            Div => self.op(Opcode::Div, args),
            Sqrt => self.op(Opcode::Sqrt, args),
            Fma => self.emit(Action::MulAdd { negated: false }, Class::Vector, args, None),
            Chain => {
                let partial = self.partial(a, Some(b)).unwrap_or(b);
                self.mul(a, partial)
            }
            Gate if self.guards == Guards::Optional => a,
            Neg => self.with_int(BitXor, a, i64::MIN),
            Abs => self.with_int(BitAnd, a, i64::MAX),
            Copysign => {
                let (size, sign) = (self.apply(Abs, &[a]), self.with_int(BitAnd, b, i64::MIN));
                self.apply(BitOr, &[size, sign])
            }
            // `vmaxpd x, y` is `if x > y { x } else { y }`.
            AtLeast => self.op(Opcode::Max, &[b, a]),
            AtMost => self.op(Opcode::Min, &[b, a]),
            Max => self.dropping_nan(Opcode::Max, a, b),
            Min => self.dropping_nan(Opcode::Min, a, b),
            Floor => self.with_mode(Opcode::Round, DOWN, a),
            Ceil => self.with_mode(Opcode::Round, UP, a),
            Trunc => self.with_mode(Opcode::Round, TO_ZERO, a),
            RoundEven => self.with_mode(Opcode::Round, TO_EVEN, a),

            Lt => self.compare(Opcode::Compare, Some(LESS), a, b),
            Le => self.compare(Opcode::Compare, Some(LESS_OR_EQUAL), a, b),
            Eq => self.compare(Opcode::Compare, Some(EQUAL), a, b),
            Ne => self.compare(Opcode::Compare, Some(NOT_EQUAL), a, b),
            IntLt => self.compare(Opcode::IntGreater, None, b, a),
            IntEq => self.compare(Opcode::IntEqual, None, a, b),
            And => self.logic(Opcode::MaskAnd, Opcode::And, args),
            Or => self.logic(Opcode::MaskOr, Opcode::Or, args),
            Xor => self.logic(Opcode::MaskXor, Opcode::Xor, args),
            Not if self.has_mask_registers() => {
                self.emit(Action::Plain(Opcode::MaskNot, None), Class::Mask, args, None)
            }
            Not => self.with_int(BitXor, a, -1),
            Select => self.blend(a, b, args[2]),

            IntAdd => self.op(Opcode::IntAdd, args),
            IntSub => self.op(Opcode::IntSub, args),
            BitAnd => self.op(Opcode::And, args),
            BitOr => self.op(Opcode::Or, args),
            BitXor => self.op(Opcode::Xor, args),
            Shl => self.op(Opcode::ShiftLeft, args),
            Shr => self.op(Opcode::ShiftRight, args),
            ToBits | FromBits => a,
            IntMul | IntMax | IntMin | ToReal | ToInt => self.int64_op(prim, a, b),

            _ => self.expanded(prim, args),
        }
    }
}

impl Selector<'_> {
    /// A function's expansion, followed by a patch if some operands are beyond its reach.
    fn expanded(&mut self, prim: Prim, args: &[BlockValue]) -> BlockValue {
        let result = math::expand(self, prim, args).expect("outlining has removed what has no expansion");
        let Some(mask) = math::needs_scalar(self, prim, args) else { return result };
        self.emit(Action::Patch(prim), Class::Vector, &[result, args[0], args[args.len() - 1], mask], None)
    }

    fn with_mode(&mut self, opcode: Opcode, mode: u8, a: BlockValue) -> BlockValue {
        self.emit(Action::Plain(opcode, Some(mode)), Class::Vector, &[a], None)
    }

    fn compare(&mut self, opcode: Opcode, predicate: Option<u8>, a: BlockValue, b: BlockValue) -> BlockValue {
        self.emit(Action::Plain(opcode, predicate), self.mask_class(), &[a, b], None)
    }

    fn logic(&mut self, on_masks: Opcode, on_vectors: Opcode, args: &[BlockValue]) -> BlockValue {
        let opcode = if self.has_mask_registers() { on_masks } else { on_vectors };
        self.emit(Action::Plain(opcode, None), self.mask_class(), args, None)
    }

    /// The instruction gives `b` if either is NaN, so only a NaN in `b` needs mending.
    fn dropping_nan(&mut self, opcode: Opcode, a: BlockValue, b: BlockValue) -> BlockValue {
        let chosen = self.op(opcode, &[a, b]);
        if b.constant.is_some_and(|bits| !f64::from_bits(bits).is_nan()) {
            return chosen;
        }
        let is_number = self.apply(Prim::Eq, &[b, b]);
        self.select(is_number, chosen, a)
    }

    fn blend(&mut self, mask: BlockValue, yes: BlockValue, no: BlockValue) -> BlockValue {
        let masked = |this: &mut Self, opcode, sources: &[BlockValue]| {
            this.emit(Action::Plain(opcode, None), Class::Vector, sources, Some(mask))
        };
        match (self.has_mask_registers(), yes.constant, no.constant) {
            (true, _, Some(0)) => masked(self, Opcode::Move, &[yes]),
            (true, _, _) => masked(self, Opcode::Blend, &[no, yes]),
            (false, _, Some(0)) => self.op(Opcode::And, &[mask, yes]),
            (false, Some(0), _) => self.op(Opcode::AndNot, &[mask, no]),
            (false, _, _) => self.op(Opcode::Blend, &[no, yes, mask]),
        }
    }

    /// Converts between reals and integers, for an operand that is known to need no saturation.
    pub fn convert_small(&mut self, prim: Prim, a: BlockValue) -> BlockValue {
        let converted = match (prim, self.has_all_integer_ops()) {
            (Prim::ToReal, true) => return self.apply(prim, &[a]),
            (Prim::ToReal, false) => return math::small_to_real(self, a),
            (_, true) => self.op(Opcode::ToInt, &[a]),
            (_, false) => math::small_to_int(self, a),
        };
        let (is_number, zero) = (self.apply(Prim::Eq, &[a, a]), self.int(0));
        self.select(is_number, converted, zero)
    }

    /// The operations on 64-bit integers that AVX2 lacks.
    fn int64_op(&mut self, prim: Prim, a: BlockValue, b: BlockValue) -> BlockValue {
        match (prim, self.has_all_integer_ops()) {
            (Prim::IntMul, true) => self.op(Opcode::IntMul, &[a, b]),
            (Prim::IntMax, true) => self.op(Opcode::IntMax, &[a, b]),
            (Prim::IntMin, true) => self.op(Opcode::IntMin, &[a, b]),
            (Prim::ToReal, true) => self.op(Opcode::ToReal, &[a]),
            (Prim::ToInt, true) => math::to_int(self, a, |this, x| this.op(Opcode::ToInt, &[x])),
            (Prim::ToReal, false) => math::to_real(self, a),
            (Prim::ToInt, false) => math::to_int(self, a, math::to_int_by_halves),
            (Prim::IntMul, false) => {
                let (a_high, b_high) = (self.with_int(Prim::Shr, a, 32), self.with_int(Prim::Shr, b, 32));
                let crossed =
                    [self.op(Opcode::MulHalves, &[a_high, b]), self.op(Opcode::MulHalves, &[a, b_high])];
                let crossed = self.apply(Prim::IntAdd, &crossed);
                let parts = [self.with_int(Prim::Shl, crossed, 32), self.op(Opcode::MulHalves, &[a, b])];
                self.apply(Prim::IntAdd, &parts)
            }
            _ => {
                let less = self.apply(Prim::IntLt, &[a, b]);
                if prim == Prim::IntMin { self.select(less, a, b) } else { self.select(less, b, a) }
            }
        }
    }
}

impl Machine for Selector<'_> {
    fn fuses(&self) -> bool {
        true
    }

    fn precision(&self) -> Precision {
        self.layout.vectors.precision
    }

    fn sub_product(&mut self, c: BlockValue, a: BlockValue, b: BlockValue) -> BlockValue {
        self.emit(Action::MulAdd { negated: true }, Class::Vector, &[a, b, c], None)
    }

    fn exp_of_sum(&mut self, x: BlockValue, rest: Option<BlockValue>) -> BlockValue {
        if self.has_mask_registers() {
            math::exp_by_table(self, x, rest)
        } else if self.layout.vectors.is_f32() {
            math::exp_by_polynomial(self, x, rest)
        } else {
            math::exp_by_eighths(self, x, rest)
        }
    }

    fn split(&mut self, x: BlockValue) -> (BlockValue, BlockValue) {
        if !self.has_mask_registers() {
            return math::split_by_bits(self, x);
        }
        let mantissa = self.with_mode(Opcode::Mantissa, MANTISSA_NEAR_ONE, x);
        let (exponent, carry) = (self.op(Opcode::Exponent, &[x]), self.op(Opcode::Exponent, &[mantissa]));
        (mantissa, self.sub(exponent, carry))
    }
}

impl Shuffles for Selector<'_> {
    /// AVX2 permutes across a vector only by 32 bits, so each half of the entries is a table of its own.
    fn shuffle(&mut self, table: &[i64; 8], index: BlockValue) -> BlockValue {
        const HIGH_HALVES: u8 = 0b1010_1010;
        let index_twice = self.op(Opcode::RepeatLowHalves, &[index]);
        let halves = [0, 32].map(|shift| {
            let halves = self.lanes(bytemuck::cast([table.map(|entry| (entry >> shift) as u32); 2]));
            self.op(Opcode::PermuteHalves, &[index_twice, halves])
        });
        self.emit(Action::Plain(Opcode::BlendHalves, Some(HIGH_HALVES)), Class::Vector, &halves, None)
    }

    fn by_sign(&mut self, x: BlockValue, negative: BlockValue, positive: BlockValue) -> BlockValue {
        self.op(Opcode::Blend, &[positive, negative, x])
    }
}

impl Permutes for Selector<'_> {
    fn permute(&mut self, table: &[f64; 16], index: BlockValue) -> BlockValue {
        // In `f32` one vector holds the table, and serves for both values of the fifth bit.
        let halves: [[Word; Group::LANES]; 2] = if self.layout.vectors.is_f32() {
            bytemuck::cast([table.map(|entry| entry as f32); 2])
        } else {
            bytemuck::cast(*table)
        };
        let [low, high] = halves.map(|half| self.lanes(half));
        self.emit(Action::Overwrite(Opcode::Permute), Class::Vector, &[index, low, high], None)
    }

    fn scale(&mut self, x: BlockValue, exponent: BlockValue) -> BlockValue {
        self.op(Opcode::Scale, &[x, exponent])
    }
}
