//! The inputs of a payoff.
