//! Traced values and the recorder.
