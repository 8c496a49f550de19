//! Twins of functions, and entry points.
//!
//! Beside `fn f` stands `enum f`, which holds its twin. Types and values have separate names, so whatever
//! imports the function imports its twin.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, ItemFn, Result, ReturnType, Safety, Signature, Type};

use crate::arities;
use crate::body::{self, code};
use crate::gate::gated;
use crate::names::{library, private, without_helper_attributes};
use crate::types::Types;

/// A function that records what another computes.
pub struct Twin {
    /// The same name, with the twins of the types.
    pub sig: Signature,
    /// With its braces.
    pub body: TokenStream,
}

/// The twin of a function or a method. `types` has the parameters of the `impl` or the trait around it.
pub fn twin(types: &Types, signature: &Signature, block: &Block) -> Result<Twin> {
    let refusal = match (signature.asyncness, &signature.safety) {
        (Some(keyword), _) => Some((keyword.span, "async", "wait for the data outside the payoff")),
        (_, Safety::Unsafe(keyword)) => {
            Some((keyword.span, "unsafe", "use safe code, which costs nothing once compiled"))
        }
        _ => None,
    };
    if let Some((span, keyword, help)) = refusal {
        return Err(Error::new(
            span,
            format!("a differentiable function cannot be `{keyword}`\nhelp: {help}"),
        ));
    }
    let types = types.within(signature, block);
    let mut sig = types.twin_signature(signature);
    let gate = if types.has_parameters() { None } else { gated(signature, block, types.plain_self()) };
    let body = body::translate(&types, &mut sig, block, gate.as_ref());
    Ok(Twin { sig, body })
}

/// Keeps lints away from generated code. The plain function gets them all.
pub fn quiet() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, deprecated, irrefutable_let_patterns, private_interfaces,
            missing_docs, missing_debug_implementations, missing_copy_implementations, unreachable_pub,
            unused_qualifications, unused_results, trivial_casts, trivial_numeric_casts, redundant_semicolons,
            elided_lifetimes_in_paths, single_use_lifetimes, let_underscore_drop,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// The `#[cfg(..)]` attributes among these.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .map(ToTokens::to_token_stream)
        .collect()
}

