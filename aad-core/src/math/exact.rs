//! Sums and products that lose nothing to rounding, because they are kept in two parts.

use super::Machine;
use crate::ir::Prim;

/// `big + small` and what its rounding lost, where `big` is 0 or no smaller than `small`.
#[inline(always)]
pub(super) fn ordered_sum<M: Machine>(m: &mut M, big: M::Value, small: M::Value) -> (M::Value, M::Value) {
    let sum = m.add(big, small);
    let added = m.sub(sum, big);
    (sum, m.sub(small, added))
}

/// `c - a * b` with the product exact, for a `c` close to it.
#[inline(always)]
pub(super) fn residual<M: Machine>(m: &mut M, c: M::Value, a: M::Value, b: M::Value) -> M::Value {
    if m.fuses() {
        return m.sub_product(c, a, b);
    }
    // Dekker's product: the parts have half the bits, so their four products are exact.
    let (a_high, a_low) = veltkamp_split(m, a);
    let (b_high, b_low) = veltkamp_split(m, b);
    let rest = m.sub_product(c, a_high, b_high);
    let rest = m.sub_product(rest, a_high, b_low);
    let rest = m.sub_product(rest, a_low, b_high);
    m.sub_product(rest, a_low, b_low)
}

/// Veltkamp's split of a real into a high and a low part, each with half the bits.
#[inline(always)]
fn veltkamp_split<M: Machine>(m: &mut M, x: M::Value) -> (M::Value, M::Value) {
    let spread = m.with_real(Prim::Mul, x, ((1 << (m.format().fraction_bits / 2 + 1)) + 1) as f64);
    let excess = m.sub(spread, x);
    let high = m.sub(spread, excess);
    (high, m.sub(x, high))
}

/// The first `bits` bits of a normal number, and the rest. Unlike Veltkamp's split, this cannot overflow.
#[inline(always)]
pub(super) fn split_after<M: Machine>(m: &mut M, x: M::Value, bits: i64) -> (M::Value, M::Value) {
    let whole = m.apply(Prim::ToBits, &[x]);
    let high = m.with_int(Prim::BitAnd, whole, -1 << (m.format().fraction_bits + 1 - bits));
    let high = m.apply(Prim::FromBits, &[high]);
    (high, m.sub(x, high))
}
