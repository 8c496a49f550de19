//! A NaN that decides the value without showing in it is reported, with its line and its share of the paths.

use aad::Payoff;
use aad::prelude::*;

use crate::{assert_warns, on_each_backend};

const SOURCE: &str = include_str!("dropped_nans.rs");

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    rho: f64,
    #[aad(fixed)]
    fixed_rho: f64,
}

const GOOD: Market = Market { spot: 2.0, rho: 0.5, fixed_rho: 1.5 };

fn warnings(payoff: Payoff<Market>, market: &Market, run: Run) -> Vec<String> {
    let mut warnings = Pricer::new(payoff, &GOOD).unwrap().run(market, run).unwrap().warnings();
    warnings.retain(|warning| warning.contains("NaN"));
    warnings
}

#[payoff]
fn correlated(m: &Market, rng: &mut Rng) -> f64 {
    let own = (1.0 - m.rho * m.rho).sqrt();
    (m.spot + m.rho * rng.normal() + own * rng.normal()).max(0.0)
}

#[test]
fn a_bad_input_is_traced_to_the_line_that_makes_the_nan() {
    on_each_backend!(correlated::PAYOFF, &GOOD, |pricer| {
        for run in [Run::paths(1_000), Run::paths(1_000).value_only().sobol()] {
            let risk = pricer.run(&Market { rho: 3.0, ..GOOD }, run.clone()).unwrap();
            assert_warns(&risk.warnings(), SOURCE, "let own =", "on 100% of the paths");
            assert_warns(&risk.warnings(), SOURCE, "let own =", "sqrt(-8.0)");
            assert_eq!(pricer.run(&GOOD, run).unwrap().warnings(), [""; 0]);
        }
    });
}

#[differentiable]
fn log_level(m: &Market, rng: &mut Rng) -> f64 {
    (m.spot + rng.normal()).ln()
}

#[test]
fn each_way_to_drop_a_nan_is_seen_on_its_share_of_the_paths() {
    #[payoff]
    fn by_min(m: &Market, rng: &mut Rng) -> f64 {
        log_level(m, rng).min(1.0)
    }
    #[payoff]
    fn by_comparison(m: &Market, rng: &mut Rng) -> f64 {
        if log_level(m, rng) > 0.5 { m.spot } else { 0.0 }
    }
    #[payoff]
    fn by_cast(m: &Market, rng: &mut Rng) -> f64 {
        [m.spot, m.rho][(log_level(m, rng) as usize).min(1)]
    }
    #[payoff]
    fn by_flag(m: &Market, rng: &mut Rng) -> f64 {
        let hits = [log_level(m, rng), 0.0].iter().filter(|level| **level < 0.5).count();
        m.spot * hits as f64
    }
    let (paths, run) = (10_000, Run::paths(10_000));
    let pricer = Pricer::new(by_min::PAYOFF, &GOOD).unwrap();
    let negative =
        (0..paths).filter(|&path| pricer.draws_of(&GOOD, &run, path).unwrap()[0] < -GOOD.spot).count();
    for payoff in [by_min::PAYOFF, by_comparison::PAYOFF, by_cast::PAYOFF, by_flag::PAYOFF] {
        let share = format!("({negative} of the {paths} that were tried)");
        assert_warns(&warnings(payoff, &GOOD, run.clone()), SOURCE, "(m.spot + rng.normal()).ln()", &share);
    }
}

#[test]
fn a_nan_from_a_fixed_field_is_reported_where_it_is_used() {
    #[payoff]
    fn case(m: &Market, rng: &mut Rng) -> f64 {
        let noise = (1.0 - m.fixed_rho).sqrt() * rng.normal();
        (m.spot + noise).max(0.0)
    }
    assert_warns(&warnings(case::PAYOFF, &GOOD, Run::paths(100)), SOURCE, "let noise =", "drops that NaN");
}

