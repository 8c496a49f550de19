//! The methods that run an iterator. Each is a loop in which an item counts only on the paths that have it.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::iter::{Product, Sum};

use super::collect::Fallible;
use super::{Adaptors, Unmasked, refuse_masked, refuse_shared};
use crate::trace::record::{Frame, Loop, Mask, Owner, frames, here, le, leave, lt, recorder};
use crate::trace::values::{Int, Merge, Merger, Opt, Order, defer, deferred, select};

/// Runs `step` on each item, with the mask of the paths that have it.
fn drive<I: Iterator>(mut items: I, mut step: impl FnMut(Mask, I::Item)) {
    let mut looping = Loop::open();
    while let Some((_iteration, item)) = looping.next_item(&mut items, false) {
        step(frames::since(looping.owner()), item);
    }
}

pub(super) fn fold<I: Iterator, B>(
    items: I,
    merger: Merger<B>,
    initial: B,
    mut step: impl FnMut(B, I::Item) -> B,
) -> B {
    let mut total = Some(initial);
    let site = recorder::site();
    drive(items, |present, item| {
        let before = total.take().expect("the total is put back");
        let kept = (!present.is_true()).then(|| merger.copy(present, &before));
        let after = step(before, item);
        recorder::at(site);
        total = merger.either(present, Some(after), kept);
    });
    total.expect("the total is put back")
}

fn reduce<I: Iterator>(
    items: I,
    merger: Merger<I::Item>,
    mut combine: impl FnMut(I::Item, I::Item) -> I::Item,
) -> Opt<I::Item> {
    let mut total: Opt<I::Item> = Opt::NONE;
    drive(items, |present, item| {
        let Opt { some, value } = std::mem::take(&mut total);
        let next = match value {
            Some(before) => {
                let kept = (!present.is_true()).then(|| merger.copy(present, &before));
                let first = (!some.is_true()).then(|| merger.copy(some, &item));
                let combined = frames::under(some, || combine(before, item));
                merger.either(present, merger.either(some, combined, first), kept)
            }
            None => Some(item),
        };
        total = Opt::masked(some.or(present), next);
    });
    total
}

/// The item that is left when each in turn replaces the best so far where `replaces(best, item)`.
fn best<I: Iterator>(
    items: I,
    mut replaces: impl FnMut(&I::Item, &I::Item) -> Mask,
) -> deferred!(I::Item => Opt<I::Item>) {
    defer(move |merger| reduce(items, merger, |best, item| merger.select(replaces(&best, &item), item, best)))
}

fn best_by_key<I: Iterator, K>(
    items: I,
    mut key: impl FnMut(&I::Item) -> K,
    replaces: fn(&K, &K) -> Mask,
) -> deferred!((K, I::Item) => Opt<I::Item>) {
    defer(move |merger: Merger<(K, I::Item)>| {
        let keyed = items.aad_map(|item| (key(&item), item));
        let best = reduce(keyed, merger, |best, item| merger.select(replaces(&best.0, &item.0), item, best));
        best.aad_map(|(_, item)| item)
    })
}

/// On each path, the first result of `look`. Later items are looked at only by the paths still searching.
pub(super) fn search<I: Iterator, B>(
    items: &mut I,
    merger: Merger<B>,
    mut look: impl FnMut(I::Item) -> Opt<B>,
) -> Opt<B> {
    let is_temporary = frames::writing_to() == Owner::TEMPORARY;
    if !frames::writing().is_true() {
        refuse_shared();
    }
    let mut found = Opt::<B>::NONE;
    let outside = Frame::block();
    let mut looping = Loop::open();
    while let Some((_iteration, item)) = looping.next_of(items) {
        let Opt { some, value } = look(item);
        if let Some(_arm) = Frame::arm(some) {
            let first = frames::since(outside.owner());
            if !first.is_true() && !is_temporary {
                refuse_shared();
            }
            found = Opt::masked(found.some.or(first), merger.either(first, value, found.value));
            leave(looping.owner());
        }
    }
    frames::note_known_test();
    found
}

/// The result of a method that gives one of the items, if there is any, and so has to merge items.
macro_rules! optional_item {
    () => { deferred!(Self::Item => Opt<Self::Item>) };
}

pub trait Consumers: Iterator + Sized {
    #[track_caller]
    fn aad_for_each(self, mut action: impl FnMut(Self::Item)) {
        here();
        drive(self, |_, item| action(item));
    }

    #[track_caller]
    fn aad_sum<S: Sum<Self::Item>>(self) -> S {
        here();
        self.sum()
    }

    #[track_caller]
    fn aad_product<P: Product<Self::Item>>(self) -> P {
        here();
        self.product()
    }

    #[track_caller]
    fn aad_count(self) -> Int<usize> {
        here();
        fold(self, Merger::of(), Int::new(0), |count, _| count + Int::new(1))
    }

    #[track_caller]
    fn aad_collect<C: FromIterator<Self::Item>>(self) -> C {
        here();
        Unmasked::collected(self).collect()
    }

    #[track_caller]
    fn aad_unzip<A, B, FromA: Default + Extend<A>, FromB: Default + Extend<B>>(self) -> (FromA, FromB)
    where
        Self: Iterator<Item = (A, B)>,
    {
        here();
        Unmasked::collected(self).unzip()
    }

    #[track_caller]
    fn aad_partition<C: Default + Extend<Self::Item>>(
        self,
        mut test: impl FnMut(&Self::Item) -> Mask,
    ) -> (C, C) {
        here();
        Unmasked::new(self).partition(|item| test(item).known().unwrap_or_else(|| refuse_masked()))
    }

