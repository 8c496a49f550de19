//! The ways to run a pricer, beside [`Pricer::run`](crate::Pricer::run).
