//! Risk by quote, through a bootstrap or a fit.

use aad::math::root;
use aad::prelude::*;

use crate::{BUMP, assert_close, bumped};

/// The misses of a decay `exp(-rate t)` at the times 1, 2, 3 and so on.
#[payoff]
fn misses(rate: f64, quotes: &[f64]) -> Vec<f64> {
    quotes.iter().zip(1..).map(|(quote, time)| (-rate * f64::from(time)).exp() - quote).collect()
}

/// The rate that fits best, from the condition for a minimum.
#[differentiable]
fn fitted(quotes: &[f64]) -> f64 {
    let term =
        |rate: f64, quote: f64, time: f64| time * (-rate * time).exp() * ((-rate * time).exp() - quote);
    root(
        |rate| quotes.iter().zip(1..).map(|(&quote, time)| term(rate, quote, f64::from(time))).sum(),
        0.0,
        2.0,
    )
}

#[payoff]
fn product(rate: f64, rng: &mut Rng) -> f64 {
    (rate * rng.normal()).exp()
}

#[test]
fn risk_by_quote_is_that_of_a_payoff_with_the_fit_inside_it() {
    #[payoff]
    fn whole(quotes: &[f64], rng: &mut Rng) -> f64 {
        product(fitted(quotes), rng)
    }
    // The longer fit is poor, so the curvature of its residuals matters.
    for quotes in [vec![0.7], vec![0.9, 0.3, 0.6]] {
        let (fit, run) = ((fitted(&quotes), quotes.clone()), Run::paths(5_000));
        let calibration = Pricer::new(misses::PAYOFF, &fit).unwrap().calibration(&fit, &["rate"]).unwrap();
        let market = (quotes,);
        assert_close(calibration.row(0), &bumped(&market, BUMP, |m| fitted(&m.0)), 1e-8);

        let risk = Pricer::new(product::PAYOFF, &(fit.0,)).unwrap().run(&(fit.0,), run.clone()).unwrap();
        let wanted = Pricer::new(whole::PAYOFF, &market).unwrap().run(&market, run).unwrap();
        let by_quote = risk.through(&["rate"], &calibration).unwrap();
        assert_eq!(by_quote.len(), market.0.len());
        for ((name, greek), (wanted_name, wanted)) in by_quote.into_iter().zip(wanted.named_greeks()) {
            assert_eq!(name, wanted_name);
            assert_close(&[greek.mean / wanted.mean, greek.std_error / wanted.std_error], &[1.0; 2], 1e-8);
        }
    }
}

#[test]
fn a_fit_that_is_not_determined_and_rows_that_do_not_match_are_errors() {
    #[payoff]
    fn summed(a: f64, b: f64, quotes: &[f64]) -> Vec<f64> {
        quotes.iter().zip(1..).map(|(quote, k)| a * b * f64::from(k) - quote).collect()
    }
    let fit = (0.7, 1.5, vec![1.1, 2.0, 3.2]);
    let pricer = Pricer::new(summed::PAYOFF, &fit).unwrap();
    assert_eq!(
        pricer.calibration(&fit, &["a", "b"]).unwrap_err().message(),
        "the residuals do not determine `b`"
    );
    let risk = Pricer::new(product::PAYOFF, &(0.1,)).unwrap().run(&(0.1,), Run::paths(10)).unwrap();
    let error = risk.through(&["rate"], &pricer.jacobian(&fit, Run::paths(1)).unwrap()).unwrap_err();
    assert_eq!(error.message(), "1 inputs are named, but the Jacobian has 3 rows");
}

#[test]
fn parameters_in_another_order_than_the_calibrations_are_refused() {
    #[payoff]
    fn line(level: f64, slope: f64, quotes: [f64; 2]) -> [f64; 2] {
        [level - quotes[0], level + slope - quotes[1]]
    }
    let fit = (1.0, 2.0, [1.0, 3.0]);
    let pricer = Pricer::new(line::PAYOFF, &fit).unwrap();
    let calibration = pricer.calibration(&fit, &["level", "slope"]).unwrap();
    let [risk, _] = pricer.run(&fit, Run::paths(1)).unwrap();
    assert_close(calibration.row(1), &[-1.0, 1.0], 1e-15);
    assert!(risk.through(&["slope", "level"], &calibration).unwrap_err().message().contains("in the order"));
}
