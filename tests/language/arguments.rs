//! A callee that changes its own argument must not change what a second call is given.
//!
//! Rust 1.95 gets this wrong for closures in an optimised build (rust-lang/rust#155241), so these tests can fail only
//! under `--release`. The plain values are small enough to be spared.

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
fn compound(mut s: f64, growth: f64, rng: &mut Rng) -> f64 {
    for _ in 0..3 {
        s *= growth + 0.01 * rng.normal();
    }
    s
}

#[differentiable]
fn squared_thrice(mut s: f64) -> f64 {
    for _ in 0..3 {
        s *= s;
    }
    s
}

#[differentiable]
#[inline(never)]
fn twice<T: Copy>(f: impl Fn(T) -> f64, x: T) -> f64 {
    f(x) + f(x)
}

#[differentiable]
#[derive(Clone, Copy)]
struct Account<T> {
    balance: f64,
    tag: T,
}

#[differentiable]
impl<T> Account<T> {
    #[inline(never)]
    fn grown(mut self) -> f64 {
        for _ in 0..3 {
            self.balance *= self.balance;
        }
        self.balance
    }
}

cases! {
    fn a_real(m, rng) {
        let start = m.x * (0.2 * rng.normal()).exp();
        let mut roll = |mut s: f64| {
            for _ in 0..3 {
                s *= m.y + 0.01 * rng.normal();
            }
            s
        };
        if m.x > 1.0 { roll(start) + roll(start) } else { start }
    }

    fn a_tuple(m, rng) {
        let start = (m.x, rng.normal());
        let mut roll = |(mut s, mut v): (f64, f64)| {
            for _ in 0..3 {
                v += 0.1 * rng.normal();
                s *= 1.0 + 0.1 * v;
            }
            s + v
        };
        if m.x > 1.0 { roll(start) + roll(start) } else { m.x }
    }

    fn an_array(m, rng) {
        let start = [m.x];
        let mut roll = |mut s: [f64; 1]| {
            for _ in 0..3 {
                s[0] *= m.y + 0.01 * rng.normal();
            }
            s[0]
        };
        if m.x > 1.0 { roll(start) + roll(start) } else { m.x }
    }

    fn an_integer(m, rng) {
        let start = m.n;
        let mut count = |mut k: usize| {
            for _ in 0..3 {
                k += if rng.normal() > 0.0 { 2 } else { 1 };
            }
            k as f64
        };
        if m.x > 1.0 { m.y * (count(start) + count(start)) } else { m.x }
    }

    fn an_argument_that_is_passed_on(m, rng) {
        let (start, mut roll) = (m.x, |s: f64| compound(s, m.y, rng));
        if m.x > 1.0 { roll(start) + roll(start) } else { m.x }
    }

    fn a_function_as_a_value(m, rng) {
        twice(squared_thrice, 0.5 * m.x + 0.01 * rng.normal())
    }

    fn a_method_as_a_value(m, rng) {
        let account = Account::<usize> { balance: 0.5 * m.x + 0.01 * rng.normal(), tag: m.n };
        twice(Account::<usize>::grown, account) + account.tag as f64
    }
}
