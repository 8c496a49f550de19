//! The shapes of result that go with each type of payoff.

use aad_core::trace::Results;

use super::Risk;
use crate::Inputs;

/// What a payoff may return: `f64`, `[f64; N]` or `Vec<f64>`.
pub trait Output: Results {
    /// What a run then gives: `Risk<M>`, `[Risk<M>; N]` or `Vec<Risk<M>>`.
    type Risks<M: Inputs>;

    #[doc(hidden)]
    fn collect<M: Inputs>(risks: impl Iterator<Item = Risk<M>>) -> Self::Risks<M>;
}

impl Output for f64 {
    type Risks<M: Inputs> = Risk<M>;

    #[inline]
    fn collect<M: Inputs>(mut risks: impl Iterator<Item = Risk<M>>) -> Risk<M> {
        risks.next().expect("the graph has an output")
    }
}

impl<const N: usize> Output for [f64; N] {
    type Risks<M: Inputs> = [Risk<M>; N];

    fn collect<M: Inputs>(mut risks: impl Iterator<Item = Risk<M>>) -> [Risk<M>; N] {
        std::array::from_fn(|_| risks.next().expect("the graph has an output for each element"))
    }
}

impl Output for Vec<f64> {
    type Risks<M: Inputs> = Vec<Risk<M>>;

    fn collect<M: Inputs>(risks: impl Iterator<Item = Risk<M>>) -> Vec<Risk<M>> {
        risks.collect()
    }
}
