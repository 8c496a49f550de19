//! Searches and substitutions on tokens, which also reach into the arguments of macros.

use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

/// Every identifier and keyword in the syntax, in order.
pub fn names_in(syntax: &impl ToTokens) -> Vec<Ident> {
    let names = syntax.to_token_stream().into_iter().flat_map(|token| match token {
        TokenTree::Ident(name) => vec![name],
        TokenTree::Group(group) => names_in(&group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => Vec::new(),
    });
    names.collect()
}

pub fn mentions(syntax: &impl ToTokens, name: impl ToString) -> bool {
    let name = name.to_string();
    mentions_any(syntax, |found| *found == name)
}

pub fn mentions_any(syntax: &impl ToTokens, test: impl Fn(&Ident) -> bool) -> bool {
    names_in(syntax).iter().any(test)
}

/// The tokens as a string, for comparing pieces of syntax.
pub fn text_of(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string()
}

/// Replaces each identifier for which `replacement` gives tokens. It is also told whether `::` follows.
pub fn replace_names<T: ToTokens>(
    syntax: &impl ToTokens,
    replacement: &impl Fn(&Ident, bool) -> Option<T>,
) -> TokenStream {
    let mut tokens = syntax.to_token_stream().into_iter().peekable();
    let mut replaced = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(mark))
            if mark.as_char() == ':' && mark.spacing() == Spacing::Joint);
        replaced.extend(match token {
            TokenTree::Ident(name) => {
                replacement(&name, starts_path).map_or_else(|| name.to_token_stream(), T::into_token_stream)
            }
            TokenTree::Group(group) => refilled(&group, replace_names(&group.stream(), replacement)).into(),
            other => other.into(),
        });
    }
    replaced
}

/// The syntax with `ty` in place of `Self`.
pub fn replace_self(syntax: &impl ToTokens, ty: &impl ToTokens) -> TokenStream {
    replace_names(syntax, &|name, _| (name == "Self").then_some(ty))
}

/// A group with the same delimiters and span, and other contents.
pub fn refilled(group: &Group, contents: TokenStream) -> TokenTree {
    let mut new = Group::new(group.delimiter(), contents);
    new.set_span(group.span());
    new.into()
}
