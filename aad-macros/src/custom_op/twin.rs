//! What a payoff's twin calls. For a composed op that is the body's own twin, so the op leaves no trace.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Result, Signature};

use super::op::{Op, Parameter, mentions};
use super::{local, runtime};
use crate::function::{self, Twin};
use crate::names::without_helper_attributes;
use crate::types::Types;

pub fn expand(op: &Op) -> Result<TokenStream> {
    if is_direct(op) {
        return Ok(function::callee(&op.function, body(op, None)?));
    }
    let bodies = op.instances().into_iter().filter(|&ty| has_body(op, ty)).map(|ty| body(op, ty));
    let (call, bodies) = (call(op), bodies.collect::<Result<Vec<_>>>()?);
    Ok(function::callee(&op.function, quote!(#call #(#bodies)*)))
}

fn is_composed(op: &Op) -> bool {
    let options = &op.options;
    has_body(op, None)
        && !options.has_derivative_rule()
        && options.block_rules().next().is_none()
        && op.element.is_none()
}

fn is_direct(op: &Op) -> bool {
    is_composed(op) && !op.options.is_library
}

/// Whether an instance is traced. There is no twin of `f32`.
pub fn has_body(op: &Op, ty: Option<&Ident>) -> bool {
    let is_single = ty.is_some_and(|ty| ty == "f32") || mentions(&op.function.sig, &|name| name == "f32");
    !op.options.is_native && !is_single
}

/// The name of an instance's traced body.
pub fn body_name(op: &Op, ty: Option<&Ident>) -> Ident {
    let suffix = ty.map_or_else(String::new, |ty| format!("_{ty}"));
    format_ident!("{}{suffix}", if is_direct(op) { "__call" } else { "__body" }, span = op.name().span())
}

fn body(op: &Op, ty: Option<&Ident>) -> Result<TokenStream> {
    let (name, rt) = (body_name(op, ty), runtime(Span::call_site()));
    if let Some(prim) = &op.options.primitive {
        let real = Types::default().twin(&op.interface.output);
        return Ok(quote!(fn #name(x: #real) -> #real { x.unary(#rt::Prim::#prim) }));
    }
    let mut signature: Signature = syn::parse2(without_helper_attributes(op.function.sig.to_token_stream()))?;
    if ty.is_some() {
        let constants = op.constants();
        signature.generics = syn::parse2::<Generics>(quote!(<#constants>))?;
    }
    let (signature, block) = (op.instance(&signature, ty)?, op.instance(&*op.function.block, ty)?);
    let Twin { mut sig, body } = function::twin(&Types::default(), &signature, &block)?;
    sig.ident = name;
    Ok(quote!(pub #sig #body))
}

/// A `__call` that goes through the op's definition, or for the library's ops keeps the caller's line.
fn call(op: &Op) -> TokenStream {
    let (rt, types) = (runtime(Span::call_site()), Types::default().with(&op.function.sig.generics));
    let names: Vec<&Ident> = op.interface.parameters.iter().map(|parameter| &parameter.name).collect();
    let twins = op.interface.parameters.iter().map(|Parameter { ty, .. }| types.twin(ty));
    let (output, constants, bound) = (types.twin(&op.interface.output), op.constant_names(), op.bound());
    let generics = op.function.sig.generics.params.iter().map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident: #bound),
        other => quote!(#other),
    });
    let work = if is_composed(op) {
        quote!(#rt::at_caller(|| Self::__body(#(#names),*)))
    } else {
        let (args, element) = (local("args"), op.element.as_ref());
        let instance = element.map_or_else(|| quote!("f64"), |element| quote!(<#element as #bound>::NAME));
        quote! {
            #rt::here();
            let #args = #rt::Packed::<#rt::Slot>::default() #(.with(&#names))*;
            #rt::record(&Self::__definition::<#constants>(#instance), &#args).reader().read()
        }
    };
    quote!(#[track_caller] pub fn __call<#(#generics),*>(#(#names: #twins),*) -> #output { #work })
}
