//! `#[derive(Inputs)]`, and `#[differentiable]` on a struct or an enum.
//!
//! Invariant: a type gets one twin, and the same one, whichever of the two macros it carries and in whatever
//! order. The attribute only adds the derive, so that `#[cfg]` is resolved before any field is read.

mod convert;
mod field;
mod generics;
mod merge;
mod mirror;
mod parse;
mod std_traits;
mod twin;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{DeriveInput, parse_quote};

use self::parse::Definition;
use crate::names::{library, private};

/// The expansion of `#[derive(Inputs)]`.
pub fn derive_inputs(item: DeriveInput) -> syn::Result<TokenStream> {
    let (definition, mistakes) = Definition::parse(item)?;
    let (rt, quiet) = (private(Span::call_site()), quiet());
    let (mut declaration, mut impls) = (TokenStream::new(), TokenStream::new());
    if definition.needs_twin {
        declaration = twin::declaration(&definition);
        impls.extend([convert::impls, merge::impls, std_traits::impls].map(|part| part(&definition)));
    }
    if definition.is_market {
        impls.extend(field::impls(&definition));
    }
    let mistakes = mistakes.iter().map(syn::Error::to_compile_error);
    Ok(quote! {
        #(#mistakes)*
        #declaration
        #quiet
        const _: () = {
            use #rt as __rt;
            use __rt::{DuplicateOther as _, EqualOther as _, OrderOther as _, methods::*};
            #impls
        };
    })
}

/// The expansion of `#[differentiable]` on a struct or an enum, with the item itself.
pub fn differentiable(mut item: DeriveInput) -> syn::Result<TokenStream> {
    let derives = parse::derives(&item.attrs);
    if !derives.iter().any(|name| name == "Inputs") {
        let library = library(Span::call_site());
        item.attrs.push(parse_quote!(#[derive(#library::Inputs)]));
        item.attrs.push(parse_quote!(#[aad(__twin_only)]));
    }
    // A derive cannot see the list that it stands in.
    item.attrs.push(parse_quote!(#[aad(__derives(#(#derives),*))]));
    Ok(item.into_token_stream())
}

/// Generated items carry the user's spans, so their lints would be reported a second time.
fn quiet() -> TokenStream {
    quote! {
        #[allow(
            deprecated, nonstandard_style, private_bounds, private_interfaces, unnameable_types, unreachable_pub,
            unused, unused_lifetimes, unused_qualifications, single_use_lifetimes, missing_copy_implementations,
            missing_debug_implementations, variant_size_differences, explicit_outlives_requirements,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
