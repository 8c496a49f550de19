//! The historical value at risk of a book of options, by full revaluation, and the book's Greeks on its worst day.
//!
//! The history here is made up, from a seeded generator.
//!
//!     cargo run --release --example historical_var
#![allow(missing_docs, reason = "items are public only for the tests")]

use aad::math::{inv_norm_cdf, norm_cdf};
use aad::prelude::*;

const DAYS: usize = 500;
const TRADES: usize = 1_000;
/// The value at risk is the loss on the day that has this many worse ones: 1% of them.
pub const WORSE_DAYS: usize = DAYS / 100;

#[derive(Inputs, Clone, Copy)]
pub struct Levels {
    pub spot: f64,
    pub vol: f64,
}

#[derive(Inputs, Clone, Copy)]
pub struct Terms {
    strike: f64,
    years: f64,
    is_call: bool,
    quantity: f64,
}

#[derive(Inputs, Clone)]
pub struct Position {
    pub levels: Levels,
    #[aad(data)]
    pub terms: Terms,
}

#[payoff]
pub fn value(m: &Position) -> f64 {
    let spread = m.levels.vol * m.terms.years.sqrt();
    let d = (m.levels.spot / m.terms.strike).ln() / spread + 0.5 * spread;
    let sign = if m.terms.is_call { 1.0 } else { -1.0 };
    m.terms.quantity
        * sign
        * (m.levels.spot * norm_cdf(sign * d) - m.terms.strike * norm_cdf(sign * (d - spread)))
}

pub const TODAY: Levels = Levels { spot: 100.0, vol: 0.2 };

/// Numbers between 0 and 1, from Knuth's linear congruential generator.
fn uniforms(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 12) as f64 + 0.5) * f64::EPSILON
    }
}

pub fn book() -> Vec<Terms> {
    let mut next = uniforms(1);
    let trade = |_| Terms {
        strike: 70.0 + 60.0 * next(),
        years: 0.1 + 2.0 * next(),
        is_call: next() < 0.5,
        quantity: 200.0 * (next() - 0.6),
    };
    (0..TRADES).map(trade).collect()
}

/// Today's levels after each day's relative moves. Volatility tends to rise as the spot falls.
pub fn scenarios() -> Vec<Levels> {
    let mut next = uniforms(2);
    let day = |_| {
        let [first, second] = [next(), next()].map(inv_norm_cdf);
        Levels {
            spot: TODAY.spot * (0.012 * first).exp(),
            vol: TODAY.vol * (0.03 * second - 0.04 * first).exp(),
        }
    };
    (0..DAYS).map(day).collect()
}

/// The book's loss in each scenario with its delta and vega there, the worst first.
pub fn losses(book: &[Terms], scenarios: &[Levels]) -> Result<Vec<[f64; 3]>, aad::Error> {
    let pricer = Pricer::new(value::PAYOFF, &Position { levels: TODAY, terms: book[0] })?;
    let total = |levels: Levels| {
        let positions: Vec<Position> = book.iter().map(|&terms| Position { levels, terms }).collect();
        let risks = pricer.run_many(&positions, Run::paths(1))?;
        let sum = |of: &dyn Fn(usize) -> f64| (0..risks.len()).map(of).sum::<f64>();
        Ok([sum(&|k| risks.value(k).mean), sum(&|k| risks.gradient(k)[0]), sum(&|k| risks.gradient(k)[1])])
    };
    let [today, ..] = total(TODAY)?;
    let loss = |&levels: &Levels| total(levels).map(|[value, delta, vega]| [today - value, delta, vega]);
    let mut losses = scenarios.iter().map(loss).collect::<Result<Vec<_>, aad::Error>>()?;
    losses.sort_by(|a, b| b[0].total_cmp(&a[0]));
    Ok(losses)
}

fn main() -> Result<(), aad::Error> {
    let losses = losses(&book(), &scenarios())?;
    let shortfall = losses[..WORSE_DAYS].iter().map(|[loss, ..]| loss).sum::<f64>() / WORSE_DAYS as f64;
    let [worst, delta, vega] = losses[0];
    println!("{TRADES} trades on {DAYS} days");
    println!("99% value at risk   {:.0}\nexpected shortfall  {shortfall:.0}", losses[WORSE_DAYS][0]);
    println!("worst loss          {worst:.0}, with delta {delta:.0} and vega {vega:.0}");
    Ok(())
}
