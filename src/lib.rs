//! Monte Carlo values and Greeks from ordinary Rust functions.
