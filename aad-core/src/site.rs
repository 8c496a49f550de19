//! Places in the user's source.

/// The place in the user's source that a node or an error belongs to.
pub type Site = &'static std::panic::Location<'static>;
