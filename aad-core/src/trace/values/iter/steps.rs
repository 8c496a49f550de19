//! The adaptors that look at one item at a time: one iterator type, and an [`ItemStep`] for each.

use super::counting::counted;
use super::{RequestCount, offer, pull};
use crate::trace::record::{Mask, frames, under};
use crate::trace::values::{Int, Opt};

/// What an adaptor does with each item.
pub trait ItemStep<T> {
    /// The items that the adaptor gives.
    type Item;
    /// Whether it gives one item for each, on the same paths.
    const KEEPS_ALL: bool = false;

    /// The paths on which it has not ended.
    fn going(&self) -> Mask {
        Mask::TRUE
    }

    /// Runs on the paths that have this item, which are `present`.
    fn step(&mut self, present: Mask, item: T) -> Opt<Self::Item>;
}

/// A step that can take its items from the back.
pub trait Stateless {}

/// An iterator followed by a step.
#[derive(Clone)]
pub struct Stepped<I, S>(pub(super) I, pub(super) S);

impl<I: Iterator, S: ItemStep<I::Item>> Stepped<I, S> {
    fn advance(&mut self, next: fn(&mut I) -> Option<I::Item>) -> Option<S::Item> {
        let bounded = frames::context(|context| context.bounded);
        let mut requests = RequestCount::default();
        loop {
            requests.count(&self.0);
            let going = self.1.going();
            let (present, item) = under(going, || pull(bounded, || next(&mut self.0)))??;
            let present = going.and(present);
            let stepped = under(present, || self.1.step(present, item)).unwrap_or_default();
            let kept = Opt::masked(present.and(stepped.some), stepped.value);
            if kept.value.is_some() {
                offer(kept.some);
                return kept.value;
            }
        }
    }
}

impl<I: Iterator, S: ItemStep<I::Item>> Iterator for Stepped<I, S> {
    type Item = S::Item;

    fn next(&mut self) -> Option<S::Item> {
        self.advance(I::next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.0.size_hint();
        (if S::KEEPS_ALL { least } else { 0 }, most)
    }
}

impl<I: DoubleEndedIterator, S: ItemStep<I::Item> + Stateless> DoubleEndedIterator for Stepped<I, S> {
    fn next_back(&mut self) -> Option<S::Item> {
        self.advance(I::next_back)
    }
}

impl<I: ExactSizeIterator, B, F: FnMut(I::Item) -> B> ExactSizeIterator for Stepped<I, Map<F>> {
    fn len(&self) -> usize {
        self.0.len()
    }
}

#[derive(Clone)]
pub struct Map<F>(pub(super) F);

impl<T, B, F: FnMut(T) -> B> ItemStep<T> for Map<F> {
    type Item = B;
    const KEEPS_ALL: bool = true;

    fn step(&mut self, _: Mask, item: T) -> Opt<B> {
        Opt::some(self.0(item))
    }
}

#[derive(Clone)]
pub struct Inspect<F>(pub(super) F);

impl<T, F: FnMut(&T)> ItemStep<T> for Inspect<F> {
    type Item = T;
    const KEEPS_ALL: bool = true;

    fn step(&mut self, _: Mask, item: T) -> Opt<T> {
        self.0(&item);
        Opt::some(item)
    }
}

#[derive(Clone)]
pub struct Filter<F>(pub(super) F);

impl<T, F: FnMut(&T) -> Mask> ItemStep<T> for Filter<F> {
    type Item = T;

    fn step(&mut self, _: Mask, item: T) -> Opt<T> {
        self.0(&item).aad_then_some(item)
    }
}

#[derive(Clone)]
pub struct FilterMap<F>(pub(super) F);

impl<T, B, F: FnMut(T) -> Opt<B>> ItemStep<T> for FilterMap<F> {
    type Item = B;

    fn step(&mut self, _: Mask, item: T) -> Opt<B> {
        self.0(item)
    }
}

impl<F> Stateless for Map<F> {}
impl<F> Stateless for Inspect<F> {}
impl<F> Stateless for Filter<F> {}
impl<F> Stateless for FilterMap<F> {}

/// The step of `scan`, with its state and its closure.
#[derive(Clone)]
pub struct Scan<St, F>(pub(super) St, pub(super) F);

impl<T, B, St, F: FnMut(&mut St, T) -> Opt<B>> ItemStep<T> for Scan<St, F> {
    type Item = B;

    fn step(&mut self, _: Mask, item: T) -> Opt<B> {
        self.1(&mut self.0, item)
    }
}

/// Ends each path at the first item that another step drops.
#[derive(Clone)]
pub struct While<S>(pub(super) S, pub(super) Mask);

impl<T, S: ItemStep<T>> ItemStep<T> for While<S> {
    type Item = S::Item;

    fn going(&self) -> Mask {
        self.1
    }

    fn step(&mut self, present: Mask, item: T) -> Opt<S::Item> {
        let stepped = self.0.step(present, item);
        self.1 = if present.0 == self.1.0 {
            present.and(stepped.some)
        } else {
            self.1.and((!present).or(stepped.some))
        };
        stepped
    }
}

/// The step of `skip_while`, with the paths that are still skipping.
#[derive(Clone)]
pub struct SkipWhile<F>(pub(super) F, pub(super) Mask);

impl<T, F: FnMut(&T) -> Mask> ItemStep<T> for SkipWhile<F> {
    type Item = T;

    fn step(&mut self, present: Mask, item: T) -> Opt<T> {
        let skips = under(self.1, || self.0(&item)).unwrap_or(Mask::FALSE);
        self.1 = self.1.and((!present).or(skips));
        (!self.1).aad_then_some(item)
    }
}

/// Pairs each item with the number that its path has had before it.
#[derive(Clone)]
pub struct Enumerate(pub(super) Int<usize>);

impl<T> ItemStep<T> for Enumerate {
    type Item = (Int<usize>, T);
    const KEEPS_ALL: bool = true;

    fn step(&mut self, present: Mask, item: T) -> Opt<Self::Item> {
        let position = self.0;
        self.0 = counted(position, present);
        Opt::some((position, item))
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Stepped<I, Enumerate> {
    fn len(&self) -> usize {
        self.0.len()
    }
}

impl<I: ExactSizeIterator + DoubleEndedIterator> DoubleEndedIterator for Stepped<I, Enumerate> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let position = Int::new(self.0.len().checked_sub(1)?) + self.1.0;
        self.0.next_back().map(|item| (position, item))
    }
}
