use aad::prelude::{Inputs, differentiable, payoff};

// Stands for the crate, whose feature is off.
mod rand {
    pub trait Rng {}

    impl Rng for aad::Rng {}

    pub fn thread_rng() -> f64 {
        0.5
    }
}

#[derive(Inputs)]
struct Market {
    spot: f64,
}

#[payoff]
fn without_the_feature(m: &Market, _rng: &mut impl rand::Rng) -> f64 {
    m.spot
}

#[payoff]
fn own_generator(m: &Market) -> f64 {
    m.spot * rand::thread_rng()
}

struct Gamma;

impl Gamma {
    fn sample(&self, rng: &mut aad::Rng) -> f64 {
        rng.uniform()
    }

    fn from_fn(make: impl Fn() -> f64) -> f64 {
        make()
    }
}

#[payoff]
fn other_distribution(m: &Market, rng: &mut aad::Rng) -> f64 {
    m.spot * Gamma.sample(rng)
}

#[payoff]
fn closure_in_plain_code(m: &Market) -> f64 {
    Gamma::from_fn(|| m.spot)
}

#[differentiable]
fn single(x: f32) -> f32 {
    x.exp()
}

fn main() {}
