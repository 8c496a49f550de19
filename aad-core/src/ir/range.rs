//! Bounds on integers, which remove index and overflow checks that cannot fail and narrow gathers.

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

    pub(super) fn exactly(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The bounds of a binary primitive's result.
    pub(super) fn of(prim: Prim, a: Self, b: Self) -> Self {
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

    /// For an operation that is monotonic in each operand. `None` if it can wrap.
    fn from_corners(a: Self, b: Self, op: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let corners = [op(a.low, b.low)?, op(a.low, b.high)?, op(a.high, b.low)?, op(a.high, b.high)?];
        corners.into_iter().map(Self::exactly).reduce(Self::union)
    }
}
