//! Traced values, the IR and its passes. This crate is internal: depend on `aad-compiler` instead.
//!
//! It knows no syntax and no target.

mod error;
mod estimate;
pub mod inputs;
mod site;
pub mod trace;

pub use error::{Error, ErrorKind};
pub use estimate::Estimate;
pub use site::Site;
