//! The twin of `Ordering`.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::cmp::Ordering;

use super::{
    Choice, Enum, Lift, Lower, Merge, Mixed, Opt, Plain, Variants, for_each_tuple, has_unit_variant,
    merge_variants, not_plain, select, settled,
};
use crate::trace::record::{Mask, here, le, lt, under};

/// An `Ordering` that may differ between paths.
#[derive(Clone, Copy)]
pub enum Order {
    Less,
    Equal,
    Greater,
    Mixed(Mixed<Order>),
}

not_plain!([] Order);

impl Order {
    pub(super) fn new(less: Mask, greater: Mask) -> Self {
        match (less.known(), greater.known()) {
            (Some(true), _) => Self::Less,
            (_, Some(true)) => Self::Greater,
            (Some(false), Some(false)) => Self::Equal,
            _ => {
                let equal = !less.or(greater);
                let alternatives = vec![(less, Self::Less), (greater, Self::Greater), (equal, Self::Equal)];
                Self::Mixed(Mixed::new(alternatives))
            }
        }
    }

    fn is(self, ordering: Ordering) -> Mask {
        has_unit_variant(&self, |plain| *plain == ordering)
    }

    pub fn aad_is_lt(self) -> Mask {
        self.is(Ordering::Less)
    }

    pub fn aad_is_eq(self) -> Mask {
        self.is(Ordering::Equal)
    }

    pub fn aad_is_gt(self) -> Mask {
        self.is(Ordering::Greater)
    }

    pub fn aad_is_ge(self) -> Mask {
        !self.aad_is_lt()
    }

    pub fn aad_is_ne(self) -> Mask {
        !self.aad_is_eq()
    }

    pub fn aad_is_le(self) -> Mask {
        !self.aad_is_gt()
    }

    pub fn aad_reverse(self) -> Self {
        Self::new(self.aad_is_gt(), self.aad_is_lt())
    }

    #[track_caller]
    pub fn aad_then(self, other: Self) -> Self {
        self.aad_then_with(|| other)
    }

    #[track_caller]
    pub fn aad_then_with(self, other: impl FnOnce() -> Self) -> Self {
        here();
        let tie = self.aad_is_eq();
        under(tie, other).map_or(self, |other| select(tie, other, self))
    }
}

impl Enum for Order {
    type Plain = Ordering;

    fn from_mixed(mixed: Mixed<Self>) -> Self {
        Self::Mixed(mixed)
    }

    fn as_mixed(&self) -> Option<Mixed<Self>> {
        if let Self::Mixed(mixed) = self { Some(*mixed) } else { None }
    }

    fn unit(&self) -> Option<Ordering> {
        match self {
            Self::Less => Some(Ordering::Less),
            Self::Equal => Some(Ordering::Equal),
            Self::Greater => Some(Ordering::Greater),
            Self::Mixed(_) => None,
        }
    }

    fn merge_fields(_: Choice, values: &[&Self]) -> Self {
        *values[0]
    }
}

impl Variants for Order {
    type Enum = Self;

    fn value(&self) -> &Self {
        self
    }

    fn with(&self, alternative: &Self) -> Self {
        *alternative
    }
}

impl Merge for Order {
    fn merge(choice: Choice, values: &[&Self]) -> Self {
        merge_variants(choice, values)
    }
}

impl Lift for Ordering {
    type Twin = Order;

    fn lift(&self) -> Order {
        Order::new(Mask::new(self.is_lt()), Mask::new(self.is_gt()))
    }
}

impl Lower for Order {
    type Plain = Ordering;

    fn lower(&self) -> Ordering {
        settled(self).unit().expect("an alternative is not mixed")
    }
}

impl PartialEq for Order {
    fn eq(&self, other: &Self) -> bool {
        self.lower() == other.lower()
    }
}

/// The methods of `Ord`, on dates and other values that have no twin.
pub trait PlainOrder: Ord + Plain + Sized {
    fn aad_max(self, other: Self) -> Self {
        self.max(other)
    }

    fn aad_min(self, other: Self) -> Self {
        self.min(other)
    }

    fn aad_clamp(self, low: Self, high: Self) -> Self {
        self.clamp(low, high)
    }
}

impl<T: Ord + Plain> PlainOrder for T {}

/// Tuples are ordered by their first items that differ.
pub trait TupleOrder: PartialOrd + Sized {
    #[track_caller]
    fn aad_cmp(&self, other: &Self) -> Order {
        Order::new(lt(self, other), lt(other, self))
    }

    #[track_caller]
    fn aad_partial_cmp(&self, other: &Self) -> Opt<Order> {
        le(self, other).or(le(other, self)).aad_then_some(self.aad_cmp(other))
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt),+) => {
        impl<$($item: PartialOrd),+> TupleOrder for ($($item,)+) where Self: Merge {}
    };
}

for_each_tuple!(tuple);
