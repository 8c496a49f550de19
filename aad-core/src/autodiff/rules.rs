//! The one table of derivative rules, for reverse mode, forward mode and plain numbers alike.
//!
//! A rule gives the slope of a result in one operand, itself made of primitives, so that modes nest.
//! An infinite slope at exactly zero is taken as 0, and a tie gives half the slope to each side.
//!
//! Invariant: no slope of a sum reads a value, and no slope of a product or a quotient reads the result. The adjoints
//! that the macros generate do not keep those values.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, TAU};

use crate::ir::{Algebra, Prim, Type, Word};

/// How a change in one operand reaches the result.
#[derive(Clone, Copy, Debug)]
pub enum Slope<V> {
    /// The change does not reach the result.
    Zero,
    /// The change passes as it is.
    One,
    /// The change is negated.
    MinusOne,
    /// The change is multiplied by this partial derivative.
    Times(V),
    /// The change is multiplied by this factor. Where that is 0 nothing passes, not even a NaN.
    Gated(V),
    /// The change passes where the mask holds. Elsewhere nothing passes, not even a NaN.
    Where(V),
    /// The change is multiplied by the factor where the mask holds. Elsewhere nothing passes.
    #[allow(missing_docs)]
    TimesWhere { factor: V, mask: V },
}

impl<V: Copy> Slope<V> {
    /// Carries a seed or a tangent through the slope. `None` is a known zero.
    #[inline(always)]
    pub fn carry<A: Algebra<Value = V>>(self, ir: &mut A, seed: V) -> Option<V> {
        let (scaled, mask) = match self {
            Self::Zero => return None,
            Self::One => return Some(seed),
            Self::MinusOne => return Some(ir.neg(seed)),
            Self::Times(partial) => return Some(ir.chain(seed, partial)),
            Self::Gated(factor) => {
                let gated = ir.apply(Prim::Gate, &[seed, factor]);
                return Some(ir.chain(gated, factor));
            }
            Self::Where(mask) => (seed, mask),
            Self::TimesWhere { factor, mask } => (ir.chain(seed, factor), mask),
        };
        let zero = ir.real(0.0);
        Some(ir.select(mask, scaled, zero))
    }
}

/// Adds a term to a tangent or an adjoint, where `None` is a known zero.
pub(super) fn add_term<A: Algebra>(ir: &mut A, total: &mut Option<A::Value>, term: A::Value) {
    *total = Some(total.map_or(term, |sum| ir.add(sum, term)));
}

