//! Ops by name, and ops that are made at run time.

use std::sync::Mutex;

use aad::prelude::*;
use aad::registry::{self, BinaryOp, NaryOp, UnaryOp};
use aad::{ErrorKind, Real};

use crate::{One, applied, assert_close, assert_fails, ones, pricers};

mod equity {
    #[aad::custom_op]
    pub fn haircut(x: f64) -> f64 {
        0.8 * x
    }
}

mod credit {
    #[aad::custom_op]
    pub fn haircut(x: f64) -> f64 {
        0.5 * x
    }
}

#[test]
fn the_built_in_ops_are_there_from_the_start() {
    let at = |name, x: f64| registry::unary(name).unwrap().apply(x);
    let got = [
        at("relu", -1.0),
        at("softplus", 0.0),
        at("sigmoid", 0.0),
        at("norm_cdf", 0.0),
        at("normCdf", 0.0),
        at("math::erf", 0.0),
    ];
    assert_eq!(got, [0.0, 0.05 * 2.0_f64.ln(), 0.5, 0.5, 0.5, 0.0]);
    let names = registry::names();
    assert!(
        ["relu", "normCdf", "softclamp", "aad::smooth::ramp"]
            .iter()
            .all(|&name| names.contains(&name.to_owned()))
    );
    assert!(names.iter().all(|name| registry::op(name).is_ok() || name.ends_with("dot")), "{names:?}");
}

#[test]
fn an_unknown_name_lists_the_known_ones_and_suggests_the_nearest() {
    let error = assert_fails(
        registry::unary("sofclamp"),
        &["`sofclamp`", "did you mean `softclamp`", "relu", "sigmoid"],
    );
    assert_eq!(error.kind(), ErrorKind::OpName);
    assert_fails(registry::op("dot"), &["generic over a length"]);
}

#[test]
fn a_shared_name_needs_its_module() {
    assert_fails(registry::op("haircut"), &["registry::credit::haircut", "registry::equity::haircut"]);
    for name in ["credit::haircut", "ops::registry::credit::haircut", "crate::registry::credit::haircut"] {
        assert_eq!(registry::unary(name).unwrap().apply(10.0), credit::haircut(10.0));
    }
    assert_eq!(registry::unary("equity::haircut").unwrap().apply(10.0), equity::haircut(10.0));
}

#[test]
fn a_name_goes_to_one_of_the_threads_that_want_it() {
    let register = || registry::register_unary("contested", |x| x).is_ok();
    let winners = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(register)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(winners.iter().filter(|&&has_won| has_won).count(), 1);
    for taken in ["contested", "relu", "softclamp", "haircut"] {
        assert_fails(registry::register_unary(taken, |x| x), &[taken, "is taken"]);
    }
    assert_fails(registry::register_unary("a::b", |x| x), &["`::`"]);
}

#[derive(Inputs, Clone)]
struct Book {
    x: f64,
    y: f64,
    unary: UnaryOp,
    binary: BinaryOp,
    #[aad(fixed)]
    nary: NaryOp,
}

#[payoff]
fn booked(m: &Book, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    m.unary.apply(x) + m.binary.apply(x, m.y) + m.nary.apply(&[x, m.y, 2.0])
}

#[test]
fn closures_of_any_arity_run_plain_and_on_every_back_end() {
    registry::register_unary("house_kink", |x: Real| x.max(0.0) * x).unwrap();
    let kink = registry::unary("house_kink").unwrap();
    let unary = kink.clone();
    registry::register_binary("guarded", move |a, b| Real::select(a.gt(b), (a - b).sqrt(), kink.apply(b)))
        .unwrap();
    registry::register_nary("all_times", 3, |xs| xs.iter().product()).unwrap();
    let (binary, nary) = (registry::binary("guarded").unwrap(), registry::nary("all_times").unwrap());
    let book = Book { x: 3.0, y: 5.0, unary, binary, nary };
    assert_eq!(booked(&book, &mut Rng::from_draws(&[1.0])), 64.0);
    for pricer in pricers(booked::PAYOFF, &book) {
        let risk = pricer.run(&book, ones()).unwrap();
        assert_close(&[risk.value.mean, risk.greeks.x.mean, risk.greeks.y.mean], &[64.0, 16.0, 16.0], 1e-15);
    }
    assert_eq!(book.binary.adjoint(5.0, 1.0, 1.0).unwrap(), (2.0, (0.25, -0.25)));
    assert_fails(registry::unary("guarded"), &["takes 2 inputs, not 1"]);
}

#[test]
fn a_run_time_op_takes_rules() {
    registry::define("stairs", 1, |x| x[0].floor())
        .pullback(|x, output, seed| vec![seed * (x[0] + output)])
        .pushforward(|x, tangents| (x[0].floor(), 7.0 * tangents[0]))
        .batch(|x, out| out.iter_mut().enumerate().for_each(|(path, out)| *out = x[0].get(path).floor()))
        .register()
        .unwrap();
    let market = One { x: 2.5, op: registry::unary("stairs").unwrap() };
    for pricer in pricers(applied::PAYOFF, &market) {
        let risk = pricer.run(&market, ones()).unwrap();
        let forward = pricer.forward().unwrap().run(&market, &[1.0], ones()).unwrap();
        assert_eq!((risk.value.mean, risk.greeks.x.mean, forward[0].derivative.mean), (2.0, 4.5, 7.0));
    }
    assert_fails(market.op.op().check_rules(&[2.5.into()]), &["pullback of `stairs`", "4.5"]);

    registry::define("miscounted", 1, |x| x[0]).pullback(|_, _, seed| vec![seed; 2]).register().unwrap();
    let market = One { x: 2.5, op: registry::unary("miscounted").unwrap() };
    assert_fails(Pricer::new(applied::PAYOFF, &market), &["2 adjoints for 1 inputs"]);
}

#[test]
fn a_real_that_is_kept_past_its_recording_is_an_error() {
    static KEPT: Mutex<Option<Real>> = Mutex::new(None);
    let hoard = |x| {
        let kept = *KEPT.lock().unwrap().get_or_insert(x);
        kept + x
    };
    registry::register_unary("hoard", hoard).unwrap();
    let market = One { x: 1.0, op: registry::unary("hoard").unwrap() };
    let build = || Pricer::builder(applied::PAYOFF).unchecked().build(&market);
    build().unwrap();
    assert_fails(build(), &["kept from an earlier recording"]);
}
