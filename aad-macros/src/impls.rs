//! Twins of traits and of `impl` blocks.
//!
//! A differentiable trait gains a twin of each method and associated type, and a type's twin implements the
//! same trait as the type. So a bound such as `M: Model` serves both kinds of code.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    FnArg, ImplItem, ImplItemFn, ItemImpl, ItemTrait, Pat, Result, ReturnType, Signature, TraitItem, Type,
    parse_quote,
};

use crate::arities;
use crate::body::{code, keeps_its_name};
use crate::function::{self, Twin, as_written, conditions, quiet};
use crate::gate::receiver_type;
use crate::names::{private, twin_associated_type, twin_method, twin_type};
use crate::types::Types;

/// The traits that a type's twin has whenever the type does, or has no use for.
#[rustfmt::skip]
const MIRRORED: [&str; 21] = [
    "Clone", "Copy", "Debug", "Display", "Default", "PartialEq", "Eq", "PartialOrd", "Ord", "Hash", "Error",
    "Send", "Sync", "Deref", "DerefMut", "Borrow", "FromStr", "TryFrom", "LowerExp", "Serialize", "Deserialize",
];

/// The traits of std that twin code reaches under their own method names.
#[rustfmt::skip]
const OPERATORS: [&str; 21] = [
    "Add", "Sub", "Mul", "Div", "Rem", "Neg", "Not", "AddAssign", "SubAssign", "MulAssign", "DivAssign", "RemAssign",
    "Index", "IndexMut", "From", "AsRef", "Sum", "Product", "FromIterator", "IntoIterator", "Iterator",
];

