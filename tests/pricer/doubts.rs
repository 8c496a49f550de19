//! A Greek that no estimator can mend has a warning with its line and its inputs, and a sound one has none.

use aad::math::{interpolate, norm_cdf, norm_pdf};
use aad::prelude::*;
use aad::{Payoff, WarningKind};

use crate::assert_warns;

const SOURCE: &str = include_str!("doubts.rs");

/// Asserts that the only warning is of this kind, is for the line with this code, and names these inputs.
#[track_caller]
fn assert_only<M: Inputs>(risk: &Risk<M>, kind: WarningKind, code: &str, inputs: &[&str]) {
    let warnings = risk.typed_warnings();
    assert!(warnings.len() == 1 && warnings[0].kind == kind && warnings[0].inputs == inputs, "{risk}");
    assert_warns(&risk.warnings(), SOURCE, code, "");
}

#[track_caller]
fn assert_quiet<M: Inputs>(risk: &Risk<M>) {
    assert!(risk.warnings().is_empty(), "{risk}");
}

#[derive(Inputs, Clone, Copy)]
struct Market {
    spot: f64,
    strike: f64,
    vol: f64,
    expiry: f64,
    steps: usize,
}

const MARKET: Market = Market { spot: 100.0, strike: 103.0, vol: 0.2, expiry: 0.9, steps: 40 };

fn first_order(payoff: Payoff<Market>, market: Market, paths: u64) -> Risk<Market> {
    Pricer::new(payoff, &market).unwrap().run(&market, Run::paths(paths)).unwrap()
}

fn with_row(payoff: Payoff<Market>, row: &str, paths: u64) -> Risk<Market> {
    let pricer = Pricer::builder(payoff).second_order(&[row]).build(&MARKET).unwrap();
    pricer.run(&MARKET, Run::paths(paths)).unwrap()
}

#[differentiable]
fn black(spot: f64, strike: f64, deviation: f64) -> f64 {
    let d1 = (spot / strike).ln() / deviation + 0.5 * deviation;
    spot * norm_cdf(d1) - strike * norm_cdf(d1 - deviation)
}

#[test]
fn a_model_that_is_absorbed_at_zero_has_a_pole() {
    #[payoff]
    fn floored(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for _ in 0..m.steps {
            s = (s + m.vol * s.powf(0.3) * 0.125f64.sqrt() * rng.normal()).max(0.0);
        }
        (m.strike - s).max(0.0)
    }
    #[payoff]
    fn by_logarithm(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for _ in 0..m.steps {
            s += m.vol * (0.3 * s.max(1e-300).ln()).exp() * 0.125f64.sqrt() * rng.normal();
        }
        (m.strike - s.max(0.0)).max(0.0)
    }
    #[payoff]
    fn guarded(m: &Market, rng: &mut Rng) -> f64 {
        let mut level = m.spot;
        for _ in 0..m.steps {
            let z = rng.normal();
            if level > 0.0 {
                level += m.vol * level.powf(0.25) * 0.125f64.sqrt() * z;
            }
        }
        (m.strike - level.max(0.0)).max(0.0)
    }
    let market = Market { spot: 1.0, strike: 1.0, vol: 0.6, steps: 24, ..MARKET };
    for (payoff, code) in [(floored::PAYOFF, "s.powf(0.3)"), (by_logarithm::PAYOFF, "s.max(1e-300)")] {
        assert_only(&first_order(payoff, market, 10_000), WarningKind::Pole, code, &["spot", "vol"]);
        assert_quiet(&first_order(payoff, Market { vol: 0.15, ..market }, 10_000));
    }
    // The pole is so steep that its guard may pass for a jump. Either way, the result does not go unremarked.
    let warnings = first_order(guarded::PAYOFF, market, 10_000).typed_warnings();
    assert!(warnings.iter().any(|warning| warning.inputs == ["spot", "vol"]), "{warnings:?}");
}

#[derive(Inputs, Clone, Copy)]
struct Heston {
    spot: f64,
    v0: f64,
    kappa: f64,
    xi: f64,
    #[aad(data)]
    barrier: f64,
}

#[payoff]
fn heston(m: &Heston, rng: &mut Rng) -> f64 {
    let (mut s, mut v, dt) = (m.spot, m.v0, 1.0 / 52.0);
    for _ in 0..52 {
        let (a, b) = (rng.normal(), rng.normal());
        let deviation = (v.max(0.0) * dt).sqrt();
        s *= (deviation * (a - 0.5 * deviation)).exp();
        v += m.kappa * (0.04 * dt - deviation * deviation) + m.xi * deviation * (0.8 * b - 0.6 * a);
        if s > m.barrier {
            return 0.0;
        }
    }
    (s - 100.0).max(0.0)
}

