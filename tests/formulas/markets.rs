//! Many markets at once.

use std::sync::Mutex;

use aad::WarningKind;
use aad::math::{interpolate, norm_cdf};
use aad::prelude::*;

use crate::{assert_close, pricers};

#[derive(Inputs, Clone)]
struct Trade {
    spot: f64,
    vols: [f64; 3],
    #[aad(data)]
    strike: f64,
    #[aad(data)]
    is_call: bool,
    #[aad(data)]
    months: i32,
}

#[payoff]
fn black(m: &Trade) -> f64 {
    assert!(m.months > 0, "it expired {} months ago", -m.months);
    let spread = interpolate(&[80.0, 100.0, 120.0], &m.vols, m.strike) * (f64::from(m.months) / 12.0).sqrt();
    let (d, sign) = ((m.spot / m.strike).ln() / spread + 0.5 * spread, if m.is_call { 1.0 } else { -1.0 });
    sign * (m.spot * norm_cdf(sign * d) - m.strike * norm_cdf(sign * (d - spread))) + (0.01 * m.spot).tanh()
}

fn book(count: i32) -> Vec<Trade> {
    let trade = |k: i32| Trade {
        spot: 100.0,
        vols: [0.3, 0.2, 0.25],
        strike: 75.0 + 0.07 * f64::from(k),
        is_call: k % 3 == 0,
        months: 1 + k % 24,
    };
    (0..count).map(trade).collect()
}

#[test]
fn each_market_of_a_formula_has_its_own_run() {
    for pricer in pricers(black::PAYOFF, &book(1)[0]) {
        for book in [0, 1, 701].map(book) {
            let [risks, threaded] =
                [1, 2].map(|threads| pricer.run_many(&book, Run::paths(1).threads(threads)).unwrap());
            assert_eq!(risks.len(), book.len());
            for (k, trade) in book.iter().enumerate() {
                assert!((risks.value(k).mean - black(trade)).abs() < 1e-12);
                assert_close(risks.gradient(k), &pricer.run(trade, Run::paths(1)).unwrap().gradient(), 1e-11);
                assert_eq!((risks.value(k), risks.gradient(k)), (threaded.value(k), threaded.gradient(k)));
            }
        }
    }
}

#[test]
fn an_error_names_the_first_market_that_fails() {
    let pricer = Pricer::new(black::PAYOFF, &book(1)[0]).unwrap();
    let mut book = book(600);
    (book[300].months, book[411].months) = (-2, -3);
    let message = |book: &[Trade]| pricer.run_many(book, Run::paths(1)).unwrap_err().message().to_owned();
    assert!(
        message(&book).starts_with("in market 300, ") && message(&book).ends_with("it expired 2 months ago")
    );
    book[7].spot = f64::NAN;
    assert_eq!(message(&book), "in market 7, `spot` is NaN");
}

#[test]
fn each_market_of_a_simulation_has_the_bits_and_the_warnings_of_its_own_run() {
    #[payoff]
    fn digital(spot: f64, rng: &mut Rng) -> f64 {
        if spot.sqrt() + rng.normal() > 1.0 { spot } else { 0.0 }
    }
    let (markets, run) = (Vec::from_iter((1..20).map(|k| (0.1 * f64::from(k),))), Run::paths(1_000).seed(3));
    let builder = Pricer::builder(digital::PAYOFF);
    for (builder, warns) in [(builder.clone(), true), (builder.smooth_jumps(), false)] {
        let pricer = builder.build(&markets[0]).unwrap();
        let risks = pricer.run_many(&markets, run.clone()).unwrap();
        for (k, market) in markets.iter().enumerate() {
            let risk = pricer.run(market, run.clone()).unwrap();
            assert_eq!((risks.value(k), risks.greeks(k)), (risk.value, vec![risk.greeks.0]));
        }
        assert_eq!(risks.warnings(9).iter().any(|warning| warning.kind == WarningKind::Jump), warns);
        let error = pricer.run_many(&[(1.0,), (f64::INFINITY,)], run.clone()).unwrap_err();
        assert!(error.message().starts_with("in market 1, "), "{error}");
    }
}

/// For each call of the batch rule, whether each input was the same for every market.
static SEEN: Mutex<Vec<[bool; 2]>> = Mutex::new(Vec::new());

fn powers(base: Batch<f64>, factor: Batch<f64>, power: f64, out: &mut [f64]) {
    SEEN.lock().unwrap().push([base, factor].map(|batch| matches!(batch, Batch::Same(_))));
    for (k, out) in out.iter_mut().enumerate() {
        *out = base.get(k).powf(power) * factor.get(k);
    }
}

#[custom_op(batch = powers)]
fn scaled_power(base: f64, factor: f64, #[attr] power: f64) -> f64 {
    base.powf(power) * factor
}

#[test]
fn a_batch_rule_sees_what_varies_between_markets() {
    #[derive(Inputs)]
    struct Terms(f64, f64, #[aad(data)] f64);
    #[payoff]
    fn formula(m: &Terms) -> f64 {
        scaled_power(m.0, m.1, m.2)
    }
    let pricer = Pricer::new(formula::PAYOFF, &Terms(1.0, 1.0, 1.0)).unwrap();
    SEEN.lock().unwrap().clear();
    let risks = pricer.run_many(&[Terms(2.0, 3.0, 2.0), Terms(4.0, 3.0, 2.0)], Run::paths(1)).unwrap();
    assert_eq!((risks.value(1).mean, SEEN.lock().unwrap().clone()), (48.0, vec![[false, true]]));
    let risks = pricer.run_many(&[Terms(2.0, 3.0, 2.0), Terms(2.0, 3.0, 3.0)], Run::paths(1)).unwrap();
    assert_eq!([0, 1].map(|k| risks.value(k).mean), [12.0, 24.0]);
}

#[test]
fn a_rounded_logarithm_is_that_of_the_plain_function() {
    #[payoff]
    fn digits(number: f64, base: f64) -> f64 {
        (number.ln() / base.ln()).floor()
    }
    let markets =
        Vec::from_iter((2..20).map(f64::from).flat_map(|base| (1..12).map(move |k| (base.powi(k), base))));
    let risks = Pricer::new(digits::PAYOFF, &markets[0]).unwrap().run_many(&markets, Run::paths(1)).unwrap();
    assert!(
        markets.iter().enumerate().all(|(k, &(number, base))| risks.value(k).mean == digits(number, base))
    );
}
