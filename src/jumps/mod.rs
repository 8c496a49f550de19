//! Where a payoff jumps.
