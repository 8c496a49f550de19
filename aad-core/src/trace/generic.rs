//! Merging in generic code, where rustc cannot say that a `T` is a number but the running program can.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::{ManuallyDrop, transmute, transmute_copy};

use super::{Choice, Int, Mask, Merge, Opt, Real};

/// The merged value, if `T` is one of the usual twins.
pub(super) fn merge<T>(choice: Choice, values: &[&T]) -> Option<T> {
    macro_rules! first_of {
        ($($twin:ty),+) => { None$(.or_else(|| merge_as::<T, $twin>(choice, values)))+ };
    }
    first_of!(
        Real,
        Mask,
        Int<usize>,
        Int<u32>,
        Int<u64>,
        Int<i32>,
        Int<i64>,
        (Real, Real),
        Opt<Real>,
        Vec<Real>
    )
}

/// `Twin` must name no lifetime, not even `'static`.
fn merge_as<T, Twin: Merge + 'static>(choice: Choice, values: &[&T]) -> Option<T> {
    (typeid::of::<T>() == TypeId::of::<Twin>()).then(|| {
        // SAFETY: `T` is `Twin` up to lifetimes, and `Twin` has none.
        let values = unsafe { transmute::<&[&T], &[&Twin]>(values) };
        let merged = ManuallyDrop::new(Twin::merge(choice, values));
        // SAFETY: the types are the same, and the original is not dropped.
        unsafe { transmute_copy::<Twin, T>(&merged) }
    })
}
