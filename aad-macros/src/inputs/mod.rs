//! `#[derive(Inputs)]`, and `#[differentiable]` on a struct or an enum.
//!
//! `parse` reads the type. `twin`, `convert`, `merge` and `std_traits` make its twin, and for a market `field` and
//! `greeks` add the walks over its inputs.
//!
//! Invariant: a type gets one twin, and the same one, whichever of the two macros it carries and in whatever
//! order. The attribute only adds the derive, so that `#[cfg]` is resolved before any field is read.

mod convert;
mod field;
mod generics;
mod greeks;
mod merge;
pub mod objects;
mod parse;
mod std_traits;
mod twin;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, parse_quote};

use self::parse::DataType;
use crate::known_items;
use crate::names::{AAD, ALLOW_TYPE_LINTS, RT};

/// The expansion of `#[derive(Inputs)]`.
pub fn expand(item: DeriveInput) -> syn::Result<TokenStream> {
    known_items::note_type(&item.ident, &item.generics);
    let data = DataType::parse(item)?;
    let (mut declaration, mut impls) = (TokenStream::new(), TokenStream::new());
    if data.needs_twin {
        declaration = twin::declaration(&data);
        impls.extend([convert::impls, merge::impls, std_traits::impls].map(|part| part(&data)));
    }
    if data.is_market {
        impls.extend(field::impls(&data));
    }
    let mistakes = data.mistakes.iter().map(syn::Error::to_compile_error);
    Ok(quote! {
        #(#mistakes)*
        #declaration
        #ALLOW_TYPE_LINTS
        const _: () = {
            use #RT as __rt;
            use __rt::{CloneOther as _, DuplicateOther as _, EqualOther as _, OrderOther as _, methods::*};
            #impls
        };
    })
}

/// The struct or the enum, with the derive that makes its twin.
pub fn with_twin_derive(mut item: DeriveInput) -> TokenStream {
    let derives = parse::derives(&item.attrs);
    if !derives.iter().any(|name| name == "Inputs") {
        item.attrs.push(parse_quote!(#[derive(#AAD::Inputs)]));
        item.attrs.push(parse_quote!(#[aad(__twin_only)]));
    }
    // A derive cannot see the list that it stands in.
    item.attrs.push(parse_quote!(#[aad(__derives(#(#derives),*))]));
    item.into_token_stream()
}
