//! The types that a generated adjoint can take and give.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Expr, Type};

use crate::custom_op::op::{bare, is_scalar_name};
use crate::custom_op::runtime;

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
    /// `element` is the op's type parameter.
    pub fn of(ty: &Type, element: Option<&Ident>) -> Option<Self> {
        match bare(ty) {
            Type::Reference(reference) => match bare(&reference.elem) {
                Type::Path(path) if path.path.is_ident("str") => Some(Self::Text),
                other => Self::by_value(other, element),
            },
            other => Self::by_value(other, element),
        }
    }

    fn by_value(ty: &Type, element: Option<&Ident>) -> Option<Self> {
        match bare(ty) {
            Type::Path(path) => {
                let name = path.path.get_ident()?;
                let is_real = name == "f64" || name == "f32" || Some(name) == element;
                if is_real {
                    Some(Self::Real)
                } else {
                    is_scalar_name(&name.to_string()).then_some(Self::Discrete)
                }
            }
            Type::Array(array) => {
                Some(Self::Array(Self::by_value(&array.elem, element)?.into(), array.len.clone().into()))
            }
            Type::Tuple(tuple) if !tuple.elems.is_empty() => tuple
                .elems
                .iter()
                .map(|item| Self::by_value(item, element))
                .collect::<Option<_>>()
                .map(Self::Tuple),
            _ => None,
        }
    }

    /// The type of its adjoints.
    pub fn adjoint(&self) -> TokenStream {
        match self {
            Self::Real | Self::Discrete => quote!(f64),
            Self::Text => {
                let rt = runtime(Span::call_site());
                quote!(#rt::Opaque)
            }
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
