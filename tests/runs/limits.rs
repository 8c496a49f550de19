//! Large payoffs, and the limit on memory. Each test runs in a process of its own, under caps.

use aad::ErrorKind::{InvalidRun, Unsupported};
use aad::prelude::*;

use crate::caps::under_caps;
use crate::payoffs::*;

#[derive(Inputs)]
struct Basket {
    spots: Vec<f64>,
}

#[payoff]
fn basket(m: &Basket, rng: &mut Rng) -> f64 {
    let z = rng.normal();
    let mut sum = 0.0;
    for k in 0..m.spots.len() {
        sum += (m.spots[k] + z) * (m.spots[k] + z);
    }
    sum
}

#[payoff]
fn members(m: &Basket, rng: &mut Rng) -> Vec<f64> {
    let z = rng.normal();
    let mut values = Vec::new();
    for k in 0..m.spots.len() {
        values.push(m.spots[k] * z);
    }
    values
}

#[test]
fn a_tape_over_the_limit_is_refused_with_the_limit_that_would_do() {
    under_caps(1_024, 30, || {
        let market = market(1_000);
        let build = |bytes| Pricer::builder(asian::PAYOFF).max_tape_bytes(bytes).build(&market);
        assert_refused(build(10_000), Unsupported, "tape on each thread would take");
        let text = build(10_000).unwrap_err().to_string();
        let needed: u64 = text.split(['(', ')']).nth_back(1).unwrap().parse().unwrap();
        assert!(build(needed - 1).is_err());
        assert!(build(needed).unwrap().run(&market, Run::paths(100)).is_ok());
    });
}

#[test]
fn a_jacobian_over_the_limit_is_refused_and_its_weighted_sum_runs() {
    under_caps(1_024, 30, || {
        let market = Basket { spots: vec![1.0; 3_000] };
        let pricer = Pricer::new(members::PAYOFF, &market).unwrap();
        assert_refused(pricer.run(&market, Run::paths(2_048)), InvalidRun, "use `run_weighted`");
        let (values, sum) = pricer.run_weighted(&market, &[2.0; 3_000], Run::paths(2_048)).unwrap();
        assert_close(sum.greeks.spots[2_999].mean, 2.0 * values[0].mean);
    });
}

#[test]
fn a_hundred_thousand_inputs_work() {
    under_caps(2_048, 60, || {
        let market = Basket { spots: (0..100_000).map(f64::from).collect() };
        let pricer = Pricer::new(basket::PAYOFF, &market).unwrap();
        // The draws of a pair cancel in 2 (spot + z).
        let risk = pricer.run(&market, Run::paths(600).antithetic()).unwrap();
        risk.gradient().iter().zip(&market.spots).for_each(|(&greek, spot)| assert_close(greek, 2.0 * spot));
    });
}

#[payoff]
fn long_walk(m: &Market, rng: &mut Rng) -> f64 {
    let growth = 1e-7 * rng.normal();
    let mut x = m.spot;
    for _ in 0..m.steps {
        x += x * growth;
    }
    x
}

/// An unoptimised compiler would take minutes over the full size, which `cargo test --release` runs.
#[test]
fn ten_million_nodes_work_in_a_release_build() {
    under_caps(8_192, 120, || {
        let market = market(if cfg!(debug_assertions) { 20_000 } else { 5_000_000 });
        let pricer = Pricer::new(long_walk::PAYOFF, &market).unwrap();
        assert!(pricer.nodes() >= 2 * market.steps);
        let risk = pricer.run(&market, Run::draws(&Draws::new(&[1.0, -1.0], 1).unwrap())).unwrap();
        let growths = [1e-7_f64, -1e-7].map(|growth| (market.steps as f64 * growth.ln_1p()).exp());
        // Each step rounds once.
        for got in [risk.value.mean / 100.0, risk.greeks.spot.mean] {
            assert!((got - growths[0].midpoint(growths[1])).abs() < 1e-9, "{risk}");
        }
    });
}
