//! A rule holds in both modes, under every pass and at any depth.

use std::sync::Mutex;

use aad::ops::Batch;
use aad::prelude::*;
use aad::{ErrorKind, registry};

use crate::{Point, assert_close, assert_fails, assert_risk, at, ones, pricers};

#[custom_op(pullback = straight_through)]
pub fn quantise(x: f64) -> f64 {
    x.round()
}

#[differentiable]
fn straight_through(_x: f64, _output: f64, seed: f64) -> (f64,) {
    (seed,)
}

#[custom_op(pushforward = straight_ahead)]
fn quantise_forward(x: f64) -> f64 {
    x.round()
}

#[differentiable]
fn straight_ahead(x: f64, tangent: f64) -> (f64, f64) {
    (quantise_forward(x), tangent)
}

#[custom_op]
fn wrapped(x: f64) -> f64 {
    quantise(x) * x
}

#[payoff]
fn ahead_of_paths(m: &Point, rng: &mut Rng) -> f64 {
    quantise(m.x) * m.x * rng.normal()
}

#[payoff]
fn on_paths(m: &Point, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    quantise_forward(x) * x
}

#[payoff]
fn buried(m: &Point, rng: &mut Rng) -> f64 {
    let (x, mut sum) = (m.x * rng.normal(), 0.0);
    for _ in 0..8 {
        sum += if x > 0.0 { wrapped(x) } else { quantise(x.ln()) };
    }
    sum / 8.0
}

#[test]
fn a_rule_is_never_lost() {
    let market = at(2.25, 0.0);
    for payoff in [ahead_of_paths::PAYOFF, on_paths::PAYOFF, buried::PAYOFF] {
        assert_risk(payoff, &market, 4.5, [4.25, 0.0]);
    }
    for payoff in [ahead_of_paths::PAYOFF, on_paths::PAYOFF] {
        let risk = Pricer::builder(payoff)
            .second_order(&["x"])
            .build(&market)
            .unwrap()
            .run(&market, ones())
            .unwrap();
        assert_eq!((risk.second("x", "x").unwrap().mean, risk.jumps().len()), (2.0, 0));
    }
    assert_eq!((quantise(2.25), quantise_forward::adjoint(2.25, 3.0)), (2.0, (2.0, (3.0,))));
}

#[custom_op(pullback = root_pullback)]
fn root(a: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0 + a);
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        (low, high) = if middle * middle < a { (middle, high) } else { (low, middle) };
    }
    high
}

#[differentiable]
fn root_pullback(a: f64, output: f64, seed: f64) -> (f64,) {
    assert!(a < 100.0, "{a} is beyond the rule");
    (seed / (2.0 * output),)
}

#[payoff]
fn solved(m: &Point, rng: &mut Rng) -> f64 {
    root(m.x * rng.normal()) * m.y
}

#[payoff]
fn squared_residual(m: &Point) -> f64 {
    (root(m.x) - 2.0).powi(2)
}

#[test]
fn an_implicit_rule_gives_a_solvers_derivatives_to_second_order() {
    let market = at(4.0, 1.0);
    assert_risk(solved::PAYOFF, &market, 2.0, [0.25, 2.0]);
    let second = |payoff: aad::Payoff<Point, f64>| {
        let pricer = Pricer::builder(payoff).second_order(&["x"]).build(&market).unwrap();
        pricer.run(&market, ones()).unwrap().second("x", "x").unwrap().mean
    };
    // The second has a zero seed at the op, whose own slope must not be lost.
    assert_close(&[second(solved::PAYOFF), second(squared_residual::PAYOFF)], &[-1.0 / 32.0, 0.125], 1e-12);
}

#[test]
fn a_panic_in_a_traced_rule_fails_the_greeks_but_not_the_value() {
    for pricer in pricers(solved::PAYOFF, &at(4.0, 1.0)) {
        assert_fails(pricer.run(&at(400.0, 1.0), ones()), &["400.0 is beyond the rule", "rules.rs"]);
        assert_close(&[pricer.run(&at(400.0, 1.0), ones().value_only()).unwrap().value.mean], &[20.0], 1e-12);
    }
}

#[custom_op(pullback = log_pullback)]
fn log(x: f64) -> f64 {
    x.ln()
}

#[differentiable]
fn log_pullback(x: f64, _output: f64, seed: f64) -> (f64,) {
    (seed / x,)
}

