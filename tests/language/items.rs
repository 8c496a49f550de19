//! The user's own structs, traits, operators and modules.

use std::ops::{Add, AddAssign, Index, Mul};

use aad::prelude::*;

use self::toolbox::payoffs::call as vanilla;
use crate::harness::{cases, check};

#[differentiable]
mod toolbox {
    pub const DAYS: f64 = 365.0;

    pub fn years(days: u32) -> f64 {
        days as f64 / DAYS
    }

    pub mod payoffs {
        pub fn call(s: f64, strike: f64) -> f64 {
            (s - strike).max(0.0)
        }
    }

    #[derive(Clone, Default)]
    pub struct Stats {
        count: usize,
        sum: f64,
        pub history: Vec<f64>,
    }

    impl Stats {
        const FLOOR: f64 = -0.5;

        pub fn starting_at(first: f64) -> Self {
            Self { count: 1, sum: first, ..Default::default() }
        }

        pub fn add(&mut self, x: f64) -> &mut Self {
            if x > Self::FLOOR {
                self.count += 1;
                self.sum += x;
            }
            self
        }

        pub fn remember(&mut self, x: f64) {
            self.history.push(x);
        }

        pub fn mean(&self) -> f64 {
            self.sum / self.count as f64
        }
    }

    impl std::fmt::Display for Stats {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{}", self.mean())
        }
    }
}

#[differentiable]
#[derive(Clone, Copy)]
struct Complex {
    re: f64,
    im: f64,
}

#[differentiable]
impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

#[differentiable]
impl AddAssign for Complex {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[differentiable]
impl Mul<Complex> for f64 {
    type Output = Complex;

    fn mul(self, z: Complex) -> Complex {
        Complex { re: self * z.re, im: self * z.im }
    }
}

#[differentiable]
impl From<f64> for Complex {
    fn from(re: f64) -> Self {
        Self { re, im: 0.0 }
    }
}

#[differentiable]
struct Table<'a> {
    cells: &'a [f64],
    width: usize,
}

#[differentiable]
impl Index<(usize, usize)> for Table<'_> {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.cells[row * self.width + column]
    }
}

#[differentiable]
struct Walk<'a> {
    level: f64,
    left: usize,
    rng: &'a mut Rng,
}

#[differentiable]
impl Iterator for Walk<'_> {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.left = self.left.checked_sub(1)?;
        self.level += self.rng.normal();
        Some(self.level)
    }
}

#[differentiable]
trait Positive {
    fn positive_part(self) -> Self;
}

#[differentiable]
impl Positive for f64 {
    fn positive_part(self) -> f64 {
        if self > 0.0 { self } else { 0.0 }
    }
}

#[differentiable]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[differentiable]
fn integrate<F>(f: F, to: f64) -> f64
where
    F: Fn(f64) -> f64,
{
    (0..4).map(|k| f(to * (k as f64 + 0.5) / 4.0)).sum::<f64>() * to / 4.0
}

#[differentiable]
fn discounter(rate: f64) -> impl Fn(f64) -> f64 {
    move |t| (-rate * t).exp()
}

#[differentiable]
fn twice(f: &dyn Fn(f64) -> f64, g: fn(f64) -> f64, x: f64) -> f64 {
    f(g(x))
}

cases! {
    fn modules_and_methods(m, rng) {
        let mut stats = toolbox::Stats::starting_at(m.x);
        for drift in &m.v {
            let z = drift + rng.normal();
            if z < 2.0 {
                stats.add(z).add(m.y);
            }
            stats.remember(z);
        }
        vanilla(stats.mean(), toolbox::years(73)) + toolbox::Stats::mean(&stats) + stats.history[2]
    }

    fn a_method_grows_a_vector_after_an_early_return(m, rng) {
        let mut stats = toolbox::Stats::default();
        for drift in &m.v {
            let z = drift + rng.normal();
            if z > 2.5 {
                return m.x;
            }
            stats.remember(z);
        }
        stats.history.iter().sum()
    }

    fn operators(m, rng) {
        let mut z = Complex::from(m.x);
        if rng.normal() > 0.0 {
            z += m.y * Complex { re: rng.normal(), ..z } + m.y.into();
        }
        let table = Table { cells: &m.v, width: 2 };
        let walked: f64 = Walk { level: m.x, left: m.n, rng }.map(|s| s.positive_part()).sum();
        z.re + z.im + table[(usize::from(z.re > 1.0), 1)] + walked
    }

    fn generic_and_higher_order_functions(m, rng) {
        let z = rng.normal();
        let discount = discounter(m.x);
        larger(z, m.y) + larger(m.n, 2) as f64 + integrate(|t| discount(t) * z, m.y) + twice(&discount, |x| x * x, z)
    }
}

#[differentiable]
trait Model {
    type State: Copy;
    const FACTORS: usize;