/// The slope of `y = prim(args)` in `args[operand]`.
#[inline(always)]
pub fn slope<A: Algebra>(
    ir: &mut A,
    prim: Prim,
    args: &[A::Value],
    y: A::Value,
    operand: usize,
) -> Slope<A::Value> {
    use Prim::*;
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    let first = operand == 0;
    let (this, other) = if first { (a, b) } else { (b, a) };
    let partial = match prim {
        Add => return Slope::One,
        Sub | Rem if first => return Slope::One,
        Sub | Neg => return Slope::MinusOne,
        Fma if operand == 2 => return Slope::One,
        // For `chain` this gives the tangent `chain(ds, p) + chain(dp, s)`, which keeps second derivatives
        // at a zero seed. The gate is what lets that seed drop a `dp` that is not finite.
        Chain if !first => return Slope::Gated(a),
        Gate if first => return Slope::Where(ir.with_real(Ne, b, 0.0)),
        Mul | Fma | Chain => other,
        Div if first => ir.real_with(Div, 1.0, b),
        // Not through b * b, which can overflow, nor through y, which a reverse sweep would have to store.
        Div => {
            let reciprocal = ir.real_with(Div, 1.0, b);
            let quotient = ir.mul(a, reciprocal);
            negated_product(ir, quotient, reciprocal)
        }
        // a - y is a whole multiple of b, which `trunc(a / b)` can miss by one.
        Rem => {
            let multiple = ir.sub(y, a);
            let quotient = ir.div(multiple, b);
            ir.apply(RoundEven, &[quotient])
        }
        Select if first => return Slope::Zero,
        Select if operand == 1 => return Slope::Where(a),
        Select => return Slope::Where(ir.not(a)),
        Max | Min | AtLeast | AtMost => return winner_takes_all(ir, this, other, y),
        Abs => return sign_away_from_zero(ir, a, a),
        Copysign if first => {
            let sign_of_a = ir.real_with(Copysign, 1.0, a);
            let product = ir.mul(sign_of_a, y);
            return sign_away_from_zero(ir, a, product);
        }
        Sqrt | Cbrt | Powf | Hypot | Atan2 => {
            let (partial, flat) = steep_partial(ir, prim, [a, b], y, first);
            let zero = ir.real(0.0);
            ir.select(flat, zero, partial)
        }

        Exp => y,
        Exp2 => ir.with_real(Mul, y, LN_2),
        // y + 1 would cancel for large negative a.
        ExpM1 => ir.apply(Exp, &[a]),
        Ln => ir.real_with(Div, 1.0, a),
        Ln1p => {
            let shifted = ir.with_real(Add, a, 1.0);
            ir.real_with(Div, 1.0, shifted)
        }
        Log2 => ir.real_with(Div, LOG2_E, a),
        Log10 => ir.real_with(Div, LOG10_E, a),
        Sin | Cos | Tan | Asin | Acos | Atan => circular_partial(ir, prim, a, y),
        Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => hyperbolic_partial(ir, prim, a),
        // This is exp(-a * a) as a square of densities, which make up for the rounding of a * a.
        Erf | Erfc => {
            let (density, scale) = (ir.apply(NormPdf, &[a]), FRAC_2_SQRT_PI * TAU);
            let scaled = ir.with_real(Mul, density, if prim == Erf { scale } else { -scale });
            ir.mul(scaled, density)
        }
        // As a `chain`, a density of 0 has slope 0 even at an infinite a.
        NormPdf => {
            let product = ir.chain(y, a);
            ir.neg(product)
        }
        NormCdf => ir.apply(NormPdf, &[a]),
        InvNormCdf => {
            let density = ir.apply(NormPdf, &[y]);
            ir.real_with(Div, 1.0, density)
        }
        // y * (1 - y) would cancel as y nears 1.
        Sigmoid => {
            let opposite = ir.neg(a);
            let complement = ir.apply(Sigmoid, &[opposite]);
            ir.mul(y, complement)
        }
        Softplus => ir.apply(Sigmoid, &[a]),

        Gate | Copysign | Floor | Ceil | Trunc | Round | RoundEven | Lt | Le | Eq | Ne | And | Or | Xor
        | Not | IntAdd | IntSub | IntMul | IntDiv | IntRem | IntMax | IntMin | IntLt | IntEq | BitAnd
        | BitOr | BitXor | Shl | Shr | ToReal | ToInt | ToBits | FromBits => return Slope::Zero,
    };
    Slope::Times(partial)
}

/// The slope of `y = prim(.., inner(x), ..)` in `x`, where that is cheaper than the two slopes in turn.
pub fn slope_through<V>(prim: Prim, inner: Prim, y: V) -> Option<Slope<V>> {
    // The step of a lognormal path: s * exp(x) is its own slope.
    (prim == Prim::Mul && inner == Prim::Exp).then_some(Slope::Times(y))
}

/// Whether a primitive can be finite, and flat, where `operand` is infinite.
///
/// That operand's tangent is then infinite or NaN, and must not reach the result. A reverse sweep needs no such
/// care: it meets the flat slope first, and a `chain` stops at the seed of 0 that this leaves.
pub fn levels_off(prim: Prim, operand: usize) -> bool {
    use Prim::*;
    match prim {
        Exp | Exp2 | ExpM1 | Erf | Erfc | NormPdf | NormCdf | Sigmoid | Softplus | Tanh | Atan | Atan2
        | Powf => true,
        Div => operand == 1,
        _ => false,
    }
}

