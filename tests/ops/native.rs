//! Ops that are not traced.

use aad::math::{norm_cdf, norm_pdf};
use aad::prelude::*;
use aad::{ErrorKind, registry};

use crate::{Point, assert_close, assert_fails, assert_risk, at, ones, pricers, reference};

#[custom_op(native, f32 = cot_f32, cuda = "1 / tan(x)", cuda_f32 = "1 / tanf(x)", pullback = cot_pullback)]
fn cot(x: f64) -> f64 {
    libm::tan(x).recip()
}

fn cot_f32(x: f32) -> f32 {
    libm::tanf(x).recip()
}

#[differentiable]
fn cot_pullback(_x: f64, output: f64, seed: f64) -> (f64,) {
    (-seed * (1.0 + output * output),)
}

/// Its rule has no twin.
#[custom_op(native, pullback = coth_pullback)]
fn coth(x: f64) -> f64 {
    libm::tanh(x).recip()
}

fn coth_pullback(x: f64, _output: f64, seed: f64) -> (f64,) {
    (-seed / libm::sinh(x).powi(2),)
}

#[payoff]
fn cotangents(m: &Point, rng: &mut Rng) -> f64 {
    let one = rng.normal();
    cot(m.x * one) + coth(m.y * one)
}

#[payoff]
fn cotangents_ahead(m: &Point, rng: &mut Rng) -> f64 {
    (cot(m.x) + coth(m.y)) * rng.normal()
}

#[payoff]
fn cotangent(m: &Point, rng: &mut Rng) -> f64 {
    cot(m.x * rng.normal())
}

#[test]
fn cot_and_coth_match_mpmath_on_every_back_end() {
    for ([x, a, da, second], [y, b, db, _]) in reference("cot").into_iter().zip(reference("coth")) {
        assert_risk(cotangents::PAYOFF, &at(x, y), a + b, [da, db]);
        assert_risk(cotangents_ahead::PAYOFF, &at(x, y), a + b, [da, db]);
        assert_close(&[cot::adjoint(x, 1.0).1.0, coth::adjoint(y, 1.0).1.0], &[da, db], 1e-14);
        let pricer = Pricer::builder(cotangent::PAYOFF).second_order(&["x"]).build(&at(x, y)).unwrap();
        assert_close(
            &[pricer.run(&at(x, y), ones()).unwrap().second("x", "x").unwrap().mean],
            &[second],
            1e-12,
        );
    }
    let second = Pricer::builder(cotangents::PAYOFF).second_order(&["y"]).build(&at(1.0, 1.0));
    assert_fails(second, &["coth::pullback", "#[differentiable]"]);
}

#[test]
fn cot_of_1_is_right_in_both_precisions_and_is_one_call() {
    let op = registry::op("cot").unwrap();
    let single: f32 = op.call(&[1.0_f32.into()]).unwrap()[0].to_scalar().unwrap();
    assert_eq!((format!("{single:.6}"), format!("{:.6}", cot(1.0))), ("0.642093".into(), "0.642093".into()));
    let ir = Pricer::new(cotangent::PAYOFF, &at(1.0, 0.0)).unwrap().ir();
    let graph = ir.split("\n\n").next().unwrap();
    assert!(graph.matches("call cot").count() == 1 && !graph.contains("tan "), "{ir}");
}

/// Its legs differ, so that a result shows which one ran.
#[custom_op(native, f32 = bits_of_single, cuda = "64", cuda_f32 = "32")]
fn bits(_x: f64) -> f64 {
    64.0
}

fn bits_of_single(_x: f32) -> f32 {
    32.0
}

#[payoff]
fn bits_on_a_path(m: &Point, rng: &mut Rng) -> f64 {
    m.x * bits(rng.normal())
}

#[test]
fn each_precision_runs_its_own_leg() {
    for backend in Backend::available() {
        for (precision, want) in [(Precision::F64, 64.0), (Precision::F32, 32.0)] {
            let builder = Pricer::builder(bits_on_a_path::PAYOFF).backend(backend).precision(precision);
            let risk = builder.build(&at(1.0, 0.0)).unwrap().run(&at(1.0, 0.0), ones()).unwrap();
            assert_eq!(risk.value.mean, want, "{backend:?}");
        }
    }
}

#[test]
fn a_sweep_measures_the_error_in_ulps() {
    let (op, exact) = (registry::unary("cot").unwrap(), |x: f64| x.cos() / x.sin());
    let (double, single) =
        (op.sweep(0.5..=1.5, 101, exact).unwrap(), op.sweep_f32(0.5..=1.5, 101, exact).unwrap());
    assert!(
        double.worst().ulps <= 3.0 && (0.1..=2.0).contains(&single.worst().ulps),
        "{double:?} {single:?}"
    );
    let middle = double.points[50];
    assert_close(&[middle.x, middle.value, middle.slope], &reference("cot")[1][..3], 1e-15);
    let off = op.sweep(0.5..=1.5, 3, |x| f64::from_bits(cot(x).to_bits() + 7)).unwrap();
    assert!(off.points.iter().all(|point| point.ulps == 7.0), "{off:?}");
    assert_fails(op.sweep(0.0..=1.0, 1, exact), &["1 points"]);
    assert_fails(registry::unary("coth").unwrap().sweep_f32(1.0..=2.0, 2, exact), &["must hold `f64`"]);
}

