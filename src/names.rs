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

/// The inputs with these names, or inside the fields with these names, each once.
/// An error names `method` as the call that was given the names.
pub(crate) fn select_inputs(
    names: &[String],
    wanted: &[impl AsRef<str>],
    method: &str,
) -> Result<Vec<usize>, Error> {
    let mut places = Vec::new();
    for field in wanted.iter().map(AsRef::as_ref) {
        let is_inside = |input: &usize| {
            names[*input]
                .strip_prefix(field)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let inputs: Vec<usize> = (0..names.len()).filter(is_inside).collect();
        if inputs.is_empty() {
            let cause = format!("`{method}` names `{field}`, which is no input that has a Greek");
            return Err(unknown_input(cause, names));
        }
        let new: Vec<usize> = inputs.into_iter().filter(|input| !places.contains(input)).collect();
        places.extend(new);
    }
    Ok(places)
}
