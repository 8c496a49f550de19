//! Errors whose contents differ between paths in a way that no graph can hold, as their text does.
//!
//! A result always knows on which paths it is `Err`. Its error is *inexact* if it only stands in for the real ones: it
//! was made from a varying value by `format!` or by plain code, or it is one of several that cannot be merged. That
//! does no harm while it is passed on, since the text of a failure comes from a replay of the failing path.
//!
//! Invariant: no result depends on an inexact error. Code that reads one is refused, unless the macro has seen that
//! it only *forwards* it, into another error or a message.

use super::frames::Owner;
use super::{Mask, VARIES, here, recorder, refuse};

#[derive(Default)]
pub(super) struct ErrorState {
    /// How many descriptions are open.
    depth: usize,
    /// Whether the open description, or the one that has just ended, has used a stand-in.
    is_inexact: bool,
    /// Whether any forwarded variable has held a stand-in.
    has_forwarded: bool,
    /// The newest frame that is older than the open descriptions.
    outside: Option<Owner>,
}

/// While it lives, the code that runs is describing an error, and may be given stand-ins for varying values.
pub struct Describing(());

impl Describing {
    /// Starts a description.
    pub fn start() -> Self {
        recorder::with(|recorder| {
            if recorder.errors.depth == 0 {
                recorder.errors.outside = Some(recorder.frames.newest());
            }
            recorder.errors.depth += 1;
        });
        Self(())
    }

    /// Starts a description that is given another error.
    pub(crate) fn start_from(given: Exactness) -> Self {
        recorder::with(|recorder| recorder.errors.is_inexact |= !given.0);
        Self::start()
    }

    /// Starts a description that uses a forwarded variable.
    pub fn start_from_forwarded() -> Self {
        recorder::with(|recorder| recorder.errors.is_inexact |= recorder.errors.has_forwarded);
        Self::start()
    }

    /// Ends the description of an error that is about to be put in a result.
    pub fn done<E>(self, error: E) -> E {
        error
    }

    /// Ends the description of a message that is kept in a forwarded variable.
    pub fn forwarded<E>(self, message: E) -> E {
        drop(self);
        Exactness::of_description().forward();
        message
    }
}

impl Drop for Describing {
    fn drop(&mut self) {
        recorder::with(|recorder| recorder.errors.depth -= 1);
    }
}

/// Whether an error is being described, which is inexact from now on if so.
pub(super) fn allows_stand_in() -> bool {
    recorder::with(|recorder| {
        recorder.errors.is_inexact |= recorder.errors.depth > 0;
        recorder.errors.depth > 0
    })
}

/// Refuses a write to a variable of this frame, or an exit from it, that could carry a stand-in out of a description.
pub(super) fn check_effect(frame: Owner) {
    let escapes = recorder::with(|recorder| {
        let ErrorState { depth, is_inexact, outside, .. } = recorder.errors;
        depth > 0 && is_inexact && Some(frame) <= outside
    });
    if escapes {
        refuse(
            format!("this has an effect that may depend on an error whose text or type {VARIES}"),
            "make only the error here, and do the rest under a test such as `if result.is_err()`",
        );
    }
}

/// Refuses a call that is given a stand-in and makes no error of it. The macros know a method such as `context` by
/// its name alone, so it may be one of the user's.
pub(super) fn check_call() {
    if recorder::with(|recorder| recorder.errors.depth == 0 && recorder.errors.is_inexact) {
        refuse(
            format!(
                "this call's argument passes a value that {VARIES} to code that is not `#[differentiable]`"
            ),
            super::plain_calls::ANNOTATE_RECEIVER,
        );
    }
}

/// Makes a text that is shown only if no replay can be made.
pub(crate) fn rough_text(text: impl FnOnce() -> String) -> String {
    let text = Describing::start().done(text());
    // Reading the exactness also resets it, so that a later call is not refused because of this text.
    Exactness::of_description();
    text
}

/// Whether a result's error is the one that each path has.
#[derive(Clone, Copy, PartialEq)]
pub struct Exactness(bool);

impl Exactness {
    pub(crate) const EXACT: Self = Self(true);
    pub(crate) const INEXACT: Self = Self(false);

    /// That of the description that has just ended. One that is inside another makes that inexact too.
    pub(crate) fn of_description() -> Self {
        recorder::with(|recorder| {
            let ErrorState { depth, is_inexact, .. } = &mut recorder.errors;
            Self(!std::mem::replace(is_inexact, *is_inexact && *depth > 0))
        })
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0 && other.0)
    }

    /// Lets code read the error. The mask is true, for a pattern to combine with its others.
    #[track_caller]
    pub fn read(self) -> Mask {
        here();
        if !self.0 && !allows_stand_in() {
            refuse(
                format!("this looks into an error whose text or type {VARIES}"),
                "pass it on with `?`, or test for `Err(_)`; to tell errors apart, use a `#[differentiable]` enum that \
                 holds numbers and no text",
            );
        }
        Mask::TRUE
    }

    /// Lets code forward the error. The mask is true, as that of [`Self::read`] is.
    pub fn forward(self) -> Mask {
        recorder::with(|recorder| recorder.errors.has_forwarded |= !self.0);
        Mask::TRUE
    }
}
