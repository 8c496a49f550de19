//! Runs a program on one block of paths, whichever CPU back end supplies the [`Kernel`](kernel::Kernel).
//!
//! A *group* is eight paths, and a *block* is the groups that a kernel runs at once. A *sweep* is the forward or
//! the reverse half of a program on one block. [`Compiled`](compiled::Compiled) is the safe way to run one.

pub(crate) mod compiled;
pub(crate) mod draws;
mod forecast;
pub(crate) mod kernel;
pub(crate) mod mixed;
mod sweep;
