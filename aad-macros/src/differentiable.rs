//! `#[differentiable]` on each kind of item.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Item, Meta, Result};

use crate::error::{forbid, refuse};
use crate::names::ALLOW_LINTS;
use crate::twin::{function, impls, with_differentiable};
use crate::{inputs, known_items, own_macros, payoff};

/// The item as written, with its twin.
pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let item: Item = syn::parse2(item)?;
    if !options.is_empty() {
        return with_option(syn::parse2(options)?, item);
    }
    match item {
        Item::Fn(function) => {
            let receiver = function.sig.receiver().map(|receiver| receiver.self_token.span);
            let help = "put `#[differentiable]` on its `impl` block";
            forbid(receiver, "a method cannot be differentiable by itself", help)?;
            function::expand(&function)
        }
        Item::Struct(item) => Ok(data_type(item.into())),
        Item::Enum(item) => Ok(data_type(item.into())),
        Item::Impl(mut item) => {
            let payoffs = payoff::expand_methods(&mut item)?;
            Ok(impls::expand_impl(item)?.into_iter().chain(payoffs).collect())
        }
        Item::Trait(item) => impls::expand_trait(item),
        Item::Mod(mut module) if module.content.is_some() => {
            let (_, items) = module.content.as_mut().expect("the module is inline");
            *items = items.drain(..).map(|item| with_differentiable(item, true)).collect();
            Ok(module.into_token_stream())
        }
        Item::Macro(definition) if definition.mac.path.is_ident("macro_rules") => {
            own_macros::with_expanding_rules(definition)
        }
        other => refuse(
            other.span(),
            "this item has no twin",
            "`#[differentiable]` goes on a function, a struct, an enum, a trait, an `impl` block, an inline \
             module or a `macro_rules!`; constants and type aliases need nothing",
        ),
    }
}

fn with_option(option: Meta, item: Item) -> Result<TokenStream> {
    match (option, item) {
        (Meta::Path(word), Item::Trait(mut item)) if word.is_ident("inputs") => {
            let objects = inputs::objects::expand(&mut item)?;
            Ok(impls::expand_trait(item)?.into_iter().chain(objects).collect())
        }
        (Meta::Path(word), Item::Fn(function)) if word.is_ident("__in_module") => {
            function::expand_in_module(&function)
        }
        (Meta::Path(word), Item::Fn(function)) if word.is_ident("__library") => {
            function::expand_library(&function)
        }
        (Meta::NameValue(option), Item::Fn(function)) if option.path.is_ident("twin_of") => {
            function::expand_twin_of(&syn::parse2(option.value.into_token_stream())?, &function)
        }
        (option, _) => {
            let help = "a trait takes `#[differentiable(inputs)]`, and a function `#[differentiable(twin_of = path)]`";
            refuse(option.path().span(), "this option has no meaning here", help)
        }
    }
}

fn data_type(item: syn::DeriveInput) -> TokenStream {
    let syn::DeriveInput { ident: name, generics, .. } = &item;
    known_items::note_type(name, generics);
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
