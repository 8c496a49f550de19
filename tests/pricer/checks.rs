//! The checks against the plain function catch wrong numbers, and pass sound payoffs however awkward.

use std::cell::Cell;

use aad::ErrorKind;
use aad::prelude::*;

use crate::errors::assert_says;
use crate::on_each_backend;
use crate::payoffs::{One, asian, jumpy, market, scaled_log};

thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });

/// Hidden state, which no macro can see.
fn calls() -> u32 {
    CALLS.replace(CALLS.get() + 1)
}

fn ticket() -> f64 {
    f64::from(calls())
}

fn only_once() -> f64 {
    assert!(calls() == 0, "called twice");
    1.0
}

#[test]
fn build_refuses_a_function_with_hidden_state() {
    #[payoff]
    fn impure(m: &One, rng: &mut Rng) -> f64 {
        m.x * rng.normal() + ticket()
    }
    let m = One { x: 1.0 };
    assert_says(
        &Pricer::new(impure::PAYOFF, &m).unwrap_err(),
        ErrorKind::Mismatch,
        &["plain function", "unchecked"],
    );
    let pricer = Pricer::builder(impure::PAYOFF).unchecked().build(&m).unwrap();
    assert_says(&pricer.verify(&m).unwrap_err(), ErrorKind::Mismatch, &["plain function"]);
}

#[test]
fn verify_reaches_a_branch_that_the_market_just_misses() {
    #[payoff]
    fn dormant(m: &One) -> f64 {
        if m.x > 1.0 { ticket() } else { 0.0 }
    }
    let pricer = Pricer::new(dormant::PAYOFF, &One { x: 1.0 }).unwrap();
    assert_says(&pricer.verify(&One { x: 1.0 }).unwrap_err(), ErrorKind::Mismatch, &["nearby"]);
}

#[test]
fn a_panic_in_the_plain_function_alone_is_an_error() {
    #[payoff]
    fn brittle(m: &One) -> f64 {
        m.x * only_once()
    }
    CALLS.set(0);
    assert_says(
        &Pricer::new(brittle::PAYOFF, &One { x: 1.0 }).unwrap_err(),
        ErrorKind::Mismatch,
        &["called twice"],
    );
}

#[test]
fn verify_catches_a_greek_that_bumps_contradict() {
    #[payoff]
    fn bisected_root(m: &One, rng: &mut Rng) -> f64 {
        let (mut low, mut high) = (0.0, 10.0);
        for _ in 0..60 {
            let middle = 0.5 * (low + high);
            if middle * middle < m.x {
                low = middle;
            } else {
                high = middle;
            }
        }
        low + m.x * rng.normal()
    }
    on_each_backend!(bisected_root::PAYOFF, &One { x: 4.0 }, |pricer| {
        assert_says(
            &pricer.verify(&One { x: 4.0 }).unwrap_err(),
            ErrorKind::Mismatch,
            &["Greek for `x`", "bump"],
        );
    });
}

#[test]
fn verify_passes_sound_payoffs() {
    on_each_backend!(asian::PAYOFF, &market(12), |pricer| pricer.verify(&market(12)).unwrap());
    on_each_backend!(jumpy::PAYOFF, &One { x: 2.0 }, |pricer| pricer.verify(&One { x: 2.0 }).unwrap());
}

#[test]
fn verify_passes_kinks_jumps_and_cancellation() {
    #[payoff]
    fn awkward(m: &One, rng: &mut Rng) -> [f64; 9] {
        let z = rng.normal();
        let y = m.x * z.exp();
        [
            (m.x - 1.0).max(0.0) * z,
            if m.x > 1.0 { z } else { 0.0 },
            (m.x * 7.0).floor() + m.x * z,
            (m.x - 1.0).max(0.0).sqrt() + (m.x - 1.0).cbrt(),
            (y + 1e16) - 1e16,
            y.exp() - 1.0,
            (1e4 * y).sin(),
            m.x * m.x * m.x * z,
            1e9 + y,
        ]
    }
    on_each_backend!(awkward::PAYOFF, &One { x: 1.0 }, |pricer| {
        for x in [1.0, 1.0 + 1e-9, 1.0 - 3e-6, 0.0, 1e-12, -0.37] {
            pricer.verify(&One { x }).unwrap();
        }
    });
}

#[test]
fn verify_passes_a_branch_that_rounding_decides() {
    #[payoff]
    fn knife_edge(m: &One, rng: &mut Rng) -> f64 {
        let y = m.x * rng.normal().exp();
        if y.ln().exp() > y { y } else { 0.0 }
    }
    on_each_backend!(knife_edge::PAYOFF, &One { x: 3.0 }, |pricer| pricer.verify(&One { x: 3.0 }).unwrap());
}

#[test]
fn verify_reports_a_path_that_fails() {
    let m = One { x: 1.0 };
    on_each_backend!(scaled_log::PAYOFF, &m, |pricer| {
        let error = pricer.verify(&m).unwrap_err();
        assert_says(&error, ErrorKind::NotFinite, &["ln(-"]);
        assert_eq!(error.path(), pricer.run(&m, Run::paths(100)).unwrap_err().path());
    });
}
