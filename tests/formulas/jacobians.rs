//! Jacobians in either mode.

use aad::WarningKind;
use aad::prelude::*;

use crate::{BUMP, assert_close, bumped, pricers};

#[payoff]
fn polynomials(weights: &[f64], count: usize) -> Vec<f64> {
    let at = |x: f64| weights.iter().fold(0.0, |sum: f64, weight| (sum * x + weight).sin());
    let mut values: Vec<f64> = (0..count).map(|k| at(0.025 * k as f64)).collect();
    values.extend([2.5, weights[0]]);
    values
}

#[test]
fn both_modes_match_bumps_and_a_run() {
    for count in [1, 40] {
        let market = (vec![0.3, -0.2, 0.5, 0.7, 0.1, -0.4], count);
        for pricer in pricers(polynomials::PAYOFF, &market) {
            let jacobian = pricer.jacobian(&market, Run::paths(1)).unwrap();
            assert_eq!(
                (jacobian.values(), jacobian.names()[5].as_str()),
                (&polynomials(&market.0, count)[..], "weights[5]")
            );
            for (output, risk) in pricer.run(&market, Run::paths(1)).unwrap().iter().enumerate() {
                assert_close(
                    jacobian.row(output),
                    &bumped(&market, BUMP, |m| polynomials(&m.0, m.1)[output]),
                    1e-8,
                );
                assert_eq!(jacobian.row(output), risk.gradient());
            }
        }
    }
}

#[test]
fn forward_mode_keeps_each_outputs_warning() {
    #[payoff]
    fn roots(x: f64) -> Vec<f64> {
        (0..9).map(|k| (x + f64::from(k)).sqrt()).collect()
    }
    let pricer = Pricer::new(roots::PAYOFF, &(1.0,)).unwrap();
    let (jacobian, risks) =
        (pricer.jacobian(&(0.0,), Run::paths(1)).unwrap(), pricer.run(&(0.0,), Run::paths(1)).unwrap());
    for (output, risk) in risks.iter().enumerate() {
        assert_eq!(jacobian.warnings(output), risk.typed_warnings());
        assert_eq!(
            risk.typed_warnings().iter().any(|warning| warning.kind == WarningKind::InfiniteSlope),
            output == 0
        );
    }
}

#[test]
fn a_simulations_jacobian_has_the_estimates_of_a_run() {
    #[payoff]
    fn digitals(spot: f64, vol: f64, count: usize, rng: &mut Rng) -> Vec<f64> {
        let level = spot * (vol * rng.normal()).exp();
        (0..count).map(|k| if level > 0.9 + 0.02 * k as f64 { level } else { 0.0 }).collect()
    }
    for count in [2, 12] {
        let (market, run) = ((1.0, 0.2, count), Run::paths(4_000));
        let pathwise =
            Pricer::new(digitals::PAYOFF, &market).unwrap().jacobian(&market, run.clone()).unwrap();
        assert!(pathwise.warnings(1).iter().any(|warning| warning.kind == WarningKind::Jump));
        let pricer = Pricer::builder(digitals::PAYOFF).smooth_jumps().build(&market).unwrap();
        let jacobian = pricer.jacobian(&market, run.clone()).unwrap();
        for (output, risk) in pricer.run(&market, run).unwrap().iter().enumerate() {
            let (vega, wanted) = (jacobian.greeks(output)[1], risk.greeks.1);
            assert_close(jacobian.row(output), &risk.gradient(), 1e-10);
            assert_close(
                &[vega.std_error, jacobian.value(output).std_error],
                &[wanted.std_error, risk.value.std_error],
                1e-8,
            );
        }
    }
}
