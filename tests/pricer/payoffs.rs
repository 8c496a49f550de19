//! Payoffs that several tests share.

use aad::prelude::*;

#[derive(Inputs, Clone, Debug)]
pub struct Market {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    pub expiry: f64,
    pub fixings: usize,
}

pub fn market(fixings: usize) -> Market {
    Market { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, expiry: 1.0, fixings }
}

#[derive(Inputs, Clone, Debug)]
pub struct One {
    pub x: f64,
}

#[differentiable]
pub fn growth(m: &Market, z: f64) -> f64 {
    let dt = m.expiry / m.fixings as f64;
    ((m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * z).exp()
}

/// With one fixing, a European call.
#[payoff]
pub fn asian(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut sum) = (m.spot, 0.0);
    for _ in 0..m.fixings {
        s *= growth(m, rng.normal());
        sum += s;
    }
    (-m.rate * m.expiry).exp() * (sum / m.fixings as f64 - m.strike).max(0.0)
}

#[payoff]
pub fn scaled_draw(m: &One, rng: &mut Rng) -> f64 {
    m.x * rng.normal()
}

#[payoff]
pub fn shifted_draw(m: &One, rng: &mut Rng) -> f64 {
    m.x + rng.normal()
}

#[payoff]
pub fn scaled_log(m: &One, rng: &mut Rng) -> f64 {
    m.x * rng.normal().ln()
}

/// Takes its second draw only after a positive first one.
#[payoff]
pub fn jumpy(m: &One, rng: &mut Rng) -> f64 {
    let mut total = 0.0;
    if rng.normal() > 0.0 {
        total += m.x * rng.normal();
    }
    total + rng.uniform()
}
