//! Roundings with many steps, such as that of a price to cents.

use aad::JumpKind::{Jump, Rounding};
use aad::prelude::*;

use crate::support::*;

/// Here the rebate is the number of steps in one unit of the price.
#[payoff]
fn on_a_rounded_fixing(m: &Market, rng: &mut Rng) -> f64 {
    let fixing = (terminal(m, rng) * m.rebate).round() / m.rebate;
    if fixing > 130.000_01 { 0.0 } else { (fixing - m.strike).max(0.0) }
}

fn with_steps(rebate: f64) -> Market {
    Market { rebate, ..MARKET }
}

fn unrounded(m: &Market) -> f64 {
    let leg = |level| asset_above(m, level) - m.strike * above(m, level);
    leg(m.strike) - leg(130.0)
}

#[test]
fn a_finely_rounded_fixing_has_the_greeks_of_the_exact_one_and_keeps_its_value() {
    let run = Run::paths(MILLION);
    for market in [1e2, 1e4, 1e10].map(with_steps) {
        let builder = Pricer::builder(on_a_rounded_fixing::PAYOFF);
        let plain = builder.clone().build(&market).unwrap().run(&market, run.clone()).unwrap();
        assert!(!plain.jumps().is_empty() && plain.jumps().iter().all(|jump| jump.kind == Jump));

        let pricer = builder.smooth_jumps().second_order(&["spot"]).build(&market).unwrap();
        pricer.verify(&market).unwrap();
        let risk = pricer.run(&market, run.clone()).unwrap();
        assert_eq!(risk.value, plain.value);
        let along =
            pricer.forward().unwrap().run(&market, &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0], run.clone()).unwrap();
        let checks = [
            ("delta", risk.greeks.spot, slope(unrounded, &market, "spot")),
            ("vega", along[0].derivative, slope(unrounded, &market, "vol")),
            (
                "gamma",
                risk.second("spot", "spot").unwrap(),
                slope(|m| slope(unrounded, m, "spot"), &market, "spot"),
            ),
        ];
        for (what, got, want) in checks {
            assert_near(what, got, want, 0.002, 3.5);
            assert_sharp(what, got, want, 0.1);
        }
        assert_jumps(risk.jumps(), &[]);
    }
}

#[test]
fn a_rounding_that_another_market_makes_far_coarser_or_finer_is_reported() {
    for (built_at, run_at) in [(1e2, 0.1), (0.1, 1e2)] {
        let pricer =
            Pricer::builder(on_a_rounded_fixing::PAYOFF).smooth_jumps().build(&with_steps(built_at)).unwrap();
        let risk = pricer.run(&with_steps(run_at), Run::paths(256)).unwrap();
        assert_jumps(risk.jumps(), &[(Rounding, "round()")]);
    }
}

#[test]
fn second_derivatives_alone_leave_the_first_with_their_warning() {
    #[payoff]
    fn in_cents(m: &Market, rng: &mut Rng) -> f64 {
        (100.0 * (terminal(m, rng) - m.strike).max(0.0)).round() / 100.0
    }
    let pricer = Pricer::builder(in_cents::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    let risk = pricer.run(&MARKET, Run::paths(MILLION / 4)).unwrap();
    let delta = |m: &Market| asset_above(m, m.strike) / m.spot;
    assert_near("gamma", risk.second("spot", "spot").unwrap(), slope(delta, &MARKET, "spot"), 0.0, 3.0);
    assert_jumps(risk.jumps(), &[(Jump, "round()")]);
}

#[test]
fn a_fine_rounding_whose_remainder_counts_is_not_left_out() {
    #[payoff]
    fn on_half_of_each_cent(m: &Market, rng: &mut Rng) -> f64 {
        let cents = 100.0 * terminal(m, rng);
        if cents - cents.floor() < 0.5 { m.strike } else { 0.0 }
    }
    let risk = smoothed(on_half_of_each_cent::PAYOFF, &MARKET, 4_096);
    assert_jumps(risk.jumps(), &[(Rounding, "floor()")]);
}

#[test]
fn many_amounts_that_are_rounded_down_move_a_level_by_half_a_step_each() {
    #[payoff]
    fn on_a_sum(m: &Market, rng: &mut Rng) -> f64 {
        let sum: f64 = (0..m.dates).map(|_| (m.spot + 150.0 * rng.normal()).floor()).sum();
        if sum > 13_000.0 { 1.0 } else { 0.0 }
    }
    let market = Market { dates: 100, ..MARKET };
    let want = 100.0 * aad::math::norm_pdf((13_000.5 - 100.0 * 99.5) / 1_500.0) / 1_500.0;
    let delta = smoothed(on_a_sum::PAYOFF, &market, MILLION).greeks.spot;
    assert_near("delta", delta, want, 0.0, 3.0);
    assert_sharp("delta", delta, want, 0.015);
}

#[test]
fn a_fine_rounding_that_is_tested_for_equality_is_reported() {
    #[payoff]
    fn on_the_strike(m: &Market, rng: &mut Rng) -> f64 {
        if (100.0 * terminal(m, rng)).round() == 100.0 * m.strike { 1.0 } else { 0.0 }
    }
    assert_jumps(smoothed(on_the_strike::PAYOFF, &MARKET, 256).jumps(), &[(Rounding, "round()")]);
}
