//! Custom ops among jumps, and their rules at second order.

use aad::JumpKind::Jump;
use aad::prelude::*;

use crate::support::*;

#[custom_op(pullback = straight_through)]
fn quantise(x: f64) -> f64 {
    x.round()
}

#[differentiable]
fn straight_through(_x: f64, _output: f64, seed: f64) -> (f64,) {
    (seed,)
}

#[custom_op(native, pullback = cube_pullback)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[differentiable]
fn cube_pullback(x: f64, output: f64, seed: f64) -> (f64,) {
    (3.0 * seed * output / x,)
}

#[payoff]
fn formulas(m: &Market) -> [f64; 2] {
    [quantise(m.spot) * m.spot, cube(m.spot)]
}

#[test]
fn rules_hold_at_second_order() {
    let market = Market { spot: 2.25, ..MARKET };
    let pricer = Pricer::builder(formulas::PAYOFF).second_order(&["spot"]).build(&market).unwrap();
    for (risk, want) in pricer.run(&market, Run::paths(1)).unwrap().iter().zip([2.0, 13.5]) {
        assert_near("gamma", risk.second("spot", "spot").unwrap(), want, 1e-14, 0.0);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[payoff]
fn quantised_spot(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    quantise(s) * s
}

#[test]
fn a_rule_holds_on_paths_and_its_body_is_not_a_jump() {
    let pricer = Pricer::builder(quantised_spot::PAYOFF).smooth_jumps().second_order(&["spot"]);
    let risk = pricer.build(&MARKET).unwrap().run(&MARKET, Run::paths(100_000)).unwrap();
    let want = 2.0 * (2.0 * MARKET.rate + MARKET.vol * MARKET.vol).exp();
    assert_near("gamma", risk.second("spot", "spot").unwrap(), want, 0.0, 3.0);
    assert!(risk.jumps().is_empty() && risk.widths().is_empty());
}

#[payoff]
fn cubed_digital(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let s = terminal(m, rng);
    [if s > m.strike { cube(s) / (s * s * s) } else { 0.0 }, cube(if s > m.strike { 2.0 } else { 1.0 }) / 7.0]
}

#[test]
fn a_jump_is_counted_beside_a_native_op_and_through_one() {
    let builder = Pricer::builder(cubed_digital::PAYOFF);
    let [exact, _] = builder.clone().build(&MARKET).unwrap().run(&MARKET, Run::paths(32)).unwrap();
    assert_jumps(exact.jumps(), &[(Jump, "s > m.strike")]);
    let want = slope(|m| above(m, m.strike), &MARKET, "spot");
    for risk in builder.smooth_jumps().build(&MARKET).unwrap().run(&MARKET, Run::paths(MILLION / 4)).unwrap()
    {
        assert_near("delta", risk.greeks.spot, want, 0.0, 3.0);
        assert_sharp("delta", risk.greeks.spot, want, 0.03);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[custom_op(native)]
fn logistic_quantile(u: f64) -> f64 {
    (u / (1.0 - u)).ln()
}

#[test]
fn a_draw_may_reach_a_boundary_through_a_native_op_with_no_rule() {
    #[payoff]
    fn logistic_digital(m: &Market, rng: &mut Rng) -> f64 {
        if m.spot + 5.0 * logistic_quantile(rng.uniform()) > m.strike { 1.0 } else { 0.0 }
    }
    let risk = smoothed(logistic_digital::PAYOFF, &MARKET, MILLION / 4);
    assert_near("delta", risk.greeks.spot, 0.25 / 5.0, 0.0, 3.0);
    assert_sharp("delta", risk.greeks.spot, 0.25 / 5.0, 0.02);
    assert_jumps(risk.jumps(), &[]);
}

#[custom_op(native)]
fn checked_logit(u: f64) -> f64 {
    assert!(0.0 < u && u < 1.0, "no probability");
    (u / (1.0 - u)).ln()
}

#[test]
fn a_jump_is_not_passed_over_when_an_op_fails_on_the_trial_paths() {
    #[payoff]
    fn on_uniform_draws(m: &Market, rng: &mut Rng) -> f64 {
        if m.spot + checked_logit(rng.normal()) > m.strike { 1.0 } else { 0.0 }
    }
    let pricer = Pricer::builder(on_uniform_draws::PAYOFF).unchecked().build(&MARKET).unwrap();
    let draws: Vec<f64> = (1..100).map(|k| f64::from(k) / 100.0).collect();
    let risk = pricer.run(&MARKET, Run::draws(&Draws::new(&draws, 1).unwrap())).unwrap();
    assert_jumps(risk.jumps(), &[(Jump, "> m.strike")]);
}
