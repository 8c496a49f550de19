//! Finding jumps, smoothing them, and second derivatives.
//!
//! Up to three stages add ramps. One smooths the payoff's jumps for first derivatives. For second
//! derivatives, another smooths them more gently, and a third smooths the jumps in that result's slope, which
//! are its kinks.

mod analysis;
mod jump;
mod report;
mod second;
mod stage;
mod widths;

pub(crate) use self::analysis::{Analysis, Options, SmoothedJump};
pub(crate) use self::jump::listed;
pub use self::jump::{Jump, JumpKind};
pub(crate) use self::report::{Context, Report};
pub(crate) use self::second::Hessian;
pub(crate) use self::widths::Ramps;
pub use self::widths::{Width, Widths};
