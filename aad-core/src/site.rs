//! Places in the user's source.

/// The place in the user's source that a node or an error belongs to.
pub type Site = &'static std::panic::Location<'static>;

/// The site of the nodes that smoothing adds. Their comparisons and roundings are no edges.
pub const RAMP: Site = std::panic::Location::caller();
