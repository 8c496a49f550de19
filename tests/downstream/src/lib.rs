//! A library of models, for payoffs in other crates.

use greeks::prelude::*;

/// Moves a price through time.
#[differentiable]
pub trait Model {
    /// The price after `dt` years.
    fn step(&self, s: f64, dt: f64, rng: &mut Rng) -> f64;
}

/// Normal returns.
#[derive(Inputs, Clone, Copy, Debug)]
pub struct Bachelier {
    /// In units of price.
    pub vol: f64,
}

#[differentiable]
impl Bachelier {
    /// The standard deviation over `dt` years.
    #[must_use]
    pub fn spread(self, dt: f64) -> f64 {
        self.vol * dt.sqrt()
    }
}

#[differentiable]
impl Model for Bachelier {
    fn step(&self, s: f64, dt: f64, rng: &mut Rng) -> f64 {
        self.spread(dt).mul_add(rng.normal(), s)
    }
}

/// Which way an option points.
#[differentiable]
#[derive(Clone, Copy, Debug)]
pub enum Right {
    /// To buy at this strike.
    Call(f64),
    /// To sell at this strike.
    Put(f64),
}

/// What an option pays.
#[differentiable]
#[must_use]
pub fn intrinsic(right: Right, s: f64) -> f64 {
    match right {
        Right::Call(strike) if s > strike => s - strike,
        Right::Put(strike) if s < strike => strike - s,
        _ => 0.0,
    }
}

/// The square of a year's move.
#[payoff]
pub fn variance(model: &Bachelier, rng: &mut Rng) -> f64 {
    let mut s = 0.0;
    for _ in 0..4 {
        s = model.step(s, 0.25, rng);
    }
    s * s
}

/// The distance of `(x, height)` from the origin.
#[custom_op]
#[must_use]
pub fn distance(x: f64, #[attr(default = 4.0)] height: f64) -> f64 {
    x.mul_add(x, height * height).sqrt()
}
