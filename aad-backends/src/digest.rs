//! A hash that is the same on every machine and in every version, for telling saved sums apart.
//!
//! It guards against accidents, not forgery. Each step is a bijection, so any one changed word changes it.

use std::fmt::{self, Write};

/// The hash of some words and text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(pub u64);

impl Digest {
    /// The hash of what has been hashed so far, followed by these words.
    #[must_use]
    pub fn words(self, words: impl IntoIterator<Item = u64>) -> Self {
        let step = |state: u64, word: u64| {
            let mixed =
                (state ^ word).wrapping_add(0x9E37_79B9_7F4A_7C15).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            mixed ^ mixed >> 29
        };
        Self(words.into_iter().fold(self.0, step))
    }

    /// The hash of what has been hashed so far, followed by this text.
    #[must_use]
    pub fn text(mut self, text: impl fmt::Display) -> Self {
        write!(self, "{text}").expect("a digest takes any text");
        self
    }
}

impl Write for Digest {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        *self = self.words(text.bytes().map(u64::from));
        Ok(())
    }
}
