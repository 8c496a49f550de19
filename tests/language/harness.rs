//! Holds a compiled payoff to its plain function.

use aad::prelude::*;
use aad::{Error, Payoff};

const PATHS: usize = 21;

/// Checks the value against the plain function's and each Greek against a bump of it, on every back end.
///
/// The pricer is built on the first market and run on all, so a frozen branch or a stale input shows.
#[track_caller]
pub fn check<M: Inputs + Clone>(payoff: Payoff<M, f64>, markets: &[M]) {
    let build = |backend| Pricer::builder(payoff).backend(backend).build(&markets[0]).unwrap();
    let pricers: Vec<_> = Backend::available().into_iter().map(build).collect();
    let run = || Run::paths(PATHS as _).seed(7);
    for market in markets {
        let paths: Vec<_> =
            (0..PATHS).map(|path| pricers[0].draws_of(market, &run(), path as _).unwrap()).collect();
        let plain = |market: &M| {
            paths.iter().map(|draws| payoff.call(market, &mut Rng::from_draws(draws))).sum::<f64>()
                / PATHS as f64
        };
        let value = plain(market);
        let gradient = bumps(market, plain);
        for pricer in &pricers {
            let risk = pricer.run(market, run()).unwrap();
            let backend = pricer.backend();
            assert_close(risk.value.mean, value, 1e-12, &format!("{backend:?}: the value"));
            for ((name, greek), bump) in risk.named_greeks().zip(&gradient) {
                // A central difference with a relative step of 1e-6 is good to about 1e-9 of the value.
                assert_close(greek.mean, *bump, 1e-6 * (1.0 + value.abs()), &format!("{backend:?}: {name}"));
            }
        }
    }
}

fn bumps<M: Inputs + Clone>(market: &M, plain: impl Fn(&M) -> f64) -> Vec<f64> {
    let inputs = market.to_vec();
    let bumped = |input: usize, step: f64| {
        let (mut market, mut inputs) = (market.clone(), inputs.clone());
        inputs[input] += step;
        market.set_from(&inputs).unwrap();
        plain(&market)
    };
    let slope = |(input, value): (usize, &f64)| {
        let step = 1e-6 * value.abs().max(0.01);
        (bumped(input, step) - bumped(input, -step)) / (2.0 * step)
    };
    inputs.iter().enumerate().map(slope).collect()
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, tolerance: f64, what: &str) {
    assert!((got - want).abs() <= tolerance * (1.0 + want.abs()), "{what} is {got}, not {want}");
}

/// A small market for payoffs that only exercise the language.
#[derive(Inputs, Clone)]
pub struct Small {
    pub x: f64,
    pub y: f64,
    pub v: Vec<f64>,
    pub n: usize,
}

/// Two markets of one shape, between which comparisons of inputs fall differently.
pub fn small() -> [Small; 2] {
    [
        Small { x: 0.7, y: 1.3, v: vec![0.45, -0.8, 1.9, 0.15, 1.1], n: 4 },
        Small { x: 1.6, y: -0.4, v: vec![1.25, 0.35, -1.4, 2.2, -0.1], n: 4 },
    ]
}

/// Declares payoffs over [`Small`], each with a test of its name.
macro_rules! cases {
    ($($(#[$attribute:meta])* fn $name:ident($market:ident, $rng:ident) $body:block)+) => {$(
        #[test]
        fn $name() {
            $(#[$attribute])*
            #[aad::payoff]
            fn case($market: &$crate::harness::Small, $rng: &mut aad::Rng) -> f64 $body
            $crate::harness::check(case::PAYOFF, &$crate::harness::small());
        }
    )+};
}

pub(crate) use cases;

/// The message with which a payoff fails on the second market, though it was built on the first.
pub fn failure(payoff: Payoff<Small>) -> String {
    let [good, bad] = small();
    let pricer = Pricer::new(payoff, &good).unwrap();
    pricer.verify(&good).unwrap();
    pricer.run(&bad, Run::paths(1)).unwrap_err().message().to_owned()
}

/// The error that building a payoff gives.
#[track_caller]
pub fn refusal(payoff: Payoff<Small, f64>) -> Error {
    Pricer::new(payoff, &small()[0]).map(|_| ()).expect_err("the payoff is refused")
}
