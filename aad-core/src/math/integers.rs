//! Conversions between reals and 64-bit integers, for vector units that lack them.
//!
//! Both go by halves of 32 bits, each of which fits in the mantissa of a large power of two.

use crate::ir::{Algebra, Prim};

const TWO_32: f64 = (1_u64 << 32) as f64;
const TWO_52: f64 = (1_u64 << 52) as f64;
const TWO_63: f64 = (1_u64 << 63) as f64;
const TWO_84: f64 = TWO_52 * TWO_32;

/// [`Prim::ToReal`].
pub fn to_real<A: Algebra>(ir: &mut A, n: A::Value) -> A::Value {
    let low = ir.with_int(Prim::BitAnd, n, u32::MAX.into());
    let low = ir.with_int(Prim::BitOr, low, TWO_52.to_bits().cast_signed());
    // Flipping the sign bit adds 2^63, which makes the high half unsigned.
    let high = ir.with_int(Prim::Shr, n, 32);
    let high = ir.with_int(Prim::BitXor, high, (TWO_84 + TWO_63).to_bits().cast_signed());
    let (low, high) = (ir.apply(Prim::FromBits, &[low]), ir.apply(Prim::FromBits, &[high]));
    let high = ir.with_real(Prim::Sub, high, TWO_84 + TWO_63 + TWO_52);
    ir.add(high, low)
}

/// [`Prim::ToInt`], given a way to convert a value from `-2^63` up to, but without, `2^63`.
pub fn to_int<A: Algebra>(
    ir: &mut A,
    x: A::Value,
    convert: impl FnOnce(&mut A, A::Value) -> A::Value,
) -> A::Value {
    let (is_number, zero) = (ir.apply(Prim::Eq, &[x, x]), ir.real(0.0));
    let x = ir.select(is_number, x, zero);
    let x = ir.with_real(Prim::AtLeast, x, -TWO_63);
    let converted = convert(ir, x);
    let (fits, greatest) = (ir.with_real(Prim::Lt, x, TWO_63), ir.int(i64::MAX));
    ir.select(fits, converted, greatest)
}

/// A conversion for [`to_int`].
pub fn to_int_by_halves<A: Algebra>(ir: &mut A, x: A::Value) -> A::Value {
    let whole = ir.apply(Prim::Trunc, &[x]);
    let scaled = ir.with_real(Prim::Mul, whole, 1.0 / TWO_32);
    let high = ir.apply(Prim::Floor, &[scaled]);
    let high_part = ir.with_real(Prim::Mul, high, TWO_32);
    let low = ir.sub(whole, high_part);
    let [high, low] = [high, low].map(|half| {
        let shifted = ir.with_real(Prim::Add, half, SHIFTER);
        ir.apply(Prim::ToBits, &[shifted])
    });
    let (high, low) = (ir.with_int(Prim::Shl, high, 32), ir.with_int(Prim::BitAnd, low, u32::MAX.into()));
    ir.apply(Prim::BitOr, &[high, low])
}

/// Adding this to a whole number of up to [`SMALL_BITS`] bits puts that number in the low bits.
const SHIFTER: f64 = 1.5 * TWO_52;

/// The most bits, besides the sign, that the short conversions take.
pub const SMALL_BITS: u32 = 50;

/// [`Prim::ToReal`] of a small integer.
pub fn small_to_real<A: Algebra>(ir: &mut A, n: A::Value) -> A::Value {
    let bits = ir.with_int(Prim::IntAdd, n, SHIFTER.to_bits().cast_signed());
    let shifted = ir.apply(Prim::FromBits, &[bits]);
    ir.with_real(Prim::Sub, shifted, SHIFTER)
}

/// [`Prim::ToInt`] of a small real that is not NaN.
pub fn small_to_int<A: Algebra>(ir: &mut A, x: A::Value) -> A::Value {
    let whole = ir.apply(Prim::Trunc, &[x]);
    let shifted = ir.with_real(Prim::Add, whole, SHIFTER);
    let bits = ir.apply(Prim::ToBits, &[shifted]);
    ir.with_int(Prim::IntSub, bits, SHIFTER.to_bits().cast_signed())
}
