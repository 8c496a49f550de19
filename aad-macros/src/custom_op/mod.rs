//! `#[custom_op]`: the function as written, its twin, its entry in the registry, and its adjoint.

mod adjoint;
mod checks;
mod definition;
mod op;
mod options;
mod rules;
mod twin;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Result;

pub use self::adjoint::formula_adjoint;
use self::op::Op;
use crate::names::{private, without_helper_attributes};

/// The function itself, followed by everything that is made from it.
pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let op = Op::parse(options, item)?;
    let plain = without_helper_attributes(op.function.to_token_stream());
    let (twin, definition) = (twin::expand(&op)?, definition::expand(&op)?);
    let adjoint = (!op.options.has_own_adjoint).then(|| adjoint::expand(&op));
    Ok(quote!(#plain #twin #definition #adjoint))
}

/// The path of what generated code calls.
fn runtime(span: Span) -> TokenStream {
    let private = private(span);
    quote_spanned!(span=> #private::ops)
}

/// A variable that the user's code cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Evaluates `code` where `__Callee` is the type that stands beside an annotated function, or else `fallback`.
fn with_callee(path: &syn::Path, fallback: &TokenStream, code: &TokenStream) -> TokenStream {
    quote!({ use #fallback as __Callee; { use #path as __Callee; #code } })
}

/// Whether `use` can import the path, which it cannot for `Type::function` or with generic arguments.
fn is_importable(path: &syn::Path) -> bool {
    let is_plain = |segment: &syn::PathSegment| {
        let name = segment.ident.to_string();
        segment.arguments.is_none() && !name.starts_with(char::is_uppercase) && !op::is_scalar_name(&name)
    };
    path.segments.iter().all(is_plain)
}
