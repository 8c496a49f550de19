//! Twins of code: functions, traits and `impl` blocks that run on traced values and so record a graph.
//!
//! The twins of structs and enums are declared by `inputs`, which finds their fields' types through [`TypeMap`].

mod body;
pub mod function;
mod gate;
pub mod impls;
mod nested_items;
mod types;

pub use self::gate::receiver_type;
pub use self::nested_items::with_differentiable;
pub use self::types::TypeMap;
