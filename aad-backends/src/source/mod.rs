//! Prints a program as source code.
