//! Traced values, the IR and its passes. This crate is internal: depend on `aad-compiler` instead.
//!
//! It knows no syntax and no target.

mod error;
mod estimate;
pub mod eval;
pub mod inputs;
pub mod ir;
pub mod jumps;
mod lock;
pub mod lower;
pub mod ops;
pub mod passes;
pub mod plan;
pub mod precision;
pub mod program;
pub mod rules;
mod site;
pub mod special;
pub mod trace;

pub use error::{Error, ErrorKind};
pub use estimate::Estimate;
pub use lock::lock;
pub use site::Site;
