//! An op's declared interface: the name, type and shape of what goes in and what comes out.

use std::fmt;

use aad_core::ir::Word;

use super::{Element, ElementType, Metadata, Pack, Unpack, Value, for_each_tuple};

/// What an op takes and gives. It prints much as the function was declared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The op's name, without its module.
    pub name: String,
    /// The arguments that have derivatives. Each item of a tuple is one.
    pub inputs: Vec<Port>,
    /// The arguments marked `#[attr]`.
    pub attributes: Vec<Port>,
    /// The results. Each item of a tuple is one.
    pub outputs: Vec<Port>,
}

/// One input, attribute or output of an op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// The parameter's name. An output's is `output`, unless the op names it.
    pub name: String,
    /// The type of its scalars.
    pub element: ElementType,
    /// An attribute's default.
    pub default: Option<Value>,
    /// An attribute's check, as it was written.
    pub check: Option<String>,
    pub(crate) extent: Extent,
}

/// What a port's Rust type says about its shape.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Extent {
    /// A scalar, or nested arrays with these lengths.
    Fixed(Vec<usize>),
    /// Any number of items of this shape.
    List(Vec<usize>),
    /// An `ndarray`, perhaps of known rank.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code))]
    Array(Option<usize>),
}

impl Port {
    pub(crate) fn new(name: impl Into<String>, element: ElementType, extent: Extent) -> Self {
        Self { name: name.into(), element, default: None, check: None, extent }
    }

    /// Its shape, if its type gives one. A scalar's is empty.
    pub fn shape(&self) -> Option<&[usize]> {
        if let Extent::Fixed(shape) = &self.extent { Some(shape) } else { None }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.shape() == Some(&[])
    }

    pub(crate) fn fits(&self, shape: &[usize]) -> bool {
        match &self.extent {
            Extent::Fixed(own) => own == shape,
            Extent::List(item) => shape.get(1..) == Some(item),
            Extent::Array(rank) => rank.is_none_or(|rank| rank == shape.len()),
        }
    }

    pub(crate) fn rank(&self) -> Option<usize> {
        match &self.extent {
            Extent::Fixed(shape) => Some(shape.len()),
            Extent::List(item) => Some(1 + item.len()),
            Extent::Array(rank) => *rank,
        }
    }

    /// Appends the lengths that the port's type leaves open, for a value whose shape fits it.
    pub(crate) fn add_lengths(&self, shape: &[usize], meta: &mut Metadata) {
        match self.extent {
            Extent::Fixed(_) => {}
            Extent::List(_) => meta.lengths.push(shape[0]),
            Extent::Array(_) => meta.lengths.extend([shape.len()].iter().chain(shape)),
        }
    }

    /// Its type, written as in Rust.
    pub(crate) fn type_name(&self) -> String {
        let nested = |shape: &[usize]| {
            shape.iter().rfold(self.element.to_string(), |item, n| format!("[{item}; {n}]"))
        };
        match &self.extent {
            Extent::Fixed(shape) => nested(shape),
            Extent::List(item) => format!("[{}]", nested(item)),
            Extent::Array(Some(rank)) => format!("Array{rank}<{}>", self.element),
            Extent::Array(None) => format!("ArrayD<{}>", self.element),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.type_name())?;
        self.default.iter().try_for_each(|default| write!(f, " = {default}"))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |ports: &[Port]| ports.iter().map(Port::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "{}({}", self.name, list(&self.inputs))?;
        if !self.attributes.is_empty() {
            write!(f, "; {}", list(&self.attributes))?;
        }
        write!(f, ") -> ({})", list(&self.outputs))?;
        let checks: Vec<&str> = self.attributes.iter().filter_map(|port| port.check.as_deref()).collect();
        if checks.is_empty() { Ok(()) } else { write!(f, " where {}", checks.join(", ")) }
    }
}

/// A type that an op's interface can declare.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an input, an attribute or an output of an op",
    note = "an op takes numbers, flags and `&str`, and arrays, slices, `Vec`s, `ndarray`s and tuples of them",
    note = "a function on other types takes `#[differentiable]`"
)]
pub trait Declared: Pack<Word> + Unpack<Word> {
    /// Appends a port, or for a tuple one for each item.
    fn add_ports(name: &str, ports: &mut Vec<Port>);
}

/// A scalar, or nested arrays of them.
#[diagnostic::on_unimplemented(
    message = "an op cannot take a list or an array of `{Self}`",
    note = "the items must be numbers, flags, or arrays of them; for a matrix of any size, use `ndarray`"
)]
pub trait Regular: Declared {
    /// The type of its scalars, and its shape.
    fn layout() -> (ElementType, Vec<usize>);
}

macro_rules! scalars {
    ($($ty:ty),+) => {$(
        impl Regular for $ty {
            fn layout() -> (ElementType, Vec<usize>) {
                (Self::TYPE, Vec::new())
            }
        }

        impl Declared for $ty {
            fn add_ports(name: &str, ports: &mut Vec<Port>) {
                ports.push(Port::new(name, Self::TYPE, Extent::Fixed(Vec::new())));
            }
        }
    )+};
}

scalars!(f64, f32, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T: Regular, const N: usize> Regular for [T; N] {
    fn layout() -> (ElementType, Vec<usize>) {
        let (element, item) = T::layout();
        (element, [&[N], &item[..]].concat())
    }
}

impl<T: Regular, const N: usize> Declared for [T; N] {
    fn add_ports(name: &str, ports: &mut Vec<Port>) {
        let (element, shape) = Self::layout();
        ports.push(Port::new(name, element, Extent::Fixed(shape)));
    }
}

impl<T: Regular> Declared for Vec<T> {
    fn add_ports(name: &str, ports: &mut Vec<Port>) {
        let (element, item) = T::layout();
        ports.push(Port::new(name, element, Extent::List(item)));
    }
}

impl Declared for String {
    fn add_ports(name: &str, ports: &mut Vec<Port>) {
        ports.push(Port::new(name, ElementType::TEXT, Extent::Fixed(Vec::new())));
    }
}

#[cfg(feature = "ndarray")]
impl<T: Element + Declared, D: ndarray::Dimension> Declared for ndarray::Array<T, D> {
    fn add_ports(name: &str, ports: &mut Vec<Port>) {
        ports.push(Port::new(name, T::TYPE, Extent::Array(D::NDIM)));
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt)+) => {
        impl<$($item: Declared),+> Declared for ($($item,)+) {
            fn add_ports(name: &str, ports: &mut Vec<Port>) {
                $($item::add_ports(&format!("{name}.{}", $position), ports);)+
            }
        }
    };
}

for_each_tuple!(tuple);
