//! Passes from graph to graph. Each takes a verified graph and gives one, so they compose.

mod rewrite;
mod simplify;

pub use simplify::simplify;
