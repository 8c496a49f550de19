//! The risk of a book of 2,000 trades from five builds, and its profit from rolling one day.
//!
//! A trade's terms are data, so one pricer serves every trade of its type on every day.
//!
//!     cargo run --release --example book
#![allow(missing_docs, reason = "items are public only for the tests")]

use aad::prelude::*;

const FIXINGS: usize = 12;

#[derive(Inputs, Clone)]
pub struct Market {
    pub spots: [f64; 3],
    pub vols: [f64; 3],
    pub rate: f64,
    #[aad(data)]
    pub today: i32,
}

#[derive(Inputs, Clone, Copy)]
pub enum Side {
    Call,
    Put,
}

#[derive(Inputs, Clone)]
pub struct Terms {
    pub asset: usize,
    pub side: Side,
    pub strike: f64,
    pub barrier: f64,
    /// The days of the fixings. The last is the expiry.
    pub days: [i32; FIXINGS],
    /// The fixings so far. Those of days after today are never read.
    pub past: [f64; FIXINGS],
}

#[derive(Inputs)]
pub struct Deal {
    market: Market,
    #[aad(data)]
    terms: Terms,
}

#[differentiable]
impl Deal {
    /// Each fixing keeps its own draw, so tomorrow's paths are today's even when a fixing falls in between.
    fn fixings(&self, rng: &mut Rng) -> [f64; FIXINGS] {
        let (m, terms) = (&self.market, &self.terms);
        let (vol, mut spot, mut day) = (m.vols[terms.asset], m.spots[terms.asset], m.today);
        let mut fixings = terms.past;
        for (fixing, &next) in fixings.iter_mut().zip(&terms.days) {
            if next > m.today {
                let dt = f64::from(next - day) / 365.0;
                spot *= ((m.rate - 0.5 * vol * vol) * dt + vol * dt.sqrt() * rng.normal()).exp();
                (*fixing, day) = (spot, next);
            }
        }
        fixings
    }

    /// Today's value of the call or the put on `level`.
    fn option(&self, level: f64) -> f64 {
        let years = f64::from(self.terms.days[FIXINGS - 1] - self.market.today) / 365.0;
        let gain = match self.terms.side {
            Side::Call => level - self.terms.strike,
            Side::Put => self.terms.strike - level,
        };
        (-self.market.rate * years).exp() * gain.max(0.0)
    }
}

#[payoff]
fn european(deal: &Deal, rng: &mut Rng) -> f64 {
    deal.option(deal.fixings(rng)[FIXINGS - 1])
}

#[payoff]
fn asian(deal: &Deal, rng: &mut Rng) -> f64 {
    deal.option(deal.fixings(rng).iter().sum::<f64>() / FIXINGS as f64)
}

#[payoff]
fn lookback(deal: &Deal, rng: &mut Rng) -> f64 {
    deal.fixings(rng).iter().map(|&fixing| deal.option(fixing)).fold(0.0, f64::max)
}

#[payoff]
fn cliquet(deal: &Deal, rng: &mut Rng) -> f64 {
    let fixings = deal.fixings(rng);
    let gains: f64 = fixings.windows(2).map(|pair| (pair[1] / pair[0] - 1.0).clamp(-0.04, 0.04)).sum();
    deal.option(deal.terms.strike * (1.0 + gains))
}

/// The barrier is spread over 1% of its level, as a desk would book it, so that the Greeks see it.
#[payoff]
fn up_and_out(deal: &Deal, rng: &mut Rng) -> f64 {
    let fixings = deal.fixings(rng);
    let highest = fixings.iter().copied().fold(0.0, f64::max);
    let alive = aad::smooth::gt(1.0, highest / deal.terms.barrier, 0.01);
    alive * deal.option(fixings[FIXINGS - 1])
}

#[derive(Clone)]
pub struct Trade {
    /// The position of its pricer in [`pricers`].
    pub product: usize,
    pub quantity: f64,
    pub terms: Terms,
}

