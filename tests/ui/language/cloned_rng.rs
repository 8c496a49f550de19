// A clone of the twin would take new draws, where the plain clone repeats them.
use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
}

#[payoff]
fn replays(m: &Market, rng: &mut Rng) -> f64 {
    let mut again = rng.clone();
    m.spot * (rng.normal() - again.normal())
}

fn main() {}
