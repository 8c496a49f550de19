//! `#[differentiable]` on each kind of item.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Item, Result, parse_quote};

use crate::names::library;
use crate::{arities, data, function, impls};

/// The item as written, with its twin.
pub fn differentiable(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => match function.sig.receiver() {
            Some(receiver) => Err(Error::new(
                receiver.self_token.span,
                "a method cannot be differentiable by itself\nhelp: put `#[differentiable]` on its `impl` block",
            )),
            None => function::differentiable(&function),
        },
        Item::Struct(item) => data_type(item.into()),
        Item::Enum(item) => data_type(item.into()),
        Item::Impl(item) => impls::implementation(item),
        Item::Trait(item) => impls::definition(item),
        Item::Mod(mut module) if module.content.is_some() => {
            let (_, items) = module.content.as_mut().expect("the module is inline");
            *items = items.drain(..).map(annotated).collect();
            Ok(module.into_token_stream())
        }
        other => Err(Error::new(
            other.span(),
            "this item has no twin\nhelp: `#[differentiable]` goes on a function, a struct, an enum, a trait, an \
             `impl` block or an inline module; constants and type aliases need nothing",
        )),
    }
}

fn data_type(item: syn::DeriveInput) -> Result<TokenStream> {
    arities::define(&item.ident, &item.generics);
    let (name, generics) = (item.ident.clone(), item.generics.clone());
    let mut code = data::differentiable(item)?;
    // Through a borrow, a `Drop` could change the result, and the twin has none.
    if generics.lifetimes().next().is_some() {
        let (parameters, arguments, bounds) = generics.split_for_impl();
        let quiet = function::quiet();
        code.extend(quote_spanned! {name.span()=>
            #quiet
            const _: () = {
                trait DifferentiableTypesCannotImplementDrop {}
                #[allow(drop_bounds)]
                impl<T: Drop> DifferentiableTypesCannotImplementDrop for T {}
                impl #parameters DifferentiableTypesCannotImplementDrop for #name #arguments #bounds {}
            };
        });
    }
    Ok(code)
}

/// An item inside a differentiable module or function, with the attribute if it needs one.
pub fn annotated(mut item: Item) -> Item {
    let attributes = match &mut item {
        Item::Fn(item) => &mut item.attrs,
        Item::Struct(item) => &mut item.attrs,
        Item::Enum(item) => &mut item.attrs,
        Item::Impl(item) => &mut item.attrs,
        Item::Trait(item) => &mut item.attrs,
        Item::Mod(item) => &mut item.attrs,
        _ => return item,
    };
    if !attributes.iter().any(takes_care_of_itself) {
        let aad = library(Span::call_site());
        attributes.insert(0, parse_quote!(#[#aad::differentiable]));
    }
    item
}

/// Whether the attribute makes a twin, or marks a test.
fn takes_care_of_itself(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let list = attribute.meta.require_list().map(|list| list.tokens.to_string()).unwrap_or_default();
    match name.as_str() {
        "payoff" | "differentiable" | "custom_op" | "test" => true,
        "derive" => list.split([',', ':']).any(|derived| derived.trim() == "Inputs"),
        "cfg" => list == "test",
        _ => false,
    }
}
