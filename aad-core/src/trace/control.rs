//! What the twins of branches, loops and late `let`s are made of.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::frames::{self, Frame, Owner};
use super::limits::Growth;
use super::recorder::{self, here, refuse};
use super::scalar::{Raw, VARIES};
use super::{Int, Integer, Mask, Merger, Probe, iter, limits, traps, type_names};
use crate::Site;

/// How many iterations a loop without `max_iter` may make after some paths have left it.
const MOST_MASKED_ITERATIONS: usize = 20_000;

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

impl<T> Merger<T> {
    /// The value on each path, unless no path gave one.
    #[track_caller]
    pub fn finish(self, join: Join<T>) -> Option<T> {
        here();
        let merged =
            join.0.into_iter().rev().reduce(|(_, no), (mask, yes)| (mask, self.select(mask, yes, no)));
        merged.map(|(_, value)| value)
    }
}

/// A loop that is being unrolled.
pub struct Loop {
    frame: Frame,
    site: Site,
    max_iter: Option<usize>,
    growth: Option<Growth>,
    /// Whether it is the twin of `fold`, or of a method that std writes with it.
    pub(super) is_fold: bool,
    /// How many iterations were opened, and how many of those ran their body under a `max_iter`.
    opened: usize,
    iterations: usize,
    masked_iterations: usize,
    /// The masks, and the count of known tests, at the start of the last iteration.
    last: Option<(Vec<Raw>, u64)>,
}

impl Loop {
    /// Opens a loop that must come to an end by shape.
    #[track_caller]
    pub fn open() -> Self {
        here();
        let (frame, site) = (Frame::block(), recorder::site());
        Self {
            frame,
            site,
            max_iter: None,
            growth: None,
            is_fold: false,
            opened: 0,
            iterations: 0,
            masked_iterations: 0,
            last: None,
        }
    }

    /// Opens a loop whose paths fail if they need more iterations than this.
    #[track_caller]
    pub fn bounded<T: Integer>(max_iter: Int<T>) -> Self {
        here();
        let max_iter = max_iter.known().unwrap_or_else(|| {
            refuse(format!("`max_iter` {VARIES}"), "use a constant, or an integer field that is not data")
        });
        Self { max_iter: Some(usize::try_from(max_iter.saturated()).unwrap_or(0)), ..Self::open() }
    }

    /// Says that the loop takes all of its items, so that its size can be foreseen.
    pub fn without_exits(&mut self) {
        self.growth = self.max_iter.is_none().then(Growth::from_now);
    }

    /// What `break` leaves.
    pub fn owner(&self) -> Owner {
        self.frame.owner()
    }

    /// Opens the next iteration of a `while` or a `loop`, unless every path has left.
    pub fn iteration(&mut self) -> Option<Frame> {
        recorder::at(self.site);
        if self.is_over() {
            return None;
        }
        self.count((0, None));
        self.check_progress(false);
        Some(Frame::open(Mask::TRUE, true))
    }

    /// Opens the next iteration of a `for`, on the paths that have another item.
    pub fn next_of<I: Iterator>(&mut self, items: &mut I) -> Option<(Frame, I::Item)> {
        recorder::at(self.site);
        if self.is_over() {
            return None;
        }
        // An iterator behind a `&mut` outlives the loop, and can be at only one position for all paths.
        if !frames::masks().is_empty() && type_names::borrows_iterator::<I>() {
            iter::refuse_shared();
        }
        let (present, item) =
            iter::pull(self.max_iter.is_some(), || frames::stepping(!self.is_fold, || items.next()))?;
        recorder::at(self.site);
        self.count(items.size_hint());
        if items.size_hint().1.is_none() {
            self.check_progress(!present.is_true());
        }
        Some((Frame::open(present, true), item))
    }

    /// Counts an iteration whose body is about to run. Past `max_iter` it fails the live paths and says so.
    pub fn exhausted(&mut self) -> bool {
        self.iterations += 1;
        let Some(max_iter) = self.max_iter.filter(|&max_iter| self.iterations > max_iter) else {
            return false;
        };
        recorder::at(self.site);
        traps::trap(
            Mask::TRUE,
            &format!("the loop needs more than its `max_iter = {max_iter}` iterations"),
            &[],
        );
        true
    }

    /// `left` is how many items there are after this one.
    fn count(&mut self, left: (usize, Option<usize>)) {
        self.opened += 1;
        limits::check_iteration(self.opened, self.max_iter.or(left.1));
        if let Some(growth) = &mut self.growth {
            growth.check(self.opened, left.0);
        }
    }

    fn is_over(&self) -> bool {
        self.max_iter.is_some_and(|max_iter| self.iterations > max_iter) || frames::all_left()
    }

    /// Refuses a loop that would be unrolled for ever, since only some paths leave it at each iteration.
    fn check_progress(&mut self, item_is_masked: bool) {
        if self.max_iter.is_some() {
            return;
        }
        let now = (frames::masks(), recorder::with(|recorder| recorder.frames.known_tests));
        if let Some((masks, known_tests)) = &self.last
            && (item_is_masked || *masks != now.0)
        {
            self.masked_iterations += 1;
            let tested_nothing_known = *known_tests == now.1 && self.masked_iterations > 2;
            if tested_nothing_known || self.masked_iterations > MOST_MASKED_ITERATIONS {
                refuse(
                    format!("the end of this loop {VARIES}"),
                    "put `#[aad(max_iter = N)]` on a `while`, a `loop` or a `for`, or `.take(N)` on an iterator",
                );
            }
        }
        self.last = Some(now);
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
