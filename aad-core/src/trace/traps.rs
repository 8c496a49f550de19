//! Panics. One that some paths avoid becomes a trap in the graph; one that all reach ends the recording.

use std::fmt;

use super::recorder::{self, here};
use super::scalar::Raw;
use super::{Mask, frames};
use crate::ir::ValueId;
use crate::{Error, ErrorKind};

/// Fails the live paths where `fails` holds. Each `{}` in the message shows the next of `shown`.
pub(super) fn trap(fails: Mask, message: &str, shown: &[Raw]) {
    if !fails.is_false() {
        trap_showing(fails, message, &shown.iter().map(|value| value.id()).collect::<Vec<_>>());
    }
}

fn trap_showing(fails: Mask, message: &str, shown: &[ValueId]) {
    let is_certain = fails.is_true();
    let fails = frames::live().and(fails);
    if fails.is_true() {
        let text = recorder::with(|recorder| {
            let graph = recorder.builder.graph();
            shown.iter().fold(message.to_owned(), |text, &id| {
                let value = graph.as_const(id).map_or("_".to_owned(), |word| graph.ty(id).show(word));
                text.replacen("{}", &value, 1)
            })
        });
        recorder::fail(Error::new(ErrorKind::Panic, format!("every path panics: {text}")));
    }
    let fails = fails.id();
    recorder::with(|recorder| recorder.builder.trap(fails, message, shown));
    if is_certain {
        frames::end_live_paths();
    }
}

/// The twin of `panic!`. The caller then leaves the current frame.
#[track_caller]
pub fn panic(message: fmt::Arguments<'_>) {
    here();
    recorder::with(|recorder| recorder.shown = Some(Vec::new()));
    let message = message.to_string();
    let shown = recorder::with(|recorder| recorder.shown.take()).unwrap_or_default();
    trap_showing(Mask::TRUE, &message, &shown);
}

/// Ends the recording where a value is needed and every path that gets here has panicked.
pub fn no_value() -> ! {
    let cause = "this panics on every path that reaches it, which leaves no value to go on with";
    recorder::fail(Error::new(ErrorKind::Panic, cause).help("test for the case before the call or the index"))
}
