//! Simple options under Black-Scholes, and the known prices of tests/data/prices.json.

use aad::prelude::*;
use serde_json::Value;

use crate::harness::Result;

/// The number at a JSON pointer, such as `/european_call/gamma`.
pub fn known(pointer: &str) -> Result<f64> {
    let prices: Value = serde_json::from_str(include_str!("../../../tests/data/prices.json"))?;
    Ok(prices.pointer(pointer).and_then(Value::as_f64).ok_or_else(|| format!("no price at `{pointer}`"))?)
}

/// Every option here ends in a year.
#[derive(Inputs, Clone)]
pub struct Market {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    pub barrier: f64,
    pub dates: usize,
}

impl Market {
    pub fn with_dates(dates: usize) -> Self {
        Self { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, barrier: 130.0, dates }
    }
}

/// The logarithm of the spot's growth from one date to the next.
#[differentiable]
fn log_return(m: &Market, rng: &mut Rng) -> f64 {
    let dt = 1.0 / m.dates as f64;
    (m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal()
}

#[differentiable]
fn final_spot(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..m.dates {
        s *= log_return(m, rng).exp();
    }
    s
}

#[payoff]
pub fn european(m: &Market, rng: &mut Rng) -> f64 {
    (-m.rate).exp() * (final_spot(m, rng) - m.strike).max(0.0)
}

#[payoff]
pub fn digital(m: &Market, rng: &mut Rng) -> f64 {
    if final_spot(m, rng) > m.strike { (-m.rate).exp() } else { 0.0 }
}

#[payoff]
pub fn up_and_out(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..m.dates {
        s *= log_return(m, rng).exp();
        if s >= m.barrier {
            return 0.0;
        }
    }
    (-m.rate).exp() * (s - m.strike).max(0.0)
}

pub const STRIP: usize = 100;

/// Calls on one spot, with strikes from half of the market's upwards.
#[differentiable]
fn calls(m: &Market, rng: &mut Rng) -> Vec<f64> {
    let s = final_spot(m, rng);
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
