//! Works out an op's output shapes without running it.

use std::ops::Deref;

use aad_core::ir::Word;

use super::definition::Definition;
use super::packed::Packed;
use super::signature::Sized;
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

impl Definition {
    /// The outputs for inputs of these shapes, which fit their ports.
    pub(crate) fn infer(
        &self,
        inputs: &[Sized<'_>],
        attributes: &Packed<Word>,
    ) -> Result<Vec<Sized<'_>>, Error> {
        let (name, ports) = (&self.signature.name, &self.signature.outputs);
        let Some(function) = &self.shape else {
            let fixed = ports.iter().map(|port| Some(Sized { port, shape: port.shape()?.to_vec() }));
            return fixed.collect::<Option<_>>().ok_or_else(|| {
                Error::new(ErrorKind::Unsupported, format!("the shape of what `{name}` returns is not known"))
                    .help("give the op a shape function, with `#[custom_op(shape = ..)]`")
            });
        };
        let inputs: Vec<Shape<'_>> =
            inputs.iter().map(|input| Shape { input: &input.port.name, dims: &input.shape }).collect();
        let shapes = function(&inputs, &mut attributes.reader()).map_err(|cause| {
            Error::new(ErrorKind::InvalidInput, format!("`{name}` refuses its inputs: {cause}"))
        })?;
        if shapes.len() != ports.len() || !ports.iter().zip(&shapes).all(|(port, shape)| port.fits(shape)) {
            let cause = format!("the shape function gives {shapes:?}, which does not fit {}", self.signature);
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        Ok(ports.iter().zip(shapes).map(|(port, shape)| Sized { port, shape }).collect())
    }
}
