//! Prices and Greeks against figures from elsewhere.

use aad::prelude::*;

use crate::on_each_backend;
use crate::payoffs::{Market, asian, growth, market};

#[payoff]
fn geometric_asian(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut logs) = (m.spot, 0.0);
    for _ in 0..m.fixings {
        s *= growth(m, rng.normal());
        logs += s.ln();
    }
    (-m.rate * m.expiry).exp() * ((logs / m.fixings as f64).exp() - m.strike).max(0.0)
}

fn assert_matches_closed_form(risk: &Risk<Market>, name: &str) {
    let prices: serde_json::Value = serde_json::from_str(include_str!("../data/prices.json")).unwrap();
    let greeks = risk.named_greeks().map(|(input, got)| (got, &prices[name]["gradient"][input]));
    for (got, want) in greeks.chain([(risk.value, &prices[name]["value"])]) {
        let want = want.as_f64().unwrap();
        assert!((got.mean - want).abs() < 4.0 * got.std_error, "{got} is far from {want}");
        assert!(got.std_error < 0.01 * want.abs(), "{got} is too vague to test anything");
    }
}

#[test]
fn a_european_call_is_within_four_errors_of_black_scholes() {
    on_each_backend!(asian::PAYOFF, &market(1), |pricer| {
        assert_matches_closed_form(&pricer.run(&market(1), Run::paths(400_000)).unwrap(), "european_call");
    });
}

#[test]
fn a_geometric_asian_is_within_four_errors_of_its_closed_form() {
    on_each_backend!(geometric_asian::PAYOFF, &market(12), |pricer| {
        let risk = pricer.run(&market(12), Run::paths(100_000)).unwrap();
        assert_matches_closed_form(&risk, "geometric_asian_call_12_fixings");
    });
}

#[test]
fn the_example_matches_the_published_figures_and_the_readme() {
    let pricer = Pricer::new(asian::PAYOFF, &market(252)).unwrap();
    let risk = pricer.run(&market(252), Run::paths(1_000_000).seed(42)).unwrap();
    let greeks = &risk.greeks;
    let got = [risk.value, greeks.spot, greeks.strike, greeks.vol, greeks.rate, greeks.expiry];
    for (got, want) in got.into_iter().zip([5.306, 0.5620, -0.5089, 22.41, 23.60, 2.949]) {
        // The published figures come from a million paths too, so they have the same error.
        assert!(
            (got.mean - want).abs() < 4.0 * got.std_error.hypot(got.std_error),
            "{got} is far from {want}"
        );
        assert!(
            include_str!("../../README.md").contains(&format!("{:.6}", got.mean)),
            "the README lacks {got}"
        );
    }
}

#[test]
fn back_ends_run_the_same_paths() {
    let run = Run::paths(1_001).seed(5);
    let reference = Pricer::builder(asian::PAYOFF).backend(Backend::Interpreter).build(&market(12)).unwrap();
    let want = reference.run(&market(12), run.clone()).unwrap();
    on_each_backend!(asian::PAYOFF, &market(12), |pricer| {
        assert_eq!(pricer.nodes(), reference.nodes());
        let got = pricer.run(&market(12), run.clone()).unwrap();
        for (got, want) in
            got.gradient().into_iter().zip(want.gradient()).chain([(got.value.mean, want.value.mean)])
        {
            assert!((got / want - 1.0).abs() < 1e-12, "{got} != {want}");
        }
    });
}