/// Whether any slope of this primitive can differ from zero.
pub fn has_slope(prim: Prim) -> bool {
    let operands = prim.operands().len();
    (0..operands).any(|k| !matches!(slope(&mut NoValues, prim, &[(); 3][..operands], (), k), Slope::Zero))
}

/// Whether [`where_slope_is_dropped`] has a mask for this primitive.
pub fn is_steep(prim: Prim) -> bool {
    where_slope_is_dropped(&mut NoValues, prim, &[(); 3], 0).is_some()
}

/// The mask of the points at which the slope in `args[operand]` is infinite or undefined, and taken as 0.
pub fn where_slope_is_dropped<A: Algebra>(
    ir: &mut A,
    prim: Prim,
    args: &[A::Value],
    operand: usize,
) -> Option<A::Value> {
    let a = args[0];
    match prim {
        Prim::Sqrt | Prim::Cbrt => Some(ir.with_real(Prim::Eq, a, 0.0)),
        Prim::Hypot | Prim::Atan2 => Some(at_origin(ir, a, args[1])),
        Prim::Powf if operand == 0 => {
            let (below_one, not_zero) =
                (ir.with_real(Prim::Lt, args[1], 1.0), ir.with_real(Prim::Ne, args[1], 0.0));
            let (steep, at_zero) = (ir.and(below_one, not_zero), ir.with_real(Prim::Eq, a, 0.0));
            Some(ir.and(at_zero, steep))
        }
        _ => None,
    }
}

/// The partial of a function that is steep at zero, and the mask where it is replaced by 0.
#[inline(always)]
fn steep_partial<A: Algebra>(
    ir: &mut A,
    prim: Prim,
    [a, b]: [A::Value; 2],
    y: A::Value,
    first: bool,
) -> (A::Value, A::Value) {
    match prim {
        Prim::Sqrt => {
            // Put this way round, the choice keeps the quotient, and a mask on the division can make it.
            let sloped = ir.with_real(Prim::Ne, y, 0.0);
            (ir.real_with(Prim::Div, 0.5, y), ir.not(sloped))
        }
        Prim::Cbrt => {
            let square = ir.mul(y, y);
            (ir.real_with(Prim::Div, 1.0 / 3.0, square), ir.with_real(Prim::Eq, y, 0.0))
        }
        Prim::Hypot => (ir.div(if first { a } else { b }, y), at_origin(ir, a, b)),
        // Dividing by the radius twice avoids its square, which can overflow.
        Prim::Atan2 => {
            let radius = ir.apply(Prim::Hypot, &[a, b]);
            let side = if first { b } else { ir.neg(a) };
            let cosine = ir.div(side, radius);
            (ir.div(cosine, radius), at_origin(ir, a, b))
        }
        // b * a^(b - 1), and not b * y / a, which has no value at a = 0. As a `chain` it is 0 for b = 0.
        Prim::Powf if first => {
            let lower = ir.with_real(Prim::Sub, b, 1.0);
            let power = ir.apply(Prim::Powf, &[a, lower]);
            let (at_zero, steep) = (ir.with_real(Prim::Eq, a, 0.0), ir.with_real(Prim::Lt, b, 1.0));
            (ir.chain(b, power), ir.and(at_zero, steep))
        }
        _ => {
            let log = ir.apply(Prim::Ln, &[a]);
            (ir.mul(y, log), ir.with_real(Prim::Eq, a, 0.0))
        }
    }
}

#[inline(always)]
fn circular_partial<A: Algebra>(ir: &mut A, prim: Prim, a: A::Value, y: A::Value) -> A::Value {
    match prim {
        Prim::Sin => ir.apply(Prim::Cos, &[a]),
        Prim::Cos => {
            let sine = ir.apply(Prim::Sin, &[a]);
            ir.neg(sine)
        }
        Prim::Tan => one_plus_square(ir, y),
        Prim::Atan => {
            let divisor = one_plus_square(ir, a);
            ir.real_with(Prim::Div, 1.0, divisor)
        }
        _ => {
            let square = one_minus_square(ir, a);
            let root = ir.apply(Prim::Sqrt, &[square]);
            ir.real_with(Prim::Div, if prim == Prim::Asin { 1.0 } else { -1.0 }, root)
        }
    }
}

