//! `cbrt` and `hypot`, each computed near 1 and then scaled by a power of two.

use super::coefficients::CBRT_GUESS;
use super::exact::{ordered_sum, residual, split_after};
use super::exponential::power_of_two;
use super::format::two_to;
use super::{Machine, polynomial};
use crate::ir::Prim;

/// The parabola that is `2^j` at -1, 0 and 1.
const TWO_TO_J: [f64; 3] = [1.0, 0.75, 0.25];
/// The parabola that is `2^(j / 3)` at -1, 0 and 1.
const CBRT_OF_TWO_TO_J: [f64; 3] = [1.0, 0.233_110_262, 0.026_810_788];
/// The binomial series of `(cbrt(1 + d) - 1) / d`.
const CBRT_NEAR_ONE: [f64; 4] = [1.0 / 3.0, -1.0 / 9.0, 5.0 / 81.0, -10.0 / 243.0];

/// Takes `|x|` as `2^(3 k + j)` times a mantissa. A guess at the root is cut so short that its cube is exact, and a
/// series then corrects it, so a perfect cube has an exact root.
#[inline(always)]
pub(super) fn cbrt<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let format = m.format();
    let size = m.apply(Prim::Abs, &[x]);
    let (mantissa, exponent) = m.split(size);
    let (third, three, rounder) = (m.real(1.0 / 3.0), m.real(3.0), m.real(format.rounder()));
    let rounded = m.mul_add(exponent, third, rounder);
    let k = m.sub(rounded, rounder);
    let j = m.sub_product(exponent, k, three);
    let power = polynomial(m, j, &TWO_TO_J);
    let reduced = m.mul(mantissa, power);

    let (of_mantissa, of_power) =
        (polynomial(m, mantissa, CBRT_GUESS.on(m)), polynomial(m, j, &CBRT_OF_TWO_TO_J));
    let guess = m.mul(of_mantissa, of_power);
    let (guess, _) = split_after(m, guess, (format.fraction_bits + 1) / 3);
    let square = m.mul(guess, guess);
    let cube = m.mul(square, guess);
    let excess = m.sub(reduced, cube);
    let d = m.div(excess, cube);
    let (step, series) = (m.mul(guess, d), polynomial(m, d, &CBRT_NEAR_ONE));
    let root = m.mul_add(step, series, guess);

    let k_bits = m.apply(Prim::ToBits, &[rounded]);
    let k_field = m.with_int(Prim::Shl, k_bits, format.fraction_bits);
    let scale = power_of_two(m, 0, Prim::IntAdd, k_field);
    let root = m.mul(root, scale);
    let root = m.apply(Prim::Copysign, &[root, x]);
    // A zero, an infinity and a NaN are their own roots, and each leaves a NaN in `j`.
    let is_ordinary = m.apply(Prim::Eq, &[j, j]);
    m.select(is_ordinary, root, x)
}

#[inline(always)]
pub(super) fn hypot<M: Machine>(m: &mut M, a: M::Value, b: M::Value) -> M::Value {
    let format = m.format();
    let (a, b) = (m.apply(Prim::Abs, &[a]), m.apply(Prim::Abs, &[b]));
    let greater = m.apply(Prim::Max, &[a, b]);
    // Within these limits, a power of two and its reciprocal are both normal.
    let limited = m.with_real(Prim::AtLeast, greater, two_to(1 - format.bias));
    let limited = m.with_real(Prim::AtMost, limited, two_to(format.bias - 1));
    let (scale, _) = split_after(m, limited, 1);
    let scale_bits = m.apply(Prim::ToBits, &[scale]);
    let reciprocal = power_of_two(m, format.bias, Prim::IntSub, scale_bits);

    let (a, b) = (m.mul(a, reciprocal), m.mul(b, reciprocal));
    let root = root_of_squares(m, a, b);
    let length = m.mul(root, scale);
    // An infinity wins even over a NaN.
    let is_infinite = m.with_real(Prim::Eq, greater, f64::INFINITY);
    m.select(is_infinite, greater, length)
}

/// `sqrt(a^2 + b^2)`, with a Newton step that takes back every rounding, since the slope of `atan2` doubles the error.
#[inline(always)]
fn root_of_squares<M: Machine>(m: &mut M, a: M::Value, b: M::Value) -> M::Value {
    // Each keeps a NaN in its first operand, so neither NaN is dropped.
    let (big, small) = (m.apply(Prim::AtLeast, &[a, b]), m.apply(Prim::AtMost, &[b, a]));
    let (big_squared, small_squared) = (m.mul(big, big), m.mul(small, small));
    let (sum, lost) = ordered_sum(m, big_squared, small_squared);
    let root = m.apply(Prim::Sqrt, &[sum]);

    let (big_excess, small_excess) =
        (residual(m, big_squared, big, big), residual(m, small_squared, small, small));
    let (excess, unmatched) = (m.add(big_excess, small_excess), residual(m, sum, root, root));
    let missing = m.add(unmatched, lost);
    let missing = m.sub(missing, excess);
    // Only the root at the origin is below this limit, and it needs no step.
    let twice = m.add(root, root);
    let slope = m.with_real(Prim::AtLeast, twice, two_to(-m.format().fraction_bits));
    let step = m.div(missing, slope);
    m.add(root, step)
}
