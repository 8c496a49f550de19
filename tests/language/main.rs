//! The Rust that payoffs may be written in, each against the plain function and against bumps.
#![allow(
    clippy::filter_map_bool_then,
    clippy::infinite_iter,
    clippy::iter_nth,
    clippy::manual_swap,
    clippy::needless_range_loop,
    clippy::neg_cmp_op_on_partial_ord,
    clippy::unnecessary_lazy_evaluations,
    reason = "payoffs are written in many styles on purpose"
)]

mod arguments;
mod borrowing;
#[path = "../support/caps.rs"]
mod caps;
mod collections;
mod control;
mod errors;
mod failures;
mod harness;
mod integers;
mod items;
mod iterators;
mod limits;
mod macros;
mod methods;
mod models;
mod names;
mod order_of_items;
mod ordering;
mod patterns;
mod plain_code;
mod recursion;
mod signatures;
mod snapshots;
mod styles;
