//! Prices an arithmetic Asian call under Black-Scholes, with its five Greeks and their standard errors.

use aad::prelude::*;

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    strike: f64,
    vol: f64,
    rate: f64,
    maturity: f64,
    fixings: usize,
}

#[payoff]
fn asian(m: &Market, rng: &mut Rng) -> f64 {
    let dt = m.maturity / m.fixings as f64;
    let (mut s, mut sum) = (m.spot, 0.0);
    for _ in 0..m.fixings {
        s *= ((m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal()).exp();
        sum += s;
    }
    (-m.rate * m.maturity).exp() * (sum / m.fixings as f64 - m.strike).max(0.0)
}

fn main() -> Result<(), aad::Error> {
    let market = Market { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, maturity: 1.0, fixings: 252 };
    let pricer = Pricer::new(asian::PAYOFF, &market)?;
    let risk = pricer.run(&market, Run::paths(1_000_000).seed(42))?;
    println!("{risk}");
    Ok(())
}
