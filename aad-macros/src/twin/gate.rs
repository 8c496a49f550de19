//! Keeps a mistake in the plain function from being reported again in its twin.
//!
//! The twin holds a constant that contains the plain body, and passes its parameters and literals through a type
//! that depends on the constant. If the body does not compile, rustc merges the two identical errors, and takes
//! those types for errors, about which it says no more.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, FnArg, ReceiverKind, Signature, Type, parse_quote};

use crate::names::RT;
use crate::syntax::{replace_names, replace_self, text_of, without_helper_attributes};

pub struct Gate {
    /// The function's body, in which the receiver is an ordinary variable named `__self`.
    pub block: Block,
    /// The declaration of `__CHECKED`, the constant that contains the plain body.
    pub constant: TokenStream,
}

/// The gate of a function, unless a constant cannot hold its body. `plain_self` is the type of its `impl`.
pub fn gate_for(signature: &Signature, block: &Block, plain_self: Option<&Type>) -> Option<Gate> {
    let Signature { inputs, output, .. } = signature;
    let all = quote!(#inputs #output #block).to_string();
    let has_word = |word| all.split(|c: char| !c.is_alphanumeric() && c != '_').any(|found| found == word);
    let borrows = text_of(output).contains(['&', '\'']);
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
            let syn::Receiver { mutability, self_token: name, .. } = receiver;
            let ty = receiver_type(&receiver.kind);
            quote!(#mutability #name: #ty)
        }
    });
    let closure = rename_receiver(&quote!(|#(#inputs),*| #output #block));
    let closure = plain_self.map(|ty| replace_self(&closure, ty)).unwrap_or(closure);
    let constant = without_helper_attributes(&quote!(const __CHECKED: usize = { let _ = #closure; 0 };));
    Some(Gate { block: syn::parse2(rename_receiver(block)).ok()?, constant })
}

/// The type of a method's receiver.
pub fn receiver_type(kind: &ReceiverKind) -> Type {
    match kind {
        ReceiverKind::Reference(_, lifetime, mutability) => parse_quote!(&#lifetime #mutability Self),
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => parse_quote!(Self),
    }
}

/// The same type if `__CHECKED` compiles, and otherwise an error that rustc has already reported.
pub fn through(ty: impl ToTokens) -> TokenStream {
    quote!(<#RT::Gate<__CHECKED> as #RT::Through<#ty>>::Same)
}

/// The syntax with `__self` for the variable `self`, which a closure or a `let` cannot declare.
fn rename_receiver(syntax: &impl ToTokens) -> TokenStream {
    replace_names(syntax, &|name, starts_path| {
        (name == "self" && !starts_path).then(|| Ident::new("__self", name.span()))
    })
}
