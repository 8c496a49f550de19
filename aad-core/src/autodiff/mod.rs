//! Differentiation of graphs, in forward and reverse mode, from one table of rules.

pub(crate) mod activity;
mod custom;
mod recompute;
mod reverse;
pub mod rules;
mod tangent;

pub use activity::active_outputs;
pub use custom::without_rules;
pub use reverse::{Gradient, gradient, reverse};
pub use tangent::tangent;
pub(crate) use tangent::{TangentWriter, tangent_with};
