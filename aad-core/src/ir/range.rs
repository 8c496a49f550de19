//! Bounds on integers, which remove index and overflow checks that cannot fail, and shorten gathers.

use super::Prim;

/// Bounds that an integer keeps on every lane, in an arm that is not taken too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntRange {
    /// The least value.
    pub low: i64,
    /// The greatest value.
    pub high: i64,
}

impl IntRange {
    /// No bounds.
    pub const ANY: Self = Self { low: i64::MIN, high: i64::MAX };

    pub(crate) fn exactly(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The bounds of a binary primitive's result.
    pub(crate) fn of(prim: Prim, a: Self, b: Self) -> Self {
        let bounded = match prim {
            Prim::IntAdd => Self::from_corners(a, b, i64::checked_add),
            Prim::IntSub => Self::from_corners(a, b, i64::checked_sub),
            Prim::IntMul => Self::from_corners(a, b, i64::checked_mul),
            Prim::IntDiv if b.low > 0 => Self::from_corners(a, b, i64::checked_div),
            Prim::IntRem if b.low > 0 => {
                Some(Self { low: a.low.clamp(1 - b.high, 0), high: a.high.clamp(0, b.high - 1) })
            }
            Prim::IntMax => Some(Self { low: a.low.max(b.low), high: a.high.max(b.high) }),
            Prim::IntMin => Some(Self { low: a.low.min(b.low), high: a.high.min(b.high) }),
            Prim::BitAnd if b.low >= 0 => Some(Self { low: 0, high: b.high }),
            _ => None,
        };
        bounded.unwrap_or(Self::ANY)
    }

    /// The bounds of `prim(x, limit) as i64`, from those of `x as i64`.
    pub(crate) fn of_limited(prim: Prim, x: Self, limit: f64) -> Self {
        let limit = Self::exactly(limit as i64);
        let limited = match prim {
            Prim::Max | Prim::AtLeast => Self::of(Prim::IntMax, x, limit),
            Prim::Min | Prim::AtMost => Self::of(Prim::IntMin, x, limit),
            _ => return Self::ANY,
        };
        // A NaN either becomes the limit, or stays and converts to 0.
        limited.union(limit).union(Self::exactly(0))
    }

    /// Whether every value has at most this many bits besides its sign.
    pub fn fits(self, bits: u32) -> bool {
        -(1 << bits) <= self.low && self.high < 1 << bits
    }

    /// The bounds of an operation that is monotonic in each operand, or `None` if it can wrap.
    fn from_corners(a: Self, b: Self, op: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let corners = [op(a.low, b.low)?, op(a.low, b.high)?, op(a.high, b.low)?, op(a.high, b.high)?];
        corners.into_iter().map(Self::exactly).reduce(Self::union)
    }
}
