//! The programs that are timed: ours, the plain loop, and the peers.

#[path = "../../../tests/support/workloads.rs"]
pub mod annotated;
pub mod contracts;
pub mod external;
pub mod plain;
pub mod prologue;
pub mod tape;
pub mod workload;
