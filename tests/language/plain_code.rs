//! Functions, methods and types that carry no attribute, used on fixed data.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::PI;

use aad::prelude::*;

use crate::harness::check;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Date(i32);

impl Date {
    fn from_days(days: i32) -> Self {
        Self(days)
    }

    fn is_weekend(self) -> bool {
        self.0 % 7 >= 5
    }
}

impl std::ops::Sub for Date {
    type Output = i32;

    fn sub(self, earlier: Self) -> i32 {
        self.0 - earlier.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum DayCount {
    ACT360,
    Fixed(f64),
}

impl DayCount {
    fn fraction(&self, from: Date, to: Date) -> f64 {
        f64::from(to.0 - from.0) / if let Self::Fixed(days) = self { *days } else { 360.0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Schedule {
    dates: Vec<Date>,
    weights: Vec<f64>,
    cap: Option<f64>,
    lag: usize,
}

impl Schedule {
    fn len(&self) -> usize {
        self.dates.len()
    }

    fn count(&self) -> usize {
        self.weights.len()
    }

    fn weights(&self) -> &[f64] {
        &self.weights
    }

    fn days(&self) -> impl Iterator<Item = f64> {
        self.dates.iter().map(|date| f64::from(date.0))
    }
}

fn total(weights: &[f64]) -> f64 {
    weights.iter().sum()
}

fn grid(steps: usize) -> Vec<f64> {
    (0..=steps).map(|k| k as f64 / steps as f64).collect()
}

fn capped(x: f64, cap: Option<f64>) -> f64 {
    cap.map_or(x, |cap| x.min(cap))
}

fn factorial(n: u64) -> u64 {
    (1..=n).product()
}

#[derive(Inputs, Clone, Copy, PartialEq)]
enum Side {
    Buy,
    Sell,
}

impl Side {
    fn sign(self) -> f64 {
        if self == Side::Buy { 1.0 } else { -1.0 }
    }
}

#[derive(Inputs, Clone)]
struct Trade {
    spot: f64,
    side: Side,
    currency: String,
    rates: HashMap<String, f64>,
    vols: BTreeMap<u32, f64>,
    #[aad(fixed)]
    schedule: Schedule,
    #[aad(fixed)]
    basis: DayCount,
    #[aad(fixed)]
    expiry: Option<Date>,
    #[aad(fixed)]
    times: Vec<f64>,
}

#[payoff]
fn on_a_schedule(t: &Trade, rng: &mut Rng) -> f64 {
    let (mut s, mut sum) = (t.spot, 0.0);
    let mut previous = Date::from_days(0);
    for (k, &date) in t.schedule.dates.iter().enumerate() {
        if date.is_weekend() || date - previous < 2 || t.expiry.is_some_and(|expiry| date > expiry) {
            continue;
        }
        s *= (t.basis.fraction(previous, date).sqrt() * rng.normal()).exp();
        sum += t.schedule.weights[k] * s;
        previous = t.schedule.dates[k];
    }
    for (weight, day) in t.schedule.weights().iter().zip(t.schedule.days()) {
        sum += weight * day * s / 1000.0;
    }
    for day in t.schedule.days() {
        sum += if s > day { day } else { 0.01 * s };
    }
    let days = match t.basis {
        DayCount::ACT360 => 360.0,
        DayCount::Fixed(days) => days,
    };
    if let Some(cap) = t.schedule.cap {
        sum = sum.min(cap);
    }
    let Schedule { lag, weights, .. } = &t.schedule;
    if *lag > 1 && sum > weights[0] {
        sum += capped(2.0, None) / t.schedule.count() as f64;
    }
    let mut dates = [t.schedule.dates.clone(), vec![previous.max(t.schedule.dates[0])]].concat();
    dates.sort();
    dates.dedup();
    sum *= dates.len() as f64;
    let scale =
        total(&t.schedule.weights) + total(&t.times[1..]) + grid(t.schedule.len() + t.schedule.lag)[1];
    t.side.sign() * sum * scale * PI / days + factorial(3) as f64
}

#[payoff]
fn by_name(t: &Trade, rng: &mut Rng) -> f64 {
    let spread = match t.currency.as_str() {
        "USD" | "EUR" => 0.01,
        other if other.starts_with('J') && !other.is_empty() => 0.02,
        _ => panic!("no spread for {}", t.currency),
    };
    let foreign = t.rates.get("JPY").copied().unwrap_or(0.0);
    let mut variance = 0.0;
    for (&months, vol) in &t.vols {
        variance += if months > 3 { vol * vol * f64::from(months) } else { *vol };
    }
    variance += t.vols.iter().filter(|(months, _)| **months < 6).map(|(_, vol)| vol).sum::<f64>();
    let carry = t.rates[&t.currency] - t.rates["EUR"] + foreign + t.rates.values().sum::<f64>();
    let home = if t.currency == "USD" && t.rates.contains_key("USD") { t.vols[&3] } else { 1.0 };
    t.spot * (carry + spread + variance.sqrt() * rng.normal()).exp() * home
}

#[test]
fn plain_code_runs_on_fixed_data() {
    let trade = Trade {
        spot: 1.2,
        side: Side::Sell,
        currency: "USD".into(),
        rates: [("USD".into(), 0.04), ("EUR".into(), 0.02)].into(),
        vols: [(3, 0.1), (6, 0.12)].into(),
        schedule: Schedule {
            dates: [1, 30, 61, 91, 400].map(Date).into(),
            weights: vec![0.1, 0.2, 0.3, 0.2, 0.2],
            cap: Some(1.5),
            lag: 2,
        },
        basis: DayCount::Fixed(365.0),
        expiry: Some(Date(365)),
        times: vec![0.5, 1.0],
    };
    check(on_a_schedule::PAYOFF, std::slice::from_ref(&trade));
    check(by_name::PAYOFF, std::slice::from_ref(&trade));
    check(
        on_a_schedule::PAYOFF,
        &[Trade { basis: DayCount::ACT360, side: Side::Buy, expiry: None, ..trade }],
    );
}

#[test]
fn a_clone_of_an_rng_replays_the_remaining_draws() {
    let mut rng = Rng::from_draws(&[0.5, -1.0, 2.0]);
    rng.normal();
    let mut clone = rng.clone();
    assert_eq!([rng.normal(), rng.normal()], [-1.0, 2.0]);
    assert_eq!([clone.normal(), clone.normal()], [-1.0, 2.0]);
}
