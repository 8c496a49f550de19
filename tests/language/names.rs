//! What a type or a function is called never decides whether a payoff is accepted.

use std::sync::Mutex;

use aad::prelude::*;

use crate::harness::{Small, cases, refusal};

struct AtomicSwap(u32);
struct MutexFee;

impl AtomicSwap {
    fn fee(&self) -> f64 {
        f64::from(self.0)
    }
}

static SWAP: AtomicSwap = AtomicSwap(3);
const FEE: MutexFee = MutexFee;

fn charged(_: &MutexFee) -> f64 {
    0.25
}

#[differentiable]
struct FlatChain {
    rate: f64,
}

#[differentiable]
impl FlatChain {
    fn waits(&self, rng: &mut Rng) -> f64 {
        let draws = std::iter::repeat_with(|| rng.normal());
        draws.take_while(|z| *z < 1.0).take(4).map(|z| z * self.rate).sum()
    }
}

cases! {
    fn plain_types_named_like_shared_state(m, rng) {
        if rng.normal() > 0.0 { m.x * SWAP.fee() } else { m.y * charged(&FEE) }
    }

    fn a_closure_inside_a_type_named_like_an_adaptor(m, rng) {
        FlatChain { rate: m.x }.waits(rng)
    }

    fn items_that_are_mutable_references(m, rng) {
        let (mut a, mut b) = (m.x, m.y);
        if rng.normal() > 0.0 {
            for leg in [&mut a, &mut b] {
                *leg *= m.x;
            }
        }
        a + 2.0 * b
    }
}

static TOTAL: Mutex<u32> = Mutex::new(0);

fn counted(total: &Mutex<u32>) -> u32 {
    *total.lock().unwrap() += 1;
    1
}

#[test]
fn a_real_lock_is_still_refused_under_a_condition() {
    #[payoff]
    fn case(m: &Small, rng: &mut Rng) -> f64 {
        if rng.normal() > m.x { counted(&TOTAL) as f64 } else { 0.0 }
    }
    assert!(refusal(case::PAYOFF).to_string().contains("may change a value under a condition"));
}

#[test]
fn a_refusal_names_a_type_as_it_was_written() {
    #[derive(Clone, PartialEq)]
    struct RealEstate(u8);
    fn estate(lot: u8) -> RealEstate {
        RealEstate(lot)
    }
    #[payoff]
    fn case(m: &Small, rng: &mut Rng) -> f64 {
        let (_, price) = if rng.normal() > 0.0 { (estate(1), m.x) } else { (estate(2), m.y) };
        price
    }
    let error = refusal(case::PAYOFF).to_string();
    assert!(error.contains("`(RealEstate, f64)`"), "{error}");
}
