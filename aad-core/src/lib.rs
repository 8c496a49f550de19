//! Traced values, the IR and its passes. This crate is internal: depend on `aad-compiler` instead.
//!
//! It knows no syntax and no target.

pub mod autodiff;
mod error;
mod estimate;
pub mod inputs;
pub mod ir;
pub mod jumps;
mod lock;
pub mod math;
pub mod passes;
mod payoff;
pub mod pipeline;
pub mod precision;
pub mod program;
mod scopes;
pub mod serial;
mod site;
pub mod trace;

pub use error::{Error, ErrorKind, parse_name};
pub use estimate::Estimate;
pub use lock::lock;
pub use payoff::Payoff;
pub use site::Site;
