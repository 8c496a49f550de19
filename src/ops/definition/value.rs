//! The arguments and results of an op that is called by name.

use std::fmt;

use aad_core::ir::Word;

use super::{Element, ElementType, Packed, Port, ShapedPort, invalid, shaped_ports};
use crate::Error;

/// An argument or a result of [`Op::call`](crate::ops::Op::call): scalars of one type in some shape, or a text.
///
/// It only carries data. Make one with `.into()` from a scalar, an array, a slice, a `Vec`, a `&str` or an
/// `ndarray`.
#[derive(Clone, PartialEq)]
pub struct Value {
    pub(crate) element: ElementType,
    pub(crate) shape: Vec<usize>,
    /// The scalars, in row-major order.
    pub(crate) words: Vec<Word>,
    text: Option<String>,
}

impl Value {
    /// Scalars in row-major order, with this shape.
    ///
    /// # Errors
    /// The shape holds another number of scalars.
    pub fn new<T: Element>(shape: &[usize], scalars: &[T]) -> Result<Self, Error> {
        if shape.iter().try_fold(1_usize, |len, &n| len.checked_mul(n)) != Some(scalars.len()) {
            return Err(invalid(format!("{} scalars do not fill the shape {shape:?}", scalars.len())));
        }
        Ok(Self::of(shape, scalars.iter().copied()))
    }

    fn of<T: Element>(shape: &[usize], scalars: impl IntoIterator<Item = T>) -> Self {
        Self::from_words(T::TYPE, shape.to_vec(), scalars.into_iter().map(T::pack).collect())
    }

    pub(crate) fn from_words(element: ElementType, shape: Vec<usize>, words: Vec<Word>) -> Self {
        Self { element, shape, words, text: None }
    }

    /// The type of its scalars.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// Its shape. A scalar's is empty.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its scalars, in row-major order.
    ///
    /// # Errors
    /// They are not `T`s.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, Error> {
        if self.element != T::TYPE {
            return Err(invalid(format!("the value holds `{}`, not `{}`", self.element, T::TYPE)));
        }
        Ok(self.words.iter().copied().map(T::unpack).collect())
    }

    /// Its one scalar.
    ///
    /// # Errors
    /// It is not a scalar, or not a `T`.
    pub fn to_scalar<T: Element>(&self) -> Result<T, Error> {
        if !self.shape.is_empty() {
            let error = invalid(format!("the value has the shape {:?}", self.shape));
            return Err(error.help("read it with `to_vec`"));
        }
        Ok(self.to_vec()?[0])
    }

    /// Its scalars, in its shape.
    ///
    /// # Errors
    /// They are not `T`s.
    #[cfg(feature = "ndarray")]
    pub fn to_array<T: Element>(&self) -> Result<ndarray::ArrayD<T>, Error> {
        Ok(ndarray::ArrayD::from_shape_vec(&self.shape[..], self.to_vec()?)
            .expect("the scalars fill the shape"))
    }

    /// The same numbers as another type, if it holds them all.
    pub(crate) fn converted(&self, to: ElementType) -> Option<Self> {
        if self.text.is_some() || to == ElementType::TEXT {
            return (self.element == to).then(|| self.clone());
        }
        let words = self.words.iter().map(|&word| self.element.convert(word, to)).collect::<Option<_>>()?;
        Some(Self::from_words(to, self.shape.clone(), words))
    }

    /// Appends it as the value of a port that it fits.
    pub(crate) fn pack_as(&self, port: &Port, to: &mut Packed<Word>) {
        port.add_lengths(&self.shape, &mut to.meta);
        to.scalars.extend(&self.words);
        to.meta.texts.extend(self.text.clone());
    }

    /// Splits packed values into one for each port.
    pub(crate) fn unpack(ports: &[Port], from: &Packed<Word>) -> Vec<Self> {
        let (mut scalars, mut texts) = (from.scalars.iter().copied(), from.meta.texts.iter().cloned());
        let value = |shaped: ShapedPort<'_>| Self {
            element: shaped.port.element,
            words: scalars.by_ref().take(shaped.len()).collect(),
            text: (shaped.port.element == ElementType::TEXT).then(|| texts.next()).flatten(),
            shape: shaped.shape,
        };
        shaped_ports(ports, &from.meta).into_iter().map(value).collect()
    }

    fn show(&self, shape: &[usize], words: &[Word]) -> String {
        let Some((&n, inner)) = shape.split_first() else {
            let is_f32 = self.element == f32::TYPE;
            return if is_f32 { format!("{:?}", f32::unpack(words[0])) } else { self.element.show(words[0]) };
        };
        let stride: usize = inner.iter().product();
        let items: Vec<String> = (0..n).map(|k| self.show(inner, &words[k * stride..])).collect();
        format!("[{}]", items.join(", "))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.text {
            Some(text) => write!(f, "{text:?}"),
            None => f.write_str(&self.show(&self.shape, &self.words)),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.element)
    }
}

impl<T: Element> From<T> for Value {
    fn from(scalar: T) -> Self {
        Self::of(&[], [scalar])
    }
}

impl<T: Element> From<&[T]> for Value {
    fn from(scalars: &[T]) -> Self {
        Self::of(&[scalars.len()], scalars.iter().copied())
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Value {
    fn from(scalars: [T; N]) -> Self {
        scalars[..].into()
    }
}

impl<T: Element> From<Vec<T>> for Value {
    fn from(scalars: Vec<T>) -> Self {
        scalars[..].into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self { element: ElementType::TEXT, shape: Vec::new(), words: Vec::new(), text: Some(text.to_owned()) }
    }
}

#[cfg(feature = "ndarray")]
impl<T: Element, S: ndarray::Data<Elem = T>, D: ndarray::Dimension> From<ndarray::ArrayBase<S, D>> for Value {
    fn from(array: ndarray::ArrayBase<S, D>) -> Self {
        Self::of(array.shape(), array.iter().copied())
    }
}
