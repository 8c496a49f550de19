//! Functions that call themselves once, on a mirrored argument.

use aad::prelude::*;

use crate::harness::{Small, cases, refusal, small};

#[differentiable]
fn negated(x: f64) -> f64 {
    if x >= 0.0 { 1.0 / (1.0 + (-x).exp()) } else { 1.0 - negated(-x) }
}

#[differentiable]
fn returned_early(x: f64) -> f64 {
    if x >= 0.0 {
        return x.sqrt();
    }
    -returned_early(x.abs())
}

#[differentiable]
fn complemented(p: f64) -> f64 {
    if p > 0.5 {
        return -complemented(1.0 - p);
    }
    (0..3).map(|k| p.powi(k)).sum()
}

#[differentiable]
#[allow(clippy::neg_multiply, reason = "many people write it so")]
fn inverted(x: f64) -> f64 {
    if x < 0.0 {
        -inverted(-1.0 * x)
    } else if x > 1.0 {
        2.0 - inverted(1.0 / x)
    } else {
        x * x
    }
}

#[differentiable]
fn swapped(a: f64, b: f64) -> f64 {
    if a < b { swapped(b, a) } else { a * a - b }
}

cases! {
    fn a_mirrored_call_ends_the_recursion(m, rng) {
        let x = m.x * rng.normal() + m.y;
        negated(x) + returned_early(x) + complemented(0.5 * m.x * rng.uniform()) + inverted(x) + swapped(x, m.y)
    }
}

#[test]
fn a_nan_that_would_recurse_for_ever_fails_the_run() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        negated(m.y.sqrt())
    }
    let [good, bad] = small();
    let error = Pricer::new(case::PAYOFF, &good).unwrap().run(&bad, Run::paths(1)).unwrap_err();
    assert_eq!(error.message(), "this compares a NaN in a function that calls itself");
}

#[test]
fn a_recursion_that_may_go_on_is_still_refused() {
    #[differentiable]
    fn stuck(x: f64) -> f64 {
        if x > 0.0 { x } else { stuck(-x) }
    }
    #[payoff]
    fn case(m: &Small) -> f64 {
        stuck(m.x)
    }
    assert!(refusal(case::PAYOFF).message().starts_with("this recursion is past the limit"));
}
