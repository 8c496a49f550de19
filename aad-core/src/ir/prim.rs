//! The primitives: one line each gives the name, the types and the meaning.
//!
//! Invariant: every primitive is pure and total, so an arm that is not taken may run on any operands.
//! Derivatives are in `autodiff::rules`.

use super::{Scalar, Type, Word, special};

/// Receives a primitive as a constant, so that a loop over lanes can be compiled for it alone.
pub trait PrimVisitor {
    /// What the visit gives.
    type Output;
    /// The primitive is `Prim::ALL[INDEX]`.
    fn visit<const INDEX: usize>(self) -> Self::Output;
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $prim:ident $name:literal ($($arg:ident: $ty:ty),+) -> $result:ty = $body:expr;)+) => {
        /// A pure operation on one lane.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Prim {
            $(#[doc = concat!("`", stringify!($body), "`.")] $(#[$doc])* $prim,)+
        }

        impl Prim {
            /// Every primitive, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$prim),+];

            /// Its name in printed IR.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$prim => $name,)+ }
            }

            /// The operands' types. Those that are `None` may have any one type, which the result has too.
            pub const fn operands(self) -> &'static [Option<Type>] {
                match self { $(Self::$prim => &[$(<$ty>::TYPE),+],)+ }
            }

            /// The result's type, or `None` if it is that of the last operand.
            pub const fn result(self) -> Option<Type> {
                match self { $(Self::$prim => <$result>::TYPE,)+ }
            }

            /// Computes one lane with std's functions. Spare operands are ignored.
            #[inline(always)]
            pub fn eval(self, operands: [Word; 3]) -> Word {
                match self {
                    $(Self::$prim => {
                        let [$($arg,)+ ..] = operands;
                        $(let $arg = <$ty>::from_word($arg);)+
                        <$result>::to_word($body)
                    })+
                }
            }

            /// Calls the visitor with this primitive as a constant.
            pub fn dispatch<V: PrimVisitor>(self, visitor: V) -> V::Output {
                match self { $(Self::$prim => visitor.visit::<{ Self::$prim as usize }>(),)+ }
            }
        }
    };
}

