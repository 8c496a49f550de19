//! Twins of functions.
//!
//! Beside `fn f` stands `enum f`, which holds its twin. Types and values have separate names, so whatever
//! imports the function imports its twin.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Block, ItemFn, Result, Safety, Signature};

use super::body::{self, Refusals};
use super::gate::gate_for;
use super::types::TypeMap;
use crate::error::{error_with_help, forbid, refuse};
use crate::names::{ALLOW_LINTS, RT};
use crate::syntax::{self, Names, as_written, mentions};

/// A function that records what another computes.
pub struct TwinFn {
    /// The plain function's signature, with twins for its types.
    pub sig: Signature,
    /// The rewritten body, with its braces.
    pub body: TokenStream,
}

/// The function as written, followed by its twin.
pub fn expand(function: &ItemFn) -> Result<TokenStream> {
    let callee = callee_type(function, call(function)?);
    let plain = as_written(function);
    Ok(quote!(#plain #callee))
}

/// [`expand`] for a function whose attribute is on its module. As with a method, a payoff may never call it.
pub fn expand_in_module(function: &ItemFn) -> Result<TokenStream> {
    let plain = as_written(function);
    if syntax::is_skipped(&function.attrs) {
        return Ok(plain);
    }
    let twin = method_twin(&TypeMap::default(), &function.sig, &function.block)?;
    let callee = callee_type(function, as_call(twin));
    Ok(quote!(#plain #callee))
}

/// [`expand`] for one of this library's own functions, whose errors name its caller's line.
pub fn expand_library(function: &ItemFn) -> Result<TokenStream> {
    let TwinFn { sig, body } = twin(&TypeMap::default(), &function.sig, &function.block)?;
    let call = as_call(TwinFn { sig, body: quote!({ #RT::at_caller(|| #body) }) });
    let (plain, callee) = (as_written(function), callee_type(function, quote!(#[track_caller] #call)));
    Ok(quote!(#plain #callee))
}

/// An import of another crate's function under this one's name, with this one's twin beside it.
///
/// Plain code then calls the original, so a pricer's checks hold the twin to it.
pub fn expand_twin_of(original: &syn::Path, function: &ItemFn) -> Result<TokenStream> {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let callee = declare_callee(function, true, call(&replaying_original(original, function))?);
    let plain = as_written(&ItemFn { attrs: Vec::new(), ..function.clone() });
    let same_signature =
        (!is_generic(function)).then(|| quote_spanned!(name.span()=> let _ = [#name, __original];));
    Ok(quote! {
        #visibility use #original as #name;
        #callee
        #ALLOW_LINTS
        const _: () = { use #original as __original; #plain #same_signature };
    })
}

/// The function, changed to call the original in a replay, which stands in for the plain function in some checks. That
/// takes parameters that are plain data with names.
fn replaying_original(original: &syn::Path, function: &ItemFn) -> ItemFn {
    let is_data = |ty: &syn::Type| !syntax::mentions_any(ty, |name| Names("mut dyn fn Rng").has(name));
    let name_of = |input: &syn::FnArg| match input {
        syn::FnArg::Typed(syn::PatType { pat, ty, .. }) if is_data(ty) => match &**pat {
            syn::Pat::Ident(binding) => Some(binding.ident.clone()),
            _ => None,
        },
        _ => None,
    };
    let names: Option<Vec<_>> = function.sig.inputs.iter().map(name_of).collect();
    let Some(names) = names.filter(|_| !is_generic(function)) else { return function.clone() };
    let body = &function.block;
    let block = syn::parse_quote_spanned!(function.sig.ident.span()=> {
        if #RT::is_replaying() { #original(#(#names),*) } else #body
    });
    ItemFn { block, ..function.clone() }
}

fn call(function: &ItemFn) -> Result<TokenStream> {
    twin(&TypeMap::default(), &function.sig, &function.block).map(as_call)
}

fn as_call(TwinFn { mut sig, body }: TwinFn) -> TokenStream {
    sig.ident = syn::Ident::new("__call", sig.ident.span());
    quote!(pub #sig #body)
}

fn is_generic(function: &ItemFn) -> bool {
    syntax::arity(&function.sig.generics) > 0 || mentions(&function.sig.inputs, "impl")
}

/// The twin of a function. What it cannot have in its body is a compile error.
pub fn twin(types: &TypeMap, signature: &Signature, block: &Block) -> Result<TwinFn> {
    twin_refusing(Refusals::AtCompileTime, types, signature, block)
}

/// The twin of a method. `types` has the parameters of the `impl` or the trait around it.
///
/// The attribute is on the whole block, and a payoff may never call this method. So what it cannot have in its body
/// is refused only by a pricer whose payoff does.
pub fn method_twin(types: &TypeMap, signature: &Signature, block: &Block) -> Result<TwinFn> {
    twin_refusing(Refusals::WhenCalled, types, signature, block).map_err(|error| {
        let help = "if no payoff calls this method, leave it out with `#[aad(skip)]`";
        error_with_help(error.span(), error, help)
    })
}

fn twin_refusing(
    refusals: Refusals,
    types: &TypeMap,
    signature: &Signature,
    block: &Block,
) -> Result<TwinFn> {
    let asyncness = signature.asyncness.map(|keyword| keyword.span);
    forbid(asyncness, "a differentiable function cannot be `async`", "wait for the data outside the payoff")?;
    if let Safety::Unsafe(keyword) = &signature.safety {
        let help = "use safe code, which costs nothing once compiled";
        return refuse(keyword.span, "a differentiable function cannot be `unsafe`", help);
    }
    let types = types.within(signature, block);
    let mut sig = types.twin_signature(signature);
    let gate = if types.has_parameters() { None } else { gate_for(signature, block, types.plain_self()) };
    let body = body::rewrite(types, &mut sig, block, gate.as_ref(), refusals);
    Ok(TwinFn { sig, body })
}

/// The type through which twins call a function. `call` defines `pub fn __call`.
///
/// A call site glob-imports the variants, which then hide the plain function from code that never runs.
pub fn callee_type(function: &ItemFn, call: TokenStream) -> TokenStream {
    declare_callee(function, is_generic(function), call)
}

/// `needs_stand_in` says that a call site cannot compare the plain function's path with this type's.
fn declare_callee(function: &ItemFn, needs_stand_in: bool, call: TokenStream) -> TokenStream {
    let ItemFn { vis: visibility, sig: Signature { ident: name, inputs, .. }, .. } = function;
    let stand_in = needs_stand_in.then(|| quote!(__itself));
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
