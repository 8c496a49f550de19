//! Greeks at jumps, second derivatives, and the reports of what they leave out.
//!
//! Up to two searches for crossings go with a payoff. The one for *jumps* gives the term that first derivatives lack.
//! The one for *kinks* serves rows of the Hessian, and finds where the pathwise gradient jumps. A row is the sum of its
//! pathwise part, the term for kinks, and a central difference of the term for jumps.

mod analysis;
mod jump;
mod plan;
mod report;
mod searches;
mod second;
mod unsampled;
mod widths;

pub(crate) use self::analysis::{Analysis, Options};
pub use self::jump::{Jump, JumpKind};
pub(crate) use self::plan::{Order, PlannedTerm, Point, Tallies};
pub(crate) use self::report::Survey;
pub(crate) use self::searches::Searches;
pub(crate) use self::second::{along, along_row};
pub(crate) use self::unsampled::Unsampled;
pub use self::widths::{Width, Widths};
