//! What a function's twin runs on: traced values, and the recorder that they write the graph to.
//!
//! A *twin* is the macros' copy of a function or a type, with `f64` swapped for [`Real`], `bool` for [`Mask`], an
//! integer for [`Int`], `Option` for [`Opt`] and `Result` for [`TracedResult`]. The original is *plain*. A traced value
//! is either *known*, which is a constant that is computed on the spot, or a node of the graph. To *lift* is to turn a
//! plain value into a twin, and to *lower* is to turn it back. A path is *live* where it would run the current code.
//!
//! A call `x.f(..)` becomes `x.aad_f(..)`, which makes the traits in [`methods`] an allow-list: a method of std that
//! nobody has taught to respect masks is not found.
//!
//! Imports run one way: `glue` uses `values`, and both use `record`.
//!
//! Invariant: no operation here gives a plain answer about a node. It records, or it refuses.

mod glue;
mod record;
mod values;

pub use glue::*;
pub use record::*;
pub use values::*;
