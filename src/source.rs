//! The generated adjoint as source code.
