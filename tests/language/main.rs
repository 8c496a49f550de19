//! The Rust that payoffs may be written in, each against the plain function and against bumps.
#![allow(clippy::needless_range_loop, reason = "payoffs are written in many styles on purpose")]

mod collections;
mod control;
mod failures;
mod harness;
mod items;
mod iterators;
mod limits;
mod models;
mod patterns;
mod plain_code;
mod snapshots;
mod styles;
