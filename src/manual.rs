//! Compiles and runs the code in docs/ as doctests.

#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}
