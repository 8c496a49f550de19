//! Gives a twin the traits of std that its type has.
//!
//! A macro cannot tell a derived impl from one written by hand unless it sees the derive. So by default the
//! twin asks the plain type, which is exact, and which refuses a value that is not a constant. A bound under
//! `for<'__a>` may be false, and then the impl does not apply.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Type;

use super::parse::{Definition, Field, Variant};
use crate::gate::renamed;

pub fn impls(definition: &Definition) -> TokenStream {
    let derives = |name: &str| definition.derives.iter().any(|derive| derive == name);
    let mut impls = [clone, copy, debug].map(|part| part(definition)).into_iter().collect::<TokenStream>();
    let through_plain = |of: TokenStream, more: TokenStream, body: TokenStream| {
        let plain = definition.plain_type();
        let bounds = quote!(for<'__a> #plain: #of, #more);
        definition.lowering_header().implement(of, definition.twin_type(), bounds, body)
    };
    let name = definition.name.to_string();
    let lowered =
        |of: &str| [quote!(self), quote!(__other)].map(|twin| quote!(&__rt::lowered_for(#twin, #name, #of)));
    let [hashed, _] = lowered("Hash");
    let ([displayed, _], [ordered, other_ordered]) = (lowered("Display"), lowered("Ord"));
    let (plain, cmp, fmt) = (definition.plain_type(), quote!(::core::cmp), quote!(::core::fmt));
    impls.extend([
        if derives("PartialEq") {
            equal_fields(definition)
        } else {
            let [this, other] = lowered("PartialEq");
            let body = quote!(fn eq(&self, __other: &Self) -> bool { #cmp::PartialEq::eq(#this, #other) });
            through_plain(quote!(#cmp::PartialEq), quote!(), body)
        },
        if derives("PartialOrd") {
            ordered_fields(definition)
        } else {
            let [this, other] = lowered("PartialOrd");
            let body = quote! {
                fn partial_cmp(&self, __other: &Self) -> ::core::option::Option<#cmp::Ordering> {
                    #cmp::PartialOrd::partial_cmp(#this, #other)
                }
            };
            through_plain(quote!(#cmp::PartialOrd), quote!(for<'__a> Self: #cmp::PartialEq), body)
        },
        through_plain(quote!(#cmp::Eq), quote!(for<'__a> Self: #cmp::PartialEq), quote!()),
        through_plain(
            quote!(#cmp::Ord),
            quote!(for<'__a> Self: #cmp::Eq + #cmp::PartialOrd),
            quote!(fn cmp(&self, __other: &Self) -> #cmp::Ordering { #cmp::Ord::cmp(#ordered, #other_ordered) }),
        ),
        through_plain(
            quote!(::core::hash::Hash),
            quote!(),
            quote! {
                fn hash<__H: ::core::hash::Hasher>(&self, __state: &mut __H) {
                    ::core::hash::Hash::hash(#hashed, __state)
                }
            },
        ),
        through_plain(
            quote!(#fmt::Display),
            quote!(),
            quote!(fn fmt(&self, __f: &mut #fmt::Formatter<'_>) -> #fmt::Result { #fmt::Display::fmt(#displayed, __f) }),
        ),
        through_plain(
            quote!(::core::default::Default),
            quote!(for<'__a> #plain: __rt::Lift<Twin = Self>),
            quote!(fn default() -> Self { __rt::Lift::lift(&<#plain as ::core::default::Default>::default()) }),
        ),
    ]);
    impls
}

/// Every twin is `Clone`, because both arms of a branch may need one value.
fn clone(definition: &Definition) -> TokenStream {
    let twin = &definition.twin;
    let arms = definition.variants.iter().map(|variant| {
        let pattern = variant.spell(twin, |field| field.local().into_token_stream());
        let copy = variant.spell(twin, |field| {
            let local = field.local();
            quote!(__rt::Probe::of(#local).duplicate(#local))
        });
        quote!(#pattern => #copy,)
    });
    let mixed = definition.can_mix().then(|| quote!(#twin::__Mixed(__mixed) => #twin::__Mixed(*__mixed),));
    let body = quote!(fn clone(&self) -> Self { match self { #(#arms)* #mixed } });
    implement(definition, quote!(::core::clone::Clone), quote!(), body)
}

fn copy(definition: &Definition) -> TokenStream {
    // Bounds that differ only in a lifetime are ambiguous, and a shared reference needs none.
    let is_shared = |field: &Field| matches!(&field.ty, Type::Reference(it) if it.mutability.is_none());
    let types = definition.fields().filter(|field| !is_shared(field)).map(|it| definition.twin_field(it));
    definition.twin_header(quote!(::core::clone::Clone)).implement(
        quote!(::core::marker::Copy),
        definition.own_twin_type(),
        quote!(#(for<'__a> #types: ::core::marker::Copy,)*),
        quote!(),
    )
}

/// It names the type or the variant, and never refuses: a failed assertion may print any value.
fn debug(definition: &Definition) -> TokenStream {
    let (twin, name) = (&definition.twin, definition.name.to_string());
    let arms = definition.variants.iter().map(|variant| {
        let (path, shown) = (variant.path(twin), variant.name.as_ref().unwrap_or(&definition.name));
        let shown = if variant.fields.is_empty() { shown.to_string() } else { format!("{shown} {{ .. }}") };
        quote!(#path { .. } => #shown,)
    });
    let value = if definition.can_mix() { quote!(__rt::shown(self)) } else { quote!(self) };
    let body = quote! {
        fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
            __f.write_str(match #value { #(#arms)* _ => #name })
        }
    };
    let header = definition.twin_header(quote!());
    header.implement(quote!(::core::fmt::Debug), definition.own_twin_type(), quote!(), body)
}

fn equal_fields(definition: &Definition) -> TokenStream {
    let arms = pairs(definition, |fields| {
        let (this, other) =
            fields.iter().map(|field| (field.local(), other(field))).unzip::<_, _, Vec<_>, Vec<_>>();
        quote!(true #(&& __rt::Probe::of(#this).equal(#this, #other))*)
    });
    let [this, other] = [quote!(self), quote!(__other)].map(|value| definition.settled(value));
    let body = quote!(fn eq(&self, __other: &Self) -> bool { match (#this, #other) { #arms _ => false } });
    implement(definition, quote!(::core::cmp::PartialEq), quote!(), body)
}

fn ordered_fields(definition: &Definition) -> TokenStream {
    let equal = quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal));
    let arms = pairs(definition, |fields| {
        let (this, other) =
            fields.iter().map(|field| (field.local(), other(field))).unzip::<_, _, Vec<_>, Vec<_>>();
        quote! {
            #(match __rt::Probe::of(#this).order(#this, #other) {
                #equal => {}
                __order => return __order,
            })*
            #equal
        }
    });
    let [this, other] = [quote!(self), quote!(__other)].map(|value| definition.settled(value));
    let by_variant = definition.is_enum().then(|| ordered_variants(definition));
    let body = quote! {
        fn partial_cmp(&self, __other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
            match (#this, #other) { #arms #by_variant }
        }
    };
    implement(
        definition,
        quote!(::core::cmp::PartialOrd),
        quote!(for<'__a> Self: ::core::cmp::PartialEq),
        body,
    )
}

/// The arm for twins of two different variants, which a derive orders by their discriminants.
fn ordered_variants(definition: &Definition) -> TokenStream {
    let (variants, name) = (definition.variants.iter(), &definition.name);
    let plain: Type = syn::parse_quote!(#name);
    let declared = variants.clone().map(|Variant { name, discriminant, .. }| {
        let discriminant = discriminant.iter().map(|value| renamed(value.to_token_stream(), Some(&plain)));
        quote!(#name #(= #discriminant)*)
    });
    let ranks = variants.map(|variant| {
        let (path, name) = (variant.path(&definition.twin), &variant.name);
        quote!(#path { .. } => __Rank::#name as i128,)
    });
    let representation = definition.integer.iter();
    quote! {
        (__this, __other) => {
            #(#[repr(#representation)])*
            enum __Rank { #(#declared),* }
            let __rank = |__value: &Self| match __value { #(#ranks)* _ => ::core::unreachable!("it is settled") };
            ::core::cmp::PartialOrd::partial_cmp(&__rank(__this), &__rank(__other))
        }
    }
}

/// An arm for each pair of twins of one variant.
fn pairs(definition: &Definition, body: impl Fn(&[Field]) -> TokenStream) -> TokenStream {
    let arms = definition.variants.iter().map(|variant| {
        let this = variant.spell(&definition.twin, |field| field.local().into_token_stream());
        let (other, body) = (variant.spell(&definition.twin, other), body(&variant.fields));
        quote!((#this, #other) => { #body })
    });
    arms.collect()
}

fn other(field: &Field) -> TokenStream {
    format_ident!("{}_of_other", field.local()).into_token_stream()
}

/// An impl that holds when the twin's parameters have the same trait, as a derived one does.
fn implement(definition: &Definition, of: TokenStream, more: TokenStream, body: TokenStream) -> TokenStream {
    definition.twin_header(of.clone()).implement(of, definition.own_twin_type(), more, body)
}
