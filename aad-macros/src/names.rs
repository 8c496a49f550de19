//! What generated code calls things: the library, twins, and its own variables.

use std::cell::RefCell;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use crate::syntax::OWN_TWINS;

/// Tokens that are the same in every expansion. Tokens cannot be constants themselves, so they are made on use.
///
/// `quote!` interpolates such a constant like a variable, except inside a repetition.
pub struct Fragment(pub fn() -> TokenStream);

impl ToTokens for Fragment {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0());
    }
}

pub const AAD: Fragment = Fragment(|| library(Span::call_site()));
pub const RT: Fragment = Fragment(|| runtime(Span::call_site()));
pub const OPS: Fragment = Fragment(|| ops_runtime(Span::call_site()));

/// Keeps lints away from generated functions, which carry the user's spans. The plain function gets them all.
pub const ALLOW_LINTS: Fragment = Fragment(|| {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, deprecated, irrefutable_let_patterns, private_interfaces,
            missing_docs, missing_debug_implementations, missing_copy_implementations, unreachable_pub,
            unused_qualifications, unused_results, trivial_casts, trivial_numeric_casts, redundant_semicolons,
            elided_lifetimes_in_paths, single_use_lifetimes, let_underscore_drop,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
});

/// The list for generated types. It is separate because allowing a lint is an error where a crate forbids it.
pub const ALLOW_TYPE_LINTS: Fragment = Fragment(|| {
    quote! {
        #[allow(
            deprecated, nonstandard_style, private_bounds, private_interfaces, unnameable_types, unreachable_pub,
            unused, unused_lifetimes, unused_qualifications, single_use_lifetimes, missing_copy_implementations,
            missing_debug_implementations, variant_size_differences, explicit_outlives_requirements,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
});

/// `quote_spanned!`, with the path of the [`runtime`] at the same span bound to a name.
macro_rules! code {
    ($span:expr, $rt:ident => $($tokens:tt)*) => {{
        let span: proc_macro2::Span = $span;
        let $rt = $crate::names::runtime(span);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}

pub(crate) use code;

/// The path of the library, under whatever name the user's manifest gives it.
pub fn library(span: Span) -> TokenStream {
    thread_local! {
        // One process may expand several crates, so the name is kept with its manifest.
        static KNOWN: RefCell<Option<(String, String)>> = const { RefCell::new(None) };
    }
    let manifest = std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    KNOWN.with_borrow_mut(|known| {
        known.take_if(|(seen, _)| *seen != manifest);
        let (_, name) = known.get_or_insert_with(|| match crate_name("aad-compiler") {
            Ok(FoundCrate::Name(name)) if name != "aad_compiler" => (manifest, name),
            _ => (manifest, "aad".to_owned()),
        });
        let name = Ident::new(name, span);
        quote_spanned!(span=> ::#name)
    })
}

/// The path of `aad::__private`, which holds everything that generated code names.
pub fn runtime(span: Span) -> TokenStream {
    let library = library(span);
    quote_spanned!(span=> #library::__private)
}

/// The part of the runtime that custom ops and adjoints call.
pub fn ops_runtime(span: Span) -> TokenStream {
    code!(span, rt => #rt::ops)
}

/// The twin of a struct or an enum, which is declared beside it.
pub fn twin_type(name: &Ident) -> Ident {
    format_ident!("__Traced{}", name, span = name.span())
}

/// The twin of a method or of an associated function.
pub fn twin_method(name: &Ident) -> Ident {
    if OWN_TWINS.has(name) { name.clone() } else { prefixed(name) }
}

/// The name with the prefix of twins, even if it is a method that is its own twin.
pub fn prefixed(name: &Ident) -> Ident {
    format_ident!("aad_{}", name, span = name.span())
}

/// The twin of a trait's associated type. Those that std's traits have are their own twins.
pub fn twin_associated_type(name: &Ident) -> Ident {
    let is_std = ["Item", "Output", "Target", "IntoIter", "Error"].iter().any(|known| name == known);
    if is_std { name.clone() } else { format_ident!("Aad{}", name, span = name.span()) }
}
