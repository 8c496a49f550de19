//! One run across the ranks of an MPI communicator.
