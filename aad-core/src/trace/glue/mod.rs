//! What only the macros' output and custom ops call.
//!
//! A macro sees no types, so most of this lets rustc pick an operation from the type of a value: see `probe`.

#[cfg(feature = "ndarray")]
mod arrays;
mod call;
mod compound;
mod control;
mod convert;
pub mod custom;
pub mod functions;
mod indexing;
mod probe;
mod results;
mod value;

#[cfg(feature = "ndarray")]
pub(crate) use arrays::map_in_order;
pub use call::{Absent, Annotated, Calling, Pending, Signed, Unannotated, Unused, callees, require_own_twin};
pub use compound::*;
pub use control::{Join, Late, Try};
pub use convert::{
    Family, FamilyOf, NoLift, Pick, Skipped, TwinOf, lowered, lowered_for, must_lift, not_annotated,
};
pub use probe::{Gate, Probe, Through};
pub use results::Results;
pub use value::Value;

/// The traits that every twin imports: the methods that it may call, and the fallbacks of the probes.
pub mod methods {
    pub use super::convert::{
        DescribeCopy as _, DescribeOther as _, LiftContainer as _, LowerRng as _, LowerShared as _,
        LowerUnique as _, RestoreCopy as _, RestoreOther as _, TwinCopy as _, TwinOther as _,
    };
    pub use super::indexing::{
        BorrowIndexed as _, SlotOther as _, SlotUnmergeable as _, ViewLifted as _, ViewOther as _,
        ViewPlain as _,
    };
    pub use super::probe::{
        Hold as _, HoldUnique as _, MergerIfEqual as _, MergerOther as _, OwnerOther as _, PassArgument as _,
    };
    pub use super::value::{Compared as _, PlainDifference as _, SettleUnmergeable as _, ValueFallback as _};
    pub use crate::trace::values::{
        Adaptors as _, ArrayMethods as _, CellMethods as _, Consumers as _, DequeMethods as _,
        ExactSizeMethods as _, PeekableMethods as _, PlainOrder as _, RealMethods as _, SliceMethods as _,
        SliceMutMethods as _, TryIntoMethod as _, TupleOrder as _, VecMethods as _,
    };
}
