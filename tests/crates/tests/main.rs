//! Payoffs that use other crates, each against the plain function and bumps, or against a closed form.
#![allow(clippy::needless_range_loop, reason = "payoffs are written in many styles on purpose")]

mod arrays;
mod distributions;
mod errors;
mod from_rand;
mod generators;
#[allow(dead_code, reason = "the language's tests use the rest")]
#[path = "../../language/harness.rs"]
mod harness;
mod matrices;
mod numbers;
mod parallel;
mod statistics;
