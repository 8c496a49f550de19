//! Runs a program on one block of paths, whichever CPU back end supplies the [`Kernel`](kernel::Kernel).

pub(crate) mod compiled;
pub(crate) mod group;
pub(crate) mod kernel;
pub(crate) mod single;
pub(crate) mod sweeper;
