//! The methods of slices and arrays. None changes a length, so all work under a mask.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::ops::RangeBounds;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, RChunks, SliceIndex, Windows};

use super::index::borrowed_position;
use super::{Int, Merger, Opt, Order, Position, TracedResult, cast, defer, deferred, select, size};
use crate::trace::record::{Growth, Mask, arena, eq, frames, here, le, limits, lt, recorder};

/// Methods that are std's own, but for taking the twin of a size or giving the twin of an `Option`.
macro_rules! delegated {
    ($($twin:ident = $plain:ident[$($borrow:tt)+]($($size:ident)?) -> $result:ty;)+) => {$(
        #[track_caller]
        fn $twin($($borrow)+ self $(, $size: Int<usize>)?) -> $result {
            delegated!(@items $($borrow)+ self).$plain($(size($size))?).into()
        }
    )+};
    (@items &mut $this:ident) => { $this.borrow_mut() };
    (@items & $this:ident) => { $this.borrow() };
}

pub trait SliceMethods<T>: std::borrow::BorrowMut<[T]> {
    delegated! {
        aad_windows = windows[&](count) -> Windows<'_, T>;
        aad_chunks = chunks[&](count) -> Chunks<'_, T>;
        aad_rchunks = rchunks[&](count) -> RChunks<'_, T>;
        aad_chunks_exact = chunks_exact[&](count) -> ChunksExact<'_, T>;
        aad_chunks_mut = chunks_mut[&mut](count) -> ChunksMut<'_, T>;
        aad_chunks_exact_mut = chunks_exact_mut[&mut](count) -> ChunksExactMut<'_, T>;
        aad_split_at = split_at[&](count) -> (&[T], &[T]);
        aad_split_at_mut = split_at_mut[&mut](count) -> (&mut [T], &mut [T]);
        aad_iter = iter[&]() -> Iter<'_, T>;
        aad_first = first[&]() -> Opt<&T>;
        aad_last = last[&]() -> Opt<&T>;
        aad_first_mut = first_mut[&mut]() -> Opt<&mut T>;
        aad_last_mut = last_mut[&mut]() -> Opt<&mut T>;
        aad_split_first = split_first[&]() -> Opt<(&T, &[T])>;
        aad_split_last = split_last[&]() -> Opt<(&T, &[T])>;
        aad_split_first_mut = split_first_mut[&mut]() -> Opt<(&mut T, &mut [T])>;
        aad_split_last_mut = split_last_mut[&mut]() -> Opt<(&mut T, &mut [T])>;
    }

    fn aad_len(&self) -> Int<usize> {
        Int::new(self.borrow().len())
    }

    fn aad_is_empty(&self) -> Mask {
        frames::note_known_test();
        Mask::new(self.borrow().is_empty())
    }

    fn aad_as_slice(&self) -> &[T] {
        self.borrow()
    }

    fn aad_to_vec(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.borrow().to_vec()
    }

    fn aad_get<'a>(&'a self, index: Int<usize>) -> deferred!(T => Opt<&'a T>)
    where
        T: 'a,
    {
        defer(move |merger| {
            let items = self.borrow();
            let inside = index.is_below(Int::new(items.len())).and(Mask::new(!items.is_empty()));
            inside.aad_then(|| Position::unchecked(index.live(), items.len()).read(merger, |k| &items[k]))
        })
    }

    #[track_caller]
    fn aad_get_mut(&mut self, index: Int<usize>) -> Opt<&mut T> {
        let items = self.borrow_mut();
        index.is_below(Int::new(items.len())).aad_then(|| &mut items[borrowed_position(index, items.len())])
    }

    #[track_caller]
    fn aad_contains(&self, wanted: &T) -> Mask
    where
        T: PartialEq,
    {
        here();
        self.borrow().iter().fold(Mask::FALSE, |found, item| found.or(eq(item, wanted)))
    }

    #[track_caller]
    fn aad_is_sorted(&self) -> Mask
    where
        T: PartialOrd,
    {
        here();
        self.borrow().windows(2).fold(Mask::TRUE, |sorted, pair| sorted.and(le(&pair[0], &pair[1])))
    }

    #[track_caller]
    fn aad_repeat(&self, count: Int<usize>) -> Vec<T>
    where
        T: Copy,
    {
        let count = size(count);
        limits::check_length(self.borrow().len().saturating_mul(count));
        self.borrow().repeat(count)
    }

    /// The twin of `get` on a range.
    fn aad_get_range<R: SliceIndex<[T], Output = [T]>>(&self, range: R) -> Opt<&[T]> {
        self.borrow().get(range).into()
    }

    fn aad_partition_point(&self, mut is_before: impl FnMut(&T) -> Mask) -> deferred!(T => Int<usize>) {
        defer(move |merger| {
            let found = bisect(self.borrow(), merger, &mut is_before, |before| *before);
            found.map_or(Int::new(0), |(base, before)| base + cast::<Int<usize>, _>(before))
        })
    }

    fn aad_binary_search_by(
        &self,
        mut compare: impl FnMut(&T) -> Order,
    ) -> deferred!(T => TracedResult<Int<usize>, Int<usize>>) {
        defer(move |merger| match bisect(self.borrow(), merger, &mut compare, |order| order.aad_is_le()) {
            Some((base, order)) => {
                let place = base + cast::<Int<usize>, _>(order.aad_is_lt());
                order.aad_is_eq().aad_then_some(base).aad_ok_or(place)
            }
            None => TracedResult::failure(Int::new(0)),
        })
    }

    fn aad_binary_search(&self, wanted: &T) -> deferred!(T => TracedResult<Int<usize>, Int<usize>>)
    where
        T: PartialOrd,
    {
        self.aad_binary_search_by(move |item| Order::new(lt(item, wanted), lt(wanted, item)))
    }
}

