//! The programs that are timed: ours, the plain loop, and the peers.

#[path = "../../../tests/support/workloads.rs"]
pub mod annotated;
#[path = "../../../tests/jumps/support.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
pub mod contracts;
pub mod external;
pub mod formulas;
pub mod plain;
pub mod prologue;
pub mod sampled;
pub mod simulations;
pub mod strip;
pub mod tape;
pub mod workload;
