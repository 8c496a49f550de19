//! The IR of a few small functions.

use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    level: f64,
    grid: [f64; 3],
}

#[payoff]
fn branch(m: &Market, rng: &mut Rng) -> f64 {
    let s = m.spot + rng.normal();
    if s > m.level { s.sqrt() } else { 2.0 * s }
}

#[payoff]
fn early_exit(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..2 {
        s += rng.normal();
        if s > m.level {
            return 0.0;
        }
    }
    s
}

#[payoff]
fn gather(m: &Market, rng: &mut Rng) -> f64 {
    m.grid[(rng.normal() as usize).min(2)]
}

/// Prints only the graph, since the program after it belongs to the back ends.
fn ir(payoff: aad::Payoff<Market, f64>) -> String {
    let market = Market { spot: 1.0, level: 1.5, grid: [1.0, 2.0, 3.0] };
    let ir = Pricer::builder(payoff).backend(Backend::Interpreter).build(&market).unwrap().ir();
    ir.split(
        "
program:",
    )
    .next()
    .unwrap()
    .to_owned()
}

#[test]
fn small_functions_record_small_graphs() {
    insta::assert_snapshot!("branch", ir(branch::PAYOFF));
    insta::assert_snapshot!("early_exit", ir(early_exit::PAYOFF));
    insta::assert_snapshot!("gather", ir(gather::PAYOFF));
}
