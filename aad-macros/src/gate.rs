//! Keeps a mistake in the plain function from being reported again in its twin.
//!
//! The twin holds a constant that contains the plain body, and passes its parameters and literals through a type
//! that depends on the constant. If the body does not compile, rustc merges the two identical errors, and takes
//! those types for errors, about which it says no more.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, FnArg, ReceiverKind, Signature, Type, parse_quote};

use crate::names::{private, without_helper_attributes};

/// A function whose receiver is an ordinary parameter named `__self`, and the constant that checks it.
pub struct Gated {
    pub block: Block,
    /// Its value is the gate's argument.
    pub constant: TokenStream,
}

/// The gate of a function, unless a constant cannot hold its body. `plain_self` is the type of its `impl`.
pub fn gated(signature: &Signature, block: &Block, plain_self: Option<&Type>) -> Option<Gated> {
    let (inputs, output) = (&signature.inputs, &signature.output);
    let all = quote!(#inputs #output #block).to_string();
    let has_word = |word| all.split(|c: char| !c.is_alphanumeric() && c != '_').any(|found| found == word);
    let borrows = output.to_token_stream().to_string().contains(['&', '\'']);
    if !signature.generics.params.is_empty() || borrows || has_word("impl") || has_word("trait") {
        return None;
    }
    // A type's name cannot be followed by a trait's associated type, as `Self` can.
    let names_associated = all.split("Self ::").skip(1).any(|rest| {
        let name: String = rest.trim_start().chars().take_while(|c| c.is_alphanumeric()).collect();
        name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
    });
    if names_associated || (plain_self.is_none() && (has_word("Self") || signature.receiver().is_some())) {
        return None;
    }
    let inputs = inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.to_token_stream(),
        FnArg::Receiver(receiver) => {
            let (mutability, name, ty) =
                (receiver.mutability, receiver.self_token, receiver_type(&receiver.kind));
            quote!(#mutability #name: #ty)
        }
    });
    let closure = renamed(quote!(|#(#inputs),*| #output #block), plain_self);
    let constant = without_helper_attributes(quote!(const __CHECKED: usize = { let _ = #closure; 0 };));
    Some(Gated { block: syn::parse2(renamed(block.to_token_stream(), None)).ok()?, constant })
}

/// The type of a method's receiver.
pub fn receiver_type(kind: &ReceiverKind) -> Type {
    match kind {
        ReceiverKind::Reference(_, lifetime, mutability) => parse_quote!(&#lifetime #mutability Self),
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => parse_quote!(Self),
    }
}

/// A type, as the gate passes it on.
pub fn through(ty: impl ToTokens) -> TokenStream {
    let rt = private(Span::call_site());
    quote!(<#rt::Gate<__CHECKED> as #rt::Through<#ty>>::Same)
}

/// The tokens with `__self` for the variable `self`, which cannot be declared again, and `plain_self` for `Self`.
pub fn renamed(tokens: TokenStream, plain_self: Option<&Type>) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut changed = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(mark))
            if mark.as_char() == ':' && mark.spacing() == proc_macro2::Spacing::Joint);
        changed.extend(match (token, plain_self) {
            (TokenTree::Ident(name), _) if name == "self" && !starts_path => {
                Ident::new("__self", name.span()).into_token_stream()
            }
            (TokenTree::Ident(name), Some(ty)) if name == "Self" => ty.to_token_stream(),
            (TokenTree::Group(group), _) => {
                let mut inner = Group::new(group.delimiter(), renamed(group.stream(), plain_self));
                inner.set_span(group.span());
                inner.into_token_stream()
            }
            (other, _) => other.into(),
        });
    }
    changed
}
