//! Finding jumps, smoothing them, and second derivatives.

mod cliffs;
mod contracts;
mod crowding;
mod degenerate;
mod examples;
mod finding;
mod generated;
mod grids;
mod ops;
mod roundings;
mod rows;
mod runs;
mod second_order;
mod smoothing;
mod spellings;
mod support;
mod widths;
#[path = "../support/workloads.rs"]
mod workloads;
