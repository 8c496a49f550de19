//! Reads and pins the choices of the pilot that plans the search for crossings.

use super::Pricer;
use crate::{Error, ErrorKind, Inputs, Output, Widths};

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// How a run at this market would search for the payoff's jumps and kinks.
    ///
    /// # Errors
    /// The market has another shape or a NaN.
    pub fn widths(&self, market: &M) -> Result<Widths, Error> {
        Ok(Widths::of(&self.compiled.point(self.words_of(market)?, self.pinned.as_ref(), None)))
    }

    /// Makes every later run search in this way, whatever its market.
    ///
    /// That saves the pilot that each new market needs, and gives Greeks at nearby markets the same arcs.
    ///
    /// # Errors
    /// The widths belong to other comparisons than this pricer smooths.
    pub fn pin_widths(&mut self, widths: &Widths) -> Result<(), Error> {
        if !self.compiled.takes(widths) {
            let cause = "these widths belong to other comparisons than this pricer smooths";
            let fix = "take them from `pricer.widths(&market)` or `risk.widths()` of this same pricer";
            return Err(Error::new(ErrorKind::InvalidInput, cause).help(fix));
        }
        self.pinned = Some(widths.clone());
        Ok(())
    }

    /// Goes back to taking the widths afresh for each market.
    pub fn unpin_widths(&mut self) {
        self.pinned = None;
    }
}
