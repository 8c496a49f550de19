//! Unrolls a loop, and refuses one whose end the recorder cannot reach.

use super::{Frame, Growth, Mask, Owner, Raw, VARIES, frames, here, limits, recorder, refuse, traps};
use crate::Site;

/// How many iterations a loop without `max_iter` may make after some paths have left it.
const MOST_MASKED_ITERATIONS: usize = 20_000;

/// A loop that is being unrolled.
pub struct Loop {
    frame: Frame,
    site: Site,
    pub(crate) max_iter: Option<usize>,
    growth: Option<Growth>,
    /// How many iterations were opened, and how many of those ran their body under a `max_iter`.
    opened: usize,
    iterations: usize,
    masked_iterations: usize,
    /// The masks, and the count of known tests, at the start of the last iteration.
    last: Option<(Vec<Raw>, u64)>,
}

impl Loop {
    /// Opens a loop that must be ended by a test with a known result, such as the end of a slice.
    #[track_caller]
    pub fn open() -> Self {
        here();
        Self {
            frame: Frame::block(),
            site: recorder::site(),
            max_iter: None,
            growth: None,
            opened: 0,
            iterations: 0,
            masked_iterations: 0,
            last: None,
        }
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
        self.goes_on().then(|| {
            self.count((0, None));
            self.check_progress(false);
            Frame::open(Mask::TRUE, true)
        })
    }

    /// Opens the iteration for an item that `items` has just given to the paths in `present`.
    pub(crate) fn iteration_over(&mut self, items: &impl Iterator, present: Mask) -> Frame {
        recorder::at(self.site);
        self.count(items.size_hint());
        if items.size_hint().1.is_none() {
            self.check_progress(!present.is_true());
        }
        Frame::open(present, true)
    }

    /// Counts an iteration whose body is about to run. Past `max_iter` it fails the live paths and says so.
    pub fn exhausted(&mut self) -> bool {
        self.iterations += 1;
        let Some(max_iter) = self.max_iter.filter(|&max_iter| self.iterations > max_iter) else {
            return false;
        };
        recorder::at(self.site);
        let message = format!("the loop needs more than its `max_iter = {max_iter}` iterations");
        traps::trap(Mask::TRUE, &message, &[]);
        true
    }

    /// Holds a new iteration to the limits. `left` is the size hint of the items after this one.
    fn count(&mut self, left: (usize, Option<usize>)) {
        self.opened += 1;
        limits::check_iteration(self.opened, self.max_iter.or(left.1));
        if self.growth.as_mut().is_some_and(|growth| growth.is_runaway(self.opened, left.0)) {
            limits::refuse_runaway();
        }
    }

    /// Goes back to the loop's line, and says whether any path may make another iteration.
    pub(crate) fn goes_on(&self) -> bool {
        recorder::at(self.site);
        self.max_iter.is_none_or(|max_iter| self.iterations <= max_iter) && !frames::all_left()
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
