//! A solver as a native op. Its rule comes from the implicit function theorem, so its steps are never
//! differentiated, and the slope in the price is 1 / vega.
//!
//!     cargo run --release --example implied_vol

use aad::math::{norm_cdf, norm_pdf};
use aad::prelude::*;

/// The price, delta and vega of a one-year call that is struck at 100.
#[differentiable]
fn black(forward: f64, vol: f64) -> (f64, f64, f64) {
    let d1 = (forward / 100.0).ln() / vol + 0.5 * vol;
    (forward * norm_cdf(d1) - 100.0 * norm_cdf(d1 - vol), norm_cdf(d1), forward * norm_pdf(d1))
}

#[custom_op(native, pullback = implied_vol_pullback)]
fn implied_vol(price: f64, forward: f64) -> f64 {
    assert!((forward - 100.0).max(0.0) < price && price < forward, "no volatility gives the price {price}");
    // From the price's point of inflection, Newton's method cannot overshoot.
    let mut vol = (2.0 * (forward / 100.0).ln().abs()).sqrt().max(1e-4);
    loop {
        let (guess, _, vega) = black(forward, vol);
        if (guess - price).abs() < 1e-12 {
            return vol;
        }
        vol -= (guess - price) / vega;
    }
}

#[differentiable]
fn implied_vol_pullback(_price: f64, forward: f64, vol: f64, seed: f64) -> (f64, f64) {
    let (_, delta, vega) = black(forward, vol);
    (seed / vega, -seed * delta / vega)
}

#[derive(Inputs)]
struct Market {
    price: f64,
    forward: f64,
    vol_of_price: f64,
}

/// A call on the volatility that the option's price will imply.
#[payoff]
fn vol_option(m: &Market, rng: &mut Rng) -> f64 {
    let price = m.price * (m.vol_of_price * (rng.normal() - 0.5 * m.vol_of_price)).exp();
    (implied_vol(price, m.forward) - 0.2).max(0.0)
}

fn main() -> Result<(), aad::Error> {
    implied_vol::check_rules(8.0, 100.0)?;
    let (vol, (by_price, _)) = implied_vol::adjoint(8.0, 100.0, 1.0);
    println!("vol {vol:.6}, slope in the price {by_price:.6}, 1 / vega {:.6}\n", black(100.0, vol).2.recip());

    let (market, run) = (Market { price: 8.0, forward: 100.0, vol_of_price: 0.2 }, Run::paths(100_000));
    let pricer = Pricer::new(vol_option::PAYOFF, &market)?;
    println!("{}\n", pricer.run(&market, run.clone())?);

    let along = pricer.forward()?.run(&market, &[0.5, 1.0, 0.0], run)?;
    println!("forward mode, with the price moving by half as much as the forward:\n{}", along[0]);
    Ok(())
}
