//! The targets that a test tries a payoff on.

use aad::prelude::*;
use aad::{Output, Payoff};

/// A pricer on each CPU back end, for each instruction set that changes its code.
pub fn pricers<M: Inputs, O: Output>(payoff: Payoff<M, O>, market: &M) -> impl Iterator<Item = Pricer<M, O>> {
    let on_cpu = aad_backends::Target::all().into_iter().filter(|target| target.backend() != Backend::Cuda);
    on_cpu.map(move |target| Pricer::builder(payoff).target(target).build(market).unwrap())
}
