use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

#[differentiable]
fn call(s: f64) -> f64 {
    s.max(0.0)
}

#[payoff]
fn misspelt_function(m: &Market) -> f64 {
    cal(m.spot) * m.vols[0]
}

fn main() {}
