//! The examples, held to something that they do not compute themselves.

use aad::prelude::*;

use crate::support::*;

// The tests call the examples' parts, and leave their `main`s unused.
#[allow(dead_code)]
#[path = "../../examples/autocall.rs"]
mod autocall;
#[allow(dead_code)]
#[path = "../../examples/barrier.rs"]
mod barrier;

#[test]
fn the_plot_s_true_curve_matches_the_reference() {
    let delta = barrier::true_delta(&barrier::MARKET);
    for (contract, spot) in
        [("up_and_out_call_52_dates", 100.0), ("up_and_out_call_52_dates_near_the_barrier", 127.0)]
    {
        // A thousandth is under half a pixel.
        assert!((delta(spot) - reference(contract, "/gradient/spot")).abs() < 1e-3, "{}", delta(spot));
    }
}

#[test]
fn the_note_s_greeks_agree_with_bumps() {
    let (note, run) = (autocall::NOTE, Run::paths(MILLION / 4));
    let exact = Pricer::new(autocall::autocall::PAYOFF, &note).unwrap();
    let risk = smoothed(autocall::autocall::PAYOFF, &note, MILLION / 4);
    for input in ["assets[2].spot", "knock_in_barrier"] {
        let (got, want) = (greek(&risk, input), bumped_slope(&exact, &note, input, 0.01, &run));
        assert_agree(input, got, want, 0.01);
        assert_sharp(input, got, want.mean, 0.05);
    }
    assert_jumps(risk.jumps(), &[]);
}
