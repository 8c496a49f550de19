//! Where many paths meet a comparison exactly, a run gives the plain function's mean or warns with the line.

use aad::Payoff;
use aad::prelude::*;

use crate::assert_warns;

const SOURCE: &str = include_str!("close_calls.rs");
const PATHS: u64 = 512;

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    step: f64,
}

/// Holds every back end to the plain function at each step, and gives how many runs were off and said so.
fn right_or_warned(payoff: Payoff<Market>, precision: Precision, steps: &[f64], code: &str) -> usize {
    let (run, mut warned) = (Run::paths(PATHS), 0);
    let markets: Vec<Market> = steps.iter().map(|&step| Market { spot: 100.0, step }).collect();
    let build =
        |backend| Pricer::builder(payoff).backend(backend).precision(precision).build(&markets[0]).unwrap();
    let pricers: Vec<_> = Backend::available().into_iter().map(build).collect();
    for market in &markets {
        let plain = |path| {
            payoff.call(market, &mut Rng::from_draws(&pricers[0].draws_of(market, &run, path).unwrap()))
        };
        let mean = (0..PATHS).map(plain).sum::<f64>() / PATHS as f64;
        for pricer in &pricers {
            let risk = pricer.run(market, run.clone().value_only()).unwrap();
            if (risk.value.mean - mean).abs() < 1e-5 * mean.abs() {
                assert_eq!(risk.warnings(), [""; 0]);
            } else {
                assert_warns(&risk.warnings(), SOURCE, code, &format!("its mean is {mean:.6e}"));
                warned += 1;
            }
        }
    }
    warned
}

#[differentiable]
fn coin(rng: &mut Rng) -> i32 {
    if rng.normal() > 0.0 { 1 } else { -1 }
}

#[payoff]
fn touch(m: &Market, rng: &mut Rng) -> f64 {
    let (barrier, mut level) = (m.spot * (m.step * 3.0).exp(), 0);
    for _ in 0..8 {
        level += coin(rng);
        let s = m.spot * (m.step * f64::from(level)).exp();
        if s >= barrier {
            return 1.0;
        }
    }
    0.0
}

#[payoff]
fn whole_moves(m: &Market, rng: &mut Rng) -> f64 {
    let level: i32 = (0..6).map(|_| coin(rng)).sum();
    let s = m.spot * (m.step * f64::from(level)).exp();
    // Paths meet this comparison exactly too, but its arms agree there.
    let floored = if s > m.spot * (m.step * 2.0).exp() { s } else { m.spot * (m.step * 2.0).exp() };
    floored + ((s / m.spot).ln() / m.step).floor()
}

#[test]
fn a_level_on_a_node_of_a_lattice() {
    // Which steps a back end's `exp` rounds differently from std's depends on the processor, so there are many.
    let steps: Vec<f64> = (0..60).map(|k| 0.03 + 0.001 * f64::from(k)).collect();
    assert!(right_or_warned(touch::PAYOFF, Precision::F64, &steps, "if s >= barrier") > 0);
    assert!(right_or_warned(whole_moves::PAYOFF, Precision::F64, &steps, ".floor()") > 0);
}

#[differentiable]
fn periods_to_target(m: &Market, margin: f64, rng: &mut Rng) -> f64 {
    let (target, mut paid, mut periods) = (m.step + m.step + m.step + m.step + m.step + m.step, 0.0, 0.0);
    for _ in 0..10 {
        periods += 1.0;
        paid += if rng.normal() > -0.8 { m.step } else { 0.0 };
        if paid - (target - margin) >= 0.0 {
            break;
        }
    }
    periods
}

#[test]
fn coupons_that_add_up_to_a_target_in_single_precision() {
    #[payoff]
    fn exactly(m: &Market, rng: &mut Rng) -> f64 {
        periods_to_target(m, 0.0, rng)
    }
    #[payoff]
    fn within_a_margin(m: &Market, rng: &mut Rng) -> f64 {
        periods_to_target(m, 1e-11, rng)
    }
    let coupons: Vec<f64> = (1..=12).map(|k| 0.011 * f64::from(k)).collect();
    for payoff in [exactly::PAYOFF, within_a_margin::PAYOFF] {
        assert_eq!(right_or_warned(payoff, Precision::F64, &coupons[..2], "paid - (target"), 0);
        assert!(right_or_warned(payoff, Precision::F32, &coupons, "paid - (target") > 0);
    }
}

#[test]
fn a_target_that_is_counted_down_in_single_precision() {
    #[payoff]
    fn tarn(m: &Market, rng: &mut Rng) -> f64 {
        let mut left = (500.0 * m.step).round() / 100.0;
        for period in 0..12 {
            left -= if rng.normal() > 0.0 { m.step.min(left) } else { 0.0 };
            if left <= 0.0 {
                return f64::from(period);
            }
        }
        m.spot
    }
    let coupons: Vec<f64> = (1..=12).map(|cents| f64::from(cents) / 100.0).collect();
    assert!(right_or_warned(tarn::PAYOFF, Precision::F32, &coupons, "if left <= 0.0") > 0);
}

#[test]
fn an_overflow_in_single_precision_that_is_then_absorbed() {
    #[payoff]
    fn ratio(m: &Market, rng: &mut Rng) -> f64 {
        let huge = (m.spot * rng.uniform()).exp();
        (huge / (huge + m.step)).min(2.0)
    }
    let market = Market { spot: 100.0, step: 1.0 };
    let pricer = Pricer::builder(ratio::PAYOFF).precision(Precision::F32).build(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(PATHS).value_only()).unwrap();
    assert!(
        risk.value.mean > 1.05 && risk.to_string().contains("do not give the plain function's value"),
        "{risk}"
    );
}

#[test]
fn the_warning_is_the_same_after_the_pricer_is_dropped() {
    let market = Market { spot: 100.0, step: 0.0 };
    let pricer = Pricer::builder(touch::PAYOFF).precision(Precision::F32).build(&market).unwrap();
    let ladder = || pricer.ladder(&market, "step", &[0.031, 0.032, 0.033, 0.034], Run::paths(PATHS)).unwrap();
    let (before, after): (Vec<_>, _) = (ladder().iter().map(Risk::warnings).collect(), ladder());
    drop(pricer);
    assert!(before.iter().any(|warnings| !warnings.is_empty()));
    assert_eq!(before, after.iter().map(Risk::warnings).collect::<Vec<_>>());
}

#[test]
fn paths_that_spread_smoothly_raise_no_warning_in_single_precision() {
    #[payoff]
    fn days_inside(m: &Market, rng: &mut Rng) -> f64 {
        let (mut s, mut days) = (m.spot, 0.0);
        for _ in 0..252 {
            s *= (m.step * rng.normal()).exp();
            days += f64::from(s > 97.0 && s < 103.0);
        }
        days
    }
    let market = Market { spot: 100.0, step: 0.005 };
    let pricer = Pricer::builder(days_inside::PAYOFF).precision(Precision::F32).build(&market).unwrap();
    for seed in 0..4 {
        assert_eq!(
            pricer.run(&market, Run::paths(100_000).seed(seed).value_only()).unwrap().warnings(),
            [""; 0]
        );
    }
}
