//! What a rule that works on many paths at once is given.

use aad_core::ir::Word;

use super::Element;
use super::packed::{Packed, Reader};

/// One argument of a batch rule, on the paths of a block that reach the op.
///
/// ```
/// use aad::ops::Batch;
///
/// #[aad::custom_op(batch = cube_all)]
/// fn cube(x: f64) -> f64 { x * x * x }
///
/// fn cube_all(x: Batch<f64>, out: &mut [f64]) {
///     match x {
///         Batch::Same(x) => out.fill(cube(x)),
///         Batch::PerPath(xs) => out.iter_mut().zip(xs).for_each(|(out, &x)| *out = cube(x)),
///     }
/// }
///
/// cube::check_rules(2.0)?;
/// # Ok::<(), aad::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batch<'a, T> {
    /// It depends on no draw.
    Same(T),
    /// A value for each path, as many as the rule's results have.
    PerPath(&'a [T]),
}

impl<T: Copy> Batch<'_, T> {
    /// Its value on one of the paths.
    ///
    /// # Panics
    /// If it varies by path and there is no such path.
    #[inline]
    pub fn get(&self, path: usize) -> T {
        match self {
            Self::Same(value) => *value,
            Self::PerPath(values) => values[path],
        }
    }
}

/// What a [`Batch`] borrows from.
pub enum Column<T> {
    /// One value for all.
    Same(T),
    /// A value for each path.
    PerPath(Vec<T>),
}

impl<T: Copy> Column<T> {
    /// The view that a rule takes.
    pub fn batch(&self) -> Batch<'_, T> {
        match self {
            Self::Same(value) => Batch::Same(*value),
            Self::PerPath(values) => Batch::PerPath(values),
        }
    }
}

/// The arguments of one call of a batch rule. It owns them, so that it can cross to an executor.
pub struct Lanes {
    pub(crate) count: usize,
    pub(crate) columns: std::vec::IntoIter<Column<Word>>,
    pub(crate) attributes: Packed<Word>,
}

impl Lanes {
    /// The next argument that is no attribute.
    pub fn column<T: Element>(&mut self) -> Column<T> {
        match self.columns.next().expect("there is a column for each argument") {
            Column::Same(word) => Column::Same(T::unpack(word)),
            Column::PerPath(words) => Column::PerPath(words.into_iter().map(T::unpack).collect()),
        }
    }

    /// Reads the attributes.
    pub fn attributes(&self) -> Reader<'_, Word> {
        self.attributes.reader()
    }

    /// Room for one result on each path.
    pub fn row<T: Element>(&self) -> Vec<T> {
        vec![T::default(); self.count]
    }
}

/// A result's row, as words.
pub fn words<T: Element>(row: Vec<T>) -> Vec<Word> {
    row.into_iter().map(T::pack).collect()
}
