//! What runs the IR of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.

pub mod engine;
pub mod random;
