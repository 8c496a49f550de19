//! Derived comparisons of enums whose variants and fields vary.

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Bid {
    Pass,
    Limit(f64),
    Range { low: f64, high: f64 },
}

/// The discriminants decide the order, and not the places in the list.
#[differentiable]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
enum Rank {
    Senior(f64) = Self::HIGHEST,
    Junior(f64) = 1,
    Mezzanine,
}

impl Rank {
    const HIGHEST: u8 = 200;
}

#[differentiable]
fn bid(rng: &mut Rng) -> Bid {
    match rng.uniform() {
        ..0.2 => Bid::Pass,
        ..0.6 => Bid::Limit(rng.normal()),
        _ => Bid::Range { low: rng.normal().floor(), high: rng.normal() },
    }
}

#[differentiable]
fn rank(rng: &mut Rng) -> Rank {
    match rng.uniform() {
        ..0.3 => Rank::Senior(rng.normal()),
        ..0.7 => Rank::Junior(rng.normal()),
        _ => Rank::Mezzanine,
    }
}

cases! {
    fn variants_and_then_fields(m, rng) {
        let (a, b) = (bid(rng), bid(rng));
        (if a < b { m.x } else { 0.0 }) + (if a >= b { m.y } else { 0.0 }) + f64::from(a <= Bid::Limit(0.0))
    }

    fn explicit_discriminants(m, rng) {
        if rank(rng) > rank(rng) { m.x } else { m.y }
    }
}
