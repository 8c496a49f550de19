//! What generated code calls things: the library, twins, and its own variables.

use std::cell::RefCell;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote_spanned};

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
pub fn private(span: Span) -> TokenStream {
    let library = library(span);
    quote_spanned!(span=> #library::__private)
}

/// The twin of a struct or an enum, which is declared beside it.
pub fn twin_type(name: &Ident) -> Ident {
    format_ident!("__Traced{}", name, span = name.span())
}

/// The twin of a method or of an associated function.
pub fn twin_method(name: &Ident) -> Ident {
    if crate::body::keeps_its_name(name) {
        name.clone()
    } else {
        format_ident!("aad_{}", name, span = name.span())
    }
}

/// The twin of a trait's associated type. Those that std's traits have are their own twins.
pub fn twin_associated_type(name: &Ident) -> Ident {
    let is_std = ["Item", "Output", "Target", "IntoIter", "Error"].iter().any(|known| name == known);
    if is_std { name.clone() } else { format_ident!("Aad{}", name, span = name.span()) }
}

/// The tokens without any `#[aad(..)]` or `#[attr(..)]`, which only the macros can read.
pub fn without_helper_attributes(tokens: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let follows_pound = matches!(kept.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#');
        match token {
            TokenTree::Group(group) if follows_pound && is_helper(&group) => drop(kept.pop()),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), without_helper_attributes(group.stream()));
                inner.set_span(group.span());
                kept.push(inner.into());
            }
            other => kept.push(other),
        }
    }
    kept.into_iter().collect()
}

fn is_helper(attribute: &Group) -> bool {
    let first = attribute.stream().into_iter().next();
    attribute.delimiter() == Delimiter::Bracket
        && matches!(first, Some(TokenTree::Ident(name)) if name == "aad" || name == "attr")
        && !matches!(attribute.stream().into_iter().nth(1), Some(TokenTree::Punct(_)))
}
