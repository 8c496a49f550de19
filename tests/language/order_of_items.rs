//! Code that stands above the items that it uses.
#![allow(non_snake_case, reason = "a function is named as in a formula")]

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
fn before_its_items(x: f64) -> f64 {
    let Pair { first, second } = Pair { first: x, second: 2.0 * x };
    let choice = if first > 0.0 { Either::Left(first) } else { Either::Left(second) };
    let Either::<f64>::Left(chosen) = choice else { return 0.0 };
    Phi(chosen) * Drift::rate(second) + x.doubled().value(0.5) + Cell::new(x).0 + later::Scale { by: x }.by
}

#[differentiable]
impl Doubled for f64 {
    fn doubled(&self) -> f64 {
        2.0 * self
    }
}

#[differentiable]
impl Valued<f64> for f64 {
    fn value(&self, time: f64) -> f64 {
        self * time
    }
}

cases! {
    fn items_may_follow_their_uses(m, rng) {
        before_its_items(m.x * rng.normal()) + valued(&m.y)
    }
}

#[differentiable]
fn valued<T>(item: &impl Valued<T>) -> T {
    item.value(3.0)
}

#[differentiable]
struct Pair<T> {
    first: T,
    second: T,
}

#[differentiable]
enum Either<T> {
    Left(T),
    #[allow(dead_code, reason = "it only makes the pattern refutable")]
    Right,
}

#[differentiable]
fn Phi(x: f64) -> f64 {
    x.tanh()
}

#[differentiable]
struct Drift;

#[differentiable]
impl Model for Drift {
    fn rate(x: f64) -> f64 {
        x.sin()
    }
}

#[differentiable]
trait Model {
    fn rate(x: f64) -> f64;
}

#[differentiable]
trait Doubled {
    fn doubled(&self) -> Self;
}

#[differentiable]
trait Valued<T> {
    fn value(&self, time: f64) -> T;
}

#[differentiable]
struct Cell(f64);

#[differentiable]
impl Cell {
    fn new(x: f64) -> Self {
        Self(x * x)
    }
}

#[differentiable]
mod later {
    pub struct Scale<T> {
        pub by: T,
    }
}
