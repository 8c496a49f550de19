//! What the twin of an integer needs to know about each of Rust's integer types.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use crate::ir::Prim;

/// One of Rust's integer types.
pub trait Integer: Copy + Default + Ord + Hash + Debug + Display + 'static {
    /// Its width.
    const BITS: u32;
    /// Its least value, or the least that the IR holds.
    const LOW: i64;
    /// Its greatest value, or the greatest that the IR holds.
    const HIGH: i64;
    /// Whether it has values that the IR cannot hold.
    const WIDE: bool;
    /// The unsigned type of the same width.
    type Unsigned: Integer;

    /// The nearest value that the IR holds.
    fn saturated(self) -> i64;
    /// `self as u128`.
    fn to_bits(self) -> u128;
    /// `bits as Self`.
    fn from_bits(bits: u128) -> Self;
    /// `self as f64`.
    fn to_real(self) -> f64;
    /// `real as Self`.
    fn from_real(real: f64) -> Self;
    /// The wrapped result of a binary primitive, and whether it overflowed or divided by zero.
    fn overflowing(self, prim: Prim, other: Self) -> (Self, bool);
    /// `self >> count`, for a count below the width.
    fn shifted_right(self, count: u32) -> Self;
}

macro_rules! integers {
    ($($ty:ident $unsigned:ident),+) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Integer for $ty {
            const BITS: u32 = $ty::BITS;
            const LOW: i64 = if $ty::BITS > 64 && $ty::MIN != 0 { i64::MIN } else { $ty::MIN as i64 };
            const HIGH: i64 = if Self::WIDE { i64::MAX } else { $ty::MAX as i64 };
            const WIDE: bool = $ty::MAX as u128 > i64::MAX as u128;
            type Unsigned = $unsigned;

            fn saturated(self) -> i64 {
                i64::try_from(self).unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
            }

            fn to_bits(self) -> u128 {
                self as u128
            }

            fn from_bits(bits: u128) -> Self {
                bits as Self
            }

            fn to_real(self) -> f64 {
                self as f64
            }

            fn from_real(real: f64) -> Self {
                real as Self
            }

            fn overflowing(self, prim: Prim, other: Self) -> (Self, bool) {
                match prim {
                    Prim::IntAdd => self.overflowing_add(other),
                    Prim::IntSub => self.overflowing_sub(other),
                    Prim::IntMul => self.overflowing_mul(other),
                    Prim::IntDiv | Prim::IntRem if other == 0 => (0, true),
                    Prim::IntDiv => self.overflowing_div(other),
                    Prim::IntRem => self.overflowing_rem(other),
                    Prim::IntMax => (self.max(other), false),
                    Prim::IntMin => (self.min(other), false),
                    Prim::BitAnd => (self & other, false),
                    Prim::BitOr => (self | other, false),
                    Prim::BitXor => (self ^ other, false),
                    _ => unreachable!("{prim:?} is no operation on two integers"),
                }
            }

            fn shifted_right(self, count: u32) -> Self {
                self >> count
            }
        }
    )+};
}

integers!(u8 u8, u16 u16, u32 u32, u64 u64, u128 u128, usize usize);
integers!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize);
