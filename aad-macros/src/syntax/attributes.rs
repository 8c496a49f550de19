//! Reads and strips attributes. `#[aad(..)]` and `#[attr(..)]` are the helper attributes, which only the macros know.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr};

use super::tokens::{names_in, refilled};

pub fn attributes_named<'a>(all: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    all.iter().filter(move |attribute| attribute.path().is_ident(name))
}

/// The `#[cfg(..)]` attributes, which generated code repeats so that it exists only where the original does.
pub fn cfg_attributes(all: &[Attribute]) -> TokenStream {
    attributes_named(all, "cfg").map(ToTokens::to_token_stream).collect()
}

/// Whether a method is marked `#[aad(skip)]`, and so gets no twin.
pub fn is_skipped(all: &[Attribute]) -> bool {
    attributes_named(all, "aad")
        .any(|attribute| attribute.parse_args::<Ident>().is_ok_and(|word| word == "skip"))
}

/// Whether the attribute has this name, with or without a path before it.
pub fn is_named(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == name)
}

/// The attributes in front of an expression of any kind.
pub fn leading_attributes(expr: &Expr) -> Vec<Attribute> {
    let leading =
        |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse::<TokenStream>()?));
    leading.parse2(expr.to_token_stream()).map(|(attributes, _)| attributes).unwrap_or_default()
}

pub fn without_helper_attributes(syntax: &impl ToTokens) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in syntax.to_token_stream() {
        let follows_pound = matches!(kept.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#');
        match token {
            TokenTree::Group(group) if follows_pound && is_helper(&group) => drop(kept.pop()),
            TokenTree::Group(group) => {
                kept.push(refilled(&group, without_helper_attributes(&group.stream())))
            }
            other => kept.push(other),
        }
    }
    kept.into_iter().collect()
}

/// An item without its helper attributes. A variable that only they use then raises no warning.
pub fn as_written(item: &impl ToTokens) -> TokenStream {
    let count = |names: Vec<_>| {
        let mut counts = HashMap::<_, usize>::new();
        names.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
        counts
    };
    let plain = without_helper_attributes(item);
    let before = count(names_in(item));
    let loses_last_use = count(names_in(&plain)).iter().any(|(name, &left)| left == 1 && before[name] > 1);
    if loses_last_use { quote!(#[allow(unused_variables)] #plain) } else { plain }
}

fn is_helper(attribute: &Group) -> bool {
    let first = attribute.stream().into_iter().next();
    attribute.delimiter() == Delimiter::Bracket
        && matches!(first, Some(TokenTree::Ident(name)) if name == "aad" || name == "attr")
        && !matches!(attribute.stream().into_iter().nth(1), Some(TokenTree::Punct(_)))
}
