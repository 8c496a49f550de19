//! Fields that hold others by key. Keys are shape, and entries are visited in key order.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::containers::container;
use super::{Aspect, Field, Fixed, Step, Visitor};
use crate::trace::Foreign;

fn sorted<'a, K: Ord + 'a, T>(entries: impl IntoIterator<Item = (&'a K, T)>) -> Vec<(&'a K, T)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by(|a, b| a.0.cmp(b.0));
    entries
}

macro_rules! map {
    ([$($generics:tt)*] $plain:ty, $greeks:ty, $traced:ty) => {
        container! {
            impl[$($generics)*] for map: $plain => $greeks, Foreign<$traced>, by Foreign;
            visit(visitor) = {
                let entries = sorted(map);
                let keys: Vec<K> = entries.iter().map(|&(key, _)| key.clone()).collect();
                visitor.shape(Aspect::Keys, &keys);
                entries.into_iter().for_each(|(key, item)| visitor.part(Step::Key(key), item));
            };
            items_mut = sorted(map).into_iter().map(|(_, item)| item);
            map(each) = sorted(map).into_iter().map(|(key, item)| (key.clone(), each(item))).collect();
        }
    };
}

map!([K: Fixed + Ord, T: Field] BTreeMap<K, T>, BTreeMap<K, T::Greeks>, BTreeMap<K, T::Traced>);
// The twin is ordered too, so that a payoff that loops over a hash map always records the same graph.
map!([K: Fixed + Ord + Hash, T: Field, S: BuildHasher] HashMap<K, T, S>, HashMap<K, T::Greeks>, BTreeMap<K, T::Traced>);
