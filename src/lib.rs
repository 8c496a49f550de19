#![doc = include_str!("../README.md")]

// The macros' output names this crate `aad`, in here too.
extern crate self as aad;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod builder;
mod check;
mod explain;
mod jumps;
#[cfg(doctest)]
mod manual;
pub mod math;
mod model;
pub mod ops;
mod pricer;
pub mod registry;
mod risk;
mod run;
mod runs;
pub mod smooth;
mod source;
mod table;

pub use aad_backends::random::Draws;
pub use aad_backends::{Backend, Precision};
pub use aad_core::inputs::{Greeks, Inputs, NoGreek};
pub use aad_core::trace::{Payoff, Real, Rng};
pub use aad_core::{Error, ErrorKind, Estimate};
pub use aad_macros::{Inputs, custom_op, differentiable, payoff};

pub use crate::builder::PricerBuilder;
pub use crate::jumps::{Jump, JumpKind, Width, Widths};
pub use crate::ops::{Batch, UnaryOp};
pub use crate::pricer::Pricer;
pub use crate::risk::{Output, Risk};
pub use crate::run::Run;
pub use crate::runs::{Part, Progress, RiskBatch, Stop};

/// What nearly every program needs: `use aad::prelude::*;`.
pub mod prelude {
    pub use crate::{Backend, Batch, Draws, Estimate, Inputs, Precision, Pricer, Risk, Rng, Run, UnaryOp};
    pub use crate::{custom_op, differentiable, payoff};
}
