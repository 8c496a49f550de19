//! Hands a market's twin its graph inputs.

use super::Field;
use crate::ir::Word;
use crate::trace::{Merge, Node, variant_at};

/// The graph inputs that a walk has not reached yet.
pub struct Source {
    inputs: std::ops::Range<u32>,
    data: std::ops::Range<u32>,
    in_data: bool,
}

impl Source {
    pub(crate) fn new(words: &[Word], differentiable: usize) -> Self {
        let split = differentiable as u32;
        Self { inputs: 0..split, data: split..words.len() as u32, in_data: false }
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

    /// The node of the next real.
    pub(super) fn real(&mut self) -> Node {
        let rest = if self.in_data { &mut self.data } else { &mut self.inputs };
        Node::input(rest.next().expect("each walk meets the same leaves"))
    }

    /// The node of the next integer or flag, unless it is shape.
    pub(super) fn datum(&mut self) -> Option<Node> {
        self.in_data.then(|| self.real())
    }
}
