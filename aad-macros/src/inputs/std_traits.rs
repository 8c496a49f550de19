//! Gives a twin the traits of std that its type has.
//!
//! A macro cannot tell a derived impl from one written by hand unless it sees the derive. So by default the
//! twin asks the plain type, which is exact, and which refuses a value that is not a constant. A bound under
//! `for<'__a>` may be false, and then the impl does not apply.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Type;

use super::parse::{DataType, Field, Variant};
use crate::known_items;
use crate::syntax::{mentions_any, replace_self};

pub fn impls(data: &DataType) -> TokenStream {
    let derives = |name: &str| data.derives.iter().any(|derive| derive == name);
    let mut impls =
        [clone, copy, debug, conversions].map(|part| part(data)).into_iter().collect::<TokenStream>();
    let plain = data.plain_type();
    let through_plain = |of: TokenStream, more: TokenStream, body: TokenStream| {
        let header = data.lowering_header().with_bounds(quote!(for<'__a> #plain: #of, #more));
        header.implement(of, data.twin_type(), body)
    };
    let name = data.name.to_string();
    let lowered =
        |of: &str| [quote!(self), quote!(__other)].map(|twin| quote!(&__rt::lowered_for(#twin, #name, #of)));
    let [cmp, fmt, hash] = [quote!(::core::cmp), quote!(::core::fmt), quote!(::core::hash)];
    let [this, other] = lowered("Ord");
    let order = quote!(fn cmp(&self, __other: &Self) -> #cmp::Ordering { #cmp::Ord::cmp(#this, #other) });
    let [this, _] = lowered("Hash");
    let hashing =
        quote!(fn hash<__H: #hash::Hasher>(&self, __state: &mut __H) { #hash::Hash::hash(#this, __state) });
    let [this, _] = lowered("Display");
    let display = quote!(fn fmt(&self, __f: &mut #fmt::Formatter<'_>) -> #fmt::Result { #fmt::Display::fmt(#this, __f) });
    let default_trait = quote!(::core::default::Default);
    let default = quote!(fn default() -> Self { __rt::Lift::lift(&<#plain as #default_trait>::default()) });
    impls.extend([
        if derives("PartialEq") {
            equal_fields(data)
        } else {
            let [this, other] = lowered("PartialEq");
            let body = quote!(fn eq(&self, __other: &Self) -> bool { #cmp::PartialEq::eq(#this, #other) });
            through_plain(quote!(#cmp::PartialEq), quote!(), body)
        },
        if derives("PartialOrd") {
            ordered_fields(data)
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
        through_plain(quote!(#cmp::Ord), quote!(for<'__a> Self: #cmp::Eq + #cmp::PartialOrd), order),
        through_plain(quote!(#hash::Hash), quote!(), hashing),
        through_plain(quote!(#fmt::Display), quote!(), display),
        through_plain(
            quote!(::core::error::Error),
            quote!(for<'__a> Self: #fmt::Display + #fmt::Debug),
            quote!(),
        ),
        through_plain(default_trait, quote!(for<'__a> #plain: __rt::Lift<Twin = Self>), default),
    ]);
    impls
}

/// Every twin is `Clone`, because both arms of a branch may need one value.
fn clone(data: &DataType) -> TokenStream {
    let twin = &data.twin;
    let arms = data.variants.iter().map(|variant| {
        let pattern = variant.pattern(twin);
        let copy = variant.with_fields(twin, |field| {
            let local = field.local();
            quote!(__rt::Probe::of(#local).duplicate(#local))
        });
        quote!(#pattern => #copy,)
    });
    let mixed =
        data.has_mixed_variant().then(|| quote!(#twin::__Mixed(__mixed) => #twin::__Mixed(*__mixed),));
    let body = quote!(fn clone(&self) -> Self { match self { #(#arms)* #mixed } });
    implement(data, quote!(::core::clone::Clone), quote!(), body)
}

fn copy(data: &DataType) -> TokenStream {
    // Bounds that differ only in a lifetime are ambiguous, and a shared reference needs none.
    let is_shared = |field: &Field| matches!(&field.ty, Type::Reference(it) if it.mutability.is_none());
    let types = data.fields().filter(|field| !is_shared(field)).map(|it| data.twin_field(it));
    let bounds = quote!(#(for<'__a> #types: ::core::marker::Copy,)*);
    let header = data.twin_header(quote!(::core::clone::Clone)).with_bounds(bounds);
    header.implement(quote!(::core::marker::Copy), data.own_twin_type(), quote!())
}

/// A twin's `Debug` names the type or the variant, and never refuses: a failed assertion may print any value. In a
/// replay, where the value is known, it is the plain one's.
fn debug(data: &DataType) -> TokenStream {
    let twin = &data.twin;
    let name = data.name.to_string();
    let arms = data.variants.iter().map(|variant| {
        let path = variant.path(twin);
        let shown = variant.name.as_ref().unwrap_or(&data.name);
        let shown = if variant.fields.is_empty() { shown.to_string() } else { format!("{shown} {{ .. }}") };
        quote!(#path { .. } => #shown,)
    });
    let value = if data.variant_may_vary() { quote!(__rt::shown(self)) } else { quote!(self) };
    let body = quote! {
        fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
            if let ::core::option::Option::Some(__value) = __rt::Probe::of(self).replayed(self) {
                return ::core::fmt::Debug::fmt(&__value, __f);
            }
            __f.write_str(match #value { #(#arms)* _ => #name })
        }
    };
    let header = data.twin_header(quote!());
    header.implement(quote!(::core::fmt::Debug), data.own_twin_type(), body)
}

/// The `From` that an error's derive, such as thiserror's, makes for each field marked `#[from]`.
fn conversions(data: &DataType) -> TokenStream {
    let conversion = |variant: &Variant| {
        let [field @ Field { is_source: true, .. }] = &variant.fields[..] else { return None };
        // rustc cannot see through the alias of another crate's type, and would take the impl for a conflicting one.
        let is_own = mentions_any(&field.ty, known_items::is_type);
        let source = if is_own { data.twin_field(field) } else { field.ty.to_token_stream() };
        let error = variant.with_fields(&data.twin, |_| quote!(__rt::Value::of(__source).lift()));
        let body = quote!(fn from(__source: #source) -> Self { #error });
        Some(data.twin_header(quote!()).implement(
            quote!(::core::convert::From<#source>),
            data.own_twin_type(),
            body,
        ))
    };
    data.variants.iter().filter_map(conversion).collect()
}

fn equal_fields(data: &DataType) -> TokenStream {
    let arms = pairs(data, |this, other| quote!(true #(&& __rt::Probe::of(#this).equal(#this, #other))*));
    let [this, other] = [quote!(self), quote!(__other)].map(|value| data.settled(value));
    let body = quote!(fn eq(&self, __other: &Self) -> bool { match (#this, #other) { #arms _ => false } });
    implement(data, quote!(::core::cmp::PartialEq), quote!(), body)
}

fn ordered_fields(data: &DataType) -> TokenStream {
    let equal = quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal));
    let arms = pairs(data, |this, other| {
        quote! {
            #(match __rt::Probe::of(#this).order(#this, #other) {
                #equal => {}
                __order => return __order,
            })*
            #equal
        }
    });
    let [this, other] = [quote!(self), quote!(__other)].map(|value| data.settled(value));
    let by_variant = data.is_enum().then(|| ordered_variants(data));
    let body = quote! {
        fn partial_cmp(&self, __other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
            match (#this, #other) { #arms #by_variant }
        }
    };
    let bounds = quote!(for<'__a> Self: ::core::cmp::PartialEq);
    implement(data, quote!(::core::cmp::PartialOrd), bounds, body)
}

/// The arm for twins of two different variants, which a derive orders by their discriminants.
fn ordered_variants(data: &DataType) -> TokenStream {
    let variants = data.variants.iter();
    let declared = variants.clone().map(|Variant { name, discriminant, .. }| {
        let discriminant = discriminant.iter().map(|value| replace_self(value, &data.name));
        quote!(#name #(= #discriminant)*)
    });
    let ranks = variants.map(|variant| {
        let path = variant.path(&data.twin);
        let name = &variant.name;
        quote!(#path { .. } => __Rank::#name as i128,)
    });
    let representation = data.integer.iter();
    quote! {
        (__this, __other) => {
            #(#[repr(#representation)])*
            enum __Rank { #(#declared),* }
            let __rank = |__value: &Self| match __value { #(#ranks)* _ => ::core::unreachable!("it is settled") };
            ::core::cmp::PartialOrd::partial_cmp(&__rank(__this), &__rank(__other))
        }
    }
}

/// An arm for each pair of twins of one variant. `body` gets the variables that hold the fields of each twin.
fn pairs(data: &DataType, body: impl Fn(Vec<Ident>, Vec<TokenStream>) -> TokenStream) -> TokenStream {
    let of_other = |field: &Field| format_ident!("{}_of_other", field.local()).into_token_stream();
    let arms = data.variants.iter().map(|variant| {
        let (this, other) = (variant.pattern(&data.twin), variant.with_fields(&data.twin, of_other));
        let fields = || variant.fields.iter();
        let body = body(fields().map(Field::local).collect(), fields().map(of_other).collect());
        quote!((#this, #other) => { #body })
    });
    arms.collect()
}

/// An impl that holds when the twin's parameters have the same trait, as a derived one does.
fn implement(data: &DataType, of: TokenStream, more: TokenStream, body: TokenStream) -> TokenStream {
    data.twin_header(of.clone()).with_bounds(more).implement(of, data.own_twin_type(), body)
}
