//! Monte Carlo values and Greeks from ordinary Rust functions.

// The macros' output names this crate `aad`, in here too.
extern crate self as aad;

mod builder;
mod check;
mod explain;
mod model;
mod pricer;
mod risk;
mod run;
mod table;

pub use aad_backends::Backend;
pub use aad_backends::random::Draws;
pub use aad_core::inputs::{Greeks, Inputs, NoGreek};
pub use aad_core::trace::{Payoff, Rng};
pub use aad_core::{Error, ErrorKind, Estimate};

pub use crate::builder::PricerBuilder;
pub use crate::pricer::Pricer;
pub use crate::risk::{Output, Risk};
pub use crate::run::Run;

/// What nearly every program needs: `use aad::prelude::*;`.
pub mod prelude {
    pub use crate::{Backend, Draws, Estimate, Inputs, Pricer, Risk, Rng, Run};
}