#[differentiable]
fn call_and_vega(forward: f64, vol: f64) -> (f64, f64) {
    let d1 = (forward / 100.0).ln() / vol + 0.5 * vol;
    (forward * norm_cdf(d1) - 100.0 * norm_cdf(d1 - vol), forward * norm_pdf(d1))
}

#[custom_op(native, pullback = implied_vol_pullback)]
fn implied_vol(price: f64, forward: f64) -> f64 {
    let mut vol = 0.5;
    loop {
        let (guess, vega) = call_and_vega(forward, vol);
        let step = (guess - price) / vega;
        vol -= step;
        if step.abs() < 1e-12 {
            return vol;
        }
    }
}

#[differentiable]
fn implied_vol_pullback(_price: f64, forward: f64, vol: f64, seed: f64) -> (f64, f64) {
    let (delta, vega) = (norm_cdf((forward / 100.0).ln() / vol + 0.5 * vol), call_and_vega(forward, vol).1);
    (seed / vega, -seed * delta / vega)
}

#[payoff]
fn mean_vol(m: &Point, rng: &mut Rng) -> f64 {
    implied_vol(m.x + 0.5 * rng.normal(), m.y)
}

#[test]
fn a_solver_with_an_implicit_rule_gives_one_over_vega_in_a_simulation() {
    let (market, run) = (at(8.0, 100.0), Run::paths(300).seed(5));
    for pricer in pricers(mean_vol::PAYOFF, &market) {
        let one_over_vega = |path| {
            let vol = mean_vol(&market, &mut Rng::from_draws(&pricer.draws_of(&market, &run, path).unwrap()));
            call_and_vega(market.y, vol).1.recip()
        };
        let wanted = (0..300).map(one_over_vega).sum::<f64>() / 300.0;
        assert_close(&[pricer.run(&market, run.clone()).unwrap().greeks.x.mean], &[wanted], 1e-14);
        pricer.verify(&market).unwrap();
    }
    implied_vol::check_rules(8.0, 103.0).unwrap();
}

#[custom_op(native)]
fn digits(x: f64) -> f64 {
    assert!(x >= 0.0, "{x} has a sign");
    format!("{x:.0}").len() as f64
}

#[payoff]
fn beside(m: &Point, rng: &mut Rng) -> f64 {
    let z = rng.normal();
    m.x * digits(100.0 * z) + if digits(m.y * z.abs()) > 1.0 { m.y } else { digits(-1.0) }
}

#[payoff]
fn through(m: &Point, rng: &mut Rng) -> f64 {
    digits(m.x * rng.normal())
}

#[test]
fn an_op_with_no_rule_is_refused_only_where_a_derivative_must_pass() {
    assert_risk(beside::PAYOFF, &at(2.0, 50.0), 56.0, [3.0, 1.0]);
    assert_fails(Pricer::new(through::PAYOFF, &at(1.0, 0.0)), &["`digits`", "no rule", "native.rs"]);
    assert_fails(digits::try_adjoint(1.0, 1.0), &["`digits`", "no rule"]);
}

#[test]
fn a_panic_is_an_error_that_names_the_path() {
    let (market, draws) = (at(2.0, 50.0), Draws::new(&[1.0, 2.0, -3.0, 1.0], 1).unwrap());
    for pricer in pricers(beside::PAYOFF, &market) {
        let error = assert_fails(
            pricer.run(&market, Run::draws(&draws)),
            &["`digits` panicked: -300 has a sign", "native.rs"],
        );
        assert_eq!((error.kind(), error.path()), (ErrorKind::Panic, Some(2)));
    }
}

#[custom_op(native, shape = same_length, pullback = sorted_pullback)]
fn sorted(xs: &[f64], #[attr(default = "up")] order: &str) -> Vec<f64> {
    let mut xs = xs.to_vec();
    xs.sort_by(|a, b| if order == "up" { a.total_cmp(b) } else { b.total_cmp(a) });
    xs
}

fn same_length(xs: aad::ops::Shape<'_>, _order: &str) -> Result<Vec<usize>, String> {
    Ok(xs.to_vec())
}

fn sorted_pullback(xs: &[f64], _order: &str, output: Vec<f64>, seed: Vec<f64>) -> (Vec<f64>,) {
    (xs.iter().map(|x| seed[output.iter().position(|y| y == x).unwrap()]).collect(),)
}

#[payoff]
fn ranked(m: &Point, rng: &mut Rng) -> f64 {
    let best_first = sorted(&[m.x * rng.normal(), m.y, 3.0], "down");
    best_first[0] + 10.0 * best_first[2]
}

#[test]
fn a_native_op_takes_slices_and_texts() {
    assert_risk(ranked::PAYOFF, &at(1.0, 5.0), 15.0, [10.0, 1.0]);
    assert!(Pricer::new(ranked::PAYOFF, &at(1.0, 5.0)).unwrap().ir().contains("sorted[3, \"down\"]"));
    let outputs = registry::op("sorted").unwrap().call(&[[2.0, 1.0].into()]).unwrap();
    assert_eq!(outputs[0].to_vec::<f64>().unwrap(), [1.0, 2.0]);
}
