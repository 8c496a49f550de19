//! Rust code that a `Call` node runs on the lanes of a block.

use super::{Type, Word};

/// One argument of a call, for every lane.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// It depends on no draw.
    Same(Word),
    /// One word for each lane.
    PerPath(&'a [Word]),
}

impl Argument<'_> {
    /// Its value on one lane.
    #[inline]
    pub fn lane(&self, lane: usize) -> Word {
        match self {
            Self::Same(word) => *word,
            Self::PerPath(words) => words[lane],
        }
    }
}

/// A pure function that the IR does not look into.
pub trait Function: Send + Sync {
    /// Its name in printed IR and in errors.
    fn name(&self) -> &str;

    /// The types of its results; there is at least one.
    fn results(&self) -> &[Type];

    /// Computes the lanes on which the mask `live` is true. `results` holds one row of lanes for each
    /// result, end to end; what it holds on the other lanes is never used.
    ///
    /// # Errors
    /// Why the function has no result on some live lane.
    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String>;
}
