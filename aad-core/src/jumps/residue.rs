//! Arithmetic modulo a large prime, in which a rational identity can be tested with no rounding.
//!
//! Two rational functions that differ agree at a random point with a chance of about their degree over the prime.

use crate::ir::Prim;

/// `2^61 - 1`, so that `2^61` is 1.
const BITS: i32 = 61;
const PRIME: u64 = (1 << BITS) - 1;

pub(super) fn of_int(value: i64) -> u64 {
    value.rem_euclid(PRIME as i64) as u64
}

/// A finite real is a whole number times a power of two.
pub(super) fn of_real(value: f64) -> Option<u64> {
    let (fraction, exponent) = libm::frexp(value);
    let digits = f64::MANTISSA_DIGITS as i32;
    let whole = of_int(libm::ldexp(fraction, digits) as i64);
    value.is_finite().then(|| product(whole, 1 << (exponent - digits).rem_euclid(BITS)))
}

/// As good as random, and the same for the same key.
pub(super) fn made_up(key: usize) -> u64 {
    let stir = |x: u64| (x ^ x >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    stir(stir(stir(key as u64 + 1))) % PRIME
}

/// `None` for anything but arithmetic, and for a division by 0. A negation ignores `b`.
pub(super) fn apply(prim: Prim, a: u64, b: u64) -> Option<u64> {
    match prim {
        Prim::Add => Some((a + b) % PRIME),
        Prim::Sub => Some((a + PRIME - b) % PRIME),
        Prim::Neg => Some((PRIME - a) % PRIME),
        Prim::Mul => Some(product(a, b)),
        Prim::Div if b != 0 => Some(product(a, inverse(b))),
        _ => None,
    }
}

fn product(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(PRIME)) as u64
}

/// By Fermat's little theorem.
fn inverse(value: u64) -> u64 {
    (0..BITS).rev().fold(1, |power, bit| {
        let square = product(power, power);
        if (PRIME - 2) >> bit & 1 == 1 { product(square, value) } else { square }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_arithmetic_on_reals_carries_over() {
        let of = |value| of_real(value).unwrap();
        assert_eq!([of(-3.0), of(0.0)], [of_int(-3), 0]);
        assert_eq!(apply(Prim::Add, of(0.375), of(-1024.5)), Some(of(-1024.125)));
        assert_eq!(apply(Prim::Div, of(5e-324), of(-0.25)), Some(of(-2e-323)));
        assert_ne!(apply(Prim::Add, of(1e30), of(1.0)), Some(of(1e30)));
        assert_eq!((of_real(f64::INFINITY), of_real(f64::NAN), apply(Prim::Div, 1, 0)), (None, None, None));
    }
}
