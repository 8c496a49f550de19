//! Iterators whose items may exist on only some paths.
//!
//! A twin's iterators are std's `Iterator`s. One that gives an item to only some paths, such as a `filter`,
//! says so on the side with [`offer`], and whoever asked hears it through [`pull`]. An adaptor of std that
//! passes items on one for one needs no twin. One that counts positions is given a [`Dense`] input.
//!
//! Invariant: an offer that nobody hears is refused, so a masked item is never taken for a whole one.

mod adaptors;
mod consumers;
mod counting;
mod stages;
mod zip;

pub(super) use adaptors::Flat;
pub use adaptors::{Adaptors, Dense, ExactSizeMethods, PeekableMethods, from_fn, successors};
pub use consumers::Consumers;
pub(super) use consumers::{accumulate, first_failure};
pub(super) use stages::Scan;
pub use zip::Zip;

use super::recorder::refuse;
use super::scalar::VARIES;
use super::{Mask, Opt, frames, limits};

/// The next item and the paths that have it. `bounded` says that the loop which asks has a `max_iter`.
pub(super) fn pull<T>(bounded: bool, next: impl FnOnce() -> Option<T>) -> Option<(Mask, T)> {
    let outer = frames::ambient(|ambient| {
        let outer = *ambient;
        ambient.item = Some(Mask::TRUE);
        ambient.bounded |= bounded;
        outer
    });
    let item = next();
    let inner = frames::ambient(|ambient| std::mem::replace(ambient, outer));
    inner.item.zip(item)
}

/// Says that the item about to be returned exists only where `present` holds.
pub(super) fn offer(present: Mask) {
    if !present.is_true() && frames::ambient(|ambient| ambient.item.replace(present)).is_none() {
        refuse_masked();
    }
}

/// How many items an adaptor has asked for in search of one to give. The loop that reads the adaptor sees none of
/// them, so they are held to the limit on iterations here.
#[derive(Default)]
struct Passed(usize);

impl Passed {
    /// Counts one more request to `source`.
    fn count(&mut self, source: &impl Iterator) {
        self.0 += 1;
        if self.0 > 1 {
            limits::check_iteration(self.0, source.size_hint().1);
        }
    }
}

/// What an annotated `Iterator::next` returns. Its end must be the same on every path.
#[track_caller]
pub fn yielded<T>(item: Opt<T>) -> Option<T> {
    super::here();
    if item.some.known().is_none() {
        refuse(format!("the end of this iterator {VARIES}"), "end it by a count, and use `take_while` on it");
    }
    frames::note_known_test();
    item.value
}

pub(super) fn refuse_masked() -> ! {
    refuse(
        format!("the number of items here {VARIES}, so they cannot be collected or taken by position"),
        "end with `sum`, `count`, `fold`, `find` or a `for`, or write a loop with an `if`; or, in place of \
         `filter`, `map` each unwanted item to a value that has no effect, such as 0.0",
    )
}

pub(super) fn refuse_shared() -> ! {
    refuse(
        format!("this advances an iterator that outlives it, by a number of items that {VARIES}"),
        "take the items before the condition, use up the iterator in one chain, or index a slice with a counter",
    )
}
