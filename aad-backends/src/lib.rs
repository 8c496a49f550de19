//! What runs the IR of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.

mod block;
mod cpu;
pub mod crossings;
pub mod cuda;
mod digest;
pub mod engine;
mod executor;
mod group;
pub mod pilot;
mod prologue;
pub mod random;
pub mod source;
mod target;
mod vector;

pub use aad_core::precision::Precision;
pub use block::compiled::{Block, CallFailed, Compiled, Sweep, Tape, Uniforms};
pub use block::draws::Normals;
pub use digest::Digest;
pub use group::Group;
pub use prologue::{Prologue, PrologueRun};
pub use target::{Backend, Target};
pub use vector::isa;
