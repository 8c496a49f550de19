//! The CUDA back end.

/// Why it cannot run here, if it cannot.
pub fn obstacle() -> Option<String> {
    Some("aad-compiler was built without its `cuda` feature".to_owned())
}
