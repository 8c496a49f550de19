//! Compile errors in the one form that the macros use: a cause, and a `help:` line with a way out.

use std::fmt::Display;

use proc_macro2::Span;
use syn::{Error, Result};

/// Stable Rust has no separate help notes for macros, so the help is part of the message.
pub fn error_with_help(span: Span, cause: impl Display, help: &str) -> Error {
    Error::new(span, format!("{cause}\nhelp: {help}"))
}

pub fn refuse<T>(span: Span, cause: impl Display, help: &str) -> Result<T> {
    Err(error_with_help(span, cause, help))
}

/// Fails at the span of a mistake, if one was found.
pub fn forbid(found: Option<Span>, cause: impl Display, help: &str) -> Result<()> {
    found.map_or(Ok(()), |span| refuse(span, cause, help))
}