/// The type through which twins call a function. `call` defines `pub fn __call`.
pub fn callee(function: &ItemFn, call: TokenStream) -> TokenStream {
    let (rt, quiet) = (private(Span::call_site()), quiet());
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let is_generic = function.sig.generics.params.len() > function.sig.generics.lifetimes().count()
        || body::names_in(function.sig.inputs.to_token_stream()).iter().any(|name| name == "impl");
    let stand_in = is_generic.then(|| quote!(__itself));
    arities::define_function(name);
    let unused = function.sig.inputs.iter().map(|_| quote!(#rt::Unused));
    quote! {
        #[doc(hidden)]
        #quiet
        #visibility enum #name { __plain(#(#unused),*), #stand_in }

        #quiet
        impl #name {
            #[doc(hidden)]
            pub const __KIND: #rt::Annotated = #rt::Annotated;

            #[doc(hidden)]
            #call
        }
    }
}

/// The function as written, followed by its twin.
pub fn differentiable(function: &ItemFn) -> Result<TokenStream> {
    let Twin { mut sig, body } = twin(&Types::default(), &function.sig, &function.block)?;
    sig.ident = syn::Ident::new("__call", sig.ident.span());
    let callee = callee(function, quote!(pub #sig #body));
    let plain = as_written(function.to_token_stream());
    Ok(quote!(#plain #callee))
}

/// An item without its helper attributes. A variable that only they use then raises no warning.
pub fn as_written(item: TokenStream) -> TokenStream {
    let plain = without_helper_attributes(item.clone());
    let count = |tokens: &TokenStream| {
        let mut counts = HashMap::<_, usize>::new();
        body::names_in(tokens.clone()).into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
        counts
    };
    let before = count(&item);
    let orphans = count(&plain).iter().any(|(name, &left)| left == 1 && before[name] > 1);
    if orphans { quote!(#[allow(unused_variables)] #plain) } else { plain }
}

/// The same, with the constant that a pricer is built from.
pub fn payoff(function: &ItemFn) -> Result<TokenStream> {
    let (market, output) = entry_types(&function.sig)?;
    let twin = differentiable(function)?;
    let (name, span, quiet) = (&function.sig.ident, function.sig.ident.span(), quiet());
    let (aad, text) = (library(span), name.to_string());
    let rng = (function.sig.inputs.len() == 2).then(|| quote_spanned!(span=> __rng));
    let traced = code!(market.span(), rt => <#market as #rt::Field>::traced);
    let args = quote_spanned!(span=> &#traced(__market, __source), #rng);
    let reals = code!(output.span(), rt => <#output as #rt::Results>::reals(Self::__call(#args)));
    let entry = quote_spanned! {span=>
        #quiet
        impl #name {
            /// The payoff, for `Pricer::new`.
            pub const PAYOFF: #aad::Payoff<#market, #output> = #aad::Payoff::new(
                #text,
                |__market, __rng| #name(__market, #rng),
                |__market, __source, __rng| #reals,
            );
        }
    };
    let adjoint = rng.is_none().then(|| crate::custom_op::formula_adjoint(name, market, output));
    Ok(quote!(#twin #entry #adjoint))
}

/// The market that an entry point reads, and what it returns.
fn entry_types(signature: &Signature) -> Result<(&Type, &Type)> {
    const FORMS: &str = "write `fn name(m: &Market, rng: &mut Rng) -> f64`, or leave `rng` out for a formula";
    let refuse = |span, cause: &str, help: &str| Err(Error::new(span, format!("{cause}\nhelp: {help}")));
    if let Some(parameter) = signature
        .generics
        .type_params()
        .map(|p| &p.ident)
        .chain(signature.generics.const_params().map(|p| &p.ident))
        .next()
    {
        let help =
            "mark it `#[differentiable]`, and call it from a `#[payoff]` for each choice of parameters";
        return refuse(parameter.span(), "a payoff cannot be generic", help);
    }
    let borrowed = |input: &'_ FnArg, is_mutable: bool| match input {
        FnArg::Typed(typed) => {
            matches!(bare(&typed.ty), Type::Reference(to) if to.mutability.is_some() == is_mutable)
        }
        FnArg::Receiver(_) => false,
    };
    let inputs: Vec<_> = signature.inputs.iter().collect();
    let market = match inputs[..] {
        [FnArg::Receiver(receiver), ..] => {
            let help = "put `#[differentiable]` on the `impl` block, and call the method from a `#[payoff]` function";
            return refuse(receiver.self_token.span, "a payoff cannot be a method", help);
        }
        [] => return refuse(signature.ident.span(), "a payoff needs a market to read", FORMS),
        [market, ..] if !borrowed(market, false) => {
            return refuse(market.span(), "a payoff takes its market by shared reference", FORMS);
        }
        [_, rng] if !borrowed(rng, true) => {
            return refuse(rng.span(), "a payoff's second parameter is `&mut Rng`", FORMS);
        }
        [_, _, extra, ..] => {
            return refuse(
                extra.span(),
                "a payoff has no other parameters",
                "make this a field of the market",
            );
        }
        [FnArg::Typed(market), ..] => market,
    };
    match (bare(&market.ty), &signature.output) {
        (Type::Reference(market), ReturnType::Type(_, output)) => Ok((&market.elem, output)),
        _ => refuse(
            signature.ident.span(),
            "a payoff must return a value",
            "return `f64`, `[f64; N]` or `Vec<f64>`",
        ),
    }
}

/// A type without the invisible brackets that a `macro_rules!` puts around it.
fn bare(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { bare(&group.elem) } else { ty }
}
