//! A payoff that would never finish recording is refused.

use std::sync::atomic::{AtomicUsize, Ordering};

use aad::prelude::*;

use crate::caps::under_caps;
use crate::harness::{Small, assert_close, small};

#[payoff]
fn forgets_to_count(m: &Small, rng: &mut Rng) -> f64 {
    let (step, mut s) = (0, m.x);
    #[allow(clippy::while_immutable_condition)]
    while step < m.n {
        s += rng.normal();
    }
    s
}

#[payoff]
fn counts(m: &Small, rng: &mut Rng) -> f64 {
    let (mut step, mut s) = (0, m.x);
    while step < m.n {
        s += rng.normal();
        step += 1;
    }
    s
}

#[payoff]
fn sums_for_ever(m: &Small) -> f64 {
    std::iter::repeat(m.x).sum()
}

#[payoff]
fn collects_for_ever(m: &Small) -> f64 {
    let times: Vec<f64> = (0..).map(|k| f64::from(k) * 0.25).collect();
    times[1] * m.x
}

#[test]
fn an_endless_loop_is_refused() {
    under_caps(2_048, 60, || {
        for payoff in [forgets_to_count::PAYOFF, sums_for_ever::PAYOFF, collects_for_ever::PAYOFF] {
            let error =
                Pricer::builder(payoff).max_iterations(1_000).build(&small()[0]).unwrap_err().to_string();
            assert!(error.contains("1000 iterations") && error.contains(".max_iterations(n)"), "{error}");
        }
    });
}

#[test]
fn the_limit_on_nodes_can_be_set() {
    under_caps(2_048, 60, || {
        let market = Small { n: 1_000, ..small()[0].clone() };
        let error = Pricer::builder(counts::PAYOFF).max_nodes(1_500).build(&market).unwrap_err().to_string();
        assert!(error.contains("1500 nodes") && error.contains(".max_nodes(n)"), "{error}");
        assert!(Pricer::builder(counts::PAYOFF).max_nodes(2_500).build(&market).is_ok());
    });
}

#[payoff]
fn nested(m: &Small, rng: &mut Rng) -> f64 {
    let mut s = m.x;
    for _ in 0..m.n {
        for _ in 0..100 {
            s += rng.normal();
        }
        note_iteration();
    }
    s
}

static ITERATIONS: AtomicUsize = AtomicUsize::new(0);

fn note_iteration() {
    ITERATIONS.fetch_add(1, Ordering::Relaxed);
}

#[test]
fn a_loop_that_is_far_too_long_is_refused_early() {
    under_caps(2_048, 60, || {
        let market = Small { n: 100_000, ..small()[0].clone() };
        let error =
            Pricer::builder(nested::PAYOFF).max_nodes(1_000_000).build(&market).unwrap_err().to_string();
        assert!(error.contains(".max_nodes(n)"), "{error}");
        // Reaching the limit would take 5,000.
        assert!(ITERATIONS.load(Ordering::Relaxed) < 100);
    });
}

#[differentiable]
fn compounded(x: f64, periods: usize) -> f64 {
    if periods == 0 { 1.0 } else { (1.0 + x) * compounded(x, periods - 1) }
}

#[payoff]
fn deep(m: &Small) -> f64 {
    compounded(1e-3 * m.x, m.n)
}

#[differentiable]
fn climb(s: f64, rng: &mut Rng) -> f64 {
    if s > 3.0 { s } else { climb(s + rng.uniform(), rng) }
}

#[payoff]
fn climbs(m: &Small, rng: &mut Rng) -> f64 {
    climb(m.x, rng)
}

#[test]
fn recursion_goes_as_deep_as_its_limit() {
    under_caps(2_048, 60, || {
        let market = Small { n: 3_000, ..small()[0].clone() };
        let error = Pricer::new(deep::PAYOFF, &market).unwrap_err().to_string();
        assert!(error.contains("2000 calls") && error.contains(".max_depth(n)"), "{error}");
        let pricer = Pricer::builder(deep::PAYOFF).max_depth(4_000).build(&market).unwrap();
        let delta = pricer.run(&market, Run::paths(1)).unwrap().greeks.x.mean;
        assert_close(delta, 3.0 * (1.0 + 1e-3 * market.x).powi(2_999), 1e-11, "the slope");
    });
}

#[test]
fn a_recursion_whose_end_varies_is_refused() {
    under_caps(2_048, 60, || {
        let error =
            Pricer::builder(climbs::PAYOFF).max_depth(300).build(&small()[0]).unwrap_err().to_string();
        assert!(error.contains("limits.rs") && error.contains("#[aad(max_iter = N)]"), "{error}");
    });
}