    fn start(&self) -> Self::State;
    fn step(&self, state: Self::State, dt: f64, rng: &mut Rng) -> Self::State;
    fn spot(state: &Self::State) -> f64;

    fn terminal(&self, steps: usize, rng: &mut Rng) -> f64 {
        let state = (0..steps).fold(self.start(), |state, _| self.step(state, 1.0 / steps as f64, rng));
        Self::spot(&state)
    }
}

#[derive(Inputs, Clone)]
struct Lognormal {
    spot: f64,
    vol: f64,
}

#[differentiable]
impl Model for Lognormal {
    type State = f64;
    const FACTORS: usize = 1;

    fn start(&self) -> f64 {
        self.spot
    }

    fn step(&self, s: f64, dt: f64, rng: &mut Rng) -> f64 {
        s * (self.vol * dt.sqrt() * rng.normal() - 0.5 * self.vol.powi(2) * dt).exp()
    }

    fn spot(s: &f64) -> f64 {
        *s
    }
}

#[derive(Inputs, Clone)]
struct Sabr {
    forward: f64,
    alpha: f64,
    nu: f64,
}

#[differentiable]
impl Model for Sabr {
    type State = (f64, f64);
    const FACTORS: usize = 2;

    fn start(&self) -> Self::State {
        (self.forward, self.alpha)
    }

    fn step(&self, (f, a): Self::State, dt: f64, rng: &mut Rng) -> Self::State {
        let f = f + a * f.max(0.0).powf(0.7) * dt.sqrt() * rng.normal();
        (f, a * (self.nu * dt.sqrt() * rng.normal()).exp())
    }

    fn spot(state: &Self::State) -> f64 {
        state.0
    }
}

#[derive(Inputs, Clone)]
struct Barrier<M> {
    model: M,
    strike: f64,
    level: f64,
}

#[differentiable]
impl<M: Model> Barrier<M> {
    fn new(model: M, strike: f64) -> Self {
        Barrier { model, strike, level: 1.3 * strike }
    }

    fn price(&self, rng: &mut Rng) -> f64 {
        let mut state = self.model.start();
        for _ in 0..4 * M::FACTORS {
            state = self.model.step(state, 0.1, rng);
            if M::spot(&state) > self.level {
                break;
            }
        }
        vanilla(M::spot(&state), self.strike)
    }
}

#[differentiable]
fn forward(model: &impl Model, rng: &mut Rng) -> f64 {
    model.terminal(2, rng)
}

#[payoff]
fn under_lognormal(trade: &Barrier<Lognormal>, rng: &mut Rng) -> f64 {
    let cheaper = Barrier::new(trade.model.clone(), 0.9 * trade.strike);
    trade.price(rng) + cheaper.price(rng) + Lognormal::spot(&trade.model.start())
}

#[payoff]
fn under_sabr(trade: &Barrier<Sabr>, rng: &mut Rng) -> f64 {
    trade.price(rng) + forward(&trade.model, rng)
}

#[test]
fn a_product_is_generic_over_its_model() {
    check(under_lognormal::PAYOFF, &[Barrier::new(Lognormal { spot: 1.0, vol: 0.4 }, 0.95)]);
    check(under_sabr::PAYOFF, &[Barrier::new(Sabr { forward: 1.0, alpha: 0.3, nu: 0.5 }, 0.95)]);
}

#[differentiable]
trait Product {
    fn pay(&self, s: f64) -> f64;
}

#[differentiable]
struct Put {
    strike: f64,
}

#[differentiable]
struct Stock;

#[differentiable]
impl Product for Put {
    fn pay(&self, s: f64) -> f64 {
        vanilla(self.strike, s)
    }
}

#[differentiable]
impl Product for Stock {
    fn pay(&self, s: f64) -> f64 {
        s
    }
}

#[differentiable]
impl<L: Product + ?Sized> Product for Box<L> {
    fn pay(&self, s: f64) -> f64 {
        (**self).pay(s)
    }
}

cases! {
    fn trait_objects_made_inside_a_payoff(m, rng) {
        let s = m.x + rng.normal();
        let legs: Vec<Box<dyn Product>> = vec![Box::new(Put { strike: m.y }), Box::new(Stock)];
        legs.iter().map(|leg| leg.pay(s)).sum::<f64>() + legs[0].pay(0.5 * s)
    }
}

#[differentiable]
struct Window<'a, T> {
    items: &'a [T],
}

#[differentiable]
enum Either<A, B> {
    Left(A),
    Right(B),
    Neither,
}

cases! {
    fn generic_types_are_named_without_their_arguments(m, rng) {
        let Window { items } = Window { items: &m.v };
        let sides = [Either::Left(items[1] * rng.normal()), Either::Right(m.n), Either::Neither];
        let value = |side: &Either<f64, usize>| match side {
            Either::Left(x) => *x,
            Either::Right(n) => *n as f64,
            Either::Neither => m.x,
        };
        sides.iter().map(value).sum()
    }
}
