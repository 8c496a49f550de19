//! Special functions and interpolation, for payoffs and for plain code.
