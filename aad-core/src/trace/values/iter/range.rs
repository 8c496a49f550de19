//! The twin of `a..b`, `a..=b` and `a..`, as an iterator and as an interval.
//!
//! A range whose ends differ between paths gives as many items as the longest path has, each under a mask.

use std::ops;

use super::{offer, refuse_masked};
use crate::ir::Prim;
use crate::trace::record::{Mask, Raw, VARIES, frames, here, le, lt, refuse};
use crate::trace::values::int::{bounds, less};
use crate::trace::values::{Int, Integer, Lift, Lower, binary, constant, not_lowered};

/// The most items that such a range may have in a loop without `max_iter`.
const MOST_MASKED_ITEMS: i128 = 20_000;

/// A range of twins.
#[derive(Clone)]
pub struct Range<T> {
    /// The first item that is left, if the ends are known.
    pub start: T,
    /// The end. For `a..` it repeats `start`.
    pub end: T,
    kind: Kind,
    /// How many items were taken while the ends were not known. They must all be taken from one end.
    taken: i64,
    taken_from_back: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    HalfOpen,
    Closed,
    Endless,
}

impl<T: Clone> Range<T> {
    /// `start..end`.
    pub fn half_open(start: T, end: T) -> Self {
        Self { start, end, kind: Kind::HalfOpen, taken: 0, taken_from_back: false }
    }

    /// `start..=end`.
    pub fn closed(start: T, end: T) -> Self {
        Self { kind: Kind::Closed, ..Self::half_open(start, end) }
    }

    /// `start..`.
    pub fn endless(start: T) -> Self {
        Self { kind: Kind::Endless, ..Self::half_open(start.clone(), start) }
    }
}

#[cfg(feature = "sampling")]
impl<T> Range<T> {
    /// Whether it includes its end.
    pub(crate) fn is_closed(&self) -> bool {
        self.kind == Kind::Closed
    }
}

impl<T: PartialOrd> Range<T> {
    /// The twin of `contains`.
    #[track_caller]
    pub fn aad_contains(&self, item: &T) -> Mask {
        le(&self.start, item).and(self.reaches(item))
    }

    /// The twin of `is_empty`.
    #[track_caller]
    pub fn aad_is_empty(&self) -> Mask {
        here();
        !self.reaches(&self.start)
    }

    fn reaches(&self, item: &T) -> Mask {
        match self.kind {
            Kind::HalfOpen => lt(item, &self.end),
            Kind::Closed => le(item, &self.end),
            Kind::Endless => Mask::TRUE,
        }
    }
}

impl<T: Integer> Range<Int<T>> {
    fn known(&self) -> Option<(T, T)> {
        (self.taken == 0).then(|| self.start.known().zip(self.end.known())).flatten()
    }

    fn take_known(&mut self, (start, end): (T, T), from_back: bool) -> Option<Int<T>> {
        let is_last = start == end && self.kind == Kind::Closed;
        if start >= end && !is_last && self.kind != Kind::Endless {
            return None;
        }
        let step = |value: T, prim| Int::new(value.overflowing(prim, T::from_bits(1)).0);
        if is_last {
            self.kind = Kind::HalfOpen;
        } else if from_back {
            self.end = step(end, Prim::IntSub);
        } else {
            self.start = step(start, Prim::IntAdd);
        }
        Some(match from_back {
            false => Int::new(start),
            true if is_last || self.kind == Kind::Closed => Int::new(end),
            true => self.end,
        })
    }

    /// The ends, half open.
    fn ends(&self) -> (Raw, Raw) {
        let extra = constant(i64::from(self.kind == Kind::Closed));
        (self.start.live(), binary(Prim::IntAdd, self.end.live(), extra))
    }

    /// How many items the longest path can have left.
    fn longest(&self) -> i128 {
        let (start, end) = self.ends();
        let longest = i128::from(bounds(end).high) - i128::from(bounds(start).low.max(T::LOW));
        longest - i128::from(self.taken)
    }

    fn take_masked(&mut self, from_back: bool) -> Option<Int<T>> {
        let (start, end) = self.ends();
        let taken = self.taken;
        let endless = self.kind == Kind::Endless;
        let too_long = self.longest() > MOST_MASKED_ITEMS && !frames::context(|context| context.bounded);
        if !endless && (too_long || (taken > 0 && from_back != self.taken_from_back)) {
            refuse(
                format!("the length of this range {VARIES}, and has no small bound"),
                "put `#[aad(max_iter = N)]` on the `for`, or bound the end, as in `0..n.min(N)`",
            );
        }
        if !endless && self.longest() <= 0 {
            return None;
        }
        self.taken += 1;
        self.taken_from_back = from_back;
        let (origin, offset) = if from_back { (end, !taken) } else { (start, taken) };
        let item = binary(Prim::IntAdd, origin, constant(offset));
        if !endless {
            offer(if from_back { !less(item, start) } else { less(item, end) });
        }
        Some(Int::from_raw(item))
    }

    fn take(&mut self, from_back: bool) -> Option<Int<T>> {
        match self.known() {
            Some(ends) => Self::take_known(self, ends, from_back),
            None => self.take_masked(from_back),
        }
    }
}

impl<T: Integer> Iterator for Range<Int<T>> {
    type Item = Int<T>;

    fn next(&mut self) -> Option<Int<T>> {
        Self::take(self, false)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = |items: i128| usize::try_from(items.max(0)).ok();
        match self.known() {
            _ if self.kind == Kind::Endless => (usize::MAX, None),
            Some((start, end)) => {
                let extra = i128::from(self.kind == Kind::Closed);
                let len = count(i128::from(end.saturated()) - i128::from(start.saturated()) + extra);
                (len.unwrap_or(usize::MAX), len)
            }
            None => (0, count(self.longest())),
        }
    }
}

impl<T: Integer> DoubleEndedIterator for Range<Int<T>> {
    fn next_back(&mut self) -> Option<Int<T>> {
        Self::take(self, true)
    }
}

impl<T: Integer> ExactSizeIterator for Range<Int<T>> {
    fn len(&self) -> usize {
        match self.size_hint() {
            (least, Some(most)) if least == most => most,
            _ => refuse_masked(),
        }
    }
}

impl<T: Lift<Twin: Clone>> Lift for ops::Range<T> {
    type Twin = Range<T::Twin>;

    fn lift(&self) -> Self::Twin {
        Range::half_open(self.start.lift(), self.end.lift())
    }
}

impl<T: Lift<Twin: Clone>> Lift for ops::RangeInclusive<T> {
    type Twin = Range<T::Twin>;

    fn lift(&self) -> Self::Twin {
        Range::closed(self.start().lift(), self.end().lift())
    }
}

impl<T: Integer> Lower for Range<Int<T>> {
    type Plain = ops::Range<T>;

    fn lower(&self) -> ops::Range<T> {
        let end = match self.kind {
            Kind::HalfOpen => self.end,
            Kind::Closed => self.end + Int::small(1),
            Kind::Endless => not_lowered(),
        };
        self.start.plain()..end.plain()
    }
}
