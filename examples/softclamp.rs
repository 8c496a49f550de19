//! A composed op: called directly, differentiated at compile time, and chosen by name for a payoff.
//!
//!     cargo run --release --example softclamp

use aad::prelude::*;
use aad::registry::{self, UnaryOp};
use aad::smooth::ramp;

#[custom_op]
fn softclamp(x: f64, #[attr(default = 0.05, check = width > 0.0)] width: f64) -> f64 {
    ramp(x + 1.0, width) - ramp(x - 1.0, width) - 1.0
}

#[derive(Inputs)]
struct Note {
    drift: f64,
    vol: f64,
    /// The op that limits each month's return.
    limit: UnaryOp,
}

#[payoff]
fn cliquet(m: &Note, rng: &mut Rng) -> f64 {
    (0..12).map(|_| m.limit.apply(m.drift + m.vol * rng.normal())).sum()
}

fn main() -> Result<(), aad::Error> {
    println!("{:>6}{:>12}{:>12}", "x", "softclamp", "slope");
    for x in [-2.0, -1.0, -0.3, 0.0, 1.0, 2.0] {
        let (value, (slope,)) = softclamp::adjoint(x, 0.05, 1.0);
        println!("{x:>6}{value:>12.6}{slope:>12.6}");
    }

    registry::register_unary("house_kink", |x| x.max(0.0) * x)?;
    for name in ["softclamp", "softplus", "house_kink"] {
        let note = Note { drift: 0.2, vol: 0.8, limit: registry::unary(name)? };
        let risk = Pricer::new(cliquet::PAYOFF, &note)?.run(&note, Run::paths(100_000))?;
        println!("\n{}\n{risk}", note.limit.op());
    }
    Ok(())
}
