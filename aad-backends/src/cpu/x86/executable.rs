//! Memory that holds generated code. It is writable or executable, never both.

use std::io;

use memmap2::{Mmap, MmapMut};

/// Machine code, unmapped when this is dropped.
pub(super) struct Executable(Mmap);

impl Executable {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(code.len())?;
        memory.copy_from_slice(code);
        memory.make_exec().map(Self)
    }

    /// The address of the byte at this position.
    pub fn address(&self, position: usize) -> *const u8 {
        &raw const self.0[position]
    }
}
