//! The arguments of a batch rule, which computes many paths in one call.

use aad_core::ir::Word;

use super::{Element, Packed, Reader};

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
    /// One value for every path, since the argument depends on no draw.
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

/// An owned [`Batch`].
#[doc(hidden)]
pub enum Column<T> {
    Same(T),
    PerPath(Vec<T>),
}

impl<T: Copy> Column<T> {
    #[doc(hidden)]
    pub fn batch(&self) -> Batch<'_, T> {
        match self {
            Self::Same(value) => Batch::Same(*value),
            Self::PerPath(values) => Batch::PerPath(values),
        }
    }
}

/// The arguments of one call of a batch rule. They are owned, so that an async rule can take them to another thread.
pub struct BatchArgs {
    pub(crate) paths: usize,
    columns: std::vec::IntoIter<Column<Word>>,
    attributes: Packed<Word>,
}

impl BatchArgs {
    pub(crate) fn new(
        paths: usize,
        columns: impl Iterator<Item = Column<Word>>,
        attributes: Packed<Word>,
    ) -> Self {
        Self { paths, columns: Vec::from_iter(columns).into_iter(), attributes }
    }

    /// Takes the next argument that is not an attribute.
    pub fn column<T: Element>(&mut self) -> Column<T> {
        match self.columns.next().expect("there is a column for each argument") {
            Column::Same(word) => Column::Same(T::unpack(word)),
            Column::PerPath(words) => Column::PerPath(words.into_iter().map(T::unpack).collect()),
        }
    }

    /// Reads the attributes, which are the same on every path.
    pub fn attributes(&self) -> Reader<'_, Word> {
        self.attributes.reader()
    }

    /// Makes room for one result on each path.
    pub fn row<T: Element>(&self) -> Vec<T> {
        vec![T::default(); self.paths]
    }
}

/// Erases the type of a row of results.
pub fn words<T: Element>(row: Vec<T>) -> Vec<Word> {
    row.into_iter().map(T::pack).collect()
}
