//! A Monte Carlo result with its error.

use std::fmt;

/// A mean over paths, with its standard error.
///
/// With the `serde` feature it is saved as `mean` and `std_error`, with a NaN as `None`, since JSON has no NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Estimate {
    /// The mean over all paths.
    #[cfg_attr(feature = "serde", serde(with = "nan_as_none"))]
    pub mean: f64,
    /// The standard error of the mean: 0 for a formula, NaN for a single path.
    #[cfg_attr(feature = "serde", serde(with = "nan_as_none"))]
    pub std_error: f64,
}

impl Estimate {
    /// The mean of independent batches of equal weight, with the standard error that their spread gives.
    ///
    /// Results on the same draws are correlated, so their errors cannot be added. Combine them batch by batch
    /// instead, from `Risk::batches`, and pass the results here. One batch gives an error of NaN, and none a
    /// mean of NaN too.
    pub fn from_batches(batches: impl IntoIterator<Item = f64>) -> Self {
        let batches: Vec<f64> = batches.into_iter().collect();
        let (count, first) = (batches.len() as f64, batches.first().copied().unwrap_or(f64::NAN));
        // Measured from one of them, equal batches give their value exactly.
        let mean = first + batches.iter().map(|batch| (batch - first) / count).sum::<f64>();
        let spread = batches.iter().map(|batch| batch - mean).fold(0.0, f64::hypot);
        Self { mean, std_error: spread / (count * (count - 1.0)).sqrt() }
    }

    #[doc(hidden)]
    pub fn new(mean: f64, std_error: f64) -> Self {
        Self { mean, std_error }
    }
}

/// Writes `mean ± std_error`. A precision, as in `{:.4}`, applies to both.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, std_error } = self;
        let text = match f.precision() {
            Some(digits) => format!("{mean:.digits$} ± {std_error:.digits$}"),
            None => format!("{mean:?} ± {std_error:?}"),
        };
        // `pad` would cut the text to the precision.
        let width = f.width().unwrap_or(0);
        match f.align() {
            Some(fmt::Alignment::Left) => write!(f, "{text:<width$}"),
            Some(fmt::Alignment::Center) => write!(f, "{text:^width$}"),
            Some(fmt::Alignment::Right) | None => write!(f, "{text:>width$}"),
        }
    }
}

#[cfg(feature = "serde")]
mod nan_as_none {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        Some(number).filter(|number| !number.is_nan()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
    }
}
