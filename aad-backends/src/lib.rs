//! What runs the IR of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.

pub mod engine;
mod group;
pub mod isa;
pub mod random;

pub use group::Group;
