//! Reads and pins the widths of a pricer's ramps.

use super::Pricer;
use crate::{Error, ErrorKind, Inputs, Output, Widths};

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// The ramps that a run at this market would use.
    ///
    /// # Errors
    /// The market has another shape or a NaN, or a `#[aad(width = ..)]` is negative or not finite.
    pub fn widths(&self, market: &M) -> Result<Widths, Error> {
        Ok(Widths::new(&self.compiled.analysis, &self.point(market)?.ramps))
    }

    /// Makes every later run use these widths, whatever its market.
    ///
    /// That saves the pilot that each new market needs, and makes Greeks at nearby markets comparable.
    ///
    /// # Errors
    /// The widths belong to other comparisons than this pricer smooths.
    pub fn pin_widths(&mut self, widths: &Widths) -> Result<(), Error> {
        if !widths.fit(&self.compiled.analysis) {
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
