//! What a recording took for granted about a market, and the check that another market agrees.

use std::any::Any;
use std::fmt::Debug;
use std::slice::IterMut;

use super::visitor::walk;
use super::{Aspect, Fixed, Visitor, Walk, names};
use crate::ir::{Scalar, Type, Word};
use crate::{Error, ErrorKind};

/// Longer values are cut in the error, around their first difference.
const SHOWN_CHARS: usize = 160;

/// One value of a shape, such as a length or a fixed field, with its type erased.
trait Piece: Any + Debug + Send + Sync {}

impl<T: Fixed> Piece for T {}

/// A copy of everything in a market that may not change between runs.
#[derive(Debug, Default)]
pub struct Shape {
    pieces: Vec<Box<dyn Piece>>,
    in_data: bool,
}

impl Shape {
    /// The shape of a market.
    pub fn of<M: Walk + ?Sized>(market: &M) -> Self {
        walk(market)
    }

    /// Checks that a market of the same type has this shape.
    ///
    /// # Errors
    /// The shapes differ. The error names the first field that does, with both values.
    pub fn check<M: Walk + ?Sized>(&self, market: &M) -> Result<(), Error> {
        let mut check = self.start_check();
        market.walk(&mut check);
        if check.differs { Err(self.difference(market, check.agreed)) } else { Ok(()) }
    }

    /// Writes a market's inputs and then its data to `words`, and says whether a run would accept it. It makes one walk,
    /// and allocates nothing unless the market's own walk does.
    #[inline]
    pub fn load<M: Walk + ?Sized>(&self, market: &M, words: &mut [Word], differentiable: usize) -> bool {
        let (inputs, data) = words.split_at_mut(differentiable);
        let check = self.start_check();
        let mut loader = Loader { check, inputs: inputs.iter_mut(), data: data.iter_mut(), is_valid: true };
        market.walk(&mut loader);
        loader.is_valid && !loader.check.differs
    }

    #[inline]
    fn start_check(&self) -> ShapeCheck<'_> {
        ShapeCheck { pieces: &self.pieces, agreed: 0, differs: false, in_data: false }
    }

    fn difference<M: Walk + ?Sized>(&self, market: &M, position: usize) -> Error {
        let (field, aspect, now) = names::shape_pieces(market).swap_remove(position);
        let field = if field.is_empty() { "the market".to_owned() } else { format!("`{field}`") };
        let (subject, verb) = match aspect {
            Aspect::Value => (field, "is"),
            Aspect::Length => (format!("the length of {field}"), "is"),
            Aspect::Variant => (format!("the variant of {field}"), "is"),
            Aspect::Type => (format!("the type of {field}"), "is"),
            Aspect::Keys => (format!("the keys of {field}"), "are"),
            Aspect::Dimensions => (format!("the dimensions of {field}"), "are"),
        };
        let before = format!("{:?}", self.pieces[position]);
        let same = now.chars().zip(before.chars()).take_while(|(a, b)| a == b).count();
        let (now, before) = (excerpt(&now, same), excerpt(&before, same));
        let cause = format!("{subject} {verb} {now}, but the pricer was built for {before}");
        Error::new(ErrorKind::ShapeChanged, cause).help(
            "build a new pricer for this shape, or mark a number or a flag `#[aad(data)]` to let it change \
             between runs",
        )
    }
}

fn excerpt(text: &str, around: usize) -> String {
    let chars = text.chars().count();
    if chars <= SHOWN_CHARS {
        return text.to_owned();
    }
    let start = around.saturating_sub(SHOWN_CHARS / 2);
    let shown: String = text.chars().skip(start).take(SHOWN_CHARS).collect();
    let dots = |cut| if cut { "..." } else { "" };
    format!("{}{shown}{}", dots(start > 0), dots(start + SHOWN_CHARS < chars))
}

impl Visitor for Shape {
    fn in_data(&mut self) -> &mut bool {
        &mut self.in_data
    }

    fn shape<T: Fixed>(&mut self, _: Aspect, value: &T) {
        self.pieces.push(Box::new(value.clone()));
    }
}

/// Compares a market with a shape. A length or a variant comes before the parts that it governs, so pieces line up
/// until one differs.
struct ShapeCheck<'a> {
    pieces: &'a [Box<dyn Piece>],
    agreed: usize,
    differs: bool,
    in_data: bool,
}

impl Visitor for ShapeCheck<'_> {
    fn in_data(&mut self) -> &mut bool {
        &mut self.in_data
    }

    fn shape<T: Fixed>(&mut self, _: Aspect, value: &T) {
        if self.differs {
            return;
        }
        let before: &dyn Any = &*self.pieces[self.agreed];
        if before.downcast_ref().is_some_and(|before| same(before, value)) {
            self.agreed += 1;
        } else {
            self.differs = true;
        }
    }
}

/// Checks a market's shape while it writes out its numbers.
struct Loader<'a> {
    check: ShapeCheck<'a>,
    inputs: IterMut<'a, Word>,
    data: IterMut<'a, Word>,
    is_valid: bool,
}

impl Visitor for Loader<'_> {
    #[inline]
    fn in_data(&mut self) -> &mut bool {
        &mut self.check.in_data
    }

    #[inline]
    fn input(&mut self, value: f64) {
        self.is_valid &= !value.is_nan();
        self.inputs.next().into_iter().for_each(|word| *word = value.to_word());
    }

    #[inline]
    fn datum(&mut self, ty: Type, value: Word) {
        self.is_valid &= ty != Type::Real || !f64::from_word(value).is_nan();
        self.data.next().into_iter().for_each(|word| *word = value);
    }

    fn oversized(&mut self) {
        self.is_valid = false;
    }

    fn shape<T: Fixed>(&mut self, aspect: Aspect, value: &T) {
        self.check.shape(aspect, value);
    }
}

/// A value that holds a NaN differs even from itself, so its text decides.
#[allow(clippy::eq_op)]
fn same<T: Fixed>(a: &T, b: &T) -> bool {
    a == b || (a != a && format!("{a:?}") == format!("{b:?}"))
}
