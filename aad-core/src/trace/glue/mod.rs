//! What only the macros' output and custom ops call.
//!
//! A macro sees no types, so most of this lets rustc pick an operation from the type of a value: see `probe`. A
//! method that generated code calls on the user's own values starts with `__`, so that no method's twin has its name.

mod associated;
mod call;
mod compound;
mod control;
mod convert;
pub mod custom;
mod failures;
pub mod functions;
pub(crate) mod indexing;
mod named_patterns;
mod probe;
mod results;
mod root;
mod value;

pub use associated::{Callee, Class, Made};
pub use call::{
    Absent, Annotated, Calling, Pending, Signed, Unannotated, Unused, callees, calling, calling_on,
    require_own_twin,
};
pub use compound::*;
pub use control::{Join, Late, Try};
pub use convert::{
    ErrorOf, Family, FamilyOf, NoLift, Pick, Sampled, Skipped, TwinOf, lowered, lowered_for, must_lift,
    not_annotated, refuse_call,
};
pub use custom::at_caller;
pub use probe::{Gate, Probe, Through};
pub use results::{Results, Returned, outputs, plain_values};
pub use root::traced_root;
pub use value::Value;

/// The later choices of the probes, which every twin imports.
pub(super) mod choices {
    pub use super::associated::{
        Constructed as _, FoundTwin as _, FromOnPlain as _, FromOnTwin as _, Unrelated as _,
    };
    pub use super::convert::{
        DescribeCopy as _, DescribeOther as _, LiftContainer as _, LowerRng as _, LowerShared as _,
        LowerUnique as _, RestoreCopy as _, RestoreOther as _, TwinCopy as _, TwinOther as _,
    };
    pub use super::failures::{ErrorTextDebug as _, ErrorTextOther as _, ReplayedOther as _};
    pub use super::indexing::{
        BorrowIndexed as _, SlotOther as _, SlotUnmergeable as _, ViewLifted as _, ViewOther as _,
        ViewPlain as _,
    };
    pub use super::named_patterns::{ComparedPattern as _, PlainPattern as _};
    pub use super::probe::{
        Hold as _, HoldUnique as _, MergerIfEqual as _, MergerOfOtherResult as _, MergerOfResult as _,
        OwnerOther as _, PassArgument as _,
    };
    pub use super::value::{Compared as _, PlainDifference as _, SettleUnmergeable as _, ValueFallback as _};
}