primitives! {
    Add "add" (a: f64, b: f64) -> f64 = a + b;
    Sub "sub" (a: f64, b: f64) -> f64 = a - b;
    Mul "mul" (a: f64, b: f64) -> f64 = a * b;
    Div "div" (a: f64, b: f64) -> f64 = a / b;
    Rem "rem" (a: f64, b: f64) -> f64 = a % b;
    Fma "fma" (a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    Neg "neg" (a: f64) -> f64 = -a;
    Abs "abs" (a: f64) -> f64 = a.abs();
    Copysign "copysign" (a: f64, b: f64) -> f64 = a.copysign(b);
    Sqrt "sqrt" (a: f64) -> f64 = a.sqrt();
    /// Drops a NaN, as `f64::max` does.
    Max "max" (a: f64, b: f64) -> f64 = if a > b || b.is_nan() { a } else { b };
    /// Drops a NaN, as `f64::min` does.
    Min "min" (a: f64, b: f64) -> f64 = if a < b || b.is_nan() { a } else { b };
    /// The first half of `f64::clamp`, which keeps a NaN.
    AtLeast "at_least" (x: f64, low: f64) -> f64 = if x < low { low } else { x };
    /// The second half of `f64::clamp`.
    AtMost "at_most" (x: f64, high: f64) -> f64 = if x > high { high } else { x };
    Floor "floor" (a: f64) -> f64 = a.floor();
    Ceil "ceil" (a: f64) -> f64 = a.ceil();
    Trunc "trunc" (a: f64) -> f64 = a.trunc();
    Round "round" (a: f64) -> f64 = a.round();
    RoundEven "round_even" (a: f64) -> f64 = a.round_ties_even();
    /// The chain rule's product: a zero seed contributes nothing, whatever the partial holds. A back end
    /// may fuse it with a sum.
    Chain "chain" (seed: f64, partial: f64) -> f64 = if seed == 0.0 { 0.0 } else { seed * partial };
    /// The guard for the other factor of a `chain`. It stands only as the seed of a `chain` whose partial is
    /// `by`, so a sweep that skips guards may take it for `seed`.
    Gate "gate" (seed: f64, by: f64) -> f64 = if by == 0.0 { 0.0 } else { seed };

    Exp "exp" (a: f64) -> f64 = a.exp();
    Exp2 "exp2" (a: f64) -> f64 = a.exp2();
    ExpM1 "exp_m1" (a: f64) -> f64 = a.exp_m1();
    Ln "ln" (a: f64) -> f64 = a.ln();
    Ln1p "ln_1p" (a: f64) -> f64 = a.ln_1p();
    Log2 "log2" (a: f64) -> f64 = a.log2();
    Log10 "log10" (a: f64) -> f64 = a.log10();
    Powf "powf" (a: f64, b: f64) -> f64 = a.powf(b);
    Cbrt "cbrt" (a: f64) -> f64 = a.cbrt();
    Hypot "hypot" (a: f64, b: f64) -> f64 = a.hypot(b);
    Sin "sin" (a: f64) -> f64 = a.sin();
    Cos "cos" (a: f64) -> f64 = a.cos();
    Tan "tan" (a: f64) -> f64 = a.tan();
    Asin "asin" (a: f64) -> f64 = a.asin();
    Acos "acos" (a: f64) -> f64 = a.acos();
    Atan "atan" (a: f64) -> f64 = a.atan();
    Atan2 "atan2" (y: f64, x: f64) -> f64 = y.atan2(x);
    Sinh "sinh" (a: f64) -> f64 = a.sinh();
    Cosh "cosh" (a: f64) -> f64 = a.cosh();
    Tanh "tanh" (a: f64) -> f64 = a.tanh();
    Asinh "asinh" (a: f64) -> f64 = a.asinh();
    Acosh "acosh" (a: f64) -> f64 = a.acosh();
    Atanh "atanh" (a: f64) -> f64 = a.atanh();
    Erf "erf" (a: f64) -> f64 = special::erf(a);
    Erfc "erfc" (a: f64) -> f64 = special::erfc(a);
    NormPdf "norm_pdf" (a: f64) -> f64 = special::norm_pdf(a);
    NormCdf "norm_cdf" (a: f64) -> f64 = special::norm_cdf(a);
    InvNormCdf "inv_norm_cdf" (a: f64) -> f64 = special::inv_norm_cdf(a);
    Sigmoid "sigmoid" (a: f64) -> f64 = special::sigmoid(a);
    Softplus "softplus" (a: f64) -> f64 = special::softplus(a);

    Lt "lt" (a: f64, b: f64) -> bool = a < b;
    Le "le" (a: f64, b: f64) -> bool = a <= b;
    Eq "eq" (a: f64, b: f64) -> bool = a == b;
    Ne "ne" (a: f64, b: f64) -> bool = a != b;
    And "and" (a: bool, b: bool) -> bool = a & b;
    Or "or" (a: bool, b: bool) -> bool = a | b;
    Xor "xor" (a: bool, b: bool) -> bool = a ^ b;
    Not "not" (a: bool) -> bool = !a;
    Select "select" (mask: bool, yes: Word, no: Word) -> Word = if mask { yes } else { no };

    IntAdd "int_add" (a: i64, b: i64) -> i64 = a.wrapping_add(b);
    IntSub "int_sub" (a: i64, b: i64) -> i64 = a.wrapping_sub(b);
    IntMul "int_mul" (a: i64, b: i64) -> i64 = a.wrapping_mul(b);
    IntDiv "int_div" (a: i64, b: i64) -> i64 = a.checked_div(b).unwrap_or(0);
    IntRem "int_rem" (a: i64, b: i64) -> i64 = a.checked_rem(b).unwrap_or(0);
    IntMax "int_max" (a: i64, b: i64) -> i64 = a.max(b);
    IntMin "int_min" (a: i64, b: i64) -> i64 = a.min(b);
    IntLt "int_lt" (a: i64, b: i64) -> bool = a < b;
    IntEq "int_eq" (a: i64, b: i64) -> bool = a == b;
    BitAnd "bit_and" (a: i64, b: i64) -> i64 = a & b;
    BitOr "bit_or" (a: i64, b: i64) -> i64 = a | b;
    BitXor "bit_xor" (a: i64, b: i64) -> i64 = a ^ b;
    /// A count outside `0..64` gives 0.
    Shl "shl" (a: i64, n: i64) -> i64 = if (0..64).contains(&n) { a << n } else { 0 };
    /// Shifts zeros in. A count outside `0..64` gives 0.
    Shr "shr" (a: i64, n: i64) -> i64 = if (0..64).contains(&n) { (a as u64 >> n) as i64 } else { 0 };
    ToReal "to_real" (a: i64) -> f64 = a as f64;
    /// Saturates, and gives 0 for NaN.
    ToInt "to_int" (a: f64) -> i64 = a as i64;
    ToBits "to_bits" (a: f64) -> i64 = a.to_bits() as i64;
    FromBits "from_bits" (a: i64) -> f64 = f64::from_bits(a as u64);
}

impl Prim {
    /// Whether these are the types of the primitive's operands and of its result.
    pub(crate) fn has_types(self, operands: impl Iterator<Item = Type>, result: Type) -> bool {
        operands.eq(self.operands().iter().map(|operand| operand.unwrap_or(result)))
            && self.result().is_none_or(|own| own == result)
    }

    /// Whether it is a maximum, a minimum or half of a clamp.
    pub const fn is_limit(self) -> bool {
        matches!(self, Self::Max | Self::Min | Self::AtLeast | Self::AtMost)
    }

    /// Whether it is one of the functions from `exp` to `softplus`, whose last bits differ between libraries.
    pub const fn is_transcendental(self) -> bool {
        Self::Exp as u8 <= self as u8 && self as u8 <= Self::Softplus as u8
    }

    /// Whether it gives an ordinary value for a NaN.
    pub const fn drops_nan(self) -> bool {
        matches!(self, Self::Max | Self::Min | Self::Lt | Self::Le | Self::Eq | Self::Ne | Self::ToInt)
    }

    /// Whether a small change in a real operand can change its result abruptly.
    pub const fn has_steps(self) -> bool {
        use Prim::*;
        matches!(self, Lt | Le | Eq | Ne | Copysign | Floor | Ceil | Trunc | Round | RoundEven | ToInt | Rem)
    }
}
