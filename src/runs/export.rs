//! A [`Risk`](crate::Risk) as CSV, and through serde.
