//! Hands a market's twin its graph inputs, or in a replay its constants.

use std::ops::Range;

use super::{Field, Words};
use crate::trace::{Merge, Node, Raw, variant_at};

/// The graph inputs that a walk has not reached yet.
pub struct Source {
    inputs: Range<u32>,
    data: Range<u32>,
    in_data: bool,
    /// The value of each, if they are to be constants.
    constants: Option<Words>,
}

impl Source {
    pub(crate) fn new(words: &Words) -> Self {
        let split = words.differentiable as u32;
        Self { inputs: 0..split, data: split..words.words.len() as u32, in_data: false, constants: None }
    }

    pub(crate) fn of_constants(words: Words) -> Self {
        let source = Self::new(&words);
        Self { constants: Some(words), ..source }
    }

    /// The twin of a part whose reals, integers and flags are all data.
    pub fn data<T: Field>(&mut self, part: &T) -> T::Traced {
        let outer = std::mem::replace(&mut self.in_data, true);
        let traced = part.traced(self);
        self.in_data = outer;
        traced
    }

    /// The twin of an enum that has no fields, from the twin of each of its variants.
    pub fn choice<T: Merge>(&mut self, position: usize, variants: &[T]) -> T {
        variant_at((position as u32).traced(self), variants)
    }

    /// The next real.
    pub(super) fn real(&mut self) -> Raw {
        let rest = if self.in_data { &mut self.data } else { &mut self.inputs };
        let index = rest.next().expect("each walk meets the same leaves");
        match &self.constants {
            Some(Words { types, words, .. }) => Raw::Known(types[index as usize], words[index as usize]),
            None => Raw::Node(Node::input(index)),
        }
    }

    /// The next integer or flag, unless it is shape.
    pub(super) fn datum(&mut self) -> Option<Raw> {
        self.in_data.then(|| self.real())
    }
}
