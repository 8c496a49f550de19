//! What the output of `#[custom_op]` names. None of it is promised.

pub use aad_core::ir::{Prim, Word};
pub use aad_core::trace::custom::{Slot, at_caller};
pub use aad_core::trace::here;
use aad_core::trace::{Annotated, Int, Real, Unannotated};
pub use linkme;

pub use super::adjoint::fallbacks::*;
pub use super::adjoint::generated::*;
pub use super::adjoint::{FormulaCache, adjoint, catching, expect};
pub use super::call::record;
pub use super::definition::{Definition, FnKind, Pack, Packed, Unpack, words};
pub use crate::registry::check::check_rules;
pub use crate::registry::listed::{AAD_CUSTOM_OPS, Listed};

/// A type that is among those listed in `types(..)`. The parameters say which of the four are.
#[diagnostic::on_unimplemented(
    message = "this op is not declared for `{Self}`",
    note = "use one of the types in the op's `#[custom_op(types(..))]`, or add this one there"
)]
pub trait OneOf<const F64: bool, const F32: bool, const I64: bool, const I32: bool>:
    Copy + Pack<Slot> + Unpack<Slot>
{
    const NAME: &'static str;
}

macro_rules! one_of {
    ($($name:literal [$($listed:tt)*]: $($ty:ty),+;)+) => {$(
        one_of!(@each $name [$($listed)*] $($ty),+);
    )+};
    (@each $name:literal [$($listed:tt)*] $ty:ty $(, $rest:ty)*) => {
        #[diagnostic::do_not_recommend]
        impl<const A: bool, const B: bool, const C: bool> OneOf<$($listed)*> for $ty {
            const NAME: &'static str = $name;
        }

        one_of!(@each $name [$($listed)*] $($rest),*);
    };
    (@each $name:literal [$($listed:tt)*]) => {};
}

one_of! {
    "f64" [true, A, B, C]: f64, Real;
    "f32" [A, true, B, C]: f32;
    "i64" [A, B, true, C]: i64, Int<i64>;
    "i32" [A, B, C, true]: i32, Int<i32>;
}

/// Tells a derivative rule that is `#[differentiable]`, and so can be traced, from one that must be called.
pub trait HasTwin {
    fn has_twin(self) -> bool;
}

impl HasTwin for Annotated {
    fn has_twin(self) -> bool {
        true
    }
}

impl HasTwin for Unannotated {
    fn has_twin(self) -> bool {
        false
    }
}

/// Erases the type of an async rule's error.
pub fn answered<E: std::fmt::Display>(result: Result<(), E>) -> Result<(), String> {
    result.map_err(|error| error.to_string())
}
