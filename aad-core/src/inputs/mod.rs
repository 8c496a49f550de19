//! Markets: the walk over their fields, and what is read off it.
//!
//! A leaf of a market is an *input*, which has a Greek; a *datum*, which has none but may change between runs; or
//! *shape*, which is compiled into the payoff and must not change.
//!
//! Invariant: every walk visits fields in one order (declaration order, then index or key order), so
//! names, flat vectors, graph inputs and Greeks all line up.

#[cfg(feature = "ndarray")]
mod arrays;
#[cfg(feature = "num")]
mod complex;
mod containers;
mod flat;
mod leaves;
mod maps;
#[cfg(feature = "nalgebra")]
mod matrices;
mod names;
mod objects;
mod shape;
mod source;
mod visitor;

pub use flat::{Words, checked_words, words};
pub use names::{Named, input_names, word_names};
pub use objects::{Object, Pointee, SharedPointee};
pub use shape::Shape;
pub use source::Source;
pub use visitor::{Aspect, Fixed, Step, Visitor, Walk};

use std::fmt::Debug;

use crate::{Error, ErrorKind, Estimate};

/// A market or a trade that a payoff reads. Derive it with `#[derive(Inputs)]`.
///
/// The methods give a flat view of the fields that have Greeks, in field order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of a payoff",
    note = "put `#[derive(Inputs)]` on a struct or an enum that holds the inputs"
)]
pub trait Inputs: Field {
    /// The name of each input, as in `spot`, `vols[3]`, `model.kappa` and `curves["USD"].rates[3]`.
    fn names(&self) -> Vec<String> {
        names::input_names(self)
    }

    /// The value of each input.
    fn to_vec(&self) -> Vec<f64> {
        flat::values(self)
    }

    /// Sets every input.
    ///
    /// # Errors
    /// If there is not exactly one value for each input, or if a trait object that has other owners is not `Clone`.
    /// Nothing is changed then.
    fn set_from(&mut self, values: &[f64]) -> Result<(), Error> {
        let before = flat::values(self);
        let inputs = before.len();
        let given = values.len();
        if inputs != given {
            let cause = format!("there are {inputs} inputs, but {given} values were given");
            return Err(Error::new(ErrorKind::InvalidInput, cause)
                .help("give one value for each of `names()`, in that order"));
        }
        let mut cursor = Cursor::over(values);
        self.set(&mut cursor);
        if cursor.has_passed_over {
            self.set(&mut Cursor::over(&before));
            let cause =
                "a trait object in the market has other owners, and cannot be copied to take new inputs";
            return Err(Error::new(ErrorKind::InvalidInput, cause)
                .help("derive `Clone` for each type that implements the trait"));
        }
        Ok(())
    }
}

/// The Greeks of a market: the same fields, with an [`Estimate`] in place of each input.
pub type Greeks<M> = <M as Field>::Greeks;

/// Stands in [`Greeks`] for a field that has no Greek.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoGreek;

/// Gives [`NoGreek`] for any type, so that a derived struct of Greeks mentions every parameter of its market.
#[doc(hidden)]
pub trait Ungraded {
    /// [`NoGreek`].
    type Marker;
}

impl<T: ?Sized> Ungraded for T {
    type Marker = NoGreek;
}

/// Compiles only for a type that a market can walk.
pub const fn is_field<T: Field>() {}

/// Compiles only for a type that can be marked as fixed.
pub const fn is_fixed<T: Fixed>() {}

/// What a market is made of. It is apart from [`Inputs`] so that a `Vec` does not gain a second `to_vec`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a market",
    label = "choose what kind of field this is",
    note = "an input, which gets a Greek, is an `f64`, a type with `#[derive(Inputs)]`, or an array, `Vec`, \
            `Option`, tuple, `Box`, `Arc` or map of those",
    note = "`#[aad(data)]` marks reals, integers and flags that get no Greek and may change between runs",
    note = "`#[aad(fixed)]` marks any `Clone + PartialEq + Debug + Send + Sync` value that stays the same",
    note = "`#[aad(skip)]` marks a field that the payoff does not read",
    note = "another crate's array, matrix or complex number needs the feature `ndarray`, `nalgebra` or `num` of aad-compiler"
)]
pub trait Field {
    /// What stands for it in the market's [`Greeks`].
    type Greeks: Clone + Debug;
    /// What a payoff's twin reads in its place.
    type Traced;

    /// Shows every leaf to the visitor.
    fn visit<V: Visitor>(&self, visitor: &mut V);
    /// Takes a new value for each input.
    fn set(&mut self, values: &mut Cursor<'_, f64>);
    /// Takes a Greek for each input.
    fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks;
    /// Takes a graph input for each input and each datum.
    fn traced(&self, source: &mut Source) -> Self::Traced;
    /// A clone, for the copy of a trait object. The derive gives one if the type is `Clone`.
    fn clone_if_able(&self) -> Option<Box<Self>> {
        None
    }
}

/// Hands out one item for each input.
pub struct Cursor<'a, T> {
    items: std::slice::Iter<'a, T>,
    /// Whether some input could not take its item.
    has_passed_over: bool,
}

impl<'a, T: Copy> Cursor<'a, T> {
    fn over(items: &'a [T]) -> Self {
        Self { items: items.iter(), has_passed_over: false }
    }

    fn take(&mut self) -> T {
        *self.items.next().expect("there is an item for each input")
    }

    fn pass_over(&mut self, count: usize) {
        self.items = self.items.as_slice()[count..].iter();
        self.has_passed_over |= count > 0;
    }
}

/// The Greeks of `market`, from one estimate for each of its inputs.
pub fn greeks<M: Field>(market: &M, estimates: &[Estimate]) -> Greeks<M> {
    market.greeks(&mut Cursor::over(estimates))
}