#[payoff]
fn dropped(m: &Point, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    log(x).max(-50.0) + if x > 0.0 { log(x) } else { m.y }
}

#[test]
fn a_zero_seed_contributes_nothing_whatever_the_rule_makes_of_it() {
    assert_risk(dropped::PAYOFF, &at(0.0, 3.0), -47.0, [0.0, 1.0]);
}

/// Its two rules disagree with each other and with the body, to show which is used.
#[custom_op(pullback = doubled, pushforward = tripled)]
fn both(x: f64) -> f64 {
    x
}

#[differentiable]
fn doubled(_x: f64, _output: f64, seed: f64) -> (f64,) {
    (2.0 * seed,)
}

#[differentiable]
fn tripled(x: f64, tangent: f64) -> (f64, f64) {
    (x, 3.0 * tangent)
}

#[payoff]
fn two_outputs(m: &Point, rng: &mut Rng) -> [f64; 2] {
    [both(m.x * rng.normal()), m.x * m.y]
}

#[test]
fn each_mode_uses_its_own_rule() {
    let market = at(5.0, 7.0);
    let pricer = Pricer::new(two_outputs::PAYOFF, &market).unwrap();
    assert_eq!(pricer.run(&market, ones()).unwrap()[0].greeks.x.mean, 2.0);
    let forward = pricer.forward().unwrap();
    let outputs = forward.run(&market, &[1.0, 10.0], ones()).unwrap();
    assert_eq!(outputs.iter().map(|output| output.derivative.mean).collect::<Vec<_>>(), [3.0, 57.0]);
    assert!(outputs[0].paths() == 3 && outputs[0].to_string().contains("every path gave the same value"));
    assert_fails(forward.run(&market, &[1.0], ones()), &["2 inputs", "1 entries"]);
    assert_fails(forward.run(&market, &[1.0, f64::NAN], ones()), &["NaN for `y`"]);
}

#[payoff]
fn digital(m: &Point, rng: &mut Rng) -> f64 {
    if m.x + rng.normal() > m.y { 1.0 } else { 0.0 }
}

#[test]
fn forward_mode_reports_jumps_and_follows_their_smoothing() {
    let (market, run) = (at(0.0, 0.0), Run::paths(4096));
    let along = |pricer: &Pricer<Point>| {
        pricer.forward().unwrap().run(&market, &[1.0, 0.0], run.clone()).unwrap().remove(0)
    };
    let pathwise = along(&Pricer::new(digital::PAYOFF, &market).unwrap());
    assert!(pathwise.jumps().len() == 1 && pathwise.to_string().contains("warning"), "{pathwise}");
    let smoothed = Pricer::builder(digital::PAYOFF).smooth_jumps().build(&market).unwrap();
    let delta = smoothed.run(&market, run.clone()).unwrap().greeks.x.mean;
    assert_close(&[along(&smoothed).derivative.mean], &[delta], 1e-12);
    assert!(delta > 0.3 && along(&smoothed).jumps().is_empty());
}

#[custom_op(pullback = split_pullback)]
fn split(pair: [f64; 2], shift: usize) -> (usize, [f64; 2]) {
    (pair[0] as usize + shift, [pair[0] * pair[1], pair[0] - pair[1]])
}

#[differentiable]
fn split_pullback(
    pair: [f64; 2],
    _shift: usize,
    _output: (usize, [f64; 2]),
    seed: (usize, [f64; 2]),
) -> ([f64; 2], usize) {
    let [product, difference] = seed.1;
    ([product * pair[1] + difference, product * pair[0] - difference], 0)
}

#[payoff]
fn several(m: &Point, rng: &mut Rng) -> f64 {
    let (count, [product, difference]) = split([m.x * rng.normal(), m.y], 1);
    count as f64 * product + 10.0 * difference
}

#[test]
fn a_rule_takes_several_inputs_and_outputs_of_mixed_types() {
    assert_risk(several::PAYOFF, &at(2.5, 4.0), 15.0, [22.0, -2.5]);
    split::check_rules([2.5, 4.0], 1).unwrap();
}

#[custom_op(pullback = scaled_pullback)]
pub fn scaled(x: f64, #[attr] factor: f64) -> f64 {
    x * factor
}

#[differentiable]
fn scaled_pullback(_x: f64, factor: f64, _output: f64, seed: f64) -> (f64,) {
    (seed * factor,)
}

