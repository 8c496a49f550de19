//! What the macros' output names. None of it is promised.

pub use aad_core::autodiff::rules;
pub use aad_core::inputs::*;
pub use aad_core::ir::special;
pub use aad_core::trace::*;
pub use aad_core::{Payoff, inputs, ir, trace};

pub mod ops {
    pub use crate::ops::private::*;
}
/// A macro for a twin to import under a function's name. Any would do.
pub use core::stringify as nothing;
