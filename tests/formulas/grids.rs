//! Long loops with no draws, alone and ahead of a simulation's paths.

use aad::ErrorKind;
use aad::prelude::*;

use crate::{BUMP, assert_close, bumped, pricers};

#[derive(Inputs, Clone)]
struct Lattice {
    spot: f64,
    strike: f64,
    vols: Vec<f64>,
    #[aad(data)]
    is_american: bool,
}

#[differentiable]
fn rolled_back(m: &Lattice) -> Vec<f64> {
    let nodes = 2 * m.vols.len() + 3;
    let spot = |node: usize| m.spot * (0.05 * (node as f64 - 0.5 * nodes as f64)).exp();
    let mut values: Vec<f64> = (0..nodes).map(|node| (m.strike - spot(node)).max(0.0)).collect();
    for (step, vol) in m.vols.iter().enumerate() {
        assert!(*vol < 1.0, "a volatility of {vol} is too high");
        let side = 0.5 * vol * vol;
        let held = values.windows(3).map(|v| 0.999 * (side * (v[0] + v[2]) + (1.0 - 2.0 * side) * v[1]));
        let best = |(node, held): (usize, f64)| {
            if m.is_american { held.max(m.strike - spot(node + step + 1)) } else { held }
        };
        values = held.enumerate().map(best).collect();
    }
    values
}

#[payoff]
fn put(m: &Lattice) -> f64 {
    rolled_back(m)[1]
}

fn lattice(is_american: bool) -> Lattice {
    Lattice {
        spot: 100.0,
        strike: 103.0,
        vols: (0..25).map(|k| 0.6 + 0.01 * f64::from(k)).collect(),
        is_american,
    }
}

#[test]
fn a_tree_has_the_plain_value_and_the_slopes_of_its_bumps() {
    for pricer in pricers(put::PAYOFF, &lattice(true)) {
        for market in [true, false].map(lattice) {
            let (risk, mut slopes) = (pricer.run(&market, Run::paths(1)).unwrap(), vec![0.0; 27]);
            assert_eq!(
                (pricer.gradient(&market, &mut slopes).unwrap(), risk.value.mean),
                (put(&market), put(&market))
            );
            assert_eq!(slopes, risk.gradient());
            assert_close(&slopes, &bumped(&market, BUMP, put), 1e-7);
            assert_eq!(put::adjoint(&market, 2.0).1.spot.mean, 2.0 * slopes[0]);
        }
    }
}

#[test]
fn a_tree_may_feed_a_simulation() {
    #[payoff]
    fn mixed(m: &Lattice, rng: &mut Rng) -> f64 {
        rolled_back(m).iter().map(|value| value * rng.normal().exp()).sum()
    }
    let (market, run) = (lattice(true), Run::paths(300));
    for pricer in pricers(mixed::PAYOFF, &market) {
        let value = |market: &Lattice| pricer.run(market, run.clone().value_only()).unwrap().value.mean;
        assert_close(
            &pricer.run(&market, run.clone()).unwrap().gradient(),
            &bumped(&market, BUMP, value),
            1e-7,
        );
    }
}

#[test]
fn a_gradient_fails_as_a_run_does_and_leaves_the_pricer_sound() {
    let (market, mut slopes) = (lattice(true), vec![0.0; 27]);
    for pricer in pricers(put::PAYOFF, &market) {
        let mut fails = |change: fn(&mut Lattice), len: usize| {
            let mut other = market.clone();
            change(&mut other);
            pricer.gradient(&other, &mut slopes[..len]).unwrap_err()
        };
        assert!(fails(|m| m.vols[20] = 1.5, 27).message().contains("a volatility of 1.5 is too high"));
        assert_eq!(fails(|m| m.spot = f64::NAN, 27).message(), "`spot` is NaN");
        assert_eq!(fails(|m| m.vols.push(0.1), 27).kind(), ErrorKind::ShapeChanged);
        assert_eq!(fails(|m| m.strike = f64::INFINITY, 27).kind(), ErrorKind::NotFinite);
        assert_eq!(fails(|_| (), 26).message(), "there are 27 inputs, but room for 26 slopes");
        pricer.gradient(&market, &mut slopes).unwrap();
        assert_close(&slopes, &bumped(&market, BUMP, put), 1e-7);
    }
}

#[test]
fn a_simulation_has_no_bare_gradient() {
    #[payoff]
    fn noisy(size: f64, rng: &mut Rng) -> f64 {
        size * rng.normal()
    }
    let error = Pricer::new(noisy::PAYOFF, &(1.0,)).unwrap().gradient(&(1.0,), &mut [0.0]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidRun);
}

#[test]
fn an_op_may_have_no_inputs() {
    #[custom_op]
    fn day_fraction(#[attr(default = 365.0)] days: f64) -> f64 {
        1.0 / days
    }
    #[custom_op(native)]
    fn golden() -> f64 {
        0.5 + 1.25_f64.sqrt()
    }
    #[payoff]
    fn scaled(x: f64) -> f64 {
        x * day_fraction(4.0) * golden()
    }
    let risk = Pricer::new(scaled::PAYOFF, &(2.0,)).unwrap().run(&(2.0,), Run::paths(1)).unwrap();
    assert_eq!(risk.gradient(), [0.25 * golden()]);
    assert_eq!((day_fraction::adjoint(4.0, 1.0), golden::adjoint(1.0)), ((0.25, ()), (golden(), ())));
}

#[test]
fn a_draw_free_rule_is_called_once_for_a_run_and_never_by_a_build() {
    static CALLS: std::sync::Mutex<Vec<f64>> = std::sync::Mutex::new(Vec::new());
    fn forward(x: f64, tangent: f64) -> (f64, f64) {
        CALLS.lock().unwrap().push(x);
        (x * x, 2.0 * x * tangent)
    }
    #[custom_op(native, pushforward = forward)]
    fn squared(x: f64) -> f64 {
        x * x
    }
    #[payoff]
    fn formula(x: f64) -> f64 {
        squared(x)
    }
    #[payoff]
    fn simulation(x: f64, rng: &mut Rng) -> f64 {
        squared(x) * rng.normal().exp()
    }
    for pricer in [formula::PAYOFF, simulation::PAYOFF].map(|payoff| Pricer::new(payoff, &(1.0,)).unwrap()) {
        for x in [3.0, 4.0] {
            let risk = pricer.run(&(x,), Run::paths(5_000)).unwrap();
            assert_close(&risk.gradient(), &[2.0 * risk.value.mean / x], 1e-14);
        }
    }
    assert_eq!(*CALLS.lock().unwrap(), [3.0, 4.0, 3.0, 4.0]);
}