/// The trait, with a twin of each member.
pub fn definition(mut item: ItemTrait) -> Result<TokenStream> {
    let (types, rt, quiet) = (Types::default().with(&item.generics), private(Span::call_site()), quiet());
    let mut added = Vec::new();
    for member in &item.items {
        match member {
            TraitItem::Fn(method) if !keeps_its_name(&method.sig.ident) => {
                let Twin { sig, body } = match &method.default {
                    Some(block) => function::twin(&types, &method.sig, block)?,
                    None => Twin {
                        sig: types.with(&method.sig.generics).twin_signature(&method.sig),
                        body: stub(&method.sig),
                    },
                };
                let (conditions, mut sig) = (conditions(&method.attrs), renamed(sig));
                if method.sig.output.to_token_stream().to_string() == "-> Self" {
                    arities::define_returning_self(&item.ident, &method.sig.ident);
                }
                // A method may take or give an unsized `Self` only as long as it has no body.
                if method.default.is_none() && moves_self(&sig) {
                    sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
                }
                added.push(quote!(#conditions #[doc(hidden)] #quiet #sig #body));
            }
            TraitItem::Type(associated) if twin_associated_type(&associated.ident) != associated.ident => {
                let mut twin = associated.clone();
                twin.ident = twin_associated_type(&twin.ident);
                twin.bounds = twin.bounds.iter().map(|bound| types.twin_bound(bound)).collect();
                twin.bounds.push(parse_quote!(#rt::Merge));
                added.push(quote!(#[doc(hidden)] #twin));
            }
            _ => {}
        }
    }
    item.items.extend(added.into_iter().map(TraitItem::Verbatim));
    Ok(as_written(item.into_token_stream()))
}

/// The block as written, followed by the one for its type's twin.
pub fn implementation(item: ItemImpl) -> Result<TokenStream> {
    let name =
        item.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| last.ident.to_string());
    let types = Types::default().with(&item.generics).inside(&item.self_ty);
    if let Type::Path(ty) = &*item.self_ty
        && name.as_deref().is_none_or(|name| !MIRRORED.contains(&name) && !is_operator(name, &item))
    {
        for member in &item.items {
            if let (ImplItem::Fn(method), Some(last)) = (member, ty.path.segments.last()) {
                arities::define_member(&last.ident, &method.sig.ident);
            }
        }
    }
    let code = match name.as_deref() {
        None => inherent(&item, &types)?,
        Some("Drop") => {
            let cause =
                "a payoff cannot run `Drop`, because its values are copied between the arms of a branch";
            return Err(syn::Error::new(
                item.impl_token.span,
                format!("{cause}\nhelp: call a method for this instead"),
            ));
        }
        Some(name) if MIRRORED.contains(&name) => as_written(item.into_token_stream()),
        Some(name) if is_operator(name, &item) => operator(&item, &types)?,
        Some(_) => own_trait(item, &types)?,
    };
    Ok(code)
}

/// Whether the trait is std's, and not one of the user's that is also called `Product` or `Index`.
fn is_operator(name: &str, item: &ItemImpl) -> bool {
    let wanted = match name {
        "Iterator" => "next".to_owned(),
        _ => name.to_lowercase().replace("iterator", "iter"),
    };
    let is_wanted = |member: &ImplItem| matches!(member, ImplItem::Fn(method) if method.sig.ident.to_string().replace('_', "") == wanted);
    OPERATORS.contains(&name) && item.items.iter().any(is_wanted)
}

fn inherent(item: &ItemImpl, types: &Types) -> Result<TokenStream> {
    let (twin_ty, quiet) = (named_twin(&item.self_ty, types), quiet());
    let (mut members, mut forwarders) = (Vec::new(), Vec::new());
    for member in &item.items {
        match member {
            ImplItem::Fn(method) if is_formatting(&method.sig) => {}
            ImplItem::Fn(method) => {
                let Twin { sig, body } = function::twin(types, &method.sig, &method.block)?;
                forwarders.extend(forwarder(item, method, &sig, &twin_ty));
                let (conditions, visibility, sig) = (conditions(&method.attrs), &method.vis, renamed(sig));
                members.push(quote!(#conditions #visibility #sig #body));
            }
            // A constant stays plain, and is lifted where it is used.
            ImplItem::Const(constant) => {
                let (conditions, visibility, name, plain) =
                    (conditions(&constant.attrs), &constant.vis, &constant.ident, &item.self_ty);
                let ty = replace_self(constant.ty.to_token_stream(), &plain.to_token_stream());
                members.push(quote!(#conditions #visibility const #name: #ty = <#plain>::#name;));
            }
            _ => {}
        }
    }
    let generics = types.twin_generics(&item.generics);
    let (plain_ty, bounds) = (&item.self_ty, &generics.where_clause);
    let item = as_written(item.to_token_stream());
    Ok(quote! {
        #item
        #[doc(hidden)] #quiet impl #generics #twin_ty #bounds { #(#members)* }
        #[doc(hidden)] #quiet impl #generics #plain_ty #bounds { #(#forwarders)* }
    })
}

/// Lets `Type::function(..)` find the twin by the plain type's name, whose parameters rustc then infers.
fn forwarder(
    item: &ItemImpl,
    method: &ImplItemFn,
    twin: &Signature,
    twin_ty: &TokenStream,
) -> Option<TokenStream> {
    let (mut sig, span) = (twin.clone(), twin.ident.span());
    let output = sig.output.to_token_stream().to_string();
    if sig.receiver().is_some() && ["&", "'_", "impl "].iter().any(|borrow| output.contains(borrow)) {
        return None;
    }
    let callee = twin_method(&sig.ident);
    sig.ident = format_ident!("aad_{}", sig.ident, span = span);
    let names: Vec<_> = (0..sig.inputs.len()).map(|position| format_ident!("argument{position}")).collect();
    sig.inputs = names
        .iter()
        .zip(parameter_types(twin))
        .map(|(name, ty)| -> FnArg { parse_quote!(#name: #ty) })
        .collect();
    let mut call = quote!(<#twin_ty>::#callee(#(#names),*));
    // The call also names the plain function, and only this says what its parameters are.
    let (plain_inputs, plain_output) = (parameter_types(&method.sig), &method.sig.output);
    let plain = replace_self(quote!(fn(#(#plain_inputs),*) #plain_output), &item.self_ty.to_token_stream());
    let is_generic =
        |generics: &syn::Generics| generics.type_params().count() + generics.const_params().count() > 0;
    let text = method.sig.to_token_stream().to_string();
    if (is_generic(&item.generics) || is_generic(&sig.generics))
        && !text.contains("impl ")
        && !text.contains("Fn")
    {
        let result =
            if let ReturnType::Type(_, ty) = &sig.output { ty.to_token_stream() } else { quote!(()) };
        sig.output = ReturnType::Type(
            Default::default(),
            Box::new(Type::Verbatim(code!(span, rt => #rt::Signed<#result, #plain>))),
        );
        call = code!(span, rt => #rt::Signed::new(#call));
    }
    let (conditions, visibility, sig) =
        (conditions(&method.attrs), &method.vis, replace_self(sig.into_token_stream(), twin_ty));
    Some(quote!(#conditions #visibility #sig { #call }))
}

fn parameter_types(signature: &Signature) -> Vec<TokenStream> {
    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
        FnArg::Receiver(receiver) => receiver_type(&receiver.kind).into_token_stream(),
    });
    types.collect()
}

/// An `impl` of one of std's operators.
fn operator(item: &ItemImpl, types: &Types) -> Result<TokenStream> {
    let mut members = Vec::new();
    for member in &item.items {
        match member {
            ImplItem::Fn(method) if method.sig.ident == "size_hint" => {}
            ImplItem::Fn(method) => {
                let Twin { mut sig, mut body } = function::twin(types, &method.sig, &method.block)?;
                if sig.ident == "next" {
                    sig.output = parse_quote!(-> ::core::option::Option<Self::Item>);
                    body =
                        code!(sig.ident.span(), rt => { #rt::yielded((|| -> #rt::Opt<Self::Item> #body)()) });
                }
                members.push(quote!(#sig #body));
            }
            ImplItem::Type(associated) => {
                let (name, ty) = (&associated.ident, types.twin(&associated.ty));
                members.push(quote!(type #name = #ty;));
            }
            _ => {}
        }
    }
    let twin = twin_block(item, types, named_twin(&item.self_ty, types), &members);
    let item = as_written(item.to_token_stream());
    Ok(quote!(#item #twin))
}

/// An `impl` of a trait that is differentiable too.
fn own_trait(mut item: ItemImpl, types: &Types) -> Result<TokenStream> {
    let (mut twins, mut associated, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    let (plain_ty, quiet) = (item.self_ty.to_token_stream(), quiet());
    for member in &item.items {
        match member {
            ImplItem::Fn(method) => {
                let Twin { sig, body } = function::twin(types, &method.sig, &method.block)?;
                let (conditions, sig) = (conditions(&method.attrs), renamed(sig));
                twins.push(quote!(#conditions #quiet #sig #body));
                if !keeps_its_name(&method.sig.ident) {
                    let (mut sig, body) = (in_terms_of_self(&method.sig, &plain_ty), stub(&method.sig));
                    let implemented = item.trait_.as_ref().and_then(|(path, _)| path.segments.last());
                    if implemented.is_some_and(|last| arities::returns_self(&last.ident, &sig.ident)) {
                        sig.output = parse_quote!(-> Self);
                    }
                    copies.push(quote!(#conditions #sig #body));
                }
            }
            ImplItem::Type(plain) => {
                let mut twin = plain.clone();
                (twin.ident, twin.ty) = (twin_associated_type(&plain.ident), types.twin(&plain.ty));
                if twin.ident == plain.ident {
                    copies.push(twin.into_token_stream());
                } else {
                    copies.push(plain.to_token_stream());
                    associated.push(twin.into_token_stream());
                }
            }
            other => copies.push(other.to_token_stream()),
        }
    }
    let twin_ty = match can_use_alias(&item, types) {
        true => types.twin(&item.self_ty).into_token_stream(),
        false => named_twin(&item.self_ty, types),
    };
    // An `impl` for any `T`, or for a `Box<T>`, covers the twins already.
    let twin = if twin_ty.to_string() == plain_ty.to_string() {
        associated.append(&mut twins);
        None
    } else {
        Some(twin_block(&item, types, twin_ty, &[copies, associated.clone(), twins].concat()))
    };
    item.items.extend(associated.into_iter().map(ImplItem::Verbatim));
    let item = as_written(item.to_token_stream());
    Ok(quote!(#item #twin))
}

/// Whether an `impl` can name its type's twin through an alias, which works even if only the type was imported.
///
/// An alias cannot hold a parameter, and it counts as public. Nor can another crate see through it, so in a
/// library it would conflict with every `impl` of the trait downstream.
fn can_use_alias(item: &ItemImpl, types: &Types) -> bool {
    let is_library =
        ["CARGO_BIN_NAME", "CARGO_TARGET_TMPDIR"].iter().all(|name| std::env::var_os(name).is_none());
    let is_name = matches!(&*item.self_ty, Type::Path(ty) if ty.path.segments.len() == 1);
    let has_types = item.items.iter().any(|member| matches!(member, ImplItem::Type(_)));
    is_name && !is_library && !has_types && !types.is_generic(item.self_ty.to_token_stream())
}

fn twin_block(item: &ItemImpl, types: &Types, twin_ty: TokenStream, members: &[TokenStream]) -> TokenStream {
    let (generics, quiet) = (types.twin_generics(&item.generics), quiet());
    let (implemented, bounds) =
        (item.trait_.as_ref().map(|(path, _)| named_arguments(path, types)), &generics.where_clause);
    quote!(#[doc(hidden)] #quiet impl #generics #implemented for #twin_ty #bounds { #(#members)* })
}

/// The path of an implemented trait, with twins for its arguments.
fn named_arguments(path: &syn::Path, types: &Types) -> syn::Path {
    let mut twin = path.clone();
    if let Some(syn::PathArguments::AngleBracketed(list)) =
        twin.segments.last_mut().map(|last| &mut last.arguments)
    {
        for argument in &mut list.args {
            if let syn::GenericArgument::Type(ty) = argument {
                *ty = Type::Verbatim(named_twin(ty, types));
            }
        }
    }
    twin
}

/// The twin of the type after `impl` or `for`, where Rust wants a struct's own name.
fn named_twin(ty: &Type, types: &Types) -> TokenStream {
    match ty {
        Type::Group(group) => named_twin(&group.elem, types),
        Type::Reference(reference) => {
            let (lifetime, mutability, to) =
                (&reference.lifetime, reference.mutability, named_twin(&reference.elem, types));
            quote!(&#lifetime #mutability #to)
        }
        Type::Path(path) if types.is_users(path) => {
            let mut twin = types.twin_arguments(&path.path);
            let last = twin.segments.last_mut().expect("a path has a segment");
            last.ident = twin_type(&last.ident);
            twin.into_token_stream()
        }
        _ => types.twin(ty).into_token_stream(),
    }
}

fn moves_self(signature: &Signature) -> bool {
    let output =
        if let ReturnType::Type(_, ty) = &signature.output { Some(ty.to_token_stream()) } else { None };
    parameter_types(signature).into_iter().chain(output).any(|ty| {
        let text = ty.to_string().replace("Self ::", "");
        text.contains("Self") && !["&", "Box", "Rc", "Arc"].iter().any(|pointer| text.starts_with(pointer))
    })
}

fn renamed(mut signature: Signature) -> Signature {
    signature.ident = twin_method(&signature.ident);
    signature
}

/// Whether a method writes text, which a payoff has no use for.
fn is_formatting(signature: &Signature) -> bool {
    signature.inputs.to_token_stream().to_string().contains("Formatter")
}

/// The body of a method that has no twin, or of a twin's plain method.
fn stub(signature: &Signature) -> TokenStream {
    let (name, output) = (signature.ident.to_string(), signature.output.to_token_stream().to_string());
    let refusal = code!(Span::call_site(), rt => #rt::not_annotated(#name));
    // An opaque type needs some type to stand for, even if no value of it is made.
    if output.starts_with("-> impl Iterator") {
        quote!({ #refusal; ::core::iter::empty() })
    } else {
        quote!({ #refusal })
    }
}

/// A method's signature without patterns, and with `Self` wherever it names the implementing type.
fn in_terms_of_self(signature: &Signature, plain_ty: &TokenStream) -> Signature {
    struct Renamer(String);
    impl syn::visit_mut::VisitMut for Renamer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            if ty.to_token_stream().to_string() == self.0 {
                *ty = parse_quote!(Self);
            } else {
                syn::visit_mut::visit_type_mut(self, ty);
            }
        }

        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            *pattern = parse_quote!(_);
        }
    }
    let mut signature = signature.clone();
    // In an `impl` for `f64`, an `f64` is more likely a number than `Self`.
    let name = Some(plain_ty.to_string())
        .filter(|name| name.starts_with(char::is_uppercase) && !name.starts_with("Vec"));
    syn::visit_mut::VisitMut::visit_signature_mut(&mut Renamer(name.unwrap_or_default()), &mut signature);
    signature
}

fn replace_self(tokens: TokenStream, ty: &TokenStream) -> TokenStream {
    let replaced = tokens.into_iter().map(|token| match token {
        TokenTree::Ident(name) if name == Ident::new("Self", name.span()) => {
            quote_spanned!(name.span()=> #ty)
        }
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), replace_self(group.stream(), ty)).into_token_stream()
        }
        other => other.into(),
    });
    replaced.collect()
}