#[test]
fn heston_has_a_pole_only_far_from_fellers_condition() {
    let sound = Heston { spot: 100.0, v0: 0.04, kappa: 2.0, xi: 0.3, barrier: f64::INFINITY };
    let pricer = Pricer::new(heston::PAYOFF, &sound).unwrap();
    let poles = |market: Heston, run: Run| -> Vec<Vec<String>> {
        let warnings = pricer.run(&market, run).unwrap().typed_warnings().into_iter();
        warnings.filter(|warning| warning.kind == WarningKind::Pole).map(|warning| warning.inputs).collect()
    };
    assert_eq!(poles(Heston { kappa: 0.5, xi: 1.0, ..sound }, Run::paths(4_096)), [["v0", "kappa", "xi"]]);
    assert!(poles(Heston { xi: 0.5, ..sound }, Run::paths(4_096).sobol_with_factors(2)).is_empty());

    // Here the Greeks differ from bumps, but the barrier is the cause.
    let knock_out = Heston { barrier: 125.0, ..sound };
    assert!(poles(knock_out, Run::paths(4_096)).is_empty());
    let smoothing = Pricer::builder(heston::PAYOFF).smooth_jumps().build(&knock_out).unwrap();
    assert_quiet(&smoothing.run(&knock_out, Run::paths(4_096)).unwrap());
}

#[test]
fn an_event_that_is_found_at_fixed_steps_is_a_staircase() {
    #[payoff]
    fn bounce(m: &Market) -> f64 {
        let (mut height, mut speed) = (m.expiry / 2.9, -m.vol / 0.2);
        for _ in 0..m.steps {
            height += speed / m.steps as f64;
            if height < 0.0 {
                speed = speed.abs();
            }
        }
        height
    }
    #[payoff]
    fn stopping_time(m: &Market) -> f64 {
        let (mut level, mut time) = (m.spot, 0.0);
        for _ in 0..m.steps {
            if level > m.strike {
                break;
            }
            level *= 1.0 + 0.07 / m.steps as f64;
            time += 1.0 / m.steps as f64;
        }
        time
    }
    for steps in [12, 1_000, 20_000] {
        let risk = first_order(bounce::PAYOFF, Market { steps, ..MARKET }, 1);
        assert_only(&risk, WarningKind::Staircase, "height < 0.0", &["vol", "expiry"]);
        let risk = first_order(stopping_time::PAYOFF, Market { steps, ..MARKET }, 1);
        assert_only(&risk, WarningKind::Staircase, "level > m.strike", &["spot", "strike"]);
    }
}

#[test]
fn a_date_that_is_an_input_is_a_staircase_unless_the_last_step_is_cut() {
    #[payoff]
    fn whole_steps(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for month in 0..24 {
            if (month as f64) / 12.0 < m.expiry {
                s *= (m.vol * rng.normal() / 12f64.sqrt()).exp();
            }
        }
        (s - m.strike).max(0.0)
    }
    #[payoff]
    fn counted(m: &Market) -> f64 {
        let coupons = (4.0 * m.expiry) as usize;
        (0..12).map(|k| if k < coupons { m.vol * 0.99f64.powi(k as i32) } else { 0.0 }).sum()
    }
    #[payoff]
    fn cut(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for month in 0..24 {
            let left = m.expiry - month as f64 / 12.0;
            if left > 0.0 {
                s *= (m.vol * rng.normal() * left.min(1.0 / 12.0).sqrt()).exp();
            }
        }
        (s - m.strike).max(0.0)
    }
    let risk = first_order(whole_steps::PAYOFF, MARKET, 256);
    assert_only(&risk, WarningKind::Staircase, "12.0 < m.expiry", &["expiry"]);
    assert!(!risk.to_string().contains("NaN"), "{risk}");
    assert_only(&first_order(counted::PAYOFF, MARKET, 1), WarningKind::Staircase, "let coupons", &["expiry"]);
    assert_quiet(&first_order(cut::PAYOFF, MARKET, 256));
}

fn own_normals(count: usize, mut state: u64) -> Vec<f64> {
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        aad::math::inv_norm_cdf(((state >> 11) as f64 + 0.5) / (1u64 << 53) as f64)
    };
    (0..count).map(next).collect()
}

