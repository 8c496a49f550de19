//! Chooses the machine operations for the code of a routine.

use aad_core::ir::{Prim, PrimVisitor, Word};
use aad_core::serial::{Code, Instr, Slot};
use iced_x86::Code as X;
use rustc_hash::FxHashMap;

const SIGN: Word = 1 << 63;
/// The predicates of `vcmpsd`.
const EQUAL: u8 = 0;
const LESS: u8 = 1;
const AT_MOST: u8 = 2;
const UNORDERED: u8 = 3;
const UNEQUAL: u8 = 4;

/// The position of the step that defines a value.
pub(super) type Value = u32;
/// An instruction's encodings for one lane and for four.
pub(super) type Encodings = [X; 2];
/// A primitive as a function, whose operands and result are bits.
pub(super) type Library = extern "sysv64" fn(f64, f64, f64) -> f64;

pub(super) const ADD: Encodings = [X::VEX_Vaddsd_xmm_xmm_xmmm64, X::VEX_Vaddpd_ymm_ymm_ymmm256];
const SUB: Encodings = [X::VEX_Vsubsd_xmm_xmm_xmmm64, X::VEX_Vsubpd_ymm_ymm_ymmm256];
const MUL: Encodings = [X::VEX_Vmulsd_xmm_xmm_xmmm64, X::VEX_Vmulpd_ymm_ymm_ymmm256];
const DIV: Encodings = [X::VEX_Vdivsd_xmm_xmm_xmmm64, X::VEX_Vdivpd_ymm_ymm_ymmm256];
const MAX: Encodings = [X::VEX_Vmaxsd_xmm_xmm_xmmm64, X::VEX_Vmaxpd_ymm_ymm_ymmm256];
const MIN: Encodings = [X::VEX_Vminsd_xmm_xmm_xmmm64, X::VEX_Vminpd_ymm_ymm_ymmm256];
const AND: Encodings = [X::VEX_Vandpd_xmm_xmm_xmmm128, X::VEX_Vandpd_ymm_ymm_ymmm256];
const AND_NOT: Encodings = [X::VEX_Vandnpd_xmm_xmm_xmmm128, X::VEX_Vandnpd_ymm_ymm_ymmm256];
const OR: Encodings = [X::VEX_Vorpd_xmm_xmm_xmmm128, X::VEX_Vorpd_ymm_ymm_ymmm256];
const XOR: Encodings = [X::VEX_Vxorpd_xmm_xmm_xmmm128, X::VEX_Vxorpd_ymm_ymm_ymmm256];
const COMPARE: Encodings = [X::VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, X::VEX_Vcmppd_ymm_ymm_ymmm256_imm8];
const BLEND: Encodings = [X::VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, X::VEX_Vblendvpd_ymm_ymm_ymmm256_ymm];
const ROOT: Encodings = [X::VEX_Vsqrtsd_xmm_xmm_xmmm64, X::VEX_Vsqrtpd_ymm_ymmm256];
const ROUND: Encodings = [X::VEX_Vroundsd_xmm_xmm_xmmm64_imm8, X::VEX_Vroundpd_ymm_ymmm256_imm8];
const INT_ADD: Encodings = [X::VEX_Vpaddq_xmm_xmm_xmmm128, X::VEX_Vpaddq_ymm_ymm_ymmm256];
const INT_SUB: Encodings = [X::VEX_Vpsubq_xmm_xmm_xmmm128, X::VEX_Vpsubq_ymm_ymm_ymmm256];
const INT_GREATER: Encodings = [X::VEX_Vpcmpgtq_xmm_xmm_xmmm128, X::VEX_Vpcmpgtq_ymm_ymm_ymmm256];
const INT_EQUAL: Encodings = [X::VEX_Vpcmpeqq_xmm_xmm_xmmm128, X::VEX_Vpcmpeqq_ymm_ymm_ymmm256];

/// Where a value can be read from, so that it never needs spilling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Constant(Word),
    Value(Slot),
    Derivative(Slot),
    /// This many bytes into scratch.
    Spilled(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// Nothing, until the value is used.
    Read(Home),
    /// An instruction on the sources, with an immediate byte or none.
    Compute(Encodings, Option<u8>),
    /// A call of the primitive's function on the first lane of the sources.
    Call(Prim),
    Write(Home),
    AddTo(Home),
    /// Notes a failure if the source is true.
    Trap,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub action: Action,
    pub sources: smallvec::SmallVec<[Value; 3]>,
}

/// The steps for some code, unless it needs the interpreter: to call an op, or to word the failure of a rule.
pub(super) fn select(code: &Code, lanes: usize, may_trap: bool) -> Option<Vec<Step>> {
    let mut selector = Selector { steps: Vec::new(), known: FxHashMap::default(), is_wide: lanes > 1 };
    let mut values: Vec<Value> = Vec::with_capacity(code.instrs.len());
    for (&instr, &is_wide) in code.instrs.iter().zip(&code.is_wide) {
        let value = |position: u32| values[position as usize];
        values.push(match instr {
            Instr::Const(bits) => selector.constant(bits),
            Instr::Value(slot) => selector.pure(Action::Read(Home::Value(slot)), &[]),
            Instr::Derivative(slot) => selector.pure(Action::Read(Home::Derivative(slot)), &[]),
            Instr::Prim(prim, args) => match selector.inline(prim, args.map(value)) {
                Some(result) => result,
                None if is_wide && lanes > 1 => return None,
                None => selector.pure(Action::Call(prim), &args.map(value)[..prim.operands().len()]),
            },
            Instr::Store(own, source) => {
                selector.push(Action::Write(Home::Value(Slot::Own(own))), &[value(source)])
            }
            Instr::SetDerivative(slot, source) => {
                selector.push(Action::Write(Home::Derivative(slot)), &[value(source)])
            }
            Instr::AddDerivative(slot, source) => {
                selector.push(Action::AddTo(Home::Derivative(slot)), &[value(source)])
            }
            Instr::Trap(mask) if may_trap => selector.push(Action::Trap, &[value(mask)]),
            Instr::Trap(_) | Instr::Call(_) | Instr::Result => return None,
        });
    }
    Some(selector.steps)
}

