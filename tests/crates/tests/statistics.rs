use aad::prelude::*;
use statrs::distribution::{Continuous, ContinuousCDF, Gamma, LogNormal, Normal};
use statrs::function::erf::{self, erfc};
use statrs::statistics::{Distribution, Median};

use crate::harness::{Small, assert_close, refusal, small};

/// Holds a formula to the plain function, whose error function has a relative error of 1e-10, and to its bumps.
fn check(payoff: aad::Payoff<Small>) {
    let pricer = Pricer::new(payoff, &small()[0]).unwrap();
    for market in small() {
        pricer.verify(&market).unwrap();
        let value = pricer.run(&market, Run::paths(1)).unwrap().value.mean;
        assert_close(value, payoff.call(&market, &mut Rng::from_draws(&[])), 1e-9, "the value");
    }
}

#[differentiable]
fn tail(law: &Normal, x: f64) -> f64 {
    law.sf(x)
}

#[test]
fn the_normal_distribution_has_its_twin() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        let (law, standard) = (Normal::new(m.y, m.x).unwrap(), Normal::standard());
        law.cdf(m.v[0])
            + 2.0 * tail(&law, m.v[1])
            + law.pdf(m.v[2])
            + law.ln_pdf(m.v[3])
            + law.inverse_cdf(0.5 * m.x)
            + law.mean().unwrap() * law.variance().unwrap()
            + standard.cdf(1.0) * standard.cdf(m.x)
    }
    check(case::PAYOFF);
}

#[test]
fn the_lognormal_distribution_has_its_twin() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        let law = LogNormal::new(m.y, m.x).unwrap();
        let at_each: f64 = m.v.iter().map(|&v| law.cdf(v) + 3.0 * law.sf(v) + law.pdf(v)).sum();
        at_each
            + law.ln_pdf(m.x)
            + law.inverse_cdf(0.3)
            + law.mean().unwrap()
            + law.std_dev().unwrap()
            + law.median()
    }
    check(case::PAYOFF);
}

#[test]
fn error_functions_have_their_twins() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        erf::erf(m.x)
            + 2.0 * erfc(m.y)
            + erf::erf_inv(0.5 * m.x)
            + erf::erfc_inv(m.x)
            + 1e9 * erf::erf_inv(1e-9 * m.y)
            + libm::erf(m.v[0]) * libm::erfc(m.v[1])
    }
    check(case::PAYOFF);
}

#[test]
fn black_scholes_has_the_closed_delta() {
    #[payoff]
    fn call(spot: f64, strike: f64, vol: f64) -> f64 {
        let n = Normal::new(0.0, 1.0).unwrap();
        let d = (spot / strike).ln() / vol + 0.5 * vol;
        spot * n.cdf(d) - strike * n.cdf(d - vol)
    }
    let (_, (delta, _, vega)) = call::adjoint(&(100.0, 100.0, 0.2), 1.0);
    assert_close(delta.mean, aad::math::norm_cdf(0.1), 1e-14, "delta");
    assert_close(vega.mean, 100.0 * aad::math::norm_pdf(0.1), 1e-14, "vega");
    // Far from the money, the two terms cancel and leave little but the plain function's error.
    Pricer::new(call::PAYOFF, &(100.0, 200.0, 0.2)).unwrap().verify(&(100.0, 200.0, 0.2)).unwrap();
}

#[test]
fn a_bad_parameter_fails_the_run_with_the_crates_own_error() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        Normal::new(0.0, m.y).unwrap().cdf(m.x)
    }
    let [good, bad] = small();
    let error = Pricer::new(case::PAYOFF, &good).unwrap().run(&bad, Run::paths(1)).unwrap_err();
    assert!(error.message().ends_with("StandardDeviationInvalid"), "{error}");
}

#[test]
fn another_distribution_is_refused_by_name() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        Gamma::new(2.0, 1.0).unwrap().cdf(m.x)
    }
    let error = refusal(case::PAYOFF);
    assert!(
        error.message().ends_with("`Gamma::cdf`") && error.advice().unwrap().contains("aad::math"),
        "{error}"
    );
}
