//! Containers from other crates that hold twins: maps, sets, and the array or matrix that a `Dense` wraps.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;

use super::Lift;

/// A container that twin code reads through its own methods, with plain keys and sizes.
///
/// It counts as [`Plain`](super::Plain) though it holds twins. That is sound because plain methods are given only a
/// shared reference, and because their generic code can reach the twins only through their operators, which record.
#[derive(Clone, Copy, Default)]
pub struct Foreign<C>(pub C);

impl<C> RefUnwindSafe for Foreign<C> {}

impl<C> Deref for Foreign<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.0
    }
}

impl<C> DerefMut for Foreign<C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.0
    }
}

impl<'a, C> IntoIterator for &'a Foreign<C>
where
    &'a C: IntoIterator,
{
    type Item = <&'a C as IntoIterator>::Item;
    type IntoIter = <&'a C as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        (&self.0).into_iter()
    }
}

macro_rules! lift_map {
    ([$($more:tt)*] $map:ty) => {
        impl<K: Clone + Ord, T: Lift, $($more)*> Lift for $map {
            type Twin = Foreign<BTreeMap<K, T::Twin>>;

            fn lift(&self) -> Self::Twin {
                Foreign(self.iter().map(|(key, item)| (key.clone(), item.lift())).collect())
            }
        }
    };
}

lift_map!([] BTreeMap<K, T>);
lift_map!([S] HashMap<K, T, S>);
