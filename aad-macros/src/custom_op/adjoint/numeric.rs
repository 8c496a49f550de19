//! The types that a generated adjoint can take and give.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Expr, Type};

use crate::names::OPS;
use crate::syntax::{bare_type, is_scalar_name};

/// A `Copy` type whose shape its syntax shows.
pub enum Numeric {
    Real,
    /// An integer or a flag.
    Discrete,
    Text,
    Array(Box<Self>, Box<Expr>),
    Tuple(Vec<Self>),
}

impl Numeric {
    /// Classifies a parameter or a result. `element` is the op's type parameter, which counts as a real.
    pub fn of(ty: &Type, element: Option<&Ident>) -> Option<Self> {
        match bare_type(ty) {
            Type::Reference(reference) => match bare_type(&reference.elem) {
                Type::Path(path) if path.path.is_ident("str") => Some(Self::Text),
                other => Self::by_value(other, element),
            },
            other => Self::by_value(other, element),
        }
    }

    fn by_value(ty: &Type, element: Option<&Ident>) -> Option<Self> {
        match bare_type(ty) {
            Type::Path(path) => {
                let name = path.path.get_ident()?;
                let is_real = name == "f64" || name == "f32" || Some(name) == element;
                if is_real { Some(Self::Real) } else { is_scalar_name(name).then_some(Self::Discrete) }
            }
            Type::Array(array) => {
                Some(Self::Array(Self::by_value(&array.elem, element)?.into(), array.len.clone().into()))
            }
            Type::Tuple(tuple) if !tuple.elems.is_empty() => {
                let items = tuple.elems.iter().map(|item| Self::by_value(item, element));
                items.collect::<Option<_>>().map(Self::Tuple)
            }
            _ => None,
        }
    }

    /// The type of its adjoints.
    pub fn adjoint(&self) -> TokenStream {
        match self {
            Self::Real | Self::Discrete => quote!(f64),
            Self::Text => quote!(#OPS::Opaque),
            Self::Array(item, len) => {
                let item = item.adjoint();
                quote!([#item; #len])
            }
            Self::Tuple(items) => {
                let items = items.iter().map(Self::adjoint);
                quote!((#(#items,)*))
            }
        }
    }

    pub fn has_reals(&self) -> bool {
        match self {
            Self::Real => true,
            Self::Discrete | Self::Text => false,
            Self::Array(item, _) => item.has_reals(),
            Self::Tuple(items) => items.iter().any(Self::has_reals),
        }
    }

    /// The lengths of its nested arrays, outermost first.
    pub fn lengths(&self) -> Vec<Expr> {
        match self {
            Self::Array(item, len) => std::iter::once((**len).clone()).chain(item.lengths()).collect(),
            _ => Vec::new(),
        }
    }
}
