//! What the twins of branches, loops, assignments, late `let`s and `?` are made of.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::Probe;
use crate::trace::record::{Loop, Mask, Owner, VARIES, frames, here, refuse, traps};
use crate::trace::values::{Int, Integer, Merger, Opt, TracedResult};

/// The value of a branch, a loop, a block or a function, gathered from the places that give one.
pub struct Join<T>(Vec<(Mask, T)>);

impl<T> Default for Join<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Join<T> {
    /// The value's type.
    pub fn probe(&self) -> Probe<T> {
        Probe::NEW
    }

    /// Adds the value of the arm that runs where `mask` holds.
    pub fn put(&mut self, mask: Mask, value: T) {
        self.0.push((mask, value));
    }

    /// Adds the value with which the live paths leave `frame`. It is merged at once, so that the choice
    /// stays inside the iteration that makes it.
    #[track_caller]
    pub fn exit(&mut self, merger: Merger<T>, frame: Owner, value: T) {
        here();
        let merged = match self.0.pop() {
            Some((_, earlier)) => merger.select(frames::inside(frame), value, earlier),
            None => value,
        };
        self.put(Mask::TRUE, merged);
    }
}

impl Loop {
    /// Opens a loop whose paths fail if they need more iterations than this.
    #[track_caller]
    pub fn bounded<T: Integer>(max_iter: Int<T>) -> Self {
        here();
        let max_iter = max_iter.known().unwrap_or_else(|| {
            refuse(format!("`max_iter` {VARIES}"), "use a constant, or an integer field that is not data")
        });
        let mut bounded = Self::open();
        bounded.max_iter = Some(usize::try_from(max_iter.saturated()).unwrap_or(0));
        bounded
    }
}

impl<T> Merger<T> {
    /// The value on each path, unless no path gave one.
    #[track_caller]
    pub fn finish(self, join: Join<T>) -> Option<T> {
        here();
        let merged =
            join.0.into_iter().rev().reduce(|(_, no), (mask, yes)| (mask, self.select(mask, yes, no)));
        merged.map(|(_, value)| value)
    }

    /// The twin of `*place = value`.
    #[track_caller]
    pub fn assign(self, owner: Owner, place: &mut T, value: T) {
        here();
        self.store(frames::writing_for(owner), place, value);
    }

    /// What the paths that are not live keep of a variable, before an assignment whose right side may move it.
    #[track_caller]
    pub fn kept(self, owner: Owner, old: &T) -> OldValue<T> {
        here();
        let live = frames::writing_for(owner);
        OldValue { live, old: (!live.is_true()).then(|| self.copy(live, old)), merger: self }
    }
}

/// The first half of an assignment: the value that the paths which are not live will keep.
pub struct OldValue<T> {
    live: Mask,
    old: Option<T>,
    merger: Merger<T>,
}

impl<T> OldValue<T> {
    /// What the variable holds afterwards.
    #[track_caller]
    pub fn unless_live(self, value: T) -> T {
        here();
        match self.old {
            Some(old) => self.merger.select(self.live, value, old),
            None => value,
        }
    }
}

/// A variable that was declared without a value.
pub struct Late<T>(Option<T>);

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Late<T> {
    /// The variable's type.
    pub fn probe(_: &Self) -> Probe<T> {
        Probe::NEW
    }

    /// Assigns to it. The first value goes to every path: the others assign their own before they read.
    #[track_caller]
    pub fn assign(late: &mut Self, merger: Merger<T>, owner: Owner, value: T) {
        match &mut late.0 {
            Some(place) => merger.assign(owner, place, value),
            None => late.0 = Some(value),
        }
    }
}

impl<T> Deref for Late<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap_or_else(|| traps::no_value())
    }
}

impl<T> DerefMut for Late<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap_or_else(|| traps::no_value())
    }
}

// A format string can name the variable, where the macro cannot put a `*` before it.
impl<T: fmt::Display> fmt::Display for Late<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: fmt::Debug> fmt::Debug for Late<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// What `?` applies to, in a function that returns an `R`.
pub trait Try<R> {
    /// The type of the expression `x?`.
    type Output;
    /// The value where the code goes on, and what is returned elsewhere.
    fn branch(self, returns: Probe<R>) -> (Option<Self::Output>, Opt<R>);
}

impl<T, U> Try<Opt<U>> for Opt<T> {
    type Output = T;

    fn branch(self, _: Probe<Opt<U>>) -> (Option<T>, Opt<Opt<U>>) {
        (self.value, (!self.some).aad_then_some(Opt::NONE))
    }
}

impl<T, E, U, F: From<E>> Try<TracedResult<U, F>> for TracedResult<T, E> {
    type Output = T;

    fn branch(self, _: Probe<TracedResult<U, F>>) -> (Option<T>, Opt<TracedResult<U, F>>) {
        let TracedResult { ok, err, exactness } = self.aad_map_err(F::from);
        (ok.value, err.aad_map(|error| TracedResult { exactness, ..TracedResult::failure(error) }))
    }
}
