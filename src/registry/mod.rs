//! Ops by name, at run time.
