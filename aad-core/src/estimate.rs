//! A Monte Carlo result with its error.

/// A mean over paths, with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean over all paths.
    pub mean: f64,
    /// The standard error of the mean: 0 for a formula, NaN for a single path.
    pub std_error: f64,
}

impl Estimate {
    #[doc(hidden)]
    pub fn new(mean: f64, std_error: f64) -> Self {
        Self { mean, std_error }
    }
}
