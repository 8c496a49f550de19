//! Compiles and runs the code on the pages of docs/ that need other crates.
#![cfg(doctest)]
