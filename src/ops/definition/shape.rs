//! The shapes that an op's ports have in one call, and how those of its outputs are found without running it.

use std::ops::Deref;

use aad_core::ir::{Type, Word};
use aad_core::trace::custom::Slot;

use super::signature::Extent;
use super::{Definition, Metadata, Packed, Port, Signature, invalid};
use crate::{Error, ErrorKind};

/// The shape of one input, as a shape function gets it. It dereferences to the dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a> {
    input: &'a str,
    dims: &'a [usize],
}

impl Shape<'_> {
    /// Demands that the rank is `N`, and gives the dimensions: `let [rows, columns] = matrix.dims()?;`.
    ///
    /// # Errors
    /// The input's name, and the rank that it has.
    pub fn dims<const N: usize>(self) -> Result<[usize; N], String> {
        let Self { input, dims } = self;
        dims.try_into()
            .map_err(|_| format!("`{input}` must have rank {N}, but has rank {} ({dims:?})", dims.len()))
    }
}

impl Deref for Shape<'_> {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        self.dims
    }
}

/// A port, with the shape that it has in one call.
pub(crate) struct ShapedPort<'a> {
    pub port: &'a Port,
    pub shape: Vec<usize>,
}

impl ShapedPort<'_> {
    /// How many scalars it has. A text has none.
    pub fn len(&self) -> usize {
        self.port.element.ir().map_or(0, |_| self.shape.iter().product())
    }

    /// The name of each scalar, as in `weights[2]`.
    pub fn names(&self) -> Vec<String> {
        let index = |names: Vec<String>, &n: &usize| {
            names.iter().flat_map(|name| (0..n).map(move |k| format!("{name}[{k}]"))).collect()
        };
        let mut names = self.shape.iter().fold(vec![self.port.name.clone()], index);
        names.truncate(self.len());
        names
    }
}

/// Reads the ports' shapes from the metadata of packed values that start with theirs.
pub(crate) fn shaped_ports<'a>(
    ports: impl IntoIterator<Item = &'a Port>,
    meta: &Metadata,
) -> Vec<ShapedPort<'a>> {
    let mut lengths = meta.lengths.iter().copied();
    let mut next = || lengths.next().expect("the metadata has each length");
    let mut shape = |port: &Port| match &port.extent {
        Extent::Fixed(shape) => shape.clone(),
        Extent::List(item) => [&[next()], &item[..]].concat(),
        Extent::Array(_) => (0..next()).map(|_| next()).collect(),
    };
    ports.into_iter().map(|port| ShapedPort { port, shape: shape(port) }).collect()
}

/// The plain values of some ports, as constants of a recording.
pub(crate) fn constants(ports: &[Port], values: &Packed<Word>) -> Packed<Slot> {
    let types = Layout::of(&shaped_ports(ports, &values.meta)).types;
    values.like(types.into_iter().zip(&values.scalars).map(|(ty, &word)| Slot::known(ty, word)))
}

/// Packed values, with each scalar's type in place of the scalar.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Layout {
    pub types: Vec<Type>,
    pub meta: Metadata,
}

impl Layout {
    /// The layout of values of these shapes, with every text empty.
    pub fn of(values: &[ShapedPort<'_>]) -> Self {
        let mut layout = Self::default();
        for value in values {
            value.port.add_lengths(&value.shape, &mut layout.meta);
            match value.port.element.ir() {
                Some(ty) => layout.types.extend(std::iter::repeat_n(ty, value.len())),
                None => layout.meta.texts.push(String::new()),
            }
        }
        layout
    }

    pub fn traced(values: &Packed<Slot>) -> Self {
        Self { types: values.scalars.iter().map(|scalar| scalar.ty()).collect(), meta: values.meta.clone() }
    }

    /// These values and then their tangents, as a pushforward returns them.
    pub fn with_tangents(&self) -> Self {
        Self { types: self.types.repeat(2), meta: Metadata::joined(&[&self.meta, &self.meta]) }
    }
}

impl Definition {
    /// The outputs' shapes, for inputs whose shapes fit their ports.
    pub(crate) fn output_shapes(
        &self,
        inputs: &[ShapedPort<'_>],
        attributes: &Packed<Word>,
    ) -> Result<Vec<ShapedPort<'_>>, Error> {
        let Signature { name, outputs: ports, .. } = &self.signature;
        let Some(function) = &self.shape else {
            let fixed = ports.iter().map(|port| Some(ShapedPort { port, shape: port.shape()?.to_vec() }));
            return fixed.collect::<Option<_>>().ok_or_else(|| {
                Error::new(ErrorKind::Unsupported, format!("the shape of what `{name}` returns is not known"))
                    .help("give the op a shape function, with `#[custom_op(shape = ..)]`")
            });
        };
        let inputs: Vec<Shape<'_>> =
            inputs.iter().map(|input| Shape { input: &input.port.name, dims: &input.shape }).collect();
        let shapes = function(&inputs, &mut attributes.reader())
            .map_err(|cause| invalid(format!("`{name}` refuses its inputs: {cause}")))?;
        if shapes.len() != ports.len() || !ports.iter().zip(&shapes).all(|(port, shape)| port.fits(shape)) {
            let cause = format!("the shape function gives {shapes:?}, which does not fit {}", self.signature);
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        Ok(ports.iter().zip(shapes).map(|(port, shape)| ShapedPort { port, shape }).collect())
    }
}
