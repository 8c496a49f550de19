//! What the compiler does about payoffs that jump.

mod marks;

pub use marks::{Mark, without_marks};
