//! `rust_source` and `cuda_source`. The Rust is compiled, with warnings denied, and run.

mod printing;
#[path = "../cuda/reference.rs"]
mod reference;
mod running;
mod rustc;
