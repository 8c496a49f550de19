//! Second derivatives and forward mode where a formula has no volatility or no time left.

use aad::math::{norm_cdf, norm_pdf, sigmoid};
use aad::prelude::*;
use aad::{ErrorKind, Payoff};

#[derive(Inputs, Clone)]
struct Market {
    forward: f64,
    strike: f64,
    vol: f64,
    years: f64,
}

const NO_VOL: Market = Market { forward: 110.0, strike: 100.0, vol: 0.0, years: 1.0 };
const NO_TIME: Market = Market { vol: 0.2, years: 0.0, ..NO_VOL };

#[differentiable]
fn black(m: &Market, forward: f64, cdf: impl Fn(f64) -> f64) -> f64 {
    let spread = m.vol * m.years.sqrt();
    let d1 = (forward / m.strike).ln() / spread + 0.5 * spread;
    forward * cdf(d1) - m.strike * cdf(d1 - spread)
}

/// Abramowitz and Stegun's formula 26.2.16.
#[differentiable]
fn own_cdf(x: f64) -> f64 {
    let t = 1.0 / (1.0 + 0.33267 * x.abs());
    let tail = t * (0.436_183_6 + t * (-0.120_167_6 + t * 0.937_298)) * (-0.5 * x * x).exp() / 2.506_628_3;
    if x > 0.0 { 1.0 - tail } else { tail }
}

#[payoff]
fn with_our_cdf(m: &Market) -> f64 {
    black(m, m.forward, norm_cdf)
}

#[payoff]
fn with_other_cdfs(m: &Market) -> f64 {
    let others =
        black(m, m.forward, |x: f64| 0.5 + 0.5 * x.tanh()) + black(m, m.forward, |x| sigmoid(1.7 * x));
    (2.0 * black(m, m.forward, own_cdf) + others) / 4.0
}

#[payoff]
fn bachelier(m: &Market) -> f64 {
    let (gain, spread) = (m.forward - m.strike, m.vol * m.years.sqrt());
    gain * norm_cdf(gain / spread) + spread * norm_pdf(gain / spread)
}

/// Every path is in the money, and the shocks cancel over antithetic pairs.
#[payoff]
fn on_a_path(m: &Market, rng: &mut Rng) -> f64 {
    let forward = m.forward + rng.normal();
    0.5 * (black(m, forward, norm_cdf) + black(m, forward, own_cdf))
}

#[test]
fn an_option_in_the_money_is_then_a_forward() {
    let payoffs: [Payoff<Market>; 4] =
        [with_our_cdf::PAYOFF, with_other_cdfs::PAYOFF, bachelier::PAYOFF, on_a_path::PAYOFF];
    let run = Run::paths(512).antithetic();
    for (payoff, market) in payoffs.into_iter().flat_map(|payoff| [(payoff, NO_VOL), (payoff, NO_TIME)]) {
        let builder = Pricer::builder(payoff).second_order(&["forward", "vol", "years"]);
        for precision in [Precision::F64, Precision::F32] {
            let pricer = builder.clone().precision(precision).build(&market).unwrap();
            let risk = pricer.run(&market, run.clone()).unwrap_or_else(|error| panic!("{payoff:?}: {error}"));
            assert!((risk.value.mean - 10.0).abs() < 1e-5, "{payoff:?}: {risk}");
            assert_eq!(
                (risk.gradient(), risk.warnings()),
                (vec![1.0, -1.0, 0.0, 0.0], Vec::new()),
                "{payoff:?}"
            );
            for (row, column) in ["forward", "vol", "years"]
                .into_iter()
                .flat_map(|row| market.names().into_iter().map(move |name| (row, name)))
            {
                assert_eq!(risk.second(row, &column).unwrap().mean, 0.0, "{payoff:?}: {row}, {column}");
            }
            let along = pricer.forward().unwrap().run(&market, &[3.0, 1.0, 1.0, 1.0], run.clone()).unwrap();
            assert_eq!(along[0].derivative.mean, 2.0, "{payoff:?}");
        }
    }
}

#[test]
fn a_second_derivative_that_is_not_finite_names_its_line_and_blames_no_branch() {
    #[payoff]
    fn steep(m: &Market) -> f64 {
        m.strike * m.forward.ln()
    }
    let (line, market) = (line!() - 2, Market { forward: 1e-170, ..NO_VOL });
    let pricer = Pricer::builder(steep::PAYOFF).second_order(&["forward"]).build(&market).unwrap();
    let error = pricer.run(&market, Run::paths(1)).unwrap_err();
    assert_eq!(
        (error.kind(), error.location().map(|site| site.line())),
        (ErrorKind::NotFinite, Some(line)),
        "{error}"
    );
    let text = error.to_string();
    assert!(
        text.contains("the second derivative in `forward` and `forward`") && !text.contains("`if`"),
        "{text}"
    );
}

/// The formula is then a call's payoff, whose kink lies where `d1` leaps from one infinity to the other.
#[test]
fn a_kink_that_only_a_division_by_zero_makes_is_reported() {
    #[payoff]
    fn with_our_cdf(m: &Market, rng: &mut Rng) -> f64 {
        black(m, m.forward * (0.2 * rng.normal()).exp(), norm_cdf)
    }
    #[payoff]
    fn with_own_cdf(m: &Market, rng: &mut Rng) -> f64 {
        black(m, m.forward * (0.2 * rng.normal()).exp(), own_cdf)
    }
    for payoff in [with_our_cdf::PAYOFF, with_own_cdf::PAYOFF] {
        let pricer = Pricer::builder(payoff).second_order(&["forward"]).build(&NO_TIME).unwrap();
        let risk = pricer.run(&NO_TIME, Run::paths(1_000)).unwrap();
        let is_gamma_doubted =
            |jump: &aad::Jump| jump.order == 2 && jump.inputs.iter().any(|input| input == "forward");
        assert!(risk.jumps().iter().any(is_gamma_doubted), "{payoff:?}: {risk}");
    }
}