impl<T> SliceMethods<T> for [T] {}

/// A binary search. It gives the last position at which `goes_right` holds, or else 0, and what `look` gives there.
///
/// Every path takes the same number of steps, as in std, so the answer is std's even on unsorted items. Over four
/// items, the first step looks at item 2, and the second gathers item 1 or item 3 by the result of the first.
fn bisect<T, R>(
    items: &[T],
    merger: Merger<T>,
    look: &mut impl FnMut(&T) -> R,
    goes_right: fn(&R) -> Mask,
) -> Option<(Int<usize>, R)> {
    let site = recorder::site();
    let mut look_at = |index: Int<usize>, len: usize, position: &dyn Fn(usize) -> usize| {
        // `look` takes a reference of any lifetime, so it cannot keep one.
        let place = arena::briefly(Position::unchecked(index.raw(), len));
        let seen = look(arena::end_briefly(place.read(merger, |k| &items[position(k)])));
        recorder::at(site);
        seen
    };
    frames::without_iteration_marks(|| {
        // After `k` steps a path is at one of only `2^k` bases. Each step reads a table of just the items that those
        // lead to, so the tables of all steps together are no longer than twice the slice.
        let mut bases = vec![0];
        let mut which = Int::new(0);
        let mut base = Int::new(0);
        let mut left = items.len();
        while left > 1 {
            let half = left / 2;
            let right = goes_right(&look_at(which, bases.len(), &|k| bases[k] + half));
            base = select(right, base + Int::new(half), base);
            // The bases stay in ascending order, so that the passes over a long table read memory in order.
            bases = bases.iter().flat_map(|&base| [base, base + half]).collect();
            let doubled = which + which;
            which = select(right, doubled + Int::new(1), doubled);
            left -= half;
            // A step that every path agrees on needs no table, and leaves one base.
            if let Some(known) = which.constant() {
                (bases, which) = (vec![bases[known]], Int::new(0));
            }
        }
        (left == 1).then(|| (base, look_at(base, items.len(), &|k| k)))
    })
}

