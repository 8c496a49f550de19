//! The processor's vector instructions.

pub mod isa;
