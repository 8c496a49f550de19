//! Markets of every kind of field, and the twins of structs and enums.

#[cfg(feature = "ndarray")]
mod arrays;
mod kinds;
mod layout;
mod objects;
mod twins;

use aad::prelude::*;
use aad::{Error, Payoff};

/// A pricer that agrees with the plain function and with bumps at each market.
#[track_caller]
fn verified<M: Inputs + Clone>(payoff: Payoff<M, f64>, markets: &[M]) -> Pricer<M> {
    let pricer = Pricer::new(payoff, &markets[0]).unwrap();
    for market in markets {
        pricer.verify(market).unwrap();
    }
    pricer
}

#[track_caller]
fn assert_says(error: &Error, words: &str) {
    assert!(error.to_string().contains(words), "{error}");
}
