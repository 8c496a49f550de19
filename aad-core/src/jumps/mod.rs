//! What the compiler does about payoffs that jump.
//!
//! An [`Edge`] is a node at which a result can change abruptly: a comparison or a rounding. Whether the payoff does
//! jump there depends on the market, and a search along arcs of draws finds that out. The search runs two graphs. The
//! one from [`Circuit::of`] shows which edges lie between two points, and the one from [`positions`] gives the slopes
//! of an edge at the point where it is crossed.

mod circuit;
mod edges;
mod expose;
mod positions;
mod roundings;
mod step;

pub use circuit::{Circuit, Gate, Reading, Test};
pub use edges::{Edge, EdgeGroup, Edges, Role, feeds, has_edges, inputs_behind};
pub use expose::expose;
pub use positions::{positions, with_speeds};
pub use roundings::{compared, rounded_by, unrounded, with_unit_slopes};
pub use step::Step;
