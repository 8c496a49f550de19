//! The methods that change a length, which must be the same on every path, and those of `Cell`.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use std::cell::Cell;
use std::collections::{VecDeque, vec_deque};
use std::ops::RangeBounds;

use super::{Int, Merger, Opt, Unmasked, defer, deferred, generic, size};
use crate::trace::record::{Mask, frames, here, limits, loans, ne};

const KEEP_THE_LENGTH: &str = "keep the length the same on every path: make it in full beforehand and assign \
                               to `v[i]`, or keep a running sum or count instead";

/// The container, for a change of length that every path makes.
#[track_caller]
fn resizing<C>(container: &mut C) -> &mut C {
    here();
    frames::note_known_test();
    frames::require_all(loans::writing_at(container), "this changes a length", KEEP_THE_LENGTH);
    container
}

macro_rules! methods {
    ($methods:ident for $ty:ty, |$this:ident| {
        $(fn $name:ident$([$($generics:tt)+])?($($arg:ident: $arg_ty:ty),*) $(-> $result:ty)? $(where T: $bound:ident)? = $body:expr;)+
    } $($more:item)*) => {
        pub trait $methods<T>: std::borrow::BorrowMut<$ty> {
            $(
                #[track_caller]
                fn $name$(<$($generics)+>)?(&mut self, $($arg: $arg_ty),*) $(-> $result)? $(where T: $bound)? {
                    let $this = resizing(self.borrow_mut());
                    $body
                }
            )+
            $($more)*
        }

        impl<T> $methods<T> for $ty {}
    };
}

methods!(VecMethods for Vec<T>, |items| {
    fn aad_push(item: T) = items.push(item);
    fn aad_pop() -> Opt<T> = items.pop().into();
    fn aad_insert(index: Int<usize>, item: T) = items.insert(size(index), item);
    fn aad_remove(index: Int<usize>) -> T = items.remove(size(index));
    fn aad_swap_remove(index: Int<usize>) -> T = items.swap_remove(size(index));
    fn aad_clear() = items.clear();
    fn aad_truncate(len: Int<usize>) = items.truncate(size(len));
    fn aad_split_off(at: Int<usize>) -> Vec<T> = items.split_off(size(at));
    fn aad_resize(len: Int<usize>, item: T) where T: Clone = {
        limits::check_length(size(len).saturating_mul(generic::reals_in(&item)));
        items.resize(size(len), item);
    };
    fn aad_extend_from_slice(more: &[T]) where T: Clone = {
        limits::check_length(items.len() + more.len());
        items.extend_from_slice(more);
    };
    fn aad_drain(range: impl RangeBounds<usize>) -> std::vec::Drain<'_, T> = items.drain(range);
    fn aad_retain(keeps: impl FnMut(&T) -> Mask) = retain(items, keeps);
    fn aad_dedup() where T: PartialEq = items.dedup_by(|a, b| !is_kept(ne(a, b)));
    fn aad_append(other: &mut Vec<T>) = {
        // Only the receiver's owner is known, and `other` may be older.
        frames::require_all(frames::live(), "this changes a length", KEEP_THE_LENGTH);
        limits::check_length(items.len() + other.len());
        items.append(other);
    };
}
    #[track_caller]
    fn aad_extend<I: IntoIterator>(&mut self, more: I)
    where
        Vec<T>: Extend<I::Item>,
    {
        resizing(self.borrow_mut()).extend(Unmasked::collected(more));
    }

    fn aad_reserve(&mut self, _: Int<usize>) {}
);

fn retain<T>(items: &mut Vec<T>, mut keeps: impl FnMut(&T) -> Mask) {
    items.retain(|item| is_kept(keeps(item)));
}

fn is_kept(kept: Mask) -> bool {
    if !kept.is_false() {
        frames::require_all(kept, "this changes a length", KEEP_THE_LENGTH);
    }
    kept.is_true()
}

methods!(DequeMethods for VecDeque<T>, |items| {
    fn aad_push_back(item: T) = items.push_back(item);
    fn aad_push_front(item: T) = items.push_front(item);
    fn aad_pop_back() -> Opt<T> = items.pop_back().into();
    fn aad_pop_front() -> Opt<T> = items.pop_front().into();
    fn aad_clear() = items.clear();
}
    fn aad_len(&self) -> Int<usize> {
        Int::new(self.borrow().len())
    }

    fn aad_is_empty(&self) -> Mask {
        Mask::new(self.borrow().is_empty())
    }

    fn aad_iter(&self) -> vec_deque::Iter<'_, T> {
        self.borrow().iter()
    }

    fn aad_front(&self) -> Opt<&T> {
        self.borrow().front().into()
    }

    fn aad_back(&self) -> Opt<&T> {
        self.borrow().back().into()
    }
);

pub trait CellMethods<T: Copy>: std::borrow::Borrow<Cell<T>> {
    fn aad_get(&self) -> T {
        self.borrow().get()
    }

    fn aad_set(&self, value: T) -> deferred!(T) {
        defer(move |merger: Merger<T>| {
            self.borrow().set(merger.select(frames::writing(), value, self.aad_get()))
        })
    }
}

impl<T: Copy> CellMethods<T> for Cell<T> {}
