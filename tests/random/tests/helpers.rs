//! The market, types and functions that the programs use.

use aad::prelude::*;

pub const KNOTS: [f64; 3] = [-0.5, 0.25, 1.0];

#[derive(Inputs, Clone)]
pub struct Market {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    pub table: Vec<f64>,
    #[aad(data)]
    pub level: f64,
    #[aad(data)]
    pub flag: bool,
    #[aad(data)]
    pub slot: usize,
    pub steps: usize,
}

#[differentiable]
#[derive(Clone, Copy)]
pub struct State {
    pub level: f64,
    pub hits: usize,
}

#[differentiable]
impl State {
    pub fn observe(&mut self, x: f64) {
        if x < self.level {
            return;
        }
        self.level = 0.5 * (self.level + x);
        self.hits += 1;
    }

    pub fn total(&self) -> f64 {
        self.level + 0.125 * self.hits as f64
    }
}

#[differentiable]
#[derive(Clone, Copy)]
pub enum Regime {
    Calm,
    Drift(f64),
    Jump { size: f64, count: usize },
}

#[differentiable]
impl Regime {
    pub fn rate(&self) -> f64 {
        match self {
            Self::Calm => 0.1,
            Self::Drift(rate) => *rate,
            Self::Jump { size, count } => size * (*count + 2) as f64,
        }
    }
}

/// Keeps products small, however often they are repeated.
#[differentiable]
pub fn squash(x: f64) -> f64 {
    x / (1.0 + x * x).sqrt()
}

/// The arm that is not taken holds a NaN.
#[differentiable]
pub fn root_or(x: f64, other: f64) -> f64 {
    if x > 0.05 { x.sqrt() } else { other }
}

#[differentiable]
pub fn kick(x: f64, rng: &mut Rng) -> f64 {
    if x > 0.2 {
        return x - rng.normal();
    }
    x
}

#[differentiable]
pub fn both_positive(x: f64, y: f64) -> Option<f64> {
    let positive = |t: f64| (t > 0.01).then_some(t);
    Some(positive(x)? - 0.5 * positive(y)?)
}

#[differentiable]
pub fn nudge(by: f64, place: &mut f64) {
    if by > *place {
        *place += 0.5 * by;
    }
}

#[differentiable]
pub fn twice(x: f64, again: bool, mut f: impl FnMut(f64) -> f64) -> f64 {
    let once = f(x);
    if again { f(once) } else { once }
}

/// Weighs each value differently, so that exchanging two of them shows.
#[differentiable]
pub fn digest(scalars: [f64; 7], array: [f64; 4], flag: bool) -> f64 {
    let weighted = scalars.iter().chain(&array).fold(0.0, |sum, value| 0.875 * sum + value);
    if flag { weighted + 1.0 } else { weighted }
}
