//! The [`Graph`]: flat SSA over reals, integers and masks, with its builder, printer and verifier.

mod algebra;
mod builder;
pub mod eval;
mod fold;
mod function;
mod graph;
mod known;
mod loops;
mod prim;
mod print;
mod range;
mod rule;
pub mod special;
mod verify;
mod word;

pub use algebra::{Algebra, Numbers};
pub use builder::Builder;
pub use function::{Argument, DeviceCode, Function};
pub use graph::{Graph, Op, Signature, Span, ValueId};
pub use prim::{Prim, PrimVisitor};
pub use range::IntRange;
pub use rule::{CustomNode, Rule};
pub use word::{Scalar, Type, Word};
