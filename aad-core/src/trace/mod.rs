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
//! Imports run one way: `crates` uses `glue`, that uses `values`, and all use `record`.
//!
//! Invariant: no operation here gives a plain answer about a node. It records, or it refuses.

mod crates;
mod glue;
mod record;
mod values;

pub use crates::*;
pub use glue::*;
pub use record::*;
pub use values::*;

/// The traits that every twin imports: the methods that it may call, and the later choices of the probes.
pub mod methods {
    pub use super::common_methods::*;
    pub use super::values::{RealMethods as _, SingleMethods as _};
}

/// What a generic function's twin imports in place of [`methods`], since any of its types may be a float.
pub mod generic_methods {
    pub use super::common_methods::*;
    #[cfg(feature = "num")]
    pub use super::crates::floats::FloatMethods as _;
    #[cfg(not(feature = "num"))]
    pub use super::values::RealMethods as _;
}

mod common_methods {
    #[cfg(feature = "sampling")]
    pub use super::crates::generators::methods::*;
    pub use super::glue::choices::*;
    pub use super::values::{
        Adaptors as _, ArrayMethods as _, CellMethods as _, Consumers as _, DequeMethods as _,
        ExactSizeMethods as _, PeekableMethods as _, PlainOrder as _, SliceMethods as _,
        SliceMutMethods as _, ToStringMethod as _, TryIntoMethod as _, TupleOrder as _, VecMethods as _,
    };
}

/// The traits that give a type parameter the twins of another crate's associated functions, as in `T::zero()`.
pub mod parameter_functions {
    #[cfg(feature = "num")]
    pub use super::crates::floats::{
        FloatFunctions as _, FromPrimitiveFunctions as _, OneFunction as _, ZeroFunction as _,
    };
}
