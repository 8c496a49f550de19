//! What the compiler does about payoffs that jump.
//!
//! An [`Edge`] is a node at which a result can change abruptly: a comparison or a rounding. Whether the
//! payoff does jump there depends on the market, and is for a pilot run to say. [`smooth`] then turns the
//! chosen edges into ramps.

mod blend;
mod edges;
mod facts;
mod grids;
mod kinks;
mod marks;
mod ramp;
mod residue;
mod slopes;
mod smooth;
mod step;
mod untangle;

pub use blend::RampShape;
pub use edges::{Edge, EdgeGroup, Edges, Role, feeds, has_edges, inputs_behind};
pub use marks::without_marks;
pub use slopes::slopes;
pub use smooth::{Outputs, Smoothed, smooth};
pub use step::Step;
pub use untangle::untangle;
