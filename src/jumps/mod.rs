//! Finding jumps, smoothing them, and second derivatives.
//!
//! Up to three smoothings add ramps. One smooths the payoff's jumps for first derivatives. For second derivatives,
//! another smooths them more gently, and a third smooths the jumps in that result's slope, which are its kinks.

mod analysis;
mod jump;
mod report;
mod second;
mod smoothing;
mod widths;

pub(crate) use self::analysis::{Analysis, Options, Point, RampEnds, SmoothedJump};
pub use self::jump::{Jump, JumpKind};
pub use self::widths::{Width, Widths};
