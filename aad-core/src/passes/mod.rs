//! Passes from graph to graph. Each takes a verified graph and gives one, so they compose.

pub(crate) mod activity;
mod custom;
mod hoist;
mod inline;
mod outline;
mod recompute;
mod rehoist;
mod reverse;
pub(crate) mod rewrite;
mod simplify;
mod specialise;
mod tangent;

pub use activity::active_outputs;
pub use custom::without_rules;
pub use hoist::{Hoisted, hoist};
pub use outline::outline;
pub use rehoist::rehoist;
pub use reverse::{Gradient, gradient, reverse};
pub use simplify::simplify;
pub use specialise::varying_outputs;
pub use tangent::tangent;
pub(crate) use tangent::{TangentWriter, tangent_with};
