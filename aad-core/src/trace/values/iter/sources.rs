//! The iterators that start a chain and may give an item to only some paths: an `Option`, `from_fn` and `successors`.
#![allow(missing_docs, reason = "each function is the twin of the one that std has under its name")]

use super::{Adaptors, offer};
use crate::trace::values::Opt;

impl<T> Opt<T> {
    pub fn aad_iter(&self) -> IntoIter<&T> {
        self.as_ref().into_iter()
    }
}

/// Gives the value on the paths that have it.
#[derive(Clone)]
pub struct IntoIter<T>(Opt<T>);

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let Opt { some, value } = std::mem::take(&mut self.0);
        value.inspect(|_| offer(some))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(1))
    }
}

impl<T> IntoIterator for Opt<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

impl<'a, T> IntoIterator for &'a Opt<T> {
    type Item = &'a T;
    type IntoIter = IntoIter<&'a T>;

    fn into_iter(self) -> IntoIter<&'a T> {
        self.aad_iter()
    }
}

pub fn from_fn<T>(mut next: impl FnMut() -> Opt<T>) -> impl Iterator<Item = T> {
    std::iter::repeat(()).aad_map_while(move |()| next())
}

pub fn successors<T>(first: Opt<T>, mut next: impl FnMut(&T) -> Opt<T>) -> impl Iterator<Item = T> {
    let mut current = first;
    std::iter::from_fn(move || {
        // As in std, the next item is made before this one is given.
        let following = current.as_ref().aad_and_then(&mut next);
        std::mem::replace(&mut current, following).into_iter().next()
    })
}
