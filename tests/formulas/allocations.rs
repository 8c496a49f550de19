//! `gradient` allocates nothing.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use aad::prelude::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn even_the_first_gradient_allocates_nothing() {
    #[payoff]
    fn discounted(knots: &[f64], rates: &[f64], time: f64) -> f64 {
        (-aad::math::interpolate(knots, rates, time) * time).exp()
    }
    let market = (vec![1.0, 2.0, 5.0], vec![0.01, 0.02, 0.04], 3.0);
    for pricer in crate::pricers(discounted::PAYOFF, &market) {
        let (before, mut slopes) = (ALLOCATIONS.get(), [0.0; 7]);
        let value = pricer.gradient(&market, &mut slopes).unwrap();
        assert_eq!((ALLOCATIONS.get(), value), (before, discounted(&market.0, &market.1, market.2)));
    }
}
