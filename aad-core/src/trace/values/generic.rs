//! Merging and measuring in generic code, where rustc cannot say that a `T` is a number but the running program can.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::{ManuallyDrop, transmute_copy};

use super::{Choice, Int, Merge, Opt, Real};
use crate::trace::record::Mask;

/// The merged value, if `T` is one of the usual twins.
pub(super) fn merge<T>(choice: Choice, values: &[&T]) -> Option<T> {
    macro_rules! first_of {
        ($($twin:ty),+) => { None$(.or_else(|| merge_as::<T, $twin>(choice, values)))+ };
    }
    first_of! { Real, Mask, Int<usize>, Int<u32>, Int<u64>, Int<i32>, Int<i64>, (Real, Real), Opt<Real>, Vec<Real> }
}

/// About how many reals would take as much memory as this value. It looks into the rows of a matrix.
pub(crate) fn reals_in<T>(value: &T) -> usize {
    let row = as_twin::<T, Vec<Real>>(value).map(Vec::len);
    let matrix = || as_twin::<T, Vec<Vec<Real>>>(value).map(|rows| rows.iter().map(Vec::len).sum());
    row.or_else(matrix).unwrap_or(0) + size_of::<T>().div_ceil(size_of::<Real>())
}

/// The value, if `T` is `Twin`. `Twin` must name no lifetime, not even `'static`.
pub(crate) fn as_twin<T, Twin: 'static>(value: &T) -> Option<&Twin> {
    // SAFETY: `T` is `Twin` up to lifetimes, and `Twin` has none.
    (typeid::of::<T>() == TypeId::of::<Twin>()).then(|| unsafe { &*std::ptr::from_ref(value).cast() })
}

/// The same value, if `T` is `Twin`, which must name no lifetime.
pub(crate) fn from_twin<T, Twin: 'static>(twin: Twin) -> Option<T> {
    // SAFETY: the types are the same, and the original is not dropped.
    (typeid::of::<T>() == TypeId::of::<Twin>())
        .then(|| unsafe { transmute_copy::<Twin, T>(&ManuallyDrop::new(twin)) })
}

/// The merged value, if `T` is `Twin`, which must name no lifetime.
fn merge_as<T, Twin: Merge + 'static>(choice: Choice, values: &[&T]) -> Option<T> {
    as_twin::<T, Twin>(values[0])?;
    let values: Vec<&Twin> = values.iter().filter_map(|value| as_twin(*value)).collect();
    from_twin(Twin::merge(choice, &values))
}