pub fn pricers(market: &Market, any_terms: &Terms) -> Result<Vec<Pricer<Deal>>, aad::Error> {
    let deal = Deal { market: market.clone(), terms: any_terms.clone() };
    let payoffs = [european::PAYOFF, asian::PAYOFF, lookback::PAYOFF, cliquet::PAYOFF, up_and_out::PAYOFF];
    payoffs.into_iter().map(|payoff| Pricer::new(payoff, &deal)).collect()
}

/// The book's value and then each Greek, batch by batch. All trades run on the same paths, so their errors
/// are correlated, and only sums within a batch give the error of the total.
pub fn totals(
    pricers: &[Pricer<Deal>],
    market: &Market,
    book: &[Trade],
    run: &Run,
) -> Result<Vec<Vec<f64>>, aad::Error> {
    let mut totals = vec![Vec::new(); 1 + market.names().len()];
    for trade in book {
        let deal = Deal { market: market.clone(), terms: trade.terms.clone() };
        let batches = pricers[trade.product].run(&deal, run.clone())?.batches();
        for (row, sums) in totals.iter_mut().enumerate() {
            sums.resize(batches.len(), 0.0);
            for (sum, batch) in sums.iter_mut().zip(&batches) {
                *sum += trade.quantity * if row == 0 { batch.value } else { batch.gradient[row - 1] };
            }
        }
    }
    Ok(totals)
}

/// Moves to the next day, on which the market has not moved, and records that day's fixings.
pub fn roll(market: &mut Market, book: &mut [Trade]) {
    market.today += 1;
    for Trade { terms, .. } in book {
        if let Some(fixing) = terms.days.iter().position(|&day| day == market.today) {
            terms.past[fixing] = market.spots[terms.asset];
        }
    }
}

pub fn market() -> Market {
    Market { spots: [100.0, 50.0, 200.0], vols: [0.2, 0.3, 0.25], rate: 0.03, today: 0 }
}

/// Made-up trades, of which some have started.
pub fn book(market: &Market, trades: usize) -> Vec<Trade> {
    let trade = |k: usize| {
        let (spot, first_day) = (market.spots[k % 3], 30 - (k * 7 % 200) as i32);
        let terms = Terms {
            asset: k % 3,
            side: if k % 7 < 4 { Side::Call } else { Side::Put },
            strike: spot * (0.9 + 0.02 * (k % 11) as f64),
            barrier: spot * (1.2 + 0.01 * (k % 13) as f64),
            days: std::array::from_fn(|fixing| first_day + 30 * fixing as i32),
            past: std::array::from_fn(|fixing| spot * (1.0 + 0.05 * ((k + fixing) as f64).sin())),
        };
        Trade { product: k % 5, quantity: (k % 17) as f64 - 6.5, terms }
    };
    (0..trades).map(trade).collect()
}

fn main() -> Result<(), aad::Error> {
    let mut market = market();
    let mut book = book(&market, 2_000);
    let pricers = pricers(&market, &book[0].terms)?;
    let run = Run::paths(16_384).seed(1);

    let today = totals(&pricers, &market, &book, &run)?;
    println!("{} trades, {} builds", book.len(), pricers.len());
    let greeks = market.names().into_iter().map(|name| format!("d/d {name}"));
    for (name, batches) in ["value".to_owned()].into_iter().chain(greeks).zip(&today) {
        println!("{name:<14}{:>22.1}", Estimate::from_batches(batches.iter().copied()));
    }

    roll(&mut market, &mut book);
    let tomorrow = totals(&pricers, &market, &book, &run.value_only())?;
    let profit =
        Estimate::from_batches(tomorrow[0].iter().zip(&today[0]).map(|(after, before)| after - before));
    println!("{:<14}{profit:>22.1}", "one-day roll");
    Ok(())
}
