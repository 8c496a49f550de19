//! `aad::math` and `aad::smooth` keep the error bounds that their docs state.

use aad::math::interpolate;
use aad::prelude::*;
use aad::registry;
use aad::smooth::{between, gt, ramp, step};

use crate::{One, Point, applied, assert_close, assert_fails, assert_risk, at, ones, pricers, reference};

fn ulps(got: f64, wanted: f64) -> f64 {
    (got - wanted).abs() / (wanted.abs().next_up() - wanted.abs())
}

#[test]
fn each_function_is_within_its_bound_of_mpmath() {
    for name in ["erf", "erfc", "norm_pdf", "norm_cdf", "inv_norm_cdf", "sigmoid", "softplus(width=0.05)"] {
        let op = registry::unary(&format!("math::{}", name.split('(').next().unwrap())).unwrap();
        let pricers: Vec<_> = pricers(applied::PAYOFF, &One { x: 0.5, op: op.clone() }).collect();
        for [x, value, slope, _] in reference(name) {
            let bound = 8.0 + if name.starts_with("softplus") { (-x / 0.05).max(0.0) } else { 0.0 };
            let on_paths = pricers.iter().map(|pricer| {
                let risk = pricer
                    .run(&One { x, op: op.clone() }, Run::draws(&Draws::new(&[1.0], 1).unwrap()))
                    .unwrap();
                (risk.value.mean, (risk.greeks.x.mean,))
            });
            for (got, (derivative,)) in on_paths.chain([op.adjoint(x, 1.0).unwrap()]) {
                assert!(ulps(got, value) <= bound, "{name}({x}) is {} ulp off", ulps(got, value));
                assert!((derivative - slope).abs() <= 1e-12 * slope.abs(), "{name}'({x}) is {derivative}");
            }
        }
    }
}

#[payoff]
fn unit_ramp(m: &Point, rng: &mut Rng) -> f64 {
    aad::math::softplus(m.x * rng.normal(), 1.0) + aad::math::sigmoid(m.y)
}

#[test]
fn softplus_has_no_hidden_tie_and_does_not_overflow() {
    assert_risk(unit_ramp::PAYOFF, &at(800.0, -800.0), 800.0, [1.0, 0.0]);
    let pricer = Pricer::builder(unit_ramp::PAYOFF).second_order(&["x"]).build(&at(0.0, 40.0)).unwrap();
    let risk = pricer.run(&at(0.0, 40.0), ones()).unwrap();
    assert_close(&[risk.greeks.x.mean, risk.second("x", "x").unwrap().mean], &[0.5, 0.25], 1e-15);
    assert!(ulps(risk.greeks.y.mean, 4.248354255291589e-18) <= 8.0 && risk.jumps().is_empty(), "{risk}");
}

#[test]
fn the_smooth_functions_stay_within_their_distance_of_the_sharp_ones() {
    let width = 0.25;
    for x in (-60..=60).map(|k| f64::from(k) / 20.0) {
        let (decay, sharp) = (|distance: f64| (-distance.abs() / width).exp(), f64::from(x > 0.0));
        assert!((ramp(x, width) - x.max(0.0)).abs() <= width * decay(x).min(2.0_f64.ln()) + 1e-15, "{x}");
        assert!(
            (step(x, width) - sharp).abs() <= decay(x).min(0.5) && gt(x, 0.0, width) == step(x, width),
            "{x}"
        );
        assert!(
            (between(x, -1.0, 1.0, width) - f64::from(x.abs() < 1.0)).abs() <= 2.0 * decay(x.abs() - 1.0),
            "{x}"
        );
        assert_close(&[ramp::adjoint(x, width, 1.0).1.0], &[step(x, width)], 1e-15);
    }
}

#[payoff]
fn curve(m: &Point, rng: &mut Rng) -> f64 {
    interpolate(&[0.0, 1.0, m.y, 5.0], &[0.1, 0.7, 2.7, 0.3], m.x * rng.normal())
}

#[test]
fn interpolation_is_linear_inside_exact_at_knots_and_flat_beyond() {
    assert_risk(curve::PAYOFF, &at(2.0, 3.0), 1.7, [1.0, -0.5]);
    assert_risk(curve::PAYOFF, &at(-4.0, 3.0), 0.1, [0.0, 0.0]);
    assert_risk(curve::PAYOFF, &at(9.0, 3.0), 0.3, [0.0, 0.0]);
    let (xs, ys) = (vec![0.0, 0.3, 1.1], vec![0.1, 0.7, 0.3]);
    assert_eq!([0.0, 0.3, 1.1, f64::INFINITY].map(|x| interpolate(&xs, &ys, x)), [0.1, 0.7, 0.3, 0.3]);
    assert_eq!(interpolate::adjoint(&xs[..1], &ys[..1], 4.0, 2.0), (0.1, (vec![0.0], vec![2.0], 0.0)));
    assert_fails(interpolate::try_adjoint(&xs, &ys[..2], 0.0, 1.0), &["3 knots but 2 values"]);
    let risk = Pricer::new(curve::PAYOFF, &at(2.0, 3.0)).unwrap().run(&at(2.0, 3.0), Run::paths(64)).unwrap();
    assert!(risk.jumps().is_empty(), "{risk}");
}

#[payoff]
fn no_width(m: &Point) -> f64 {
    ramp(m.x, 0.0)
}

#[test]
fn a_fault_inside_the_library_is_reported_at_the_callers_line() {
    let unsorted = Pricer::new(curve::PAYOFF, &at(2.0, 3.0)).unwrap().run(&at(2.0, 7.0), ones());
    assert_fails(unsorted, &["library.rs", "must strictly ascend"]);
    assert_fails(Pricer::new(no_width::PAYOFF, &at(0.0, 0.0)), &["library.rs", "`width` of `ramp`"]);
}
