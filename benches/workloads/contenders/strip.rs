//! A hundred calls on one path, as separate outputs and as their sum.

use aad::prelude::*;

use super::contracts::{Market, growth};

pub const STRIP: usize = 100;

/// Calls on one spot, with strikes from half of the market's upwards.
#[differentiable]
fn calls(m: &Market, rng: &mut Rng) -> Vec<f64> {
    let mut s = m.spot;
    for _ in 0..m.dates {
        s *= growth(m, rng);
    }
    (0..STRIP).map(|k| (-m.rate).exp() * (s - m.strike * (0.5 + 0.01 * k as f64)).max(0.0)).collect()
}

#[payoff]
pub fn strip(m: &Market, rng: &mut Rng) -> Vec<f64> {
    calls(m, rng)
}

#[payoff]
pub fn strip_total(m: &Market, rng: &mut Rng) -> f64 {
    calls(m, rng).iter().sum()
}
