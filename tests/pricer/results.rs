//! The forms that results take: formulas, several outputs, flat views and the table.

use aad::prelude::*;

use crate::payoffs::{Market, One, asian, jumpy, market, scaled_draw};
use crate::{on_draws, on_each_backend};

#[derive(Inputs, Clone)]
struct Basket {
    weights: Vec<f64>,
    rho: f64,
    #[aad(data)]
    notional: f64,
}

#[payoff]
fn formula(m: &Basket) -> f64 {
    m.notional * (m.weights[0] * m.weights[1] + (1.0 - m.rho * m.rho).sqrt())
}

fn basket(rho: f64, notional: f64) -> Basket {
    Basket { weights: vec![2.0, 3.0], rho, notional }
}

#[test]
fn a_formula_is_exact_on_any_number_of_paths() {
    on_each_backend!(formula::PAYOFF, &basket(0.5, 1.0), |pricer| {
        assert_eq!(pricer.draws_per_path(), 0);
        for paths in [1, 1_000] {
            let risk = pricer.run(&basket(0.0, 10.0), Run::paths(paths)).unwrap();
            assert_eq!((risk.value.mean, risk.value.std_error), (70.0, 0.0));
            assert_eq!(risk.gradient(), [30.0, 20.0, 0.0]);
            assert_eq!((risk.greeks.weights[1].mean, risk.greeks.weights[1].std_error), (20.0, 0.0));
            assert!(!risk.to_string().contains("warning"));
        }
    });
}

