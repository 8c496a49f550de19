//! What the macros' output names. None of it is promised.

pub use aad_core::inputs::*;
pub use aad_core::trace::*;
pub use aad_core::{inputs, ir, ops as core_ops, rules, special, trace};

pub use crate::ops::private as ops;
