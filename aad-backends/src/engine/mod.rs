//! Runs a compiled graph over many paths.
