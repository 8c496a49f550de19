//! Says what a comparison shows.

use super::compare::{Claim, Comparison};

/// Bumps confirm a derivative only if their tolerance is below this share of it.
const CONFIRMED: f64 = 0.5;
/// A derivative that they cannot confirm is of no concern if the tolerance is below this share of the largest effect.
const SMALL: f64 = 0.25;
/// With fewer paths than this, a bump may well take none of them across a jump, and so prove nothing.
const FEWEST_PATHS: u64 = 256;

/// What one line of an audit found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Agrees,
    /// The derivative is within its tolerance, which is wide beside it but narrow beside the output's other risks.
    AgreesRoughly,
    /// The derivative is 0, and the bumps do not move the value.
    NoEffect,
    Fails,
    TooNoisy,
    /// The payoff fails at every bumped market.
    NotBumped,
}

impl Verdict {
    pub fn of(claim: &Claim<'_>, comparison: Option<&Comparison>) -> Self {
        let Some(found) = comparison else { return Self::NotBumped };
        let subject = claim.subject;
        // Where a formula is stationary, as `x^3` is at 0, there is nothing to hold the tolerance against.
        let converges =
            !subject.has_draws && (found.large.mean - claim.estimate.mean).abs() >= 2.0 * found.gap;
        if found.fails() {
            Self::Fails
        } else if subject.has_draws && subject.paths < FEWEST_PATHS {
            Self::TooNoisy
        } else if found.is_flat && found.norm == 0.0 {
            Self::NoEffect
        } else if found.tolerance < CONFIRMED * found.norm {
            Self::Agrees
        } else if converges
            || found.tolerance < SMALL * subject.largest_effect(claim.output, claim.is_second())
        {
            Self::AgreesRoughly
        } else {
            Self::TooNoisy
        }
    }

    pub fn passes(self) -> bool {
        matches!(self, Self::Agrees | Self::AgreesRoughly | Self::NoEffect)
    }
}
