//! The risk of a ratchet cap to the swap quotes that its curve is built from.
//!
//! The bootstrap is part of the payoff. It takes no draws, so it runs once for all paths, forward and backward.
//!
//!     cargo run --release --example par_quotes
#![allow(missing_docs, reason = "items are public only for the tests")]

use aad::prelude::*;

pub const YEARS: [usize; 6] = [1, 2, 3, 5, 7, 10];

#[derive(Inputs, Clone)]
pub struct Market {
    /// The par rates of annual swaps that end after each of [`YEARS`].
    pub quotes: [f64; 6],
    /// The normal volatility of the one-year rate.
    pub vol: f64,
}

/// The forward rate of each year, flat between quotes, at which every quoted swap is worth nothing.
#[differentiable]
pub fn bootstrap(quotes: &[f64; 6]) -> Vec<f64> {
    let mut forwards = Vec::new();
    let (mut discount, mut annuity) = (1.0, 0.0);
    for (&quote, &end) in quotes.iter().zip(&YEARS) {
        let years = end - forwards.len();
        let swap = |forward: f64| {
            let factor = |year: usize| discount * (-forward * year as f64).exp();
            quote * (annuity + (1..=years).map(factor).sum::<f64>()) + factor(years) - 1.0
        };
        let forward = aad::math::root(swap, -0.5, 1.0);
        for _ in 0..years {
            discount *= (-forward).exp();
            annuity += discount;
            forwards.push(forward);
        }
    }
    forwards
}

/// Pays each year's rise in the one-year rate on a notional of a million, under the Ho-Lee model.
#[payoff]
pub fn ratchet_cap(m: &Market, rng: &mut Rng) -> f64 {
    let forwards = bootstrap(&m.quotes);
    let (mut shock, mut discount, mut value) = (0.0, (-forwards[0]).exp(), 0.0);
    let mut previous = forwards[0].exp_m1();
    for (year, forward) in forwards.iter().enumerate().skip(1) {
        shock += m.vol * rng.normal();
        let convexity = 0.5 * (m.vol * year as f64).powi(2);
        let rate = (forward + convexity + shock).exp_m1();
        discount /= 1.0 + rate;
        value += discount * (rate - previous).max(0.0);
        previous = rate;
    }
    1e6 * value
}

pub fn market() -> Market {
    Market { quotes: [0.030, 0.032, 0.0335, 0.035, 0.036, 0.037], vol: 0.008 }
}

fn main() -> Result<(), aad::Error> {
    let market = market();
    let risk = Pricer::new(ratchet_cap::PAYOFF, &market)?.run(&market, Run::paths(1 << 20).seed(1))?;
    println!("value {:.0}\n\n{:<10}{:>7}{:>22}", risk.value, "swap", "quote", "per basis point");
    let batches = risk.batches();
    let shift = |quotes: std::ops::Range<usize>| {
        Estimate::from_batches(
            batches.iter().map(|batch| 1e-4 * batch.gradient[quotes.clone()].iter().sum::<f64>()),
        )
    };
    for (k, (years, quote)) in YEARS.iter().zip(market.quotes).enumerate() {
        println!("{:<10}{:>6.2}%{:>22.3}", format!("{years}y"), 100.0 * quote, shift(k..k + 1));
    }
    println!("{:<17}{:>22.3}", "parallel", shift(0..YEARS.len()));
    Ok(())
}
