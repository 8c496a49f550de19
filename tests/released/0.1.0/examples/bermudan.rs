//! A Bermudan put by Longstaff-Schwartz: an exercise rule is fitted on one seed, and priced on another.
//!
//! The rule is data, so it has no Greeks. Moving an optimal rule changes nothing to first order, which is why
//! the Greeks need no derivative of the regression, and why the jump at exercise may be left out of them.
//!
//!     cargo run --release --example bermudan
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::prelude::*;
use nalgebra::{Matrix4, Vector4};

const DATES: usize = 73;

#[derive(Inputs, Clone)]
pub struct Market {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    /// For each date, the value of waiting as a cubic in `spot / strike - 1`, per unit of strike.
    #[aad(data)]
    pub waiting: Vec<[f64; 4]>,
}

/// The spot on each exercise date of the year.
#[payoff]
fn spots(m: &Market, rng: &mut Rng) -> Vec<f64> {
    let dt = 1.0 / DATES as f64;
    let mut spot = m.spot;
    let step = |_| {
        spot *= ((m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal()).exp();
        spot
    };
    (0..DATES).map(step).collect()
}

#[differentiable]
fn exercises(m: &Market, date: usize, spot: f64) -> bool {
    let (x, [a, b, c, d]) = (spot / m.strike - 1.0, m.waiting[date]);
    x < 0.0 && -x > a + x * (b + x * (c + x * d))
}

#[payoff]
fn put(m: &Market, rng: &mut Rng) -> f64 {
    for (date, spot) in spots(m, rng).into_iter().enumerate() {
        #[aad(no_smooth)]
        if exercises(m, date, spot) {
            return (-m.rate * (date + 1) as f64 / DATES as f64).exp() * (m.strike - spot);
        }
    }
    0.0
}

/// Fits the rule backwards from expiry, by least squares on the paths that are in the money.
fn fit(m: &mut Market, paths: u64) -> Result<(), Box<dyn Error>> {
    let run = Run::paths(paths).seed(1).sobol().value_only().keep_paths();
    let dates = Pricer::new(spots::PAYOFF, m)?.run(m, run)?;
    let mut cash = vec![0.0; paths as usize];
    for date in (0..DATES).rev() {
        let spots = dates[date].path_values().expect("the run keeps its paths");
        let (mut moments, mut targets) = ([0.0; 7], [0.0; 7]);
        for (spot, cash) in spots.iter().zip(&cash).filter(|(spot, _)| **spot < m.strike) {
            let mut power = 1.0;
            for k in 0..7 {
                moments[k] += power;
                targets[k] += power * cash / m.strike;
                power *= spot / m.strike - 1.0;
            }
        }
        let solved = Matrix4::from_fn(|i, j| moments[i + j]).lu().solve(&Vector4::from_fn(|i, _| targets[i]));
        m.waiting[date] = solved.ok_or("too few paths are in the money")?.into();
        let discount = (-m.rate / DATES as f64).exp();
        for (&spot, cash) in spots.iter().zip(&mut cash) {
            *cash = discount * if exercises(m, date, spot) { m.strike - spot } else { *cash };
        }
    }
    Ok(())
}

pub fn price(fitting_paths: u64, pricing_paths: u64) -> Result<Risk<Market>, Box<dyn Error>> {
    let mut market =
        Market { spot: 36.0, strike: 40.0, vol: 0.2, rate: 0.06, waiting: vec![[0.0; 4]; DATES] };
    fit(&mut market, fitting_paths)?;
    Ok(Pricer::new(put::PAYOFF, &market)?.run(&market, Run::paths(pricing_paths).seed(2).antithetic())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:.4}", price(1 << 17, 1 << 20)?);
    Ok(())
}
