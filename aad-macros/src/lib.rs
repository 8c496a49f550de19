//! The macros of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.
