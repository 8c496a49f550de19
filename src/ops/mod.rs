//! What custom ops are declared and checked with.
