//! `asin`, `acos`, `atan` and `atan2`, each as a multiple of `pi / 4` plus a series in a number of at most 1/2.

use super::coefficients::{ASIN, ATAN, EIGHTH_TURN};
use super::exact::ordered_sum;
use super::format::two_to;
use super::{Machine, polynomial};
use crate::ir::Prim;

#[inline(always)]
pub(super) fn asin<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    let Folded { is_far, square, twice_root } = Folded::of(m, size);
    let (far, two, zero) = (m.neg(twice_root), m.real(2.0), m.real(0.0));
    let (eighths, t) = (m.select(is_far, two, zero), m.select(is_far, far, size));
    let angle = eighths_plus_series(m, eighths, t, square, ASIN.on(m));
    m.apply(Prim::Copysign, &[angle, x])
}

#[inline(always)]
pub(super) fn acos<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    let Folded { is_far, square, twice_root } = Folded::of(m, size);
    let (far, near) = (m.apply(Prim::Copysign, &[twice_root, x]), m.neg(x));
    // The series starts from 0 near 1, from `pi` near -1, and from `pi / 2` between them.
    let (signed_two, zero) = (m.real_with(Prim::Copysign, 2.0, x), m.real(0.0));
    let shift = m.select(is_far, signed_two, zero);
    let (eighths, t) = (m.real_with(Prim::Sub, 2.0, shift), m.select(is_far, far, near));
    eighths_plus_series(m, eighths, t, square, ASIN.on(m))
}

/// The argument of the arcsine's series, which beyond 1/2 comes from `acos x = 2 asin(sqrt((1 - x) / 2))`.
struct Folded<V> {
    is_far: V,
    /// The square of the series' argument, on either side of 1/2.
    square: V,
    /// `2 sqrt((1 - x) / 2)`, which is NaN outside the domain.
    twice_root: V,
}

impl<V: Copy> Folded<V> {
    #[inline(always)]
    fn of<M: Machine<Value = V>>(m: &mut M, size: V) -> Self {
        let half = m.real(0.5);
        let is_far = m.apply(Prim::Lt, &[half, size]);
        let (far, near) = (m.sub_product(half, half, size), m.mul(size, size));
        let root = m.apply(Prim::Sqrt, &[far]);
        Self { is_far, square: m.select(is_far, far, near), twice_root: m.add(root, root) }
    }
}

/// The series takes `|x|` up to 1/2, `(|x| - 1) / (|x| + 1)` up to 2, and `-1 / |x|` beyond.
#[inline(always)]
pub(super) fn atan<M: Machine>(m: &mut M, x: M::Value) -> M::Value {
    let size = m.apply(Prim::Abs, &[x]);
    let (is_past_half, is_past_two) = (m.real_with(Prim::Lt, 0.5, size), m.real_with(Prim::Lt, 2.0, size));
    let (zero, one) = (m.real(0.0), m.real(1.0));
    let (first, second) = (m.select(is_past_half, one, zero), m.select(is_past_two, one, zero));
    let (kept, turned) = (m.select(is_past_two, zero, size), m.select(is_past_half, size, zero));
    let kept_one = m.sub(one, second);
    let (numerator, divisor) = (m.sub(kept, first), m.add(turned, kept_one));
    let (eighths, t) = (m.add(first, second), m.div(numerator, divisor));
    let square = m.mul(t, t);
    let angle = eighths_plus_series(m, eighths, t, square, ATAN.on(m));
    m.apply(Prim::Copysign, &[angle, x])
}

/// Finds the angle in the first octant as [`atan`] does, with one division, and then reflects it into place.
#[inline(always)]
pub(super) fn atan2<M: Machine>(m: &mut M, y: M::Value, x: M::Value) -> M::Value {
    let format = m.format();
    let (rise, run) = (m.apply(Prim::Abs, &[y]), m.apply(Prim::Abs, &[x]));
    let is_steep = m.apply(Prim::Lt, &[run, rise]);
    let (small, big) = (m.select(is_steep, run, rise), m.select(is_steep, rise, run));

    // The origin is not near the diagonal, and two infinities are, although their difference is NaN.
    let gap = m.sub(big, small);
    let (is_flat, is_on_axis) = (m.apply(Prim::Lt, &[small, gap]), m.with_real(Prim::Eq, small, 0.0));
    let is_flat = m.or(is_flat, is_on_axis);
    // Large operands are halved, so that their sum is finite. Small ones would lose a bit.
    let (is_large, half, one) =
        (m.real_with(Prim::Lt, two_to(format.bias - 1), big), m.real(0.5), m.real(1.0));
    let scale = m.select(is_large, half, one);
    let (scaled_small, scaled_big) = (m.mul(small, scale), m.mul(big, scale));
    let (difference, sum) = (m.sub(scaled_small, scaled_big), m.add(scaled_small, scaled_big));
    let (numerator, divisor) = (m.select(is_flat, small, difference), m.select(is_flat, big, sum));
    let (quotient, is_tie, zero) = (m.div(numerator, divisor), m.apply(Prim::Eq, &[small, big]), m.real(0.0));
    let (eighths, t) = (m.select(is_flat, zero, one), m.select(is_tie, zero, quotient));
    let square = m.mul(t, t);

    let (eighths, t) = reflected(m, is_steep, 2.0, eighths, t);
    let x_bits = m.apply(Prim::ToBits, &[x]);
    let is_leftward = m.with_int(Prim::IntLt, x_bits, 0);
    let (eighths, t) = reflected(m, is_leftward, 4.0, eighths, t);
    let angle = eighths_plus_series(m, eighths, t, square, ATAN.on(m));
    m.apply(Prim::Copysign, &[angle, y])
}

/// Takes an angle from `whole` eighths of a turn, where the mask holds.
#[inline(always)]
fn reflected<M: Machine>(
    m: &mut M,
    mask: M::Value,
    whole: f64,
    eighths: M::Value,
    t: M::Value,
) -> (M::Value, M::Value) {
    let (other_eighths, other_t) = (m.real_with(Prim::Sub, whole, eighths), m.neg(t));
    (m.select(mask, other_eighths, eighths), m.select(mask, other_t, t))
}

/// `eighths * pi / 4 + t + t * square * P(square)`. The two terms that can cancel are added first, and exactly.
#[inline(always)]
fn eighths_plus_series<M: Machine>(
    m: &mut M,
    eighths: M::Value,
    t: M::Value,
    square: M::Value,
    coefficients: &[f64],
) -> M::Value {
    let [high, low] = EIGHTH_TURN.on(m);
    let (start, low) = (m.with_real(Prim::Mul, eighths, high), m.real(low));
    let (large, lost) = ordered_sum(m, start, t);
    let small = m.mul_add(eighths, low, lost);
    let (cube, series) = (m.mul(t, square), polynomial(m, square, coefficients));
    let small = m.mul_add(cube, series, small);
    m.add(large, small)
}
