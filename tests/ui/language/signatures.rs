use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

#[payoff]
fn generic<M>(_: &M) -> f64 {
    0.0
}

#[payoff]
fn single(spot: f32) -> f32 {
    spot
}

#[payoff]
fn shared_rng(m: &Market, _rng: &Rng) -> f64 {
    m.spot
}

#[payoff]
fn changes(m: &mut Market, rng: &mut Rng) -> f64 {
    m.spot * rng.normal()
}

#[payoff]
fn changes_a_slice(vols: &mut [f64]) -> f64 {
    vols[0]
}

#[payoff]
fn two_generators(first: &mut Rng, second: &mut Rng) -> f64 {
    first.normal() + second.normal()
}

#[payoff]
fn marked(spot: f64, #[aad(data)] notional: f64) -> f64 {
    spot * notional
}

#[payoff]
#[rustfmt::skip]
fn long(a: f64, b: f64, c: f64, d: f64, e: f64, f: f64, g: f64, h: f64, i: f64, j: f64, k: f64, l: f64, m: f64) -> f64 {
    a + b + c + d + e + f + g + h + i + j + k + l + m
}

#[payoff]
fn no_market() -> f64 {
    0.0
}

#[payoff]
fn no_result(_: &Market) {}

#[payoff(fast)]
fn with_options(m: &Market) -> f64 {
    m.spot
}

#[payoff]
struct NotAFunction;

impl Market {
    #[payoff]
    fn method(&self) -> f64 {
        self.spot
    }

    #[differentiable]
    fn alone(&self) -> f64 {
        self.vols[0]
    }
}

#[differentiable]
impl Market {
    async fn fetch(&self) {}
}

#[differentiable(inputs)]
struct NotATrait;

#[differentiable(inputs)]
trait Generic<T> {}

#[differentiable]
async fn waits(x: f64) -> f64 {
    x
}

#[differentiable]
unsafe fn trusts(x: f64) -> f64 {
    x
}

#[differentiable]
const DAYS: f64 = 365.0;

#[payoff]
fn takes_a_closure(spot: f64, payoff: impl Fn(f64) -> f64, _rng: &mut Rng) -> f64 {
    payoff(spot)
}

#[derive(Inputs)]
struct Walk {
    level: f64,
}

#[differentiable]
impl Walk {
    #[payoff]
    fn changes_itself(&mut self) -> f64 {
        self.level
    }
}

fn main() {}
