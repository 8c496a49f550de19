//! A market that lies exactly on a kink or a jump of the draw-free work is reported, unless the Greeks are right.

use aad::Payoff;
use aad::math::{erf, interpolate, norm_cdf};
use aad::prelude::*;

use crate::{assert_warns, on_each_backend};

const SOURCE: &str = include_str!("boundaries.rs");

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    strike: f64,
    vol: f64,
}

const AT_THE_MONEY: Market = Market { spot: 100.0, strike: 100.0, vol: 20.0 };

#[differentiable]
fn own_cdf(x: f64) -> f64 {
    let side = if x < 0.0 { -1.0 } else { 1.0 };
    0.5 + side * 0.5 * erf(x.abs() / std::f64::consts::SQRT_2)
}

#[payoff]
fn digital(m: &Market) -> f64 {
    own_cdf((m.spot - m.strike) / m.vol)
}

#[test]
fn a_hand_written_normal_distribution_at_zero() {
    on_each_backend!(digital::PAYOFF, &AT_THE_MONEY, |pricer| {
        let warnings = pricer.run(&AT_THE_MONEY, Run::paths(1)).unwrap().warnings();
        assert_warns(&warnings, SOURCE, "x.abs()", "the derivatives in `spot`, `strike` are wrong");
        let along_spot =
            pricer.forward().unwrap().run(&AT_THE_MONEY, &[1.0, 0.0, 0.0], Run::paths(1)).unwrap();
        assert_eq!(along_spot[0].warnings(), warnings);
        assert_eq!(pricer.run(&AT_THE_MONEY, Run::paths(1).value_only()).unwrap().warnings(), [""; 0]);

        // The help says that this is far enough.
        let beside = pricer.run(&Market { spot: 100.000_000_1, ..AT_THE_MONEY }, Run::paths(1)).unwrap();
        let density = 1.0 / (20.0 * std::f64::consts::TAU.sqrt());
        assert!(
            (beside.greeks.spot.mean - density).abs() < 1e-12 && beside.warnings().is_empty(),
            "{beside}"
        );
    });
}

#[test]
fn a_tie_that_rounding_widens_is_reported_across_its_width() {
    /// Pólya's approximation of the normal distribution function. Its slope at 0 is the normal density's.
    #[payoff]
    fn polya(m: &Market) -> f64 {
        let x = (m.spot - m.strike) / m.vol;
        let tail = (-std::f64::consts::FRAC_2_PI * x * x).exp();
        0.5 + (0.5 * (1.0 - tail).sqrt()).copysign(x)
    }
    on_each_backend!(polya::PAYOFF, &AT_THE_MONEY, |pricer| {
        let at = |spot| pricer.run(&Market { spot, ..AT_THE_MONEY }, Run::paths(1)).unwrap();
        for spot in [100.0, 100.000_000_01] {
            assert_warns(&at(spot).warnings(), SOURCE, "(1.0 - tail).sqrt()", "`spot`, `strike` are wrong");
        }
        let (beside, density) = (at(100.01), 1.0 / (20.0 * std::f64::consts::TAU.sqrt()));
        // The density falls by about 1e-7 of itself over this distance.
        assert!(
            (beside.greeks.spot.mean / density - 1.0).abs() < 1e-6 && beside.warnings().is_empty(),
            "{beside}"
        );
    });
}

macro_rules! payoffs {
    ($(|$market:ident, $rng:ident| $body:expr;)+) => {
        [$({
            #[payoff]
            fn case($market: &Market, $rng: &mut Rng) -> f64 {
                $body
            }
            case::PAYOFF
        }),+]
    };
}

fn warnings(payoff: Payoff<Market>, precision: Precision) -> Vec<String> {
    let pricer = Pricer::builder(payoff).precision(precision).build(&AT_THE_MONEY).unwrap();
    pricer.run(&AT_THE_MONEY, Run::paths(1_000)).unwrap().warnings()
}

#[test]
fn each_kind_of_tie_is_reported_at_its_line() {
    let cases = payoffs! {
        |m, _rng| (m.spot - m.strike).max(0.0);
        |m, rng| m.spot.min(m.strike) + m.vol * rng.normal();
        |m, rng| m.spot.clamp(0.0, m.strike) * rng.uniform();
        |m, _rng| (m.spot - m.strike).signum() * (m.spot - m.strike).powi(2).sqrt();
        |m, _rng| (m.spot - m.strike).copysign(m.vol) + m.vol;
        |m, _rng| if m.spot == m.strike { 1.0 } else { (m.spot - m.strike).exp_m1() / (m.spot - m.strike) };
        |m, rng| if m.spot >= m.strike { m.vol * rng.uniform() } else { 0.0 };
        |m, _rng| m.vol * (m.spot / m.vol).floor();
        |m, _rng| interpolate(&[0.0, 100.0, 200.0], &[0.0, 1.0, m.vol], m.spot);
        |m, _rng| if m.spot.total_cmp(&m.strike).is_lt() { m.spot } else { m.strike };
    };
    let lines = SOURCE.lines().filter(|line| line.trim_start().starts_with("|m,"));
    for (payoff, code) in cases.into_iter().zip(lines) {
        for precision in [Precision::F64, Precision::F32] {
            assert_warns(&warnings(payoff, precision), SOURCE, code, "exactly on a kink or a jump");
        }
    }
}

#[test]
fn a_tie_that_leaves_the_greeks_right_stays_silent() {
    let cases = payoffs! {
        |m, _rng| if m.spot < m.strike { 1.0 - norm_cdf(m.strike - m.spot) } else { norm_cdf(m.spot - m.strike) };
        |m, rng| (m.spot - m.strike).max(0.0).powi(2) + rng.uniform();
        |m, rng| if m.vol < 0.0 { (m.spot - m.strike).abs() } else { m.spot * rng.normal() };
        |m, rng| (m.spot / m.spot).ln().abs() + m.vol * rng.normal();
        |m, rng| m.spot.max(m.strike) + m.spot.min(m.strike) + rng.normal();
    };
    for (number, payoff) in cases.into_iter().enumerate() {
        for precision in [Precision::F64, Precision::F32] {
            assert_eq!(warnings(payoff, precision), [""; 0], "case {number}");
        }
    }
}

#[test]
fn a_tie_on_every_path_or_beside_a_far_larger_position_is_reported() {
    #[payoff]
    fn forward_start(m: &Market, rng: &mut Rng) -> f64 {
        let s = m.spot * (0.2 * rng.normal()).exp();
        s * own_cdf((s / s).ln() + m.vol - 20.0)
    }
    #[payoff]
    fn hedged(m: &Market) -> f64 {
        1e9 * m.spot + own_cdf(m.vol - 20.0)
    }
    for payoff in [forward_start::PAYOFF, hedged::PAYOFF] {
        assert_warns(&warnings(payoff, Precision::F64), SOURCE, "x.abs()", "`vol`");
    }
}

#[test]
fn a_smooth_join_is_reported_only_for_second_derivatives() {
    #[payoff]
    fn squared(m: &Market) -> f64 {
        let gain = m.spot - m.strike;
        if gain > 0.0 { gain * gain } else { 0.0 }
    }
    assert_eq!(warnings(squared::PAYOFF, Precision::F64), [""; 0]);
    let pricer = Pricer::builder(squared::PAYOFF).second_order(&["spot"]).build(&AT_THE_MONEY).unwrap();
    assert_warns(
        &pricer.run(&AT_THE_MONEY, Run::paths(1)).unwrap().warnings(),
        SOURCE,
        "if gain > 0.0",
        "`spot`",
    );
}
