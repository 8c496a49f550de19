//! What the macros' output names. None of it is promised.