#[test]
fn a_nan_that_fixed_values_make_and_drop_is_reported() {
    #[payoff]
    fn by_max(m: &Market, rng: &mut Rng) -> f64 {
        let loading = (1.0 - m.fixed_rho * m.fixed_rho).sqrt();
        m.spot + loading.max(0.0) * rng.normal()
    }
    #[payoff]
    fn by_comparison(m: &Market, rng: &mut Rng) -> f64 {
        let level = (-m.fixed_rho).ln();
        if rng.normal() > level { m.spot } else { 0.0 }
    }
    #[payoff]
    fn tested(m: &Market, rng: &mut Rng) -> f64 {
        let angle = m.fixed_rho.acos();
        if angle.is_nan() || !angle.is_finite() { m.spot * rng.normal() } else { angle.max(0.0) }
    }
    let found = [by_max::PAYOFF, by_comparison::PAYOFF, tested::PAYOFF]
        .map(|payoff| warnings(payoff, &GOOD, Run::paths(9)));
    assert_warns(&found[0], SOURCE, "let loading =", "a NaN from fixed values");
    assert_warns(&found[1], SOURCE, "let level =", "a NaN from fixed values");
    assert_eq!(found[2], [""; 0]);
}

#[test]
fn a_formula_and_sorted_draws_are_searched_too() {
    #[payoff]
    fn formula(m: &Market) -> f64 {
        m.spot * m.rho.acos().max(0.1)
    }
    let bad = Market { rho: 2.0, ..GOOD };
    assert_warns(&warnings(formula::PAYOFF, &bad, Run::paths(1)), SOURCE, "m.rho.acos()", "acos(2.0) = NaN");

    #[payoff]
    fn capped(m: &Market, rng: &mut Rng) -> f64 {
        log_level(m, rng).min(1.0)
    }
    // Only the last tenth of these paths are negative.
    let descending: Vec<f64> = (0..200_000).map(|path| 7.0 - (f64::from(path) + 0.5) / 20_000.0).collect();
    let found = warnings(capped::PAYOFF, &GOOD, crate::on_draws(&descending));
    assert_warns(&found, SOURCE, "(m.spot + rng.normal()).ln()", "on 10.0% of the paths");
}

#[test]
fn a_nan_that_has_no_effect_or_that_the_payoff_deals_with_stays_silent() {
    #[payoff]
    fn case(m: &Market, rng: &mut Rng) -> f64 {
        let z = rng.normal();
        let in_an_arm = if z > 0.0 { z.sqrt().max(m.rho) } else { 0.0 };
        let behind_a_test = if z > 0.0 && z.ln() < m.rho { 1.0 } else { 0.0 };
        let (root, log) = (z.sqrt(), z.ln());
        let tested =
            (if root.is_nan() { 0.0 } else { root.min(1.0) }) + (if log.is_finite() { log } else { 0.0 });
        let highest = [z, m.spot].into_iter().fold(f64::NAN, f64::max);
        let unchosen = [z.sqrt().max(0.0), m.spot][usize::from(z < 0.0)];
        let total = in_an_arm + behind_a_test + tested + highest + unchosen;
        if z < 0.0 {
            return total;
        }
        total + z.sqrt().max(0.5)
    }
    assert_eq!(warnings(case::PAYOFF, &GOOD, Run::paths(1_000)), [""; 0]);
}

#[test]
fn only_the_outputs_that_it_reaches_are_warned_of() {
    #[payoff]
    fn pair(m: &Market, rng: &mut Rng) -> [f64; 2] {
        [log_level(m, rng).max(0.0), m.spot * rng.normal()]
    }
    let (pricer, run) = (Pricer::new(pair::PAYOFF, &GOOD).unwrap(), Run::paths(1_000));
    let counts = pricer.run(&GOOD, run.clone()).unwrap().map(|risk| risk.warnings().len());
    let weighted =
        [[1.0, 1.0], [0.0, 1.0]].map(|weights| pricer.run_weighted(&GOOD, &weights, run.clone()).unwrap().1);
    assert_eq!((counts, weighted.map(|risk| risk.warnings().len())), ([1, 0], [1, 0]));
}
