//! `#[differentiable]` on each kind of item.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Item, Result};

use crate::error::{forbid, refuse};
use crate::names::ALLOW_LINTS;
use crate::twin::{function, impls, with_differentiable};
use crate::{earlier_items, inputs};

/// The item as written, with its twin.
pub fn expand(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => {
            let receiver = function.sig.receiver().map(|receiver| receiver.self_token.span);
            let help = "put `#[differentiable]` on its `impl` block";
            forbid(receiver, "a method cannot be differentiable by itself", help)?;
            function::expand(&function)
        }
        Item::Struct(item) => Ok(data_type(item.into())),
        Item::Enum(item) => Ok(data_type(item.into())),
        Item::Impl(item) => impls::expand_impl(item),
        Item::Trait(item) => impls::expand_trait(item),
        Item::Mod(mut module) if module.content.is_some() => {
            let (_, items) = module.content.as_mut().expect("the module is inline");
            *items = items.drain(..).map(with_differentiable).collect();
            Ok(module.into_token_stream())
        }
        other => refuse(
            other.span(),
            "this item has no twin",
            "`#[differentiable]` goes on a function, a struct, an enum, a trait, an `impl` block or an inline \
             module; constants and type aliases need nothing",
        ),
    }
}

fn data_type(item: syn::DeriveInput) -> TokenStream {
    let syn::DeriveInput { ident: name, generics, .. } = &item;
    earlier_items::note_type(name, generics);
    let mut code = inputs::with_twin_derive(item.clone());
    // Through a borrow, a `Drop` could change the result, and the twin has none.
    if generics.lifetimes().next().is_some() {
        let (parameters, arguments, bounds) = generics.split_for_impl();
        code.extend(quote_spanned! {name.span()=>
            #ALLOW_LINTS
            const _: () = {
                trait DifferentiableTypesCannotImplementDrop {}
                #[allow(drop_bounds)]
                impl<T: Drop> DifferentiableTypesCannotImplementDrop for T {}
                impl #parameters DifferentiableTypesCannotImplementDrop for #name #arguments #bounds {}
            };
        });
    }
    code
}
