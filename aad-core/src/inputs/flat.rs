//! A market's numbers as flat lists.

use super::{Field, Visitor};
use crate::ir::{Scalar, Type, Word};

/// What a recorded graph reads: the inputs in field order, then the data in field order.
#[derive(Clone, Debug)]
pub struct Words {
    /// The bits of each.
    pub words: Vec<Word>,
    /// The type of each.
    pub types: Vec<Type>,
    /// How many of the first ones have Greeks.
    pub differentiable: usize,
}

impl Words {
    /// The position of the first real that is NaN.
    pub fn first_nan(&self) -> Option<usize> {
        let is_nan = |(&word, &ty)| ty == Type::Real && f64::from_word(word).is_nan();
        self.words.iter().zip(&self.types).position(is_nan)
    }
}

/// The market's inputs and data.
pub fn words<M: Field + ?Sized>(market: &M) -> Words {
    let Numbers { inputs, data, .. } = Numbers::of(market);
    let differentiable = inputs.len();
    let inputs = inputs.into_iter().map(|input| (Type::Real, input.to_word()));
    let (types, words) = inputs.chain(data).unzip();
    Words { words, types, differentiable }
}

pub(super) fn values<M: Field + ?Sized>(market: &M) -> Vec<f64> {
    Numbers::of(market).inputs
}

#[derive(Default)]
struct Numbers {
    inputs: Vec<f64>,
    data: Vec<(Type, Word)>,
    in_data: bool,
}

impl Numbers {
    fn of<M: Field + ?Sized>(market: &M) -> Self {
        let mut numbers = Self::default();
        market.visit(&mut numbers);
        numbers
    }
}

impl Visitor for Numbers {
    fn in_data(&mut self) -> &mut bool {
        &mut self.in_data
    }

    #[inline]
    fn input(&mut self, value: f64) {
        self.inputs.push(value);
    }

    #[inline]
    fn datum(&mut self, ty: Type, word: Word) {
        self.data.push((ty, word));
    }
}
