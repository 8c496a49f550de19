//! A market's numbers as flat lists.

use super::visitor::walk;
use super::{Visitor, Walk, word_names};
use crate::ir::{Scalar, Type, Word};
use crate::{Error, ErrorKind};

/// What a recorded graph reads: the inputs in field order, then the data in field order.
#[derive(Clone, Debug)]
pub struct Words {
    /// The bits of each input and datum.
    pub words: Vec<Word>,
    /// The type of each word.
    pub types: Vec<Type>,
    /// How many of the words are inputs, which come first and have Greeks.
    pub differentiable: usize,
    /// The position of the first integer that is too large for a word.
    oversized: Option<usize>,
}

/// The market's inputs and data, for a run.
///
/// # Errors
/// An input or a datum is NaN, or is an integer too large for a path to hold.
pub fn checked_words<M: Walk + ?Sized>(market: &M) -> Result<Vec<Word>, Error> {
    let flat = words(market);
    let is_nan = |(&word, &ty)| ty == Type::Real && f64::from_word(word).is_nan();
    let first_nan = flat.words.iter().zip(&flat.types).position(is_nan);
    let (index, fault, fix) = match (first_nan, flat.oversized) {
        (Some(index), _) => (
            index,
            "is NaN",
            "give it a number, or mark the field `#[aad(skip)]` if the payoff does not read it",
        ),
        (_, Some(index)) => (
            index,
            "is too large to be data",
            "keep it below 2^63 - 1 or at its type's `MAX`, or leave `#[aad(data)]` off the field",
        ),
        (None, None) => return Ok(flat.words),
    };
    Err(Error::new(ErrorKind::InvalidInput, format!("`{}` {fault}", word_names(market)[index])).help(fix))
}

/// The market's inputs and data.
pub fn words<M: Walk + ?Sized>(market: &M) -> Words {
    let Numbers { inputs, data, oversized, .. } = walk(market);
    let differentiable = inputs.len();
    let inputs = inputs.into_iter().map(|input| (Type::Real, input.to_word()));
    let (types, words) = inputs.chain(data).unzip();
    Words { words, types, differentiable, oversized: oversized.map(|position| differentiable + position) }
}

pub(super) fn values<M: Walk + ?Sized>(market: &M) -> Vec<f64> {
    walk::<Numbers>(market).inputs
}

#[derive(Default)]
struct Numbers {
    inputs: Vec<f64>,
    data: Vec<(Type, Word)>,
    oversized: Option<usize>,
    in_data: bool,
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

    fn oversized(&mut self) {
        self.oversized.get_or_insert(self.data.len());
    }
}