#[test]
fn the_table_has_a_row_for_each_named_greek() {
    let m = basket(1e-7, 10.0);
    let risk = Pricer::new(formula::PAYOFF, &m).unwrap().run(&m, Run::paths(1)).unwrap();
    assert_eq!(risk.named_greeks().map(|(name, _)| name).collect::<Vec<_>>(), m.names());
    insta::assert_snapshot!(risk, @"
                     estimate  std error
    value           70.000000   0.000000
    d/d weights[0]  30.000000   0.000000
    d/d weights[1]  20.000000   0.000000
    d/d rho          -1.00e-6   0.000000
    ");
    assert_eq!(format!("{:>14.1}", risk.value), "    70.0 ± 0.0");
}

#[test]
fn the_table_takes_any_precision_and_any_name() {
    #[derive(Inputs)]
    struct Named {
        levels: std::collections::BTreeMap<String, f64>,
    }
    #[payoff]
    fn total(m: &Named) -> f64 {
        m.levels.values().sum()
    }
    for level in [0.5, 1e20] {
        let m = Named { levels: [("x".repeat(70_000), level)].into() };
        let risk = Pricer::new(total::PAYOFF, &m).unwrap().run(&m, Run::paths(1)).unwrap();
        let table = format!("{risk:.65535}");
        let printed = table.lines().nth(1).unwrap().split_whitespace().nth(1).unwrap();
        assert_eq!(printed.parse(), Ok(level));
    }
}

#[test]
fn the_table_warns_of_a_draw_free_infinite_slope() {
    on_each_backend!(formula::PAYOFF, &basket(0.5, 1.0), |pricer| {
        let risk = pricer.run(&basket(1.0, 1.0), Run::paths(1)).unwrap();
        let line = crate::errors::line_of(include_str!("results.rs"), "m.notional * (");
        assert_eq!(risk.greeks.rho.mean, 0.0);
        assert!(risk.to_string().contains(&format!("warning: {}:{line}:", file!())), "{risk}");
    });
}

#[test]
fn the_table_warns_when_every_path_gave_the_same_value() {
    on_each_backend!(asian::PAYOFF, &market(1), |pricer| {
        let warns = |strike| {
            let risk = pricer.run(&Market { strike, ..market(1) }, Run::paths(3_000)).unwrap();
            risk.to_string().contains("warning: every path gave the same value")
        };
        assert!(warns(1e4) && !warns(100.0));
    });
    on_each_backend!(scaled_draw::PAYOFF, &One { x: 1.0 }, |pricer| {
        for odd_one in [0, 255, 256, 2_999] {
            let normals: Vec<f64> = (0..3_000).map(|path| f64::from(path == odd_one)).collect();
            let risk = pricer.run(&One { x: 3_000.0 }, on_draws(&normals)).unwrap();
            assert!(risk.value.mean == 1.0 && !risk.to_string().contains("warning"), "{risk}");
        }
    });
}

#[test]
fn one_path_has_no_standard_error() {
    on_each_backend!(scaled_draw::PAYOFF, &One { x: 2.0 }, |pricer| {
        let risk = pricer.run(&One { x: 2.0 }, on_draws(&[3.0])).unwrap();
        assert_eq!((risk.value.mean, risk.greeks.x.mean), (6.0, 3.0));
        assert!(risk.value.std_error.is_nan() && risk.greeks.x.std_error.is_nan());
    });
}

#[test]
fn a_value_only_run_has_the_same_value_and_no_greeks() {
    on_each_backend!(asian::PAYOFF, &market(4), |pricer| {
        let alone = pricer.run(&market(4), Run::paths(999).value_only()).unwrap();
        assert_eq!(alone.value, pricer.run(&market(4), Run::paths(999)).unwrap().value);
        assert!(alone.greeks.spot.mean.is_nan() && !alone.to_string().contains("spot"));
    });
}

#[test]
fn each_output_has_its_own_risk() {
    #[payoff]
    fn three(m: &One, rng: &mut Rng) -> [f64; 3] {
        let z = rng.normal();
        [m.x * z, 5.0, m.x * m.x * z * z]
    }
    let m = One { x: 2.0 };
    on_each_backend!(three::PAYOFF, &m, |pricer| {
        let risks: [Risk<One>; 3] = pricer.run(&m, on_draws(&[1.0, 3.0].repeat(150))).unwrap();
        assert_eq!(
            risks.map(|risk| (risk.value.mean, risk.greeks.x.mean)),
            [(4.0, 2.0), (5.0, 0.0), (20.0, 20.0)]
        );
    });
}

#[test]
fn a_vec_of_outputs_gives_a_vec_of_risks() {
    #[payoff]
    fn multiples(m: &Market, rng: &mut Rng) -> Vec<f64> {
        let z = rng.normal();
        (0..m.fixings).map(|k| k as f64 * m.spot * z).collect()
    }
    for len in [1, 4] {
        on_each_backend!(multiples::PAYOFF, &market(len), |pricer| {
            let risks: Vec<Risk<Market>> = pricer.run(&market(len), on_draws(&[1.0, 3.0])).unwrap();
            let deltas: Vec<f64> = risks.iter().map(|risk| risk.greeks.spot.mean).collect();
            assert_eq!(deltas, [0.0, 2.0, 4.0, 6.0][..len]);
        });
    }
}

#[test]
fn replayed_paths_average_to_the_run() {
    let (m, run) = (One { x: 2.0 }, Run::paths(50).seed(4));
    on_each_backend!(jumpy::PAYOFF, &m, |pricer| {
        let replay = |path| {
            let draws = pricer.draws_of(&m, &run, path).unwrap();
            assert_eq!(draws.len(), if draws[0] > 0.0 { 3 } else { 2 });
            jumpy(&m, &mut Rng::from_draws(&draws))
        };
        let mean = (0..50).map(replay).sum::<f64>() / 50.0;
        assert_eq!(pricer.draws_per_path(), 3);
        assert!((pricer.run(&m, run.clone()).unwrap().value.mean - mean).abs() < 1e-14);
    });
}

#[test]
fn a_nan_in_an_arm_not_taken_changes_no_bit() {
    #[payoff]
    fn guarded(m: &One, rng: &mut Rng) -> f64 {
        let y = m.x * rng.normal();
        if y > 0.0 { y.sqrt() * y.ln() } else { 2.0 * y }
    }
    let (m, positive) = (One { x: 1.0 }, on_draws(&[0.3, 1.7, 2.9]));
    on_each_backend!(guarded::PAYOFF, &m, |pricer| {
        let before = pricer.run(&m, positive.clone()).unwrap().greeks.x;
        assert_eq!(pricer.run(&m, on_draws(&[-2.0, 1.0].repeat(300))).unwrap().greeks.x.mean, -1.5);
        assert_eq!(pricer.run(&m, positive.clone()).unwrap().greeks.x, before);
    });
}

#[test]
fn a_pricer_describes_itself() {
    let pricer = Pricer::new(asian::PAYOFF, &market(4)).unwrap();
    assert_eq!(Some(&pricer.backend()), Backend::available().last());
    assert_eq!(pricer.draws_per_path(), 4);
    assert!(pricer.nodes() > 4 * 4 && pricer.ir().contains("exp"));
}
