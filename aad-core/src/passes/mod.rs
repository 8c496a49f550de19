//! Passes from graph to graph. Each takes a verified graph and gives one, so they compose.

pub(crate) mod hoist;
pub(crate) mod inline;
mod outline;
mod rehoist;
pub(crate) mod rewrite;
mod simplify;
mod specialise;
mod tables;

pub use hoist::{Hoisted, hoist};
pub use outline::outline;
pub use rehoist::rehoist;
pub use simplify::simplify;
pub use specialise::varying_outputs;
pub use tables::without_tables;
