//! An op that is made of others leaves no trace.

use aad::prelude::*;
use aad::registry::{self, UnaryOp};
use aad::smooth::ramp;

use crate::{Point, assert_close, assert_fails, assert_risk, at, pricers, reference};

#[custom_op]
pub fn softclamp(x: f64, #[attr(default = 0.05, check = width > 0.0)] width: f64) -> f64 {
    ramp(x + 1.0, width) - ramp(x - 1.0, width) - 1.0
}

#[derive(Inputs, Clone)]
struct Chosen {
    x: f64,
    op: UnaryOp,
}

#[payoff]
fn chosen(m: &Chosen, rng: &mut Rng) -> f64 {
    m.op.apply(m.x * rng.normal())
}

#[payoff]
fn direct(m: &Chosen, rng: &mut Rng) -> f64 {
    softclamp(m.x * rng.normal(), 0.05)
}

#[payoff]
fn looked_up(m: &Chosen, rng: &mut Rng) -> f64 {
    registry::unary("softclamp").unwrap().apply(m.x * rng.normal())
}

#[payoff]
fn by_hand(m: &Chosen, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    ramp(x + 1.0, 0.05) - ramp(x - 1.0, 0.05) - 1.0
}

#[test]
fn softclamp_is_the_same_from_its_adjoint_the_registry_and_every_back_end() {
    let printed = [
        (0.05, -2.0, -1.0, 0.0),
        (0.05, -1.0, -0.965343, 0.5),
        (0.05, -0.3, -0.3, 0.999999),
        (0.05, 0.0, 0.0, 1.0),
        (0.05, 1.0, 0.965343, 0.5),
        (0.05, 2.0, 1.0, 0.0),
        (0.5, 1.0, 0.662501, 0.482014),
    ];
    for (width, x, value, slope) in printed {
        let (got, (dx,)) = softclamp::adjoint(x, width, 1.0);
        assert_close(&[got, dx], &[value, slope], 5e-7);
    }
    for width in [0.05, 0.5] {
        let op = registry::unary("softclamp").unwrap().with("width", width).unwrap();
        let pricers: Vec<_> = pricers(chosen::PAYOFF, &Chosen { x: 0.0, op: op.clone() }).collect();
        for [x, value, slope, _] in reference(&format!("softclamp(width={width})")) {
            let ((a, (da,)), (b, (db,))) = (softclamp::adjoint(x, width, 1.0), op.adjoint(x, 1.0).unwrap());
            assert_close(&[a, b, op.apply(x), da, db], &[value, value, value, slope, slope], 1e-14);
            for pricer in &pricers {
                let risk = pricer.run(&Chosen { x, op: op.clone() }, crate::ones()).unwrap();
                assert_close(&[risk.value.mean, risk.greeks.x.mean], &[value, slope], 1e-14);
            }
        }
    }
}

#[test]
fn called_directly_by_name_or_typed_out_it_has_the_same_nodes_and_bits() {
    let market = Chosen { x: 1.3, op: registry::unary("softclamp").unwrap() };
    let [first, rest @ ..] =
        [by_hand::PAYOFF, direct::PAYOFF, chosen::PAYOFF, looked_up::PAYOFF].map(|payoff| {
            let pricer = Pricer::new(payoff, &market).unwrap();
            let risk = pricer.run(&market, Run::paths(1000)).unwrap();
            (pricer.nodes(), risk.value.mean.to_bits(), risk.greeks.x.mean.to_bits())
        });
    assert_eq!(rest, [first; 3]);
}

#[test]
fn another_op_in_the_market_is_another_shape() {
    let op = registry::unary("softclamp").unwrap();
    let pricer = Pricer::new(chosen::PAYOFF, &Chosen { x: 1.0, op: op.clone() }).unwrap();
    let run = |op| pricer.run(&Chosen { x: 1.0, op }, Run::paths(8));
    run(op.with("width", 0.05).unwrap()).unwrap();
    assert_fails(run(op.with("width", 0.5).unwrap()), &["`op`", "width: 0.5", "width: 0.05"]);
    assert_fails(run(registry::unary("relu").unwrap()), &["relu", "softclamp"]);
}

#[payoff]
fn wide(m: &Point, rng: &mut Rng) -> f64 {
    softclamp(m.x * rng.normal(), m.y)
}

#[test]
fn an_attribute_that_is_an_input_is_differentiated_through_the_body() {
    let by_width = |t: f64| t.exp().ln_1p() - t / (1.0 + (-t).exp());
    assert_risk(
        wide::PAYOFF,
        &at(1.0, 0.5),
        0.6625013736789322,
        [0.48201379003790845, by_width(4.0) - by_width(0.0)],
    );
}

#[test]
fn a_failed_check_is_an_error_wherever_the_attribute_comes_from() {
    let pricer = Pricer::new(wide::PAYOFF, &at(1.0, 0.5)).unwrap();
    let words = ["`width` of `softclamp`", "width > 0.0", "-0.5"];
    assert_fails(pricer.run(&at(1.0, -0.5), Run::paths(8)), &words);
    assert_fails(softclamp::try_adjoint(1.0, -0.5, 1.0), &words);
    assert_fails(registry::op("softclamp").unwrap().with("width", -0.5), &words);
}

#[payoff]
fn formula(m: &Point) -> f64 {
    assert!(m.y > 0.0, "y is {}", m.y);
    m.x * m.y.sqrt()
}

#[test]
fn a_formula_has_an_adjoint() {
    let (value, adjoints) = formula::adjoint(&at(3.0, 4.0), 2.0);
    assert_eq!((value, adjoints.x.mean, adjoints.y.mean), (6.0, 4.0, 1.5));
    assert_fails(formula::try_adjoint(&at(3.0, -4.0), 1.0), &["y is -4", "composed.rs"]);
}
