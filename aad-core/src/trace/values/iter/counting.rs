//! The twins of `take` and `skip`. Each path counts the items that it has, so they may follow a `filter`.

use super::structure::joins_iterators;
use super::{RequestCount, offer, pull, refuse_masked};
use crate::trace::record::{Mask, frames, under};
use crate::trace::values::int::bounds;
use crate::trace::values::{Int, select};

/// An iterator with more items than this is not run to its end.
const MOST_ITEMS: usize = 1 << 20;

/// Adds one on the paths that have an item.
pub(super) fn counted(count: Int<usize>, present: Mask) -> Int<usize> {
    select(present, count + Int::new(1), count)
}

#[derive(Clone)]
pub struct Take<I> {
    items: I,
    count: Int<usize>,
    /// How many items each path has had, were there no limit.
    seen: Int<usize>,
    /// Present if the source cannot be run to its end: the paths that had its latest item. Each item's paths
    /// must then be among those of the one before, as after `take_while`, so that `seen` is one number.
    latest: Option<Mask>,
}

impl<I: Iterator> Take<I> {
    pub(super) fn new(items: I, count: Int<usize>) -> Self {
        let is_long = items.size_hint().1.is_none_or(|most| most > MOST_ITEMS);
        Self { items, count, seen: Int::new(0), latest: is_long.then_some(Mask::TRUE) }
    }

    /// The most items that any path may still get.
    fn most_left(&self) -> usize {
        let count = self
            .count
            .known()
            .unwrap_or_else(|| usize::try_from(bounds(self.count.live()).high).unwrap_or(0));
        count.saturating_sub(self.seen.constant().unwrap_or(0))
    }

    fn next_of_long(&mut self, latest: Mask) -> Option<(Mask, I::Item)> {
        let is_done = self.most_left() == 0;
        if is_done && latest.is_true() {
            return None;
        }
        // After the last item, one more look shows whether the paths that missed one would get another.
        let going = if is_done { !latest } else { self.seen.is_below(self.count) };
        let (present, item) = under(going, || pull(true, || self.items.next()))??;
        if latest.and(present).0 != present.0 || (!present.is_true() && joins_iterators::<I>()) {
            refuse_masked();
        }
        if is_done {
            self.latest = Some(Mask::TRUE);
            return None;
        }
        self.latest = Some(present);
        self.seen = counted(self.seen, Mask::TRUE);
        Some((going.and(present), item))
    }
}

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let (present, item) = match self.latest {
            Some(latest) => self.next_of_long(latest)?,
            None => {
                let going = self.seen.is_below(self.count);
                let (present, item) = under(going, || pull(true, || self.items.next()))??;
                self.seen = counted(self.seen, present);
                (going.and(present), item)
            }
        };
        offer(present);
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.items.size_hint();
        let left = self.most_left();
        match (self.count.known(), self.seen.constant()) {
            (Some(_), Some(_)) if self.latest.is_some() || most == Some(least) => {
                (least.min(left), Some(most.map_or(left, |most| most.min(left))))
            }
            // An endless source has only the count's bounds, which may be those of its type.
            _ if self.latest.is_some() => (0, Some(left).filter(|&left| left <= MOST_ITEMS)),
            _ => (0, most),
        }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {
    fn len(&self) -> usize {
        if self.count.known().is_none() {
            refuse_masked();
        }
        self.items.len().min(self.most_left())
    }
}

impl<I: ExactSizeIterator + DoubleEndedIterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let len = self.len();
        let beyond = self.items.len() - len;
        (len > 0).then(|| {
            self.seen = counted(self.seen, Mask::TRUE);
            self.items.nth_back(beyond)
        })?
    }
}

#[derive(Clone)]
pub struct Skip<I> {
    items: I,
    count: Int<usize>,
    /// How many items each path has had.
    seen: Int<usize>,
}

impl<I> Skip<I> {
    pub(super) fn new(items: I, count: Int<usize>) -> Self {
        Self { items, count, seen: Int::new(0) }
    }

    /// How many items are still to be skipped, if every path agrees.
    fn left(&self) -> Option<usize> {
        Some(self.count.known()?.saturating_sub(self.seen.constant()?))
    }
}

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let bounded = frames::context(|context| context.bounded);
        let mut requests = RequestCount::default();
        loop {
            requests.count(&self.items);
            let (present, item) = pull(bounded, || self.items.next())?;
            let skips = self.seen.is_below(self.count);
            if !skips.is_false() {
                self.seen = counted(self.seen, present);
            }
            if !skips.is_true() {
                offer(present.and(!skips));
                return Some(item);
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.items.size_hint();
        match self.left() {
            Some(left) => (least.saturating_sub(left), most.map(|most| most.saturating_sub(left))),
            None => (0, most),
        }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {
    fn len(&self) -> usize {
        self.items.len().saturating_sub(self.left().unwrap_or_else(|| refuse_masked()))
    }
}

impl<I: ExactSizeIterator + DoubleEndedIterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if self.len() > 0 { self.items.next_back() } else { None }
    }
}
