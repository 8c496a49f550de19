//! The operators and methods of `bool`, on its twin. [`Mask`] is declared with the recorder, whose frames hold masks.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::macros::{formats, operator, unary_operator};
use super::{Opt, Real, not_plain};
use crate::ir::Op;
use crate::trace::record::{Mask, frames, here, recorder};

not_plain!([] Mask);

impl Mask {
    /// [`Real::select`] with this condition.
    #[track_caller]
    pub fn select(self, yes: impl Into<Real>, no: impl Into<Real>) -> Real {
        Real::select(self, yes, no)
    }

    /// The same condition, whose jump is never smoothed.
    #[track_caller]
    #[doc(hidden)]
    pub fn no_smooth(self) -> Self {
        here();
        if self.known().is_some() {
            return self;
        }
        let mask = self.0.id();
        Self::of(recorder::node(|builder| builder.node(Op::NoSmooth, &[mask])))
    }

    /// The same condition. The search for jumps has no use for the width that released programs give.
    #[doc(hidden)]
    pub fn with_width(self, _: Real) -> Self {
        self
    }

    /// The twin of `bool::then`.
    #[track_caller]
    #[doc(hidden)]
    pub fn aad_then<T>(self, value: impl FnOnce() -> T) -> Opt<T> {
        here();
        Opt::masked(self, frames::under(self, value))
    }

    /// The twin of `bool::then_some`.
    #[doc(hidden)]
    pub fn aad_then_some<T>(self, value: T) -> Opt<T> {
        Opt::masked(self, Some(value))
    }
}

operator!([] Mask: BitAnd bitand, BitAndAssign bitand_assign, Mask::and);
operator!([] Mask: BitOr bitor, BitOrAssign bitor_assign, Mask::or);
operator!([] Mask: BitXor bitxor, BitXorAssign bitxor_assign, Mask::xor);
unary_operator!([] Mask: Not not, Mask::negated);

impl Default for Mask {
    fn default() -> Self {
        Self::FALSE
    }
}

impl From<bool> for Mask {
    fn from(value: bool) -> Self {
        Self::new(value)
    }
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        !self.xor(*other).plain()
    }
}

impl Eq for Mask {}

impl PartialOrd for Mask {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Mask {
    fn cmp(&self, other: &Self) -> Ordering {
        self.plain().cmp(&other.plain())
    }
}

formats!([] Mask, |mask| mask.0; Display as Display, Debug as Display);
