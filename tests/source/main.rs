//! Programs as text: `rust_source`, `cuda_source` and the printed IR. The Rust is compiled, with warnings denied, and run.

mod printing;
#[path = "../cuda/reference.rs"]
mod reference;
mod running;
mod rustc;
mod walkthrough;