struct Selector {
    steps: Vec<Step>,
    known: FxHashMap<Step, Value>,
    is_wide: bool,
}

impl Selector {
    fn push(&mut self, action: Action, sources: &[Value]) -> Value {
        self.steps.push(Step { action, sources: sources.into() });
        self.steps.len() as Value - 1
    }

    /// Adds a step with no effect, or finds an equal one. The guards of one seed share their comparison in this way.
    fn pure(&mut self, action: Action, sources: &[Value]) -> Value {
        let next = self.steps.len() as Value;
        let value = *self.known.entry(Step { action, sources: sources.into() }).or_insert(next);
        if value == next { self.push(action, sources) } else { value }
    }

    fn constant(&mut self, bits: Word) -> Value {
        self.pure(Action::Read(Home::Constant(bits)), &[])
    }

    fn op(&mut self, encodings: Encodings, sources: &[Value]) -> Value {
        self.pure(Action::Compute(encodings, None), sources)
    }

    fn with_bits(&mut self, encodings: Encodings, a: Value, bits: Word) -> Value {
        let b = self.constant(bits);
        self.op(encodings, &[a, b])
    }

    fn compare(&mut self, predicate: u8, a: Value, b: Value) -> Value {
        self.pure(Action::Compute(COMPARE, Some(predicate)), &[a, b])
    }

    /// The form of an instruction for one lane takes the other lanes from a further source.
    fn unary(&mut self, encodings: Encodings, byte: Option<u8>, a: Value) -> Value {
        self.pure(Action::Compute(encodings, byte), &[a, a][usize::from(self.is_wide)..])
    }

    fn choose(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let is_zero = |value: Value| self.steps[value as usize].action == Action::Read(Home::Constant(0));
        match (is_zero(yes), is_zero(no)) {
            (_, true) => self.op(AND, &[mask, yes]),
            (true, _) => self.op(AND_NOT, &[mask, no]),
            _ => self.op(BLEND, &[no, yes, mask]),
        }
    }

    fn unless_zero(&mut self, test: Value, value: Value) -> Value {
        let zero = self.constant(0);
        let mask = self.compare(UNEQUAL, test, zero);
        self.op(AND, &[mask, value])
    }

    /// A primitive that takes a few instructions.
    fn inline(&mut self, prim: Prim, [a, b, c]: [Value; 3]) -> Option<Value> {
        use Prim::*;
        Some(match prim {
            Add => self.op(ADD, &[a, b]),
            Sub => self.op(SUB, &[a, b]),
            Mul => self.op(MUL, &[a, b]),
            Div => self.op(DIV, &[a, b]),
            Neg => self.with_bits(XOR, a, SIGN),
            Abs => self.with_bits(AND, a, !SIGN),
            Copysign => {
                let parts = [self.with_bits(AND, a, !SIGN), self.with_bits(AND, b, SIGN)];
                self.op(OR, &parts)
            }
            Sqrt => self.unary(ROOT, None, a),
            RoundEven => self.unary(ROUND, Some(8), a),
            Floor => self.unary(ROUND, Some(9), a),
            Ceil => self.unary(ROUND, Some(10), a),
            Trunc => self.unary(ROUND, Some(11), a),
            // The instruction gives its second operand if either is a NaN.
            Max | Min => {
                let (limit, is_nan) =
                    (self.op(if prim == Max { MAX } else { MIN }, &[a, b]), self.compare(UNORDERED, b, b));
                self.choose(is_nan, a, limit)
            }
            AtLeast => self.op(MAX, &[b, a]),
            AtMost => self.op(MIN, &[b, a]),
            Chain => {
                let product = self.op(MUL, &[a, b]);
                self.unless_zero(a, product)
            }
            Gate => self.unless_zero(b, a),
            Lt => self.compare(LESS, a, b),
            Le => self.compare(AT_MOST, a, b),
            Eq => self.compare(EQUAL, a, b),
            Ne => self.compare(UNEQUAL, a, b),
            And | BitAnd => self.op(AND, &[a, b]),
            Or | BitOr => self.op(OR, &[a, b]),
            Xor | BitXor => self.op(XOR, &[a, b]),
            Not => self.with_bits(XOR, a, Word::MAX),
            Select => self.choose(a, b, c),
            IntAdd => self.op(INT_ADD, &[a, b]),
            IntSub => self.op(INT_SUB, &[a, b]),
            IntLt => self.op(INT_GREATER, &[b, a]),
            IntEq => self.op(INT_EQUAL, &[a, b]),
            ToBits | FromBits => a,
            _ => return None,
        })
    }
}

/// The function for a primitive. Every primitive is total, so it never unwinds.
pub(super) fn library(prim: Prim) -> Library {
    extern "sysv64" fn eval<const INDEX: usize>(a: f64, b: f64, c: f64) -> f64 {
        f64::from_bits(Prim::ALL[INDEX].eval([a, b, c].map(f64::to_bits)))
    }

    struct Address;
    impl PrimVisitor for Address {
        type Output = Library;

        fn visit<const INDEX: usize>(self) -> Library {
            eval::<INDEX>
        }
    }
    prim.dispatch(Address)
}
