//! Smoothed Greeks against the reference prices, and what smoothing must leave alone.

use aad::JumpKind::Unsmoothable;
use aad::prelude::*;

use crate::support::*;
use crate::workloads::{Autocall, autocall};

#[test]
fn the_digital_gets_its_delta() {
    let risk = smoothed(digital::PAYOFF, &MARKET, MILLION);
    assert_near("delta", risk.greeks.spot, reference("digital_call_paying_1", "/gradient/spot"), 0.02, 0.0);
    assert_jumps(risk.jumps(), &[]);
}

#[test]
fn both_barriers_get_their_greeks_from_one_pricer() {
    let pricer = Pricer::builder(up_and_out::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    for (contract, spot) in
        [("up_and_out_call_52_dates", 100.0), ("up_and_out_call_52_dates_near_the_barrier", 127.0)]
    {
        let risk = pricer.run(&Market { spot, ..MARKET }, Run::paths(MILLION)).unwrap();
        for (input, noise) in [("spot", 0.05), ("vol", 0.02), ("barrier", 0.02)] {
            let (what, want) =
                (format!("{input} at {spot}"), reference(contract, &format!("/gradient/{input}")));
            assert_near(&what, greek(&risk, input), want, 0.01, 3.0);
            assert_sharp(&what, greek(&risk, input), want, noise);
        }
        assert_jumps(risk.jumps(), &[]);
    }
}

#[test]
fn the_autocall_gets_the_greeks_of_its_barriers() {
    let risk = smoothed(autocall::PAYOFF, &Autocall::default(), MILLION);
    // From bumps, each with its standard error.
    let bumps =
        [("call_barrier", -24.4, 0.36), ("coupon_barrier", -28.6, 0.12), ("knock_in_barrier", -29.4, 0.20)];
    for (input, want, error) in bumps {
        let got = greek(&risk, input);
        assert_agree(input, got, Estimate::new(want, error), 0.02);
        assert_sharp(input, got, want, 0.03);
    }
    assert_jumps(risk.jumps(), &[]);
}

#[test]
fn every_back_end_keeps_the_exact_value_and_agrees_on_the_greeks() {
    let (market, run) = (Autocall::default(), Run::paths(1_000));
    let mut gradients = Vec::new();
    for backend in Backend::available() {
        let builder = Pricer::builder(autocall::PAYOFF).backend(backend);
        let exact = builder.clone().build(&market).unwrap().run(&market, run.clone()).unwrap();
        let pricer = builder.smooth_jumps().build(&market).unwrap();
        let risk = pricer.run(&market, run.clone()).unwrap();
        assert_eq!(risk.value, exact.value, "{backend:?}");
        assert_eq!(pricer.run(&market, run.clone().value_only()).unwrap().value, exact.value, "{backend:?}");
        gradients.push(risk.gradient());
    }
    for (got, want) in gradients.iter().flat_map(|gradient| gradient.iter().zip(&gradients[0])) {
        assert!((got - want).abs() <= 1e-9 * want.abs(), "{got} against {want}");
    }
}

#[test]
fn single_precision_is_smoothed_too() {
    let pricer =
        Pricer::builder(digital::PAYOFF).precision(Precision::F32).smooth_jumps().second_order(&["spot"]);
    let risk = pricer.build(&MARKET).unwrap().run(&MARKET, Run::paths(MILLION)).unwrap();
    let want = |path| reference("digital_call_paying_1", path);
    assert_near("value", risk.value, want("/value"), 0.0, 3.0);
    assert_near("delta", risk.greeks.spot, want("/gradient/spot"), 0.0, 3.0);
    assert_near("gamma", risk.second("spot", "spot").unwrap(), want("/gamma"), 0.03, 3.0);
}

#[test]
fn verify_checks_a_smoothing_pricer_path_by_path() {
    let market = Market { spot: 127.0, ..MARKET };
    let pricer = Pricer::builder(up_and_out::PAYOFF).smooth_jumps().second_order(&["spot"]);
    pricer.build(&market).unwrap().verify(&market).unwrap();
}

#[test]
fn a_barrier_out_of_reach_at_the_build_is_smoothed_when_it_comes_near() {
    let far = Market { barrier: 1e6, ..MARKET };
    let pricer = Pricer::builder(up_and_out::PAYOFF).smooth_jumps().build(&far).unwrap();
    assert_jumps(pricer.run(&far, Run::paths(32)).unwrap().jumps(), &[]);
    let risk = pricer.run(&MARKET, Run::paths(4_096)).unwrap();
    assert_eq!(risk.gradient(), smoothed(up_and_out::PAYOFF, &MARKET, 4_096).gradient());
}

#[payoff]
fn with_no_values_in_between(m: &Market, rng: &mut Rng) -> [f64; 3] {
    let excess = terminal(m, rng) - m.strike;
    let paid_at = if excess > 0.0 { 0.0 } else { f64::INFINITY };
    let side: f64 = if excess > 0.0 { 2.0 } else { -1.0 };
    [
        if excess > 0.0 { 1.0 + excess.sqrt().powi(2) - excess } else { 0.0 },
        (-0.03 * paid_at).exp(),
        ((side * side - 1.0) / 3.0).sqrt(),
    ]
}

#[test]
fn an_arm_need_not_be_finite_on_the_other_side_nor_between_the_two() {
    let pricer = Pricer::builder(with_no_values_in_between::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    let want = slope(|m| above(m, m.strike), &MARKET, "spot");
    for risk in pricer.run(&MARKET, Run::paths(MILLION / 4)).unwrap() {
        assert_near("delta", risk.greeks.spot, want, 0.0, 3.0);
        assert_sharp("delta", risk.greeks.spot, want, 0.02);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[test]
fn a_payoff_that_grows_without_bound_at_its_jump_stays_in_the_list() {
    #[payoff]
    fn pole(m: &Market, rng: &mut Rng) -> f64 {
        let excess = terminal(m, rng) - m.strike;
        if excess > 0.0 { excess.powf(-0.4) } else { 0.0 }
    }
    let risk = smoothed(pole::PAYOFF, &MARKET, 4_096);
    assert_jumps(&risk.jumps()[..1], &[(Unsmoothable, "excess > 0.0")]);
}

#[test]
fn a_small_jump_on_a_steep_slope_has_its_term_and_its_warning() {
    #[payoff]
    fn with_a_fee(m: &Market, rng: &mut Rng) -> f64 {
        let s = terminal(m, rng);
        1e6 * s + if s > m.strike { 100.0 } else { 0.0 }
    }
    let got = smoothed(with_a_fee::PAYOFF, &MARKET, MILLION).greeks.strike;
    let want = 100.0 * slope(|m| above(m, m.strike), &MARKET, "strike");
    assert_near("strike", got, want, 0.0, 3.0);
    assert_sharp("strike", got, want, 0.02);
    assert_jumps(pathwise(with_a_fee::PAYOFF, &MARKET).jumps(), &[(aad::JumpKind::Jump, "s > m.strike")]);
}

#[test]
fn the_one_trade_in_a_book_that_jumps_has_its_term() {
    #[derive(Inputs)]
    struct Book {
        spots: Vec<f64>,
        #[aad(data)]
        rebates: Vec<f64>,
    }
    #[payoff]
    fn calls(book: &Book, rng: &mut Rng) -> f64 {
        let mut value = 0.0;
        for (spot, rebate) in book.spots.iter().zip(&book.rebates) {
            let s = spot + 10.0 * rng.normal();
            value += if s > 100.0 { s - 100.0 + rebate } else { 0.0 };
        }
        value
    }
    let rebates = (0..100).map(|trade| if trade == 61 { 20.0 } else { 0.0 }).collect();
    let deltas =
        smoothed(calls::PAYOFF, &Book { spots: vec![100.0; 100], rebates }, MILLION / 20).greeks.spots;
    let want = 0.5 + 2.0 * aad::math::norm_pdf(0.0);
    assert_near("the odd trade", deltas[61], want, 0.0, 3.0);
    assert_sharp("the odd trade", deltas[61], want, 0.05);
    assert_near("another", deltas[60], 0.5, 0.0, 3.0);
}

/// The spread of 100 estimates is itself uncertain by 7%.
#[test]
fn the_errors_of_a_barrier_s_delta_and_gamma_match_their_spread() {
    let pricer =
        Pricer::builder(up_and_out::PAYOFF).smooth_jumps().second_order(&["spot"]).build(&MARKET).unwrap();
    let runs: Vec<_> =
        (0..100).map(|seed| pricer.run(&MARKET, Run::paths(20_000).seed(seed)).unwrap()).collect();
    let deltas: Vec<Estimate> = runs.iter().map(|risk| risk.greeks.spot).collect();
    let gammas = runs.iter().map(|risk| risk.second("spot", "spot").unwrap()).collect();
    for (what, estimates) in [("delta", deltas), ("gamma", gammas)] {
        let spread = 10.0 * Estimate::from_batches(estimates.iter().map(|each| each.mean)).std_error;
        let reported = estimates.iter().map(|each| each.std_error).sum::<f64>() / 100.0;
        println!("{what}: an error of {reported:.6} for a spread of {spread:.6}");
        assert!((reported / spread - 1.0).abs() < 0.25, "{what}: {reported} for a spread of {spread}");
    }
}

#[payoff]
fn guarded_index(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    if s > m.strike {
        assert!(s > m.strike - 1e-9);
        return 1.0;
    }
    0.0
}

#[test]
fn a_check_inside_an_arm_sees_only_the_paths_that_take_it() {
    let risk = smoothed(guarded_index::PAYOFF, &MARKET, MILLION / 4);
    assert_near("delta", risk.greeks.spot, slope(|m| above(m, m.strike), &MARKET, "spot"), 0.0, 3.0);
    assert_jumps(risk.jumps(), &[]);
}

#[test]
fn an_arm_may_be_a_nan_on_the_other_side() {
    #[payoff]
    fn with_a_power(m: &Market, rng: &mut Rng) -> [f64; 2] {
        let excess = terminal(m, rng) - m.strike;
        [if excess > 0.0 { 1.0 + excess.powf(1.5) } else { 0.0 }, excess.max(0.0).powf(1.5)]
    }
    let pricer = Pricer::builder(with_a_power::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    let (_, digital) = pricer.run_weighted(&MARKET, &[1.0, -1.0], Run::paths(MILLION / 4)).unwrap();
    assert_near("delta", digital.greeks.spot, slope(|m| above(m, m.strike), &MARKET, "spot"), 0.0, 3.0);
    assert_jumps(digital.jumps(), &[]);
}