#[test]
fn a_pricer_with_its_own_generator_is_a_staircase_with_unknown_errors() {
    /// An up-and-out call with ten dates, and the call without the barrier.
    #[payoff]
    fn own_paths(m: &Market) -> [f64; 2] {
        let (normals, mut sums) = (own_normals(10 * m.steps, 42), [0.0; 2]);
        for path in 0..m.steps {
            let (mut s, mut is_alive) = (m.spot, true);
            for date in 0..10 {
                s *= (m.vol * 0.1f64.sqrt() * normals[10 * path + date]).exp();
                is_alive &= s < 120.0;
            }
            let paid = if s > m.strike { s - m.strike } else { 0.0 };
            sums[0] += if is_alive { paid } else { 0.0 };
            sums[1] += paid;
        }
        [sums[0] / m.steps as f64, sums[1] / m.steps as f64]
    }
    for steps in [100, 2_000] {
        let market = Market { steps, ..MARKET };
        let [barrier, call] =
            Pricer::new(own_paths::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap();
        assert_only(&barrier, WarningKind::Staircase, "is_alive &=", &["spot", "vol"]);
        assert_quiet(&call);
        assert!(barrier.to_string().lines().skip(1).take(5).all(|line| line.ends_with("NaN")), "{barrier}");
        assert!(barrier.to_csv().lines().nth(1).unwrap().ends_with(",,1"));
        #[cfg(feature = "serde")]
        assert!(serde_json::to_value(&barrier).unwrap()["greeks"][0]["std_error"].is_null());
    }
}

#[payoff]
fn american_put(m: &Market) -> f64 {
    let up = (m.vol * (m.expiry / m.steps as f64).sqrt()).exp();
    let growth = (0.05 * m.expiry / m.steps as f64).exp();
    let p = (growth * up - 1.0) / (up * up - 1.0);
    let mut values = vec![0.0; m.steps + 2];
    for n in (0..=m.steps).rev() {
        for i in 0..=n {
            let exercise = m.strike - m.spot * up.powi(2 * i as i32 - n as i32);
            let hold = (p * values[i + 1] + (1.0 - p) * values[i]) / growth;
            values[i] = if exercise > hold { exercise } else { hold };
        }
    }
    values[0]
}

/// The volatility at which the call is worth `50 * vol`, from a guess of 0.3.
#[payoff]
fn implied(m: &Market) -> f64 {
    let mut vol = 0.3;
    for _ in 0..m.steps {
        let miss = black(m.spot, m.strike, vol) - 50.0 * m.vol;
        if miss.abs() < 1e-5 {
            break;
        }
        vol -= miss / (m.spot * norm_pdf((m.spot / m.strike).ln() / vol + 0.5 * vol));
    }
    vol
}

#[test]
fn kinks_converged_searches_and_lone_comparisons_are_no_staircase() {
    #[payoff]
    fn cells(m: &Market) -> f64 {
        let (times, vols) = ([0.0, 0.3, 0.5, 1.0, 2.0], [0.3, m.vol, 0.26, 0.22, 0.3]);
        let vol_at = |k: usize| interpolate(&times, &vols, m.expiry * k as f64 / 7.0);
        (1..8).map(|k| black(m.spot, m.strike, vol_at(k))).sum()
    }
    #[payoff]
    fn lone(m: &Market) -> f64 {
        black(m.spot, m.strike, if m.expiry > 1.0 { 0.3 } else { m.vol })
    }
    #[payoff]
    fn split_in_two(m: &Market) -> f64 {
        let mut total = 0.0;
        for k in 0..10 {
            let level = 85.5 + 3.0 * k as f64;
            total += if m.spot < level { m.spot } else { 0.0 };
            total += if m.spot >= level { level } else { 0.0 };
        }
        total
    }
    #[payoff]
    fn meant(m: &Market) -> f64 {
        let mut total = 0.0;
        for k in 0..10 {
            #[aad(no_smooth)]
            if k as f64 / 4.0 < m.expiry {
                total += m.spot;
            }
        }
        total
    }
    for payoff in [
        american_put::PAYOFF,
        implied::PAYOFF,
        cells::PAYOFF,
        lone::PAYOFF,
        meant::PAYOFF,
        split_in_two::PAYOFF,
    ] {
        for spot in [80.0, 91.0, 100.0, 108.0] {
            let risk = first_order(payoff, Market { spot, ..MARKET }, 1);
            assert!(risk.warnings().is_empty() && !risk.to_string().contains("NaN"), "{risk}");
        }
    }
}

#[test]
fn a_trees_gamma_leaves_out_its_kinks() {
    #[payoff]
    fn tree(m: &Market) -> f64 {
        let up = (m.vol / (m.steps as f64).sqrt()).exp();
        let leaf = |i: usize| (m.spot * up.powi(2 * i as i32 - m.steps as i32) - m.strike).max(0.0);
        let mut values: Vec<f64> = (0..=m.steps).map(leaf).collect();
        for n in (1..=m.steps).rev() {
            for i in 0..n {
                values[i] = (values[i + 1] + up * values[i]) / (1.0 + up);
            }
        }
        values[0] * m.expiry
    }
    #[payoff]
    fn grid(m: &Market) -> f64 {
        let prices: Vec<f64> = (0..60).map(|k| black(3.0 * (k + 1) as f64, m.strike, m.vol)).collect();
        let cell = (m.spot / 3.0) as usize;
        prices[cell - 1] + (m.spot / 3.0 - cell as f64) * (prices[cell] - prices[cell - 1])
    }
    let kind = WarningKind::MissedCurvature;
    assert_only(&with_row(tree::PAYOFF, "spot", 1), kind, "let leaf", &["spot", "strike", "vol"]);
    let inputs = ["spot", "strike", "vol", "expiry"];
    assert_only(&with_row(american_put::PAYOFF, "spot", 1), kind, "exercise > hold", &inputs);
    assert_only(&with_row(grid::PAYOFF, "spot", 1), kind, "let cell =", &["spot"]);
    // This row's input moves no kink.
    assert_quiet(&with_row(tree::PAYOFF, "expiry", 1));
}

#[test]
fn a_smooth_formula_with_incidental_kinks_keeps_its_gamma() {
    #[payoff]
    fn guarded(m: &Market) -> f64 {
        black(m.spot.clamp(90.0, 110.0), m.strike, m.vol.max(1e-8)).max((m.spot - m.strike).max(0.0))
    }
    /// Each option is priced by a normal distribution function that is written for one side and mirrored.
    #[payoff]
    fn mirrored(m: &Market) -> f64 {
        let cdf = |x: f64| if x < 0.0 { 1.0 - norm_cdf(x.abs()) } else { norm_cdf(x.abs()) };
        (0..20).map(|k| cdf((m.spot / (81.0 + 2.0 * k as f64)).ln() / m.vol)).sum()
    }
    for payoff in [guarded::PAYOFF, mirrored::PAYOFF, implied::PAYOFF] {
        assert_quiet(&with_row(payoff, "spot", 1));
    }
}

#[test]
fn second_derivatives_leave_out_the_move_of_a_marked_boundary() {
    #[payoff]
    fn bermudan(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for date in 0..4 {
            s *= (0.5 * m.vol * rng.normal()).exp();
            #[aad(no_smooth)]
            if s < 90.0 && date < 3 {
                return m.expiry * (m.strike - s);
            }
        }
        0.0
    }
    let risk = with_row(bermudan::PAYOFF, "spot", 256);
    assert_only(&risk, WarningKind::MissedCurvature, "if s < 90.0", &["spot", "vol"]);
    assert_quiet(&with_row(bermudan::PAYOFF, "strike", 256));
    assert_quiet(&first_order(bermudan::PAYOFF, MARKET, 256));
}

#[test]
fn a_search_that_starts_on_its_root_is_told_to_test_after_stepping() {
    #[payoff]
    fn tests_first(m: &Market) -> f64 {
        let mut root = 10.0;
        #[aad(max_iter = 40)]
        while (root * root - m.spot).abs() > 1e-6 {
            root = 0.5 * (root + m.spot / root);
        }
        root
    }
    #[payoff]
    fn on_each_path(m: &Market, rng: &mut Rng) -> f64 {
        let scale = (0.2 * rng.normal()).exp();
        let mut root = 10.0 * scale;
        for _ in 0..8 {
            if (root * root - m.spot * scale * scale).abs() < 1e-9 {
                break;
            }
            root = 0.5 * (root + m.spot * scale * scale / root);
        }
        root
    }
    #[payoff]
    fn steps_first(m: &Market) -> f64 {
        let mut root = 10.0;
        for _ in 0..40 {
            root = 0.5 * (root + m.spot / root);
            if (root * root - m.spot).abs() < 1e-6 {
                break;
            }
        }
        root
    }
    for (payoff, code) in [(tests_first::PAYOFF, "while (root"), (on_each_path::PAYOFF, "scale).abs()")] {
        let risk = first_order(payoff, MARKET, 256);
        assert_only(&risk, WarningKind::Jump, code, &["spot"]);
        let warning = &risk.warnings()[0];
        assert!(warning.contains("test after stepping") && !warning.contains("Newton"), "{warning}");
    }
    let risk = first_order(steps_first::PAYOFF, MARKET, 1);
    assert!(risk.warnings().is_empty() && (risk.greeks.spot.mean - 0.05).abs() < 1e-15, "{risk}");
}
