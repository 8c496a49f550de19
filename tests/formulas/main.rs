//! Work with no draws, and the calls that serve solvers and books: gradients, Jacobians, many markets and roots.

mod allocations;
mod calibration;
mod grids;
mod jacobians;
mod markets;
mod solvers;

use aad::prelude::*;

/// The central difference of `value` in each input.
fn bumped<M: Inputs + Clone>(market: &M, value: impl Fn(&M) -> f64) -> Vec<f64> {
    const BUMP: f64 = 1e-6;
    let at = |input: usize, bump: f64| {
        let (mut moved, mut inputs) = (market.clone(), market.to_vec());
        inputs[input] += bump;
        moved.set_from(&inputs).unwrap();
        value(&moved)
    };
    (0..market.to_vec().len()).map(|input| (at(input, BUMP) - at(input, -BUMP)) / (2.0 * BUMP)).collect()
}

/// Each number must be within `tolerance` of the expected one, relative to the largest.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let largest = expected.iter().fold(0.0, |largest, number| number.abs().max(largest));
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * largest);
    assert!(found.len() == expected.len() && is_close, "{found:?}, not {expected:?}");
}

/// A pricer on each back end of the CPU.
fn pricers<M: Inputs, O: aad::Output>(payoff: aad::Payoff<M, O>, market: &M) -> Vec<Pricer<M, O>> {
    let on_cpu = Backend::available().into_iter().filter(|&backend| backend != Backend::Cuda);
    on_cpu.map(|backend| Pricer::builder(payoff).backend(backend).build(market).unwrap()).collect()
}
