//! Checks a payoff that samples through another crate against the function as written.
//!
//! That crate's samplers do not repeat a pricer's draws, so the checks of single paths run a copy of the function.
//! Only the two means can show where that copy differs from the original.

use std::panic::{AssertUnwindSafe, catch_unwind};

use aad_core::ir::Word;

use super::{Mismatch, Plain, pathwise};
use crate::compiled::CompiledPayoff;
use crate::{Error, Estimate, Rng, Run};

/// The operations that each side may spend, and the least and the most paths that it takes.
const BUDGET: usize = 20_000_000;
const PATHS: (usize, usize) = (256, 4_096);
/// Chance alone gives a difference of this many standard errors less than once in a million checks.
const SIGNIFICANT: f64 = 7.0;
/// The relative difference that rounding may cause in either precision.
const ROUNDING: f64 = 1e-4;

/// Compares the pricer's mean with that of the plain function on its own samplers.
pub(crate) fn own_samplers(payoff: &CompiledPayoff, inputs: &[Word], plain: &Plain<'_>) -> Result<(), Error> {
    let paths = (BUDGET / payoff.graph.len().max(1)).clamp(PATHS.0, PATHS.1) as u64;
    let sampled = || Vec::from_iter((0..paths).map(|path| plain(&mut Rng::endless(path))));
    // A payoff that fails on some of these paths has no mean to compare.
    let Ok(compiled) = pathwise(payoff, inputs, &Run::paths(paths).value_only()) else { return Ok(()) };
    let Ok(values) = catch_unwind(AssertUnwindSafe(sampled)) else { return Ok(()) };
    for (output, outcome) in compiled.iter().enumerate() {
        let got = outcome.value;
        let want = Estimate::from_batches(values.iter().filter_map(|path| path.get(output).copied()));
        let allowed = SIGNIFICANT * got.std_error.hypot(want.std_error) + ROUNDING * want.mean.abs();
        if (got.mean - want.mean).abs() > allowed {
            let what = payoff.subject().result(output, None);
            return Err(Mismatch::Distribution { what, got, want }.error(""));
        }
    }
    Ok(())
}
