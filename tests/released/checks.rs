//! What was written and saved with a released version works with this one.

#[path = "0.1.0/interface.rs"]
mod interface;

use aad::Part;
use aad::prelude::*;

/// The helper that the interface's test had beside it.
fn on_draws(normals: &[f64]) -> Run {
    Run::draws(&Draws::new(normals, 1).unwrap())
}

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    strike: f64,
    vol: f64,
}

#[payoff]
fn call_and_digital(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let s = m.spot * (m.vol * (rng.normal() - 0.5 * m.vol)).exp();
    [(s - m.strike).max(0.0), if s > m.strike { 1.0 } else { 0.0 }]
}

/// Version 0.1.0 saved it from that payoff, with `.smooth_jumps()` and `.second_order(&["spot"])`.
#[test]
fn a_saved_part_opens_whole() {
    let file = include_str!("0.1.0/part.json");
    let part: Part = serde_json::from_str(file).unwrap();
    assert_eq!(serde_json::to_string_pretty(&part).unwrap(), file.trim_end());
    assert_eq!((part.paths(), part.estimates().iter().map(Vec::len).collect()), (0..256, vec![7, 7]));

    // These are what that version printed.
    let line = |output: usize, number: usize| {
        let (name, estimate) = &part.estimates()[output][number];
        (name.as_str(), estimate.mean, estimate.std_error)
    };
    assert_eq!(line(0, 4), ("d2/d spot d spot", 0.02283032279466158, 0.003329333422303287));
    assert_eq!(line(1, 1), ("d/d spot", 0.019327919159134975, 0.008315751045274855));

    // The same paths still give the same values, to the rounding in which back ends differ.
    let market = Market { spot: 100.0, strike: 100.0, vol: 0.2 };
    let pricer = Pricer::new(call_and_digital::PAYOFF, &market).unwrap();
    for (output, risk) in
        pricer.run(&market, Run::paths(256).seed(7).antithetic()).unwrap().iter().enumerate()
    {
        assert!((risk.value.mean / line(output, 0).1 - 1.0).abs() < 1e-12, "{risk}");
    }
}
