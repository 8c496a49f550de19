//! Custom ops of every kind, on every back end.

mod adjoints;
mod asynchronous;
mod composed;
#[path = "../support/heap.rs"]
mod heap;
mod interface;
mod library;
mod native;
mod registry;
mod rules;
#[path = "../support/targets.rs"]
mod targets;

use aad::prelude::*;
use aad::{Error, Payoff};

use crate::targets::pricers;

/// Two inputs. Payoffs multiply them by a draw of 1, so that the op runs on paths and not ahead of them.
#[derive(Inputs, Clone)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Inputs, Clone)]
struct One {
    x: f64,
    op: aad::ops::UnaryOp,
}

#[payoff]
fn applied(m: &One, rng: &mut Rng) -> f64 {
    m.op.apply(m.x * rng.normal())
}

fn at(x: f64, y: f64) -> Point {
    Point { x, y }
}

fn ones() -> Run {
    Run::draws(&Draws::new(&[1.0; 3], 1).unwrap())
}

/// Asserts the value and the gradient on every back end, by reverse mode and by forward mode.
#[track_caller]
fn assert_risk(payoff: Payoff<Point, f64>, market: &Point, value: f64, gradient: [f64; 2]) {
    for pricer in pricers(payoff, market) {
        let risk = pricer.run(market, ones()).unwrap();
        let along = &pricer.forward().unwrap().run(market, &[2.0, -3.0], ones()).unwrap()[0];
        assert_close(&[risk.value.mean, along.value.mean], &[value; 2], 1e-12);
        assert_close(&risk.gradient(), &gradient, 1e-12);
        assert_close(&[along.derivative.mean], &[2.0 * gradient[0] - 3.0 * gradient[1]], 1e-12);
    }
}

/// Relative to the wanted number, or to 1 if that is greater.
#[track_caller]
fn assert_close(got: &[f64], wanted: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(got.len() == wanted.len() && got.iter().zip(wanted).all(is_close), "{got:?} is not {wanted:?}");
}

#[track_caller]
fn assert_fails<T>(result: Result<T, Error>, words: &[&str]) -> Error {
    let Err(error) = result else { panic!("there is no error that says {words:?}") };
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} is not in: {error}");
    error
}

/// Rows of `x`, `f(x)`, `f'(x)` and `f''(x)`, from mpmath.
fn reference(function: &str) -> Vec<[f64; 4]> {
    let table: serde_json::Value = serde_json::from_str(include_str!("../data/functions.json")).unwrap();
    serde_json::from_value(table[function].clone()).unwrap()
}
