//! Keeps the adjoint's graph for the last few shapes with which a function was called.

use std::sync::{Arc, Mutex};

use aad_core::ir::Graph;
use aad_core::{Error, lock};

const CAPACITY: usize = 16;

/// Graphs or their compiled code, oldest first, each with a key that says what it assumes about the arguments.
pub(crate) struct GraphCache<K, G = Graph>(Mutex<Vec<(K, Arc<G>)>>);

impl<K, G> GraphCache<K, G> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// The lock is not held while `make` runs, since that calls the user's code.
    pub fn get_or_insert(
        &self,
        fits: impl Fn(&K) -> bool,
        make: impl FnOnce() -> Result<(K, G), Error>,
    ) -> Result<Arc<G>, Error> {
        if let Some((_, graph)) = lock(&self.0).iter().rfind(|(key, _)| fits(key)) {
            return Ok(graph.clone());
        }
        let (key, graph) = make().map(|(key, graph)| (key, Arc::new(graph)))?;
        let mut entries = lock(&self.0);
        if entries.len() == CAPACITY {
            entries.remove(0);
        }
        entries.push((key, graph.clone()));
        Ok(graph)
    }
}
