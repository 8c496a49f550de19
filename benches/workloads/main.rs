//! Times the workloads.

fn main() {}
