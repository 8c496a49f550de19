//! The twin of `bool`.
//!
//! Invariant: a mask becomes a `bool` only by being known, or inside `decide`, which tries both answers.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::recorder::{self, Node};
use super::scalar::Raw;
use super::{Opt, Real, decide, frames};
use crate::ir::{Prim, ValueId};
use crate::jumps::Mark;

/// A `bool` that may differ between paths or runs: the result of comparing two [`Real`]s.
///
/// Combine masks with `&`, `|`, `^` and `!`, and choose between values with `select`.
#[derive(Clone, Copy)]
pub struct Mask(pub(super) Raw);

super::not_plain!([] Mask);

impl Mask {
    /// True on every path.
    pub const TRUE: Self = Self::new(true);
    /// False on every path.
    pub const FALSE: Self = Self::new(false);

    /// A constant.
    pub const fn new(value: bool) -> Self {
        Self(Raw::Known(crate::ir::Type::Mask, if value { u64::MAX } else { 0 }))
    }

    pub(crate) fn of(node: Node) -> Self {
        Self(Raw::Node(node))
    }

    pub(super) fn id(self) -> ValueId {
        self.0.id()
    }

    pub(super) fn known(self) -> Option<bool> {
        self.0.as_known()
    }

    pub(super) fn is_true(self) -> bool {
        self.known() == Some(true)
    }

    pub(super) fn is_false(self) -> bool {
        self.known() == Some(false)
    }

    /// The plain value, for code that was not translated.
    pub(super) fn plain(self) -> bool {
        self.known().unwrap_or_else(|| decide::ask(self))
    }

    /// `yes` where this is true and `no` elsewhere, on dead paths too.
    pub(super) fn choose(self, yes: Raw, no: Raw) -> Raw {
        match self.known() {
            Some(true) => yes,
            Some(false) => no,
            None if yes == no => yes,
            None => Raw::apply(Prim::Select, &[self.0, yes, no]),
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(true), _) | (_, Some(false)) => other,
            (Some(false), _) | (_, Some(true)) => self,
            (None, None) => Self(Raw::apply(Prim::And, &[self.0, other.0])),
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(false), _) | (_, Some(true)) => other,
            (Some(true), _) | (_, Some(false)) => self,
            (None, None) => Self(Raw::apply(Prim::Or, &[self.0, other.0])),
        }
    }

    pub(super) fn xor(self, other: Self) -> Self {
        Self(Raw::apply(Prim::Xor, &[self.0, other.0]))
    }

    /// The same condition, whose jump is never smoothed.
    #[track_caller]
    #[doc(hidden)]
    pub fn no_smooth(self) -> Self {
        self.marked(|| Mark::Exact)
    }

    /// The same condition, whose jump is smoothed over this width.
    #[track_caller]
    #[doc(hidden)]
    pub fn with_width(self, width: Real) -> Self {
        self.marked(|| Mark::Width(width.id()))
    }

    #[track_caller]
    fn marked(self, mark: impl FnOnce() -> Mark) -> Self {
        recorder::here();
        if self.known().is_some() {
            return self;
        }
        let (id, mark) = (self.id(), mark());
        Self::of(recorder::node(|builder| mark.put_on(builder, id)))
    }

    /// The twin of `bool::then`.
    #[track_caller]
    #[doc(hidden)]
    pub fn aad_then<T>(self, value: impl FnOnce() -> T) -> Opt<T> {
        recorder::here();
        Opt::masked(self, frames::under(self, value))
    }

    /// The twin of `bool::then_some`.
    #[doc(hidden)]
    pub fn aad_then_some<T>(self, value: T) -> Opt<T> {
        Opt::masked(self, Some(value))
    }
}

super::operator!([] Mask: BitAnd bitand, BitAndAssign bitand_assign, Mask::and);
super::operator!([] Mask: BitOr bitor, BitOrAssign bitor_assign, Mask::or);
super::operator!([] Mask: BitXor bitxor, BitXorAssign bitxor_assign, Mask::xor);
super::unary_operator!([] Mask: Not not, |mask: Mask| Mask(Raw::apply(Prim::Not, &[mask.0])));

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

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(value) => value.fmt(f),
            None => self.0.show(f),
        }
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
