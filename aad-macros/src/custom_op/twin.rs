//! What a payoff's twin calls. For a composed op that is the body's own twin, so the op leaves no trace.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Generics, Result, Signature};

use super::locals::local;
use super::op::Op;
use crate::names::OPS;
use crate::syntax::{mentions, without_helper_attributes};
use crate::twin::TypeMap;
use crate::twin::function::{self, TwinFn};

pub fn expand(op: &Op) -> Result<TokenStream> {
    if is_direct(op) {
        return Ok(function::callee_type(&op.function, body(op, None)?));
    }
    let traced = op.instances().into_iter().filter(|&ty| has_body(op, ty));
    let bodies = traced.map(|ty| body(op, ty)).collect::<Result<Vec<_>>>()?;
    let call = call(op);
    Ok(function::callee_type(&op.function, quote!(#call #(#bodies)*)))
}

/// Whether the op is no more than its traced body, with no rules and no type parameter.
fn is_composed(op: &Op) -> bool {
    let has_rules = op.options.has_derivative_rule() || op.options.batch_rules().next().is_some();
    has_body(op, None) && !has_rules && op.element.is_none()
}

/// Whether the traced body serves as `__call` itself.
fn is_direct(op: &Op) -> bool {
    is_composed(op) && !op.options.is_library
}

/// Whether an instance is traced. There is no twin of `f32`.
pub fn has_body(op: &Op, ty: Option<&Ident>) -> bool {
    let is_f32 = ty.is_some_and(|ty| ty == "f32") || mentions(&op.function.sig, "f32");
    !op.options.is_native && !is_f32
}

/// The name of an instance's traced body.
pub fn body_name(op: &Op, ty: Option<&Ident>) -> Ident {
    let suffix = ty.map_or_else(String::new, |ty| format!("_{ty}"));
    format_ident!("{}{suffix}", if is_direct(op) { "__call" } else { "__body" }, span = op.name().span())
}

fn body(op: &Op, ty: Option<&Ident>) -> Result<TokenStream> {
    let name = body_name(op, ty);
    if let Some(prim) = &op.options.primitive {
        let real = TypeMap::default().twin(&op.interface.output);
        return Ok(quote!(fn #name(x: #real) -> #real { x.unary(#OPS::Prim::#prim) }));
    }
    let mut signature: Signature = syn::parse2(without_helper_attributes(&op.function.sig))?;
    if ty.is_some() {
        let constants = op.constants();
        signature.generics = syn::parse2::<Generics>(quote!(<#constants>))?;
    }
    let signature = op.instance(&signature, ty)?;
    let block = op.instance(&*op.function.block, ty)?;
    let TwinFn { mut sig, body } = function::twin(&TypeMap::default(), &signature, &block)?;
    sig.ident = name;
    Ok(quote!(pub #sig #body))
}

/// A `__call` that goes through the op's definition, or for the library's ops keeps the caller's line.
fn call(op: &Op) -> TokenStream {
    let types = TypeMap::default().with(&op.function.sig.generics);
    let names = op.interface.names();
    let twins = op.interface.types().map(|ty| types.twin(ty));
    let output = types.twin(&op.interface.output);
    let constants = op.constant_names();
    let bound = op.bound();
    let generics = op.function.sig.generics.params.iter().map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident: #bound),
        other => quote!(#other),
    });
    let work = if is_composed(op) {
        quote!(#OPS::at_caller(|| Self::__body(#(#names),*)))
    } else {
        let args = local("args");
        let element = op.element.as_ref();
        let instance = element.map_or_else(|| quote!("f64"), |element| quote!(<#element as #bound>::NAME));
        quote! {
            #OPS::here();
            let #args = #OPS::Packed::<#OPS::Slot>::default() #(.with(&#names))*;
            #OPS::record(&Self::__definition::<#constants>(#instance), &#args).reader().read()
        }
    };
    quote!(#[track_caller] pub fn __call<#(#generics),*>(#(#names: #twins),*) -> #output { #work })
}
