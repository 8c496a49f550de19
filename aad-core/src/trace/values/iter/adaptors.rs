//! The methods that make one iterator from another.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::iter::{Peekable, StepBy};

use super::counting::{Skip, Take};
use super::steps::{Enumerate, Filter, FilterMap, Inspect, Map, Scan, SkipWhile, Stepped, While};
use super::{RequestCount, Zip, offer, pull, refuse_masked, refuse_shared, require_owned};
use crate::trace::record::{Mask, Owner, frames, here, limits, under};
use crate::trace::values::{Int, Opt, size};

type FlattenOf<I> = Flatten<I, <<I as Iterator>::Item as IntoIterator>::IntoIter>;

pub trait Adaptors: Iterator + Sized {
    fn aad_map<B, F: FnMut(Self::Item) -> B>(self, change: F) -> Stepped<Self, Map<F>> {
        Stepped(self, Map(change))
    }

    fn aad_inspect<F: FnMut(&Self::Item)>(self, look: F) -> Stepped<Self, Inspect<F>> {
        Stepped(self, Inspect(look))
    }

    fn aad_filter<F: FnMut(&Self::Item) -> Mask>(self, keeps: F) -> Stepped<Self, Filter<F>> {
        Stepped(self, Filter(keeps))
    }

    fn aad_filter_map<B, F: FnMut(Self::Item) -> Opt<B>>(self, change: F) -> Stepped<Self, FilterMap<F>> {
        Stepped(self, FilterMap(change))
    }

    fn aad_take_while<F: FnMut(&Self::Item) -> Mask>(self, keeps: F) -> Stepped<Self, While<Filter<F>>> {
        Stepped(self, While(Filter(keeps), Mask::TRUE))
    }

    fn aad_map_while<B, F: FnMut(Self::Item) -> Opt<B>>(
        self,
        change: F,
    ) -> Stepped<Self, While<FilterMap<F>>> {
        Stepped(self, While(FilterMap(change), Mask::TRUE))
    }

    fn aad_skip_while<F: FnMut(&Self::Item) -> Mask>(self, skips: F) -> Stepped<Self, SkipWhile<F>> {
        Stepped(self, SkipWhile(skips, Mask::TRUE))
    }

    fn aad_scan<St, B, F>(self, state: St, step: F) -> Stepped<Self, While<Scan<St, F>>>
    where
        F: FnMut(&mut St, Self::Item) -> Opt<B>,
    {
        Stepped(self, While(Scan(state, step), Mask::TRUE))
    }

    fn aad_enumerate(self) -> Stepped<Self, Enumerate> {
        Stepped(self, Enumerate(Int::new(0)))
    }

    fn aad_flatten(self) -> FlattenOf<Self>
    where
        Self::Item: IntoIterator,
    {
        Flatten { outer: self, inner: None }
    }

    fn aad_flat_map<B: IntoIterator, F: FnMut(Self::Item) -> B>(
        self,
        change: F,
    ) -> FlattenOf<Stepped<Self, Map<F>>> {
        self.aad_map(change).aad_flatten()
    }

    fn aad_zip<B: IntoIterator>(self, other: B) -> Zip<Self, B::IntoIter> {
        Zip(Unmasked::new(self), Unmasked::new(other))
    }

    #[track_caller]
    fn aad_step_by(self, step: Int<usize>) -> StepBy<Unmasked<Self>> {
        Unmasked(self, 0).step_by(size(step))
    }

    fn aad_peekable(self) -> Peekable<Unmasked<Self>> {
        Unmasked(self, 0).peekable()
    }

    fn aad_take(self, count: Int<usize>) -> Take<Self> {
        Take::new(self, count)
    }

    fn aad_skip(self, count: Int<usize>) -> Skip<Self> {
        Skip::new(self, count)
    }

    fn aad_by_ref(&mut self) -> ByRef<'_, Self> {
        ByRef(self, frames::writing_to())
    }
}

impl<I: Iterator> Adaptors for I {}

pub trait ExactSizeMethods: ExactSizeIterator {
    #[track_caller]
    fn aad_len(&self) -> Int<usize> {
        here();
        Int::new(self.len())
    }
}

