//! Work with no draws, and the calls that serve solvers and books: gradients, Jacobians, many markets and roots.

mod allocations;
#[path = "../support/bumps.rs"]
mod bumps;
mod calibration;
mod grids;
#[path = "../support/heap.rs"]
mod heap;
mod jacobians;
mod markets;
mod solvers;
#[path = "../support/targets.rs"]
mod targets;

use crate::bumps::{assert_close, bumped};
use crate::targets::pricers;

/// The step of the central differences.
const BUMP: f64 = 1e-6;
