//! What runs the IR of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.

mod backend;
mod compiled;
#[cfg(feature = "cranelift")]
mod cranelift;
pub mod cuda;
pub mod engine;
mod epilogue;
mod group;
mod interpreter;
pub mod isa;
mod kernel;
pub mod pilot;
pub mod random;
mod simd;
mod single;
pub mod source;
mod sweeper;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use aad_core::precision::Precision;
pub use backend::{Backend, Target};
pub use compiled::{Block, CallFailed, Compiled, Sweep, Tape, Uniforms};
pub use epilogue::{Epilogue, EpilogueRun};
pub use group::Group;
