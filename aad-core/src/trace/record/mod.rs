//! The recorder: the graph that is being built, the masks of the live paths, and the limits that end a recording.
//!
//! It knows a value only as a `Raw` or a [`Mask`]. The twins of Rust's types are in `values`.

pub(crate) mod arena;
mod control;
pub(crate) mod decide;
pub(crate) mod errors;
mod facts;
pub(crate) mod frames;
pub(crate) mod limits;
pub(crate) mod loans;
mod mask;
pub(crate) mod path;
pub(crate) mod plain_calls;
pub(crate) mod recorder;
mod recursion;
mod scalar;
pub(crate) mod traps;

pub use arena::{briefly, end_briefly, note_borrowing};
pub use control::Loop;
pub use decide::{eq, ge, gt, le, lt, ne};
pub use errors::{Describing, Exactness};
pub use frames::{Frame, Owner, Writing, all_left, leave, leave_together};
pub use limits::Limits;
pub use loans::Lent;
pub use mask::Mask;
pub use path::is_replaying;
pub use recorder::{Node, here, panic_text};
pub use traps::{no_value, panic};

pub(crate) use arena::Storage;
pub(crate) use frames::under;
pub(crate) use limits::{Budget, Growth};
pub(crate) use plain_calls::{PlainCall, not_known};
pub(crate) use recorder::refuse;
pub(crate) use scalar::{Raw, VARIES};