    fn aad_fold<B>(self, initial: B, step: impl FnMut(B, Self::Item) -> B) -> deferred!(B => B) {
        defer(move |merger| fold(self, merger, initial, step))
    }

    fn aad_rfold<B>(self, initial: B, step: impl FnMut(B, Self::Item) -> B) -> deferred!(B => B)
    where
        Self: DoubleEndedIterator,
    {
        self.rev().aad_fold(initial, step)
    }

    #[track_caller]
    fn aad_try_fold<B: Merge, R: Fallible<Value = B>>(
        &mut self,
        initial: B,
        mut step: impl FnMut(B, Self::Item) -> R,
    ) -> R {
        here();
        let mut total = initial;
        let failure = search(self, Merger::of(), |item| {
            let (value, failure) = step(total.clone(), item).split();
            if let Some(value) = value.value {
                // A path that lacks this item keeps its total.
                total = select(frames::live(), value, total.clone());
            }
            failure
        });
        R::joined(total, failure)
    }

    #[track_caller]
    fn aad_try_for_each<R: Fallible<Value = ()>>(&mut self, mut action: impl FnMut(Self::Item) -> R) -> R {
        self.aad_try_fold((), |(), item| action(item))
    }

    fn aad_reduce(self, combine: impl FnMut(Self::Item, Self::Item) -> Self::Item) -> optional_item!() {
        defer(move |merger| reduce(self, merger, combine))
    }

    fn aad_last(self) -> optional_item!() {
        best(self, |_, _| Mask::TRUE)
    }

    // As in std, the last of equal maxima wins, and the first of equal minima.
    fn aad_max_by(self, mut compare: impl FnMut(&Self::Item, &Self::Item) -> Order) -> optional_item!() {
        best(self, move |best, item| compare(best, item).aad_is_le())
    }

    fn aad_min_by(self, mut compare: impl FnMut(&Self::Item, &Self::Item) -> Order) -> optional_item!() {
        best(self, move |best, item| compare(best, item).aad_is_gt())
    }

    fn aad_max(self) -> optional_item!()
    where
        Self::Item: PartialOrd,
    {
        best(self, |best, item| le(best, item))
    }

    fn aad_min(self) -> optional_item!()
    where
        Self::Item: PartialOrd,
    {
        best(self, |best, item| lt(item, best))
    }

    fn aad_max_by_key<K: PartialOrd>(
        self,
        key: impl FnMut(&Self::Item) -> K,
    ) -> deferred!((K, Self::Item) => Opt<Self::Item>) {
        best_by_key(self, key, |best, item| le(best, item))
    }

    fn aad_min_by_key<K: PartialOrd>(
        self,
        key: impl FnMut(&Self::Item) -> K,
    ) -> deferred!((K, Self::Item) => Opt<Self::Item>) {
        best_by_key(self, key, |best, item| lt(item, best))
    }

    #[track_caller]
    fn aad_any(&mut self, mut test: impl FnMut(Self::Item) -> Mask) -> Mask {
        here();
        search(self, Merger::of(), |item| test(item).aad_then_some(())).some
    }

    #[track_caller]
    fn aad_all(&mut self, mut test: impl FnMut(Self::Item) -> Mask) -> Mask {
        !self.aad_any(|item| !test(item))
    }

    #[track_caller]
    fn aad_position(&mut self, mut test: impl FnMut(Self::Item) -> Mask) -> Opt<Int<usize>> {
        here();
        let mut counted = self.aad_by_ref().aad_enumerate();
        search(&mut counted, Merger::of(), |(position, item)| test(item).aad_then_some(position))
    }

    #[track_caller]
    fn aad_rposition(&mut self, mut test: impl FnMut(Self::Item) -> Mask) -> Opt<Int<usize>>
    where
        Self: ExactSizeIterator + DoubleEndedIterator,
    {
        here();
        let mut counted = self.aad_by_ref().aad_enumerate().rev();
        search(&mut counted, Merger::of(), |(position, item)| test(item).aad_then_some(position))
    }

    fn aad_find(&mut self, mut test: impl FnMut(&Self::Item) -> Mask) -> optional_item!() {
        self.aad_find_map(move |item| test(&item).aad_then_some(item))
    }

    fn aad_rfind(&mut self, mut test: impl FnMut(&Self::Item) -> Mask) -> optional_item!()
    where
        Self: DoubleEndedIterator,
    {
        defer(move |merger| {
            search(&mut self.aad_by_ref().rev(), merger, |item| test(&item).aad_then_some(item))
        })
    }

    fn aad_find_map<B>(&mut self, look: impl FnMut(Self::Item) -> Opt<B>) -> deferred!(B => Opt<B>) {
        defer(move |merger| search(self, merger, look))
    }

    fn aad_next(&mut self) -> optional_item!() {
        self.aad_find_map(Opt::some)
    }

    fn aad_next_back(&mut self) -> optional_item!()
    where
        Self: DoubleEndedIterator,
    {
        defer(move |merger| search(&mut self.aad_by_ref().rev(), merger, Opt::some))
    }

    fn aad_nth(&mut self, skipped: Int<usize>) -> optional_item!() {
        defer(move |merger| search(&mut self.aad_by_ref().aad_skip(skipped), merger, Opt::some))
    }
}

impl<I: Iterator> Consumers for I {}
