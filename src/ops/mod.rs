//! Custom ops at run time: their signatures, calls by name, batch rules, sweeps and forward mode.
//!
//! [`custom_op`](crate::custom_op) declares an op, and the [`registry`](crate::registry) finds it by name.
//! `docs/custom-ops.md` has a recipe for each kind.

mod batch;
pub(crate) mod bridge;
mod callee;
mod check;
pub(crate) mod definition;
mod element;
mod generated;
pub(crate) mod interpolation;
pub(crate) mod mode;
mod op;
pub(crate) mod packed;
pub(crate) mod private;
mod record;
mod reversed;
mod rules;
mod scalar;
mod shape;
mod signature;
mod stand_ins;
mod sweep;
mod value;

pub use aad_core::trace::Mask;

pub use self::batch::Batch;
pub use self::element::{Element, ElementType};
pub use self::op::Op;
pub use self::scalar::{BinaryOp, NaryOp, Number, UnaryOp};
pub use self::shape::Shape;
pub use self::signature::{Port, Signature};
pub use self::sweep::{Sweep, SweepPoint};
pub use self::value::Value;
pub use crate::pricer::{Directional, Forward};
