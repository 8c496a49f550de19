//! Panics. One that some paths avoid becomes a trap in the graph; one that all reach ends the recording.

use std::fmt;

use super::{Mask, Raw, decide, frames, here, is_replaying, recorder};
use crate::ir::ValueId;
use crate::{Error, ErrorKind};

/// Fails the live paths where `fails` holds. Each `{}` in the message shows the next of `shown`.
pub(crate) fn trap(fails: Mask, message: &str, shown: &[Raw]) {
    if fails.is_false() {
        return;
    }
    let shown: Vec<ValueId> = shown.iter().map(|value| value.id()).collect();
    trap_showing(fails, message, &shown);
    if fails.is_true() {
        end_live_paths(message, &shown);
    }
}

fn trap_showing(fails: Mask, message: &str, shown: &[ValueId]) {
    let fails = frames::live().and(fails);
    if fails.is_true() {
        let text = without_a_path(message, shown);
        let cause = if is_replaying() { text } else { format!("every path panics: {text}") };
        recorder::fail(Error::new(ErrorKind::Panic, cause));
    }
    let fails = fails.id();
    recorder::with(|recorder| recorder.builder.trap(fails, message, shown));
}

/// A message with the values that are constants filled in, and `_` for the others.
fn without_a_path(message: &str, shown: &[ValueId]) -> String {
    recorder::with(|recorder| {
        let graph = recorder.builder.graph();
        shown.iter().fold(message.to_owned(), |text, &id| {
            let value = graph.as_const(id).map_or("_".to_owned(), |word| graph.ty(id).show(word));
            text.replacen("{}", &value, 1)
        })
    })
}

/// Takes every live path out of its frame, since all of them have panicked with this message.
fn end_live_paths(message: &str, shown: &[ValueId]) {
    let panic = (recorder::site(), without_a_path(message, shown));
    recorder::with(|recorder| recorder.last_panic = Some(panic));
    frames::end_live_paths();
}

/// The twin of `panic!`. The caller then leaves the current frame.
#[track_caller]
pub fn panic(message: fmt::Arguments<'_>) {
    here();
    // The text may differ between paths, as the name of an enum's variant does.
    let texts = decide::possible_results(|| {
        recorder::with(|recorder| recorder.shown = Some(Vec::new()));
        let text = message.to_string();
        (text, recorder::with(|recorder| recorder.shown.take()).unwrap_or_default())
    });
    for (paths, (text, shown)) in &texts {
        trap_showing(*paths, text, shown);
    }
    let (_, (text, shown)) = &texts[0];
    end_live_paths(text, shown);
}

/// Ends the recording where a value is needed and every path that gets here has panicked.
pub fn no_value() -> ! {
    let cause = "this panics on every path that reaches it, which leaves no value to go on with";
    let cause = match recorder::with(|recorder| recorder.last_panic.take()) {
        Some((site, text)) => {
            recorder::at(site);
            format!("{cause}: {text}")
        }
        None => cause.to_owned(),
    };
    recorder::fail(Error::new(ErrorKind::Panic, cause).help("test for the case before the call or the index"))
}
