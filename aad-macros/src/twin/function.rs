//! Twins of functions.
//!
//! Beside `fn f` stands `enum f`, which holds its twin. Types and values have separate names, so whatever
//! imports the function imports its twin.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, ItemFn, Result, Safety, Signature};

use super::body;
use super::gate::gate_for;
use super::types::TypeMap;
use crate::earlier_items;
use crate::error::{forbid, refuse};
use crate::names::{ALLOW_LINTS, RT};
use crate::syntax::{self, as_written, mentions};

/// A function that records what another computes.
pub struct TwinFn {
    /// The plain function's signature, with twins for its types.
    pub sig: Signature,
    /// The rewritten body, with its braces.
    pub body: TokenStream,
}

/// The function as written, followed by its twin.
pub fn expand(function: &ItemFn) -> Result<TokenStream> {
    let TwinFn { mut sig, body } = twin(&TypeMap::default(), &function.sig, &function.block)?;
    sig.ident = syn::Ident::new("__call", sig.ident.span());
    let callee = callee_type(function, quote!(pub #sig #body));
    let plain = as_written(function);
    Ok(quote!(#plain #callee))
}

/// The twin of a function or a method. `types` has the parameters of the `impl` or the trait around it.
pub fn twin(types: &TypeMap, signature: &Signature, block: &Block) -> Result<TwinFn> {
    let asyncness = signature.asyncness.map(|keyword| keyword.span);
    forbid(asyncness, "a differentiable function cannot be `async`", "wait for the data outside the payoff")?;
    if let Safety::Unsafe(keyword) = &signature.safety {
        let help = "use safe code, which costs nothing once compiled";
        return refuse(keyword.span, "a differentiable function cannot be `unsafe`", help);
    }
    let types = types.within(signature, block);
    let mut sig = types.twin_signature(signature);
    let gate = if types.has_parameters() { None } else { gate_for(signature, block, types.plain_self()) };
    let body = body::rewrite(types, &mut sig, block, gate.as_ref());
    Ok(TwinFn { sig, body })
}

/// The type through which twins call a function. `call` defines `pub fn __call`.
///
/// A call site glob-imports the variants, which then hide the plain function from code that never runs.
pub fn callee_type(function: &ItemFn, call: TokenStream) -> TokenStream {
    let ItemFn { vis: visibility, sig: Signature { ident: name, generics, inputs, .. }, .. } = function;
    let stand_in = (syntax::arity(generics) > 0 || mentions(inputs, "impl")).then(|| quote!(__itself));
    earlier_items::note_function(name);
    let unused = inputs.iter().map(|_| quote!(#RT::Unused));
    quote! {
        #[doc(hidden)]
        #ALLOW_LINTS
        #visibility enum #name { __plain(#(#unused),*), #stand_in }

        #ALLOW_LINTS
        impl #name {
            #[doc(hidden)]
            pub const __KIND: #RT::Annotated = #RT::Annotated;

            #[doc(hidden)]
            #call
        }
    }
}
