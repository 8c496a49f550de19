//! What a function's twin runs on: traced values, and the recorder that they write the graph to.
//!
//! The macros copy a function and swap its types: `f64` for [`Real`], `bool` for [`Mask`], an integer for
//! [`Int`], `Option` for [`Opt`] and `Result` for [`Outcome`]. Each is a constant or a node, so shape is
//! computed on the spot and everything else is recorded. A call `x.f(..)` becomes `x.aad_f(..)`, which makes
//! the traits in [`methods`] an allow-list: a method of std that nobody has taught to respect masks is not
//! found.
//!
//! Invariant: no operation here gives a plain answer about a node. It records, or it refuses.

mod arena;
#[cfg(feature = "ndarray")]
mod arrays;
mod call;
mod cast;
mod compound;
mod constants;
mod control;
pub mod custom;
mod decide;
mod foreign;
mod frames;
pub mod functions;
mod generic;
mod index;
mod int;
mod int_methods;
mod integer;
mod iter;
mod lent;
mod lift;
mod limits;
mod macros;
mod mask;
mod merge;
mod option;
mod order;
mod outcome;
mod payoff;
mod probe;
mod range;
mod real;
mod real_methods;
mod recorder;
mod rng;
mod scalar;
mod slices;
mod traps;
mod type_names;
mod variants;
mod vectors;

#[cfg(feature = "ndarray")]
pub(crate) use arrays::map_in_order;
pub(crate) use macros::{for_each_tuple, not_plain, operator, unary_operator};

pub use arena::{briefly, end_briefly, note_borrowing};
pub use call::{
    Absent, Annotated, Calling, Deferred, Pending, Plain, Signed, Unannotated, Unused, callees,
    require_own_twin,
};
pub use cast::cast;
pub use compound::*;
pub use constants::Contents;
pub use control::{Join, Late, Loop};
pub use decide::{eq, ge, gt, le, lt, ne};
pub use foreign::Foreign;
pub use frames::{Frame, Owner, Writing, all_left, leave};
pub use int::Int;
pub use integer::Integer;
pub use iter::yielded;
pub use lent::Lent;
pub use lift::{
    Family, FamilyOf, Lift, Lower, NoLift, Pick, Skipped, TwinOf, lowered, lowered_for, must_lift,
    not_annotated, not_lifted, not_lowered,
};
pub use limits::Limits;
pub use mask::Mask;
pub use merge::{Choice, Merge, Merger};
pub use option::Opt;
pub use order::Order;
pub use outcome::{Outcome, Try};
pub use payoff::{Payoff, Results};
pub use probe::{Gate, Never, Probe, Through, Value};
pub use range::Range;
pub use real::Real;
pub use real_methods::RealMethods;
pub use recorder::{Node, here, panic_text};
pub use rng::{Rng, TracedRng};
pub use traps::{no_value, panic};
pub use variants::{Enum, Mixed, Variants, merge_variants, same_variant, settled, shown};
pub use vectors::DequeMethods;

/// The traits that every twin imports: the methods that it may call, and the fallbacks of the probes.
pub mod methods {
    pub use super::call::{FinishAnnotated as _, LiftNoItems as _, SettleOther as _, SettleUnmergeable as _};
    pub use super::cast::{CastOther as _, OtherDifference as _, PlainDifference as _, TryIntoMethod as _};
    pub use super::index::{
        Borrow as _, SlotOther as _, SlotUnmergeable as _, ViewLifted as _, ViewOther as _, ViewPlain as _,
    };
    pub use super::iter::{Adaptors as _, Consumers as _, ExactSizeMethods as _, PeekableMethods as _};
    pub use super::lift::{
        DescribeCopy as _, DescribeOther as _, LiftContainer as _, LiftOther as _, LowerOther as _,
        LowerRng as _, LowerShared as _, LowerUnique as _, RestoreCopy as _, RestoreOther as _,
        TwinCopy as _, TwinOther as _,
    };
    pub use super::order::{PlainOrder as _, TupleOrder as _};
    pub use super::probe::{
        Hold as _, HoldUnique as _, MergerIfEqual as _, MergerOther as _, OwnerOther as _, Pass as _,
    };
    pub use super::real_methods::RealMethods as _;
    pub use super::slices::{ArrayMethods as _, Reorder as _, SliceMethods as _};
    pub use super::variants::{Compared as _, VariantOther as _};
    pub use super::vectors::{CellMethods as _, DequeMethods as _, VecMethods as _};
}