/// The methods that rearrange or overwrite a slice.
pub trait SliceMutMethods<'a, T: 'a>: Into<&'a mut [T]> {
    fn aad_swap(self, a: Int<usize>, b: Int<usize>) -> deferred!(T) {
        defer(move |merger| {
            let items = self.into();
            let writing = frames::writing();
            let len = items.len();
            match [a, b].map(|index| Position::checked(index, len)) {
                [Position::Known(a), Position::Known(b)] => exchange(items, merger, writing, a, b),
                [a, b] => {
                    let [at_a, at_b] =
                        [a, b].map(|place| merger.copy(writing, place.read(merger, |k| &items[k])));
                    merger.store(writing, &mut a.write(items, merger), at_b);
                    merger.store(writing, &mut b.write(items, merger), at_a);
                }
            }
        })
    }

    fn aad_reverse(self) -> deferred!(T) {
        rewrite(self.into(), <[T]>::reverse)
    }

    fn aad_rotate_left(self, count: Int<usize>) -> deferred!(T) {
        rewrite(self.into(), move |items| items.rotate_left(size(count)))
    }

    fn aad_rotate_right(self, count: Int<usize>) -> deferred!(T) {
        rewrite(self.into(), move |items| items.rotate_right(size(count)))
    }

    fn aad_fill(self, value: T) -> deferred!(T)
    where
        T: Clone,
    {
        rewrite(self.into(), move |items| items.fill(value))
    }

    fn aad_copy_within(self, source: impl RangeBounds<usize>, to: Int<usize>) -> deferred!(T)
    where
        T: Copy,
    {
        rewrite(self.into(), move |items| items.copy_within(source, size(to)))
    }

    fn aad_copy_from_slice(self, source: &[T]) -> deferred!(T)
    where
        T: Clone,
    {
        self.aad_clone_from_slice(source)
    }

    fn aad_clone_from_slice(self, source: &[T]) -> deferred!(T)
    where
        T: Clone,
    {
        rewrite(self.into(), move |items| items.clone_from_slice(source))
    }

    fn aad_sort_by(self, mut compare: impl FnMut(&T, &T) -> Order) -> deferred!(T) {
        sort(self.into(), move |a, b| compare(a, b).aad_is_lt())
    }

    fn aad_sort_unstable_by(self, compare: impl FnMut(&T, &T) -> Order) -> deferred!(T) {
        self.aad_sort_by(compare)
    }

    fn aad_sort_by_key<K: PartialOrd>(self, mut key: impl FnMut(&T) -> K) -> deferred!(T) {
        sort(self.into(), move |a, b| lt(&key(a), &key(b)))
    }

    fn aad_sort_unstable_by_key<K: PartialOrd>(self, key: impl FnMut(&T) -> K) -> deferred!(T) {
        self.aad_sort_by_key(key)
    }

    fn aad_sort(self) -> deferred!(T)
    where
        T: PartialOrd,
    {
        sort(self.into(), |a, b| lt(a, b))
    }

    fn aad_sort_unstable(self) -> deferred!(T)
    where
        T: PartialOrd,
    {
        self.aad_sort()
    }
}

impl<'a, T> SliceMutMethods<'a, T> for &'a mut [T] {}

fn exchange<T>(items: &mut [T], merger: Merger<T>, mask: Mask, a: usize, b: usize) {
    if let Ok([a, b]) = items.get_disjoint_mut([a, b]) {
        merger.swap(mask, a, b);
    }
}

/// Makes a change on every path, then takes it back on those that are not writing.
fn rewrite<T>(items: &mut [T], change: impl FnOnce(&mut [T])) -> deferred!(T) {
    defer(move |merger: Merger<T>| {
        let writing = frames::writing();
        if writing.is_true() {
            return change(items);
        }
        let before: Vec<T> = items.iter().map(|item| merger.copy(writing, item)).collect();
        change(items);
        items.iter_mut().zip(before).for_each(|(item, before)| merger.store(!writing, item, before));
    })
}

/// An insertion sort, which is stable and whose comparisons need not depend on earlier answers.
fn sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> Mask) -> deferred!(T) {
    defer(move |merger| {
        let writing = frames::writing();
        let site = recorder::site();
        let mut growth = Some(Growth::from_now());
        let mut recorded = 0;
        for inserted in 1..items.len() {
            for k in (1..=inserted).rev() {
                let out_of_order = is_less(&items[k], &items[k - 1]);
                recorder::at(site);
                if out_of_order.is_false() {
                    break;
                }
                exchange(items, merger, writing.and(out_of_order), k - 1, k);
                recorded += 1;
                // If the order of all the items varies, each later one is compared with all those before it. They
                // need not be if a fixed key comes first, and then the order of the first and the last is known.
                let left = (items.len() - 1 - inserted).saturating_mul(items.len() + inserted) / 2;
                if growth.take_if(|growth| growth.is_runaway(recorded, left)).is_some()
                    && is_less(&items[items.len() - 1], &items[0]).known().is_none()
                {
                    recorder::at(site);
                    limits::refuse_runaway();
                }
            }
        }
    })
}

pub trait ArrayMethods<T, const N: usize>: Into<[T; N]> {
    fn aad_map<U>(self, change: impl FnMut(T) -> U) -> [U; N] {
        self.into().map(change)
    }
}

impl<T, const N: usize> ArrayMethods<T, N> for [T; N] {}
