//! The twin of `bool`, with the logic that the recorder itself needs. Its operators are in `values/mask.rs`.
//!
//! Invariant: a mask becomes a `bool` only by being known, or inside `decide`, which tries both answers.

use super::{Node, Raw, decide};
use crate::ir::{Prim, ValueId};

/// A `bool` that may differ between paths or runs: the result of comparing two [`Real`](crate::trace::Real)s.
///
/// Combine masks with `&`, `|`, `^` and `!`, and choose between values with `select`.
#[derive(Clone, Copy)]
pub struct Mask(pub(crate) Raw);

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

    pub(crate) fn id(self) -> ValueId {
        self.0.id()
    }

    pub(crate) fn known(self) -> Option<bool> {
        self.0.as_known()
    }

    pub(crate) fn is_true(self) -> bool {
        self.known() == Some(true)
    }

    pub(crate) fn is_false(self) -> bool {
        self.known() == Some(false)
    }

    /// The plain value, for code that was not translated.
    pub(crate) fn plain(self) -> bool {
        self.known().unwrap_or_else(|| decide::ask(self))
    }

    /// `yes` where this is true and `no` elsewhere, on dead paths too.
    pub(crate) fn choose(self, yes: Raw, no: Raw) -> Raw {
        match self.known() {
            Some(true) => yes,
            Some(false) => no,
            None if yes == no => yes,
            None => Raw::apply(Prim::Select, &[self.0, yes, no]),
        }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(true), _) | (_, Some(false)) => other,
            (Some(false), _) | (_, Some(true)) => self,
            (None, None) => Self(Raw::apply(Prim::And, &[self.0, other.0])),
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(false), _) | (_, Some(true)) => other,
            (Some(true), _) | (_, Some(false)) => self,
            (None, None) => Self(Raw::apply(Prim::Or, &[self.0, other.0])),
        }
    }

    pub(crate) fn xor(self, other: Self) -> Self {
        Self(Raw::apply(Prim::Xor, &[self.0, other.0]))
    }

    pub(crate) fn negated(self) -> Self {
        Self(Raw::apply(Prim::Not, &[self.0]))
    }
}