impl<I: ExactSizeIterator> ExactSizeMethods for I {}

pub trait PeekableMethods<T> {
    fn aad_peek(&mut self) -> Opt<&T>;
    fn aad_next_if(&mut self, test: impl FnOnce(&T) -> Mask) -> Opt<T>;
}

impl<I: Iterator> PeekableMethods<I::Item> for Peekable<I> {
    #[track_caller]
    fn aad_peek(&mut self) -> Opt<&I::Item> {
        here();
        // Looking ahead may run a closure that draws or writes.
        if !frames::writing().is_true() {
            refuse_shared();
        }
        frames::note_known_test();
        self.peek().into()
    }

    #[track_caller]
    fn aad_next_if(&mut self, test: impl FnOnce(&I::Item) -> Mask) -> Opt<I::Item> {
        match self.aad_peek().aad_is_some_and(test).known() {
            Some(true) => self.next().into(),
            Some(false) => Opt::NONE,
            None => refuse_shared(),
        }
    }
}

/// An iterator whose items must exist on every path, with the number that it has given.
#[derive(Clone)]
pub struct Unmasked<I>(pub(super) I, usize);

impl<I: Iterator> Unmasked<I> {
    pub(crate) fn new(items: impl IntoIterator<IntoIter = I>) -> Self {
        Self(items.into_iter(), 0)
    }

    /// Checks the length first, since a collection reserves room for the items before it asks for any.
    pub(crate) fn collected(items: impl IntoIterator<IntoIter = I>) -> Self {
        let dense = Self::new(items);
        limits::check_length(dense.size_hint().0);
        dense
    }

    fn advance(&mut self, next: fn(&mut I) -> Option<I::Item>) -> Option<I::Item> {
        require_owned::<I>();
        let (present, item) = pull(false, || next(&mut self.0))?;
        self.1 += 1;
        limits::check_iteration(self.1, self.0.size_hint().1);
        if present.is_true() { Some(item) } else { refuse_masked() }
    }
}

/// An iterator that outlives its use, with the owner of the variable that holds it.
pub struct ByRef<'a, I>(&'a mut I, Owner);

impl<I: Iterator> ByRef<'_, I> {
    fn advance(&mut self, next: fn(&mut I) -> Option<I::Item>) -> Option<I::Item> {
        if frames::since(self.1).is_true() { next(self.0) } else { refuse_shared() }
    }
}

macro_rules! wrappers {
    ($($ty:ty),+) => {$(
        impl<I: Iterator> Iterator for $ty {
            type Item = I::Item;

            fn next(&mut self) -> Option<I::Item> {
                self.advance(I::next)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                // `collect` would reserve room for an endless iterator's lower bound, and abort.
                let (least, most) = self.0.size_hint();
                (if most.is_some() { least } else { 0 }, most)
            }
        }

        impl<I: DoubleEndedIterator> DoubleEndedIterator for $ty {
            fn next_back(&mut self) -> Option<I::Item> {
                self.advance(I::next_back)
            }
        }

        impl<I: ExactSizeIterator> ExactSizeIterator for $ty {
            fn len(&self) -> usize {
                self.0.len()
            }
        }
    )+};
}

wrappers!(Unmasked<I>, ByRef<'_, I>);

/// The items of each inner iterator, on the paths that have that iterator.
#[derive(Clone)]
pub struct Flatten<I, J> {
    outer: I,
    inner: Option<(Mask, J)>,
}

impl<I: Iterator<Item: IntoIterator<IntoIter = J>>, J: Iterator> Iterator for Flatten<I, J> {
    type Item = J::Item;

    fn next(&mut self) -> Option<J::Item> {
        let mut requests = RequestCount::default();
        loop {
            requests.count(&self.outer);
            if let Some((outer, inner)) = &mut self.inner
                && let Some(Some((present, item))) = under(*outer, || pull(false, || inner.next()))
            {
                offer(outer.and(present));
                return Some(item);
            }
            let (present, items) = pull(false, || self.outer.next())?;
            self.inner = Some((present, items.into_iter()));
        }
    }

    // Only whether there is an end matters to a loop, and each inner iterator is taken to have one.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.outer.size_hint().1.map(|_| usize::MAX))
    }
}
