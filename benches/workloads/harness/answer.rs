//! What a contender computes, and the checks that it passes before it is timed.

use aad::{Estimate, Inputs, Risk};
use serde_json::Value;

use super::Result;

/// How many paths of the supplied draws the reference answers average.
pub const REFERENCE_PATHS: usize = 1024;
/// How closely two exact methods in `f64` agree, as a share of the largest entry of each field.
pub const ROUNDING: f64 = 1e-10;

/// A mean value, and its gradient in the order of `Inputs::names`.
pub struct Answer {
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Answer {
    pub fn of<M: Inputs>(risk: &Risk<M>) -> Self {
        Self { value: risk.value.mean, gradient: risk.gradient() }
    }

    /// The workload's entry in tests/data/workloads.json.
    pub fn reference(workload: &str, names: &[String]) -> Result<Self> {
        let all: Value = serde_json::from_str(include_str!("../../../tests/data/workloads.json"))?;
        Self::from_json(&all[workload], names)
    }

    /// Reads `{"value": 1, "gradient": {"spot": 2, "vols": [3, 4]}}`.
    pub fn from_json(json: &Value, names: &[String]) -> Result<Self> {
        let greek = |name: &String| -> Result<f64> {
            let entry = match name.trim_end_matches(']').split_once('[') {
                Some((field, index)) => &json["gradient"][field][index.parse::<usize>()?],
                None => &json["gradient"][name],
            };
            Ok(entry.as_f64().ok_or_else(|| format!("the answer has no Greek for `{name}`"))?)
        };
        let value = json["value"].as_f64().ok_or("the answer has no value")?;
        Ok(Self { value, gradient: names.iter().map(greek).collect::<Result<_>>()? })
    }

    /// Fails unless every number is within `tolerance` of the largest expected entry of its field.
    pub fn check(&self, who: &str, expected: &Self, names: &[String], tolerance: f64) -> Result<()> {
        check_number(&format!("{who}: the value"), self.value, expected.value, tolerance)?;
        if self.gradient.len() != names.len() {
            return Err(format!("{who}: {} Greeks for {} inputs", self.gradient.len(), names.len()).into());
        }
        let mut start = 0;
        for field in names.chunk_by(|a, b| a.split('[').next() == b.split('[').next()) {
            let range = start..start + field.len();
            let largest = expected.gradient[range.clone()].iter().fold(0.0, |most, x| x.abs().max(most));
            for i in range {
                let what = format!("{who}: the Greek of `{}`", names[i]);
                check_within(&what, self.gradient[i], expected.gradient[i], tolerance * largest)?;
            }
            start += field.len();
        }
        Ok(())
    }
}

/// Fails unless `found` is within a relative `tolerance`.
pub fn check_number(what: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    check_within(what, found, expected, tolerance * expected.abs())
}

/// Fails unless `found` is within five of its standard errors, plus a relative `bias`.
pub fn check_estimate(what: &str, found: Estimate, expected: f64, bias: f64) -> Result<()> {
    check_within(what, found.mean, expected, 5.0 * found.std_error + bias * expected.abs())
}

pub fn check_within(what: &str, found: f64, expected: f64, distance: f64) -> Result<()> {
    // A NaN fails this comparison.
    if (found - expected).abs() <= distance {
        return Ok(());
    }
    Err(format!("{what} is {found}, and should be within {distance:.1e} of {expected}").into())
}
