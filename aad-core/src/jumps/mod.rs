//! Finds the comparisons at which a payoff jumps, and smooths them.
