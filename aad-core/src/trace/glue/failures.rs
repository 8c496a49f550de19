//! Where errors meet plain code: results that it returns, methods that it gives them, and their text.

use std::fmt::{Debug, Display};
use std::panic::AssertUnwindSafe;

use super::{Probe, Value};
use crate::trace::record::{Exactness, is_replaying};
use crate::trace::values::{Lift, Lower, Opt, TracedResult};

impl<T: Lift, E> Value<TracedResult<T, E>> {
    /// A result from plain code, with the twin of its value. One whose error is not `Clone` was not lifted whole.
    pub fn lift_value(mut self) -> TracedResult<T::Twin, E> {
        self.take().aad_map(|value| value.lift())
    }
}

impl<T, E: Lift> Value<TracedResult<T, E>> {
    /// A result from plain code, with the twin of its error.
    pub fn lift_items(mut self) -> TracedResult<T, E::Twin> {
        self.take().aad_map_err(|error| error.lift())
    }
}

impl<T, E> Value<TracedResult<T, E>> {
    /// The same result, for a closure that only forwards its error.
    pub fn forwarded(mut self) -> TracedResult<T, E> {
        let result = self.take();
        result.exactness.forward();
        TracedResult { exactness: Exactness::EXACT, ..result }
    }
}

/// A call of a method with which another crate adds context to a failure, as anyhow's `context` does.
///
/// The method is plain code, and is given the failure alone: an `Err`, or a `None`.
pub struct WithContext<T, F, C> {
    result: TracedResult<T, F>,
    context: C,
}

impl<T, F, C> Value<WithContext<T, F, C>> {
    /// Calls the plain method on the failure.
    #[track_caller]
    pub fn finish_on<I, E>(
        mut self,
        _: I,
        plain: impl FnOnce((F, C)) -> TracedResult<(), E>,
    ) -> TracedResult<T, E> {
        let WithContext { result, context } = self.take();
        result.aad_map_err(|failure| plain((failure, context)).err.value.expect("a failure stays one"))
    }
}

/// Declares the methods for a type, given how to make a result whose error is the plain failure.
macro_rules! context_methods {
    ([$($generics:ident),+] $ty:ty, $failure:ty, |$this:ident| $result:expr) => {
        impl<$($generics),+> $ty {
            /// The twin of `context`.
            #[track_caller]
            pub fn aad_context<C>(self, context: C) -> WithContext<T, $failure, C> {
                let $this = self;
                WithContext { result: $result, context }
            }

            /// The twin of `with_context`. Its closure only describes an error, so plain code may be given it.
            #[track_caller]
            pub fn aad_with_context<C: FnOnce() -> D, D>(self, context: C) -> WithContext<T, $failure, AssertUnwindSafe<C>> {
                self.aad_context(AssertUnwindSafe(context))
            }
        }
    };
}

context_methods!([T, E] TracedResult<T, E>, Result<(), E>, |result| result.aad_map_err(Err));
context_methods!([T] Opt<T>, Option<()>, |option| option.aad_ok_or(None));

impl<E: Display> Value<&E> {
    /// The text of an error that a payoff returns. The alternate form gives its causes too.
    pub fn error_text(self) -> String {
        format!("{:#}", self.get())
    }
}

/// The second choice for [`Value::error_text`].
pub trait ErrorTextDebug {
    /// The error's `Debug`.
    fn error_text(self) -> String;
}

impl<E: Debug> ErrorTextDebug for Value<&E> {
    fn error_text(self) -> String {
        format!("{:?}", self.get())
    }
}

/// The last choice for [`Value::error_text`].
pub trait ErrorTextOther {
    /// The error's type.
    fn error_text(&self) -> String;
}

impl<E> ErrorTextOther for Value<&E> {
    fn error_text(&self) -> String {
        std::any::type_name::<E>().to_owned()
    }
}

impl<T: Lower<Plain: Debug>> Probe<T> {
    /// A twin's plain value, for its `Debug` to show, if a replay has made every part of it a constant.
    pub fn replayed(self, twin: &T) -> Option<impl Debug + use<T>> {
        is_replaying().then(|| twin.lower())
    }
}

/// The last choice for [`Probe::replayed`].
pub trait ReplayedOther<T>: Sized {
    /// The plain type has no `Debug`.
    fn replayed(self, _: &T) -> Option<()> {
        None
    }
}

impl<T> ReplayedOther<T> for Probe<T> {}