#[payoff]
fn input_as_attribute(m: &Point, rng: &mut Rng) -> f64 {
    scaled(m.x * rng.normal(), m.y)
}

#[payoff]
fn draw_as_attribute(m: &Point, rng: &mut Rng) -> f64 {
    scaled(m.x, 3.0 * rng.normal())
}

#[test]
fn a_rules_attribute_may_not_depend_on_an_input() {
    let error = assert_fails(
        Pricer::new(input_as_attribute::PAYOFF, &at(1.0, 2.0)),
        &["`factor` of `scaled`", "rules.rs"],
    );
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_risk(draw_as_attribute::PAYOFF, &at(2.0, 0.0), 6.0, [3.0, 0.0]);
}

static BATCHES: Mutex<Vec<(bool, bool, usize)>> = Mutex::new(Vec::new());

#[custom_op(batch = power_batch)]
fn power(base: f64, exponent: f64, #[attr] scale: f64) -> f64 {
    scale * base.powf(exponent)
}

fn power_batch(base: Batch<f64>, exponent: Batch<f64>, scale: f64, out: &mut [f64]) {
    let varies = |batch| matches!(batch, Batch::PerPath(_));
    BATCHES.lock().unwrap().push((varies(base), varies(exponent), out.len()));
    for (path, out) in out.iter_mut().enumerate() {
        assert!(base.get(path) > 0.0, "the rule was given a path that does not reach the op");
        *out = power(base.get(path), exponent.get(path), scale);
    }
}

#[payoff]
fn batched(m: &Point, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    if x > 0.0 { power(x, m.y, 2.0) } else { 0.0 }
}

#[test]
fn a_batch_rule_gives_the_value_on_live_paths_and_the_body_the_derivatives() {
    let market = at(2.0, 3.0);
    let draws = Draws::new(&[1.0, -1.0].repeat(4), 1).unwrap();
    for pricer in pricers(batched::PAYOFF, &market) {
        // The first run finds that it needs guards against the NaN in the other arm, and starts again.
        pricer.run(&market, Run::draws(&draws)).unwrap();
        BATCHES.lock().unwrap().clear();
        let risk = pricer.run(&market, Run::draws(&draws)).unwrap();
        assert_eq!(*BATCHES.lock().unwrap(), [(true, false, 4)]);
        assert_close(
            &[risk.value.mean, risk.greeks.x.mean, risk.greeks.y.mean],
            &[8.0, 12.0, 8.0 * 2.0_f64.ln()],
            1e-12,
        );
    }
    BATCHES.lock().unwrap().clear();
    assert_eq!((power(2.0, 3.0, 2.0), BATCHES.lock().unwrap().len()), (16.0, 0));
    power::check_rules(2.0, 3.0, 2.0).unwrap();
}

#[custom_op(pullback = wrong_in_b)]
fn product(a: f64, b: f64) -> f64 {
    a * b.abs()
}

fn wrong_in_b(a: f64, b: f64, _output: f64, seed: f64) -> (f64, f64) {
    (seed * b.abs(), seed * a)
}

#[custom_op(pullback = ignores_the_seed, batch = off_when_same)]
fn square(x: f64) -> f64 {
    x * x
}

fn ignores_the_seed(x: f64, _output: f64, _seed: f64) -> (f64,) {
    (2.0 * x,)
}

fn off_when_same(x: Batch<f64>, out: &mut [f64]) {
    if let Batch::PerPath(xs) = x {
        out.iter_mut().zip(xs).for_each(|(out, x)| *out = x * x + 1.0);
    }
}

#[test]
fn check_rules_names_the_rule_the_input_and_the_point() {
    let op = registry::op("rules::product").unwrap();
    op.check_rules(&[3.0.into(), [2.0, 1e-9, 0.0].into()]).unwrap();
    let wrong = op.check_rules(&[3.0.into(), [2.0, -2.0].into()]);
    assert_fails(wrong, &["at a = 3.0, b = -2.0", "the pullback of `product`", "slope 3.0 in `b`"]);
    assert_fails(both::check_rules(1.0), &["pullback of `both`"]);
    assert_fails(quantise_forward::check_rules(2.25), &["pushforward", "slope 1.0 in `x`", "gives 0.0"]);
    assert_fails(square::check_rules(3.0), &["pullback of `square`"]);
    assert_fails(square::check_rules(0.0), &["batch rule of `square` gives 1.0", "body gives 0.0"]);
    root::check_rules(4.0).unwrap();
}
