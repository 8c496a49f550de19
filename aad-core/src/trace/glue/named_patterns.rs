//! Matches a pattern that is a name in capitals, which may be a variant or an associated constant.
//!
//! The name's own value picks the way, as `probe` describes. `is_it` applies the pattern to a plain value.

use std::mem::discriminant;

use super::Value;
use crate::trace::record::{Mask, decide, eq, here};
use crate::trace::values::{Enum, Lift, Lower, has_unit_variant, settled};

impl<T: Lift<Twin: Enum<Plain = T> + Lower<Plain = T>>> Value<T> {
    /// Where a value of a differentiable enum matches.
    #[track_caller]
    pub fn matched_by(self, value: &T::Twin, is_it: impl Fn(&T) -> bool) -> Mask {
        here();
        let named = self.get().lift();
        if named.unit().is_some() {
            return has_unit_variant(value, is_it);
        }
        decide::decide(|| discriminant(settled(value)) == discriminant(&named) && is_it(&value.lower()))
    }
}

/// The second choice for [`Value::matched_by`].
pub trait ComparedPattern<T: Lift> {
    /// A constant that has a twin is compared with the value.
    fn matched_by(self, value: &T::Twin, is_it: impl Fn(&T) -> bool) -> Mask;
}

impl<T: Lift<Twin: PartialEq>> ComparedPattern<T> for Value<T> {
    #[track_caller]
    fn matched_by(self, value: &T::Twin, _: impl Fn(&T) -> bool) -> Mask {
        eq(value, &self.get().lift())
    }
}

/// The last choice for [`Value::matched_by`].
pub trait PlainPattern<T> {
    /// A value of a type with no twin is tested on the spot.
    fn matched_by(&self, value: &T, is_it: impl Fn(&T) -> bool) -> Mask {
        Mask::new(is_it(value))
    }
}

impl<T> PlainPattern<T> for Value<T> {}
