//! Iterators whose items may exist on only some paths.
//!
//! A twin's iterators are std's `Iterator`s. One that gives an item to only some paths, such as a `filter`,
//! leaves the item's mask with the recorder by [`offer`], and the caller gets it from [`pull`]. An adaptor of std that
//! passes items on one for one needs no twin. One that counts positions is given an [`Unmasked`] input.
//!
//! In `xs.iter().filter(|x| **x > 0.0).sum()`, the filter gives every item and offers the mask `x > 0.0` with it. The
//! sum pulls both, and records `select(x > 0.0, sum + x, sum)`.
//!
//! Invariant: an offer outside a `pull` is refused, so a masked item is never taken to exist on every path.

mod adaptors;
mod collect;
mod consumers;
mod counting;
mod range;
mod sources;
mod steps;
mod structure;
mod zip;

pub use adaptors::{Adaptors, ExactSizeMethods, PeekableMethods, Unmasked};
pub use consumers::Consumers;
pub use range::Range;
pub use sources::{from_fn, successors};
pub use zip::Zip;

use crate::trace::record::{Frame, Loop, Mask, VARIES, frames, here, limits, refuse};
use crate::trace::values::Opt;

/// The next item and the paths that have it. `bounded` says that the loop which asks has a `max_iter`.
fn pull<T>(bounded: bool, next: impl FnOnce() -> Option<T>) -> Option<(Mask, T)> {
    let outer = frames::context(|context| {
        let outer = *context;
        context.item = Some(Mask::TRUE);
        context.bounded |= bounded;
        outer
    });
    let item = next();
    let inner = frames::context(|context| std::mem::replace(context, outer));
    inner.item.zip(item)
}

/// Says that the item about to be returned exists only where `present` holds.
fn offer(present: Mask) {
    if !present.is_true() && frames::context(|context| context.item.replace(present)).is_none() {
        refuse_masked();
    }
}

impl Loop {
    /// Opens the next iteration of a `for`, on the paths that have another item.
    pub fn next_of<I: Iterator>(&mut self, items: &mut I) -> Option<(Frame, I::Item)> {
        self.next_item(items, true)
    }

    /// `is_stepping` says whether plain Rust would ask for the item with `next`, and not from inside `fold`.
    fn next_item<I: Iterator>(&mut self, items: &mut I, is_stepping: bool) -> Option<(Frame, I::Item)> {
        if !self.goes_on() {
            return None;
        }
        require_owned::<I>();
        let (present, item) =
            pull(self.max_iter.is_some(), || frames::stepping(is_stepping, || items.next()))?;
        Some((self.iteration_over(items, present), item))
    }
}

/// Refuses to advance an iterator behind a `&mut` under a mask. It outlives this use, and all paths share its position.
fn require_owned<I>() {
    if frames::is_masked() && structure::borrows_iterator::<I>() {
        refuse_shared();
    }
}

/// How many items an adaptor has asked for in search of one to give. The loop that reads the adaptor sees none of
/// them, so they are held to the limit on iterations here.
#[derive(Default)]
struct RequestCount(usize);

impl RequestCount {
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
    here();
    if item.some.known().is_none() {
        refuse(format!("the end of this iterator {VARIES}"), "end it by a count, and use `take_while` on it");
    }
    frames::note_known_test();
    item.value
}

fn refuse_masked() -> ! {
    refuse(
        format!("the number of items here {VARIES}, so they cannot be collected or taken by position"),
        "end with `sum`, `count`, `fold`, `find` or a `for`, or write a loop with an `if`; or, in place of \
         `filter`, `map` each unwanted item to a value that has no effect, such as 0.0",
    )
}

fn refuse_shared() -> ! {
    refuse(
        format!("this advances an iterator that outlives it, by a number of items that {VARIES}"),
        "take the items before the condition, use up the iterator in one chain, or index a slice with a counter",
    )
}
