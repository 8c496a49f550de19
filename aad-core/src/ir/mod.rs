//! The [`Graph`]: flat SSA over reals, integers and masks, with its builder, evaluator, printer and verifier.
//!
//! A value *varies* if it depends on a draw or a seed, and is *draw-free* otherwise. A *segment* is one iteration
//! of an unrolled loop, or the stretch between two loops. A *lane* holds one path of a block.

mod algebra;
mod builder;
mod cost;
mod cse;
mod custom;
pub mod eval;
mod fold;
mod function;
mod gather;
mod graph;
mod loops;
mod prim;
mod print;
mod range;
pub mod root;
pub mod special;
mod verify;
mod word;

pub use algebra::{Algebra, Numbers};
pub use builder::Builder;
pub use cost::DRAW_COST;
pub use custom::{CustomNode, Rule};
pub use function::{Argument, DeviceCode, Function};
pub use graph::{Graph, Op, Scope, Signature, Span, ValueId};
pub use prim::{Prim, PrimVisitor};
pub use range::IntRange;
pub use verify::GraphError;
pub(crate) use verify::require;
pub use word::{Scalar, Type, Word};
