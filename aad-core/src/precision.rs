//! The two widths of a lane, and how a value moves between them.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::ir::{Prim, Scalar, Type, Word};

/// The width of the reals on each path. Draw-free work and the sums over paths are always in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Double precision, which the plain function uses.
    #[default]
    F64,
    /// Twice as many paths in a vector, with about seven digits on each.
    F32,
}

/// Writes `f64` or `f32`.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
        })
    }
}

/// Reads `f64` or `f32`, in any case.
impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        crate::parse_name(text, "precision", &[(Self::F64, "f64"), (Self::F32, "f32")])
    }
}

/// Half of a [`Word`], which holds one value on one path in single precision: an `f32`, an `i32` or a mask.
pub type Word32 = u32;

/// Integers in single precision stay within this many bits besides the sign, so that no sum of two wraps.
pub const INT_BITS: u32 = 30;

/// Whether a lane of single precision may hold this integer.
pub fn fits(integer: Word) -> bool {
    (-(1 << INT_BITS)..1 << INT_BITS).contains(&i64::from_word(integer))
}

/// The nearest value in single precision. An integer saturates.
#[inline(always)]
pub fn to_f32(ty: Type, word: Word) -> Word32 {
    match ty {
        Type::Real => (f64::from_word(word) as f32).to_bits(),
        Type::Int | Type::Mask => i64::from_word(word).clamp(i32::MIN.into(), i32::MAX.into()) as Word32,
    }
}

/// The same value in double precision.
#[inline(always)]
pub fn to_f64(ty: Type, half: Word32) -> Word {
    match ty {
        Type::Real => f64::from(f32::from_bits(half)).to_word(),
        Type::Int | Type::Mask => i64::from(half.cast_signed()).to_word(),
    }
}

/// [`to_f32`] for a constant or a draw-free value, which never rounds onto a whole number.
///
/// Payoffs keep clear of one on purpose, as in `x.min(n - 1e-9) as usize` and `u.min(1.0 - 1e-12)`, and the
/// bounds that remove index checks count on it.
#[inline(always)]
pub fn uniform_to_f32(ty: Type, word: Word) -> Word32 {
    let (exact, near) = (f64::from_word(word), f32::from_bits(to_f32(ty, word)));
    let has_fractions = near.abs() < (1 << (f32::MANTISSA_DIGITS - 1)) as f32;
    if ty != Type::Real || !has_fractions || near != near as i32 as f32 || f64::from(near) == exact {
        return near.to_bits();
    }
    (if exact < f64::from(near) { near.next_down() } else { near.next_up() }).to_bits()
}

/// The word that puts a uniform value on every lane of a vector that is filled with it.
#[inline(always)]
pub fn splat(precision: Precision, ty: Type, word: Word) -> Word {
    match precision {
        Precision::F64 => word,
        Precision::F32 => pair(uniform_to_f32(ty, word)),
    }
}

/// The word whose two `f32` lanes both hold this value.
#[inline(always)]
pub fn pair(half: Word32) -> Word {
    Word::from(half) << Word32::BITS | Word::from(half)
}

/// The type of each primitive's operands and of its result, as a table that the compiler can fold. Only `select`
/// has operands of several types.
const TYPES: [[Type; 2]; Prim::ALL.len()] = {
    let (mut types, mut k) = ([[Type::Int; 2]; Prim::ALL.len()], 0);
    while k < types.len() {
        if let (Some(operand), Some(result)) = (Prim::ALL[k].operands()[0], Prim::ALL[k].result()) {
            types[k] = [operand, result];
        }
        k += 1;
    }
    types
};

/// [`Prim::eval`] in single precision. Most primitives are computed in double precision and then rounded.
#[inline(always)]
pub fn eval(prim: Prim, [a, b, c]: [Word32; 3]) -> Word32 {
    let real = f32::from_bits;
    match prim {
        Prim::Fma => real(a).mul_add(real(b), real(c)).to_bits(),
        Prim::Select => (a & b) | (!a & c),
        Prim::Shl => a.checked_shl(b).unwrap_or(0),
        Prim::Shr => a.checked_shr(b).unwrap_or(0),
        Prim::ToInt => (real(a) as i32).cast_unsigned(),
        Prim::ToReal => (a.cast_signed() as f32).to_bits(),
        Prim::ToBits | Prim::FromBits => a,
        _ => {
            let [ty, result_type] = TYPES[prim as usize];
            let result = prim.eval([to_f64(ty, a), to_f64(ty, b), 0]);
            if matches!(result_type, Type::Real) { to_f32(Type::Real, result) } else { result as Word32 }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uniform_keeps_its_side_of_a_whole_number() {
        let rounded = |x: f64| f32::from_bits(uniform_to_f32(Type::Real, x.to_word()));
        assert_eq!(rounded(19.0 - 1e-9), 19.0_f32.next_down());
        assert_eq!(rounded(-1.0 + 1e-12), (-1.0_f32).next_up());
        assert!(rounded(1e-300) > 0.0 && rounded(f64::NAN).is_nan());
        assert_eq!([19.0, 0.1, 1e10, f64::MAX].map(rounded), [19.0, 0.1, 1e10, f32::INFINITY]);
    }
}
