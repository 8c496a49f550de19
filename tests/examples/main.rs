//! The examples of a desk's daily work, each held to something that it does not compute itself.

mod checks;

// The tests call the examples' parts, and leave their `main`s unused.
#[allow(dead_code)]
#[path = "../../examples"]
mod examples {
    pub mod bermudan;
    pub mod book;
    pub mod calibration;
    pub mod convergence;
    pub mod exposure;
    pub mod historical_var;
    pub mod par_quotes;
    pub mod svi;
    pub mod vega_surface;
}

use aad::prelude::*;
use serde_json::Value;

/// An entry of the reference prices.
fn reference(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../data/prices.json")).unwrap()[name].take()
}

/// Allows four standard errors, and a bias that the caller accounts for.
#[track_caller]
fn assert_near(found: Estimate, expected: f64, bias: f64, what: &str) {
    assert!((found.mean - expected).abs() <= 4.0 * found.std_error + bias, "{what}: {found}, not {expected}");
}

/// The central difference of `value` in each input.
fn bumped<M: Inputs + Clone>(market: &M, bump: f64, value: impl Fn(&M) -> f64) -> Vec<f64> {
    let at = |input: usize, bump: f64| {
        let (mut moved, mut inputs) = (market.clone(), market.to_vec());
        inputs[input] += bump;
        moved.set_from(&inputs).unwrap();
        value(&moved)
    };
    (0..market.to_vec().len()).map(|input| (at(input, bump) - at(input, -bump)) / (2.0 * bump)).collect()
}

/// Each Greek must be within `tolerance` of its bump, relative to the largest.
#[track_caller]
fn assert_gradient(found: &[f64], bumped: &[f64], tolerance: f64) {
    let largest = bumped.iter().fold(0.0, |largest, slope| slope.abs().max(largest));
    let is_close = found.iter().zip(bumped).all(|(a, b)| (a - b).abs() <= tolerance * largest);
    assert!(found.len() == bumped.len() && is_close, "{found:?}, not {bumped:?}");
}

/// The text of a plot.
fn drawn(name: &str, plot: impl FnOnce(&str)) -> String {
    let file = format!("{}/{name}.svg", env!("CARGO_TARGET_TMPDIR"));
    plot(&file);
    std::fs::read_to_string(file).unwrap()
}
