use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    #[aad(skip)]
    notional: f64,
}

#[payoff]
fn forward(m: &Market) -> f64 {
    m.notional * m.spot
}

fn main() {}
