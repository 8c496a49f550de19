//! How messages name a market's inputs.

use aad_core::{Error, ErrorKind};

/// How many inputs a message names one by one.
const MOST_NAMES: usize = 8;

/// The error for a name that no input has. Its advice lists some of the names that there are.
pub(crate) fn unknown_input(cause: String, names: &[String]) -> Error {
    let some = listed(&names[..names.len().min(MOST_NAMES)]);
    Error::new(ErrorKind::InvalidInput, cause).help(format!("use one of `market.names()`, such as {some}"))
}

/// Inputs as a message names them. A long list is shortened to the market's fields, so that the many entries of a
/// vector do not hide an input such as a barrier.
pub(crate) fn listed(inputs: &[String]) -> String {
    let name = |input: &String| match input.find(['[', '.']) {
        Some(end) if inputs.len() > MOST_NAMES => format!("`{}`", &input[..end]),
        _ => format!("`{input}`"),
    };
    let mut names: Vec<String> = inputs.iter().map(name).collect();
    names.dedup();
    names.join(", ")
}
