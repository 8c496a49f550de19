//! Compiles and runs the code on the pages of docs/ that need other crates.
#![cfg(doctest)]

#[doc = include_str!("../../docs/other-crates.md")]
mod other_crates {}