#[inline(always)]
fn hyperbolic_partial<A: Algebra>(ir: &mut A, prim: Prim, a: A::Value) -> A::Value {
    let divisor = match prim {
        Prim::Sinh => return ir.apply(Prim::Cosh, &[a]),
        Prim::Cosh => return ir.apply(Prim::Sinh, &[a]),
        // 1 - y * y would cancel as y nears 1, and 1 / cosh(a)^2 would double the error of the cosh.
        Prim::Tanh => {
            let twice = ir.with_real(Prim::Mul, a, 2.0);
            let cosh = ir.apply(Prim::Cosh, &[twice]);
            let divisor = ir.with_real(Prim::Add, cosh, 1.0);
            return ir.real_with(Prim::Div, 2.0, divisor);
        }
        Prim::Asinh => ir.with_real(Prim::Hypot, a, 1.0),
        // Two roots, because a * a - 1 can overflow and cancels near 1.
        Prim::Acosh => {
            let (below, above) = (ir.with_real(Prim::Sub, a, 1.0), ir.with_real(Prim::Add, a, 1.0));
            let (below, above) = (ir.apply(Prim::Sqrt, &[below]), ir.apply(Prim::Sqrt, &[above]));
            ir.mul(below, above)
        }
        _ => one_minus_square(ir, a),
    };
    ir.real_with(Prim::Div, 1.0, divisor)
}

/// The slope of a choice between two values, in `this` one. A NaN never equals the result, so it gets none.
#[inline(always)]
fn winner_takes_all<A: Algebra>(ir: &mut A, this: A::Value, other: A::Value, y: A::Value) -> Slope<A::Value> {
    let tie = ir.apply(Prim::Eq, &[this, other]);
    let (half, whole) = (ir.real(0.5), ir.real(1.0));
    Slope::TimesWhere { factor: ir.select(tie, half, whole), mask: ir.apply(Prim::Eq, &[this, y]) }
}

/// A slope of 1 with the sign of `sign`, except where `a` is 0.
#[inline(always)]
fn sign_away_from_zero<A: Algebra>(ir: &mut A, a: A::Value, sign: A::Value) -> Slope<A::Value> {
    Slope::TimesWhere {
        factor: ir.real_with(Prim::Copysign, 1.0, sign),
        mask: ir.with_real(Prim::Ne, a, 0.0),
    }
}

#[inline(always)]
fn at_origin<A: Algebra>(ir: &mut A, a: A::Value, b: A::Value) -> A::Value {
    let (a, b) = (ir.with_real(Prim::Eq, a, 0.0), ir.with_real(Prim::Eq, b, 0.0));
    ir.and(a, b)
}

#[inline(always)]
fn negated_product<A: Algebra>(ir: &mut A, a: A::Value, b: A::Value) -> A::Value {
    let product = ir.mul(a, b);
    ir.neg(product)
}

#[inline(always)]
fn one_plus_square<A: Algebra>(ir: &mut A, a: A::Value) -> A::Value {
    let square = ir.mul(a, a);
    ir.with_real(Prim::Add, square, 1.0)
}

/// `1 - a * a` as `(1 - a) * (1 + a)`, which does not cancel near 1.
#[inline(always)]
fn one_minus_square<A: Algebra>(ir: &mut A, a: A::Value) -> A::Value {
    let (below, above) = (ir.real_with(Prim::Sub, 1.0, a), ir.with_real(Prim::Add, a, 1.0));
    ir.mul(below, above)
}

/// The algebra with no values, which shows only which kind of slope a rule gives.
struct NoValues;

impl Algebra for NoValues {
    type Value = ();

    fn constant(&mut self, _: Type, _: Word) {}

    fn apply(&mut self, _: Prim, _: &[()]) {}
}
