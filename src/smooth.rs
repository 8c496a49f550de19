//! Smooth stand-ins for kinks and steps.
