//! Variables that a call borrows mutably.
//!
//! A callee sees only a reference, which may lead to memory older than any frame. If the caller has said whose
//! variable lies at that address, a `Vec` there may grow under conditions that are older than the variable.

use std::ops::Range;

use super::{Mask, Owner, frames, recorder};

/// The addresses of each lent variable, with its owner.
pub(super) type Loans = Vec<(Range<usize>, Owner)>;

/// While it lives, a variable's owner can be found from its address.
pub struct Lent(());

impl Lent {
    /// Registers the addresses of a variable under its owner.
    pub fn new<T: ?Sized>(variable: &T, owner: Owner) -> Self {
        let start = std::ptr::from_ref(variable).addr();
        recorder::with(|recorder| recorder.loans.push((start..start + size_of_val(variable), owner)));
        Self(())
    }

    /// Ends the loan, and passes on the call's result.
    pub fn done<R>(self, result: R) -> R {
        result
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        recorder::with(|recorder| recorder.loans.pop());
    }
}

/// Where the current write takes effect, if it goes to this place.
pub(crate) fn writing_at<T>(place: &T) -> Mask {
    let address = std::ptr::from_ref(place).addr();
    let lender = recorder::with(|recorder| {
        let mut loans = recorder.loans.iter().filter(|(variable, _)| variable.contains(&address));
        loans.find(|(_, owner)| *owner > Owner::UNKNOWN).map(|&(_, owner)| owner)
    });
    frames::writing_for(
        lender.filter(|&owner| owner > frames::writing_to()).unwrap_or_else(frames::writing_to),
    )
}
