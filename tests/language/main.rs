//! The Rust that payoffs may be written in, each against the plain function and against bumps.

#[path = "../support/workloads.rs"]
mod workloads;
