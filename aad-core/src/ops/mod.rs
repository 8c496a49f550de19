//! Custom ops and their registry.
