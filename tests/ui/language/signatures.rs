use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

#[payoff]
fn generic<M>(_: &M) -> f64 {
    0.0
}

#[payoff]
fn by_value(m: Market) -> f64 {
    m.spot
}

#[payoff]
fn shared_rng(m: &Market, _rng: &Rng) -> f64 {
    m.spot
}

#[payoff]
fn extra(m: &Market, rng: &mut Rng, strike: f64) -> f64 {
    m.spot * rng.normal() - strike
}

#[payoff]
fn no_market() -> f64 {
    0.0
}

#[payoff]
fn no_result(_: &Market) {}

#[payoff(fast)]
fn with_options(m: &Market) -> f64 {
    m.spot
}

#[payoff]
struct NotAFunction;

impl Market {
    #[payoff]
    fn method(&self) -> f64 {
        self.spot
    }

    #[differentiable]
    fn alone(&self) -> f64 {
        self.vols[0]
    }
}

#[differentiable]
async fn waits(x: f64) -> f64 {
    x
}

#[differentiable]
unsafe fn trusts(x: f64) -> f64 {
    x
}

#[differentiable]
const DAYS: f64 = 365.0;

fn main() {}
