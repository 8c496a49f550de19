//! The twins of other crates' types, each behind its feature. The macros know none of these types.
//!
//! A type gets its twin as the user's own do. `Lift` names the twin, so that signatures and fields can have it and plain
//! values become it. The twin has a method `aad_f` for each method `f`. And `associated!` gives it the functions that
//! are called on the type's name.
#![allow(
    clippy::assign_op_pattern,
    reason = "a twin's `+=` is masked by the paths, and scratch values must not be"
)]

#[cfg(feature = "ndarray")]
mod arrays;
#[cfg(feature = "num")]
mod complex;
#[cfg(feature = "dense")]
mod dense;
#[cfg(feature = "nalgebra")]
mod factorisations;
#[cfg(feature = "num")]
pub(super) mod floats;
mod functions;
#[cfg(feature = "sampling")]
pub(super) mod generators;
#[cfg(any(feature = "sampling", feature = "statrs"))]
mod laws;
#[cfg(any(feature = "num-traits", feature = "statrs"))]
mod macros;
#[cfg(feature = "nalgebra")]
mod matrices;
#[cfg(feature = "num-traits")]
mod numbers;
mod own_generator;
#[cfg(feature = "sampling")]
mod samplers;
#[cfg(feature = "statrs")]
mod statistics;

#[cfg(feature = "ndarray")]
pub(crate) use arrays::map_in_order;
#[cfg(feature = "num")]
pub use complex::TracedComplex;
#[cfg(feature = "dense")]
pub use dense::Dense;
pub use functions::unary_twin;
pub use own_generator::own_generator;
