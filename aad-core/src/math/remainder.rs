//! `%` on reals, with std's bits: the dividend less an exact multiple of the divisor.

use super::Machine;
use super::exact::split_after;
use super::format::two_to;
use crate::ir::Prim;

/// Whether a result that is not NaN needs a multiple of the divisor that [`rem`] cannot compute exactly.
#[inline(always)]
pub(super) fn is_beyond_reach<M: Machine>(m: &mut M, a: M::Value, b: M::Value) -> M::Value {
    let format = m.format();
    let (a, b) = (m.apply(Prim::Abs, &[a]), m.apply(Prim::Abs, &[b]));
    let quotient_bits = if m.fuses() { format.fraction_bits - 2 } else { format.fraction_bits / 2 - 2 };
    let limit = m.with_real(Prim::Mul, b, two_to(quotient_bits));
    // A multiple that is just above the dividend must not overflow.
    let limit = m.with_real(Prim::AtMost, limit, two_to(format.bias - 1));
    let is_large = m.apply(Prim::Lt, &[limit, a]);
    let (is_finite, has_divisor) = (m.with_real(Prim::Lt, a, f64::INFINITY), m.real_with(Prim::Lt, 0.0, b));
    let has_value = m.and(is_finite, has_divisor);
    m.and(is_large, has_value)
}

/// Subtracts the nearest multiple, which leaves at most half of the divisor, and adds one back if that is negative.
#[inline(always)]
pub(super) fn rem<M: Machine>(m: &mut M, dividend: M::Value, divisor: M::Value) -> M::Value {
    let format = m.format();
    let (a, b) = (m.apply(Prim::Abs, &[dividend]), m.apply(Prim::Abs, &[divisor]));
    let (quotient, rounder) = (m.div(a, b), m.real(format.rounder()));
    let rounded = m.add(quotient, rounder);
    let multiple = m.sub(rounded, rounder);
    let left = if m.fuses() {
        m.sub_product(a, multiple, b)
    } else {
        let (high, low) = split_after(m, b, (format.fraction_bits + 1) / 2);
        let left = m.sub_product(a, multiple, high);
        m.sub_product(left, multiple, low)
    };
    let (is_negative, wrapped) = (m.with_real(Prim::Lt, left, 0.0), m.add(left, b));
    let left = m.select(is_negative, wrapped, left);
    // An infinite divisor has made a NaN above, but it leaves a finite dividend as it is.
    let is_less = m.apply(Prim::Lt, &[a, b]);
    let size = m.select(is_less, a, left);
    m.apply(Prim::Copysign, &[size, dividend])
}
