//! Twins of traits and of `impl` blocks.
//!
//! A differentiable trait gains a twin of each method and associated type, and a type's twin implements the
//! same trait as the type. So a bound such as `M: Model` serves both kinds of code.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    FnArg, ImplItem, ImplItemFn, ItemImpl, ItemTrait, Result, ReturnType, Signature, TraitItem, Type,
    parse_quote,
};

use super::body;
use super::function::{self, TwinFn};
use super::gate::receiver_type;
use super::types::TypeMap;
use crate::error::refuse;
use crate::known_items;
use crate::names::{ALLOW_LINTS, RT, code, prefixed, twin_associated_type, twin_method, twin_type};
use crate::syntax::{self, Names, OWN_TWINS, as_written, cfg_attributes, is_skipped, replace_self, text_of};

/// The traits whose `impl` needs no twin: the type's twin gets them from the derive, or has no use for them.
const WITHOUT_TWINS: Names = Names(
    "Clone Copy Debug Display Default PartialEq Eq PartialOrd Ord Hash Error Send Sync Deref DerefMut Borrow \
     FromStr TryFrom LowerExp Serialize Deserialize",
);

/// The traits of std and of rand that twin code reaches under their own method names.
const OPERATORS: Names = Names(
    "Add Sub Mul Div Rem Neg Not AddAssign SubAssign MulAssign DivAssign RemAssign Index IndexMut From AsRef Sum \
     Product FromIterator IntoIterator Iterator Distribution",
);

/// The trait, with a twin of each member.
pub fn expand_trait(mut item: ItemTrait) -> Result<TokenStream> {
    let types = TypeMap::default().with(&item.generics);
    let mut added = Vec::new();
    for member in &item.items {
        match member {
            TraitItem::Fn(method) if !OWN_TWINS.has(&method.sig.ident) => {
                let TwinFn { sig, body } =
                    match method.default.as_ref().filter(|_| !is_skipped(&method.attrs)) {
                        Some(block) => function::method_twin(&types, &method.sig, block)?,
                        None => TwinFn {
                            sig: types.with(&method.sig.generics).twin_signature(&method.sig),
                            body: stub(&method.sig),
                        },
                    };
                let cfg = cfg_attributes(&method.attrs);
                let mut sig = with_twin_name(sig);
                // A method may take or give an unsized `Self` only as long as it has no body.
                if method.default.is_none() && moves_self(&sig) {
                    sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
                }
                added.push(quote!(#cfg #[doc(hidden)] #ALLOW_LINTS #sig #body));
            }
            TraitItem::Type(associated) if twin_associated_type(&associated.ident) != associated.ident => {
                let mut twin = associated.clone();
                twin.ident = twin_associated_type(&twin.ident);
                twin.bounds = twin.bounds.iter().map(|bound| types.twin_bound(bound)).collect();
                twin.bounds.push(parse_quote!(#RT::Merge));
                added.push(quote!(#[doc(hidden)] #twin));
            }
            _ => {}
        }
    }
    item.items.extend(added.into_iter().map(TraitItem::Verbatim));
    Ok(as_written(&item))
}

/// The block as written, followed by the one for its type's twin.
pub fn expand_impl(mut item: ItemImpl) -> Result<TokenStream> {
    let types = TypeMap::default().with(&item.generics).inside(&item.self_ty);
    let twin = match item.trait_.as_ref().map(|(path, _)| syntax::last_name(path).to_string()).as_deref() {
        None => inherent_impl(&item, &types)?,
        Some("Drop") => {
            let cause =
                "a payoff cannot run `Drop`, because its values are copied between the arms of a branch";
            return refuse(item.impl_token.span, cause, "call a method for this instead");
        }
        Some(name) if WITHOUT_TWINS.has(name) => TokenStream::new(),
        Some(name) if is_operator(name, &item) => operator_impl(&item, &types)?,
        Some(_) => user_trait_impl(&mut item, &types)?,
    };
    Ok(as_written(&item).into_iter().chain(twin).collect())
}

fn methods(item: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    item.items.iter().filter_map(|member| if let ImplItem::Fn(method) = member { Some(method) } else { None })
}

/// The twin of a method of a trait. A skipped one is refused when called, or else the trait's default would stand in.
fn required_twin(types: &TypeMap, method: &ImplItemFn) -> Result<TwinFn> {
    if !is_skipped(&method.attrs) {
        return function::method_twin(types, &method.sig, &method.block);
    }
    let sig = types.with(&method.sig.generics).twin_signature(&without_patterns(&method.sig));
    Ok(TwinFn { sig, body: stub(&method.sig) })
}

/// Whether the trait is std's, and not one of the user's that is also called `Product` or `Index`.
fn is_operator(name: &str, item: &ItemImpl) -> bool {
    let wanted = match name {
        "Iterator" => "next".to_owned(),
        "Distribution"
            if !known_items::is_trait(name)
                && !syntax::last_arguments(&item.trait_.as_ref().expect("it has a name").0).is_empty() =>
        {
            "sample".to_owned()
        }
        _ => name.to_lowercase().replace("iterator", "iter"),
    };
    OPERATORS.has(name) && methods(item).any(|method| method.sig.ident.to_string().replace('_', "") == wanted)
}

fn inherent_impl(item: &ItemImpl, types: &TypeMap) -> Result<TokenStream> {
    let twin_ty = named_twin(&item.self_ty, types);
    let (mut members, mut forwarders) = (Vec::new(), Vec::new());
    for member in &item.items {
        match member {
            // A payoff has no use for a method that writes text.
            ImplItem::Fn(method) if text_of(&method.sig.inputs).contains("Formatter") => {}
            ImplItem::Fn(method)
                if is_skipped(&method.attrs) && !known_items::is_trait_method(&method.sig.ident) => {}
            // With no twin of its own, a trait's method of the same name would be called in a skipped method's place.
            ImplItem::Fn(method) if is_skipped(&method.attrs) => {
                let TwinFn { sig, body } = required_twin(types, method)?;
                members.push(member_like(method, &with_twin_name(sig), &body));
            }
            ImplItem::Fn(method) => {
                let TwinFn { sig, body } = function::method_twin(types, &method.sig, &method.block)?;
                forwarders.extend(forwarder(item, method, &sig, &twin_ty));
                members.push(member_like(method, &with_twin_name(sig), &body));
            }
            // A constant stays plain, and is lifted where it is used.
            ImplItem::Const(constant) => {
                let syn::ImplItemConst { vis: visibility, ident: name, .. } = constant;
                let cfg = cfg_attributes(&constant.attrs);
                let plain = &item.self_ty;
                let ty = replace_self(&constant.ty, plain);
                members.push(quote!(#cfg #visibility const #name: #ty = <#plain>::#name;));
            }
            _ => {}
        }
    }
    let blocks =
        [impl_block(item, types, twin_ty, &members), impl_block(item, types, &item.self_ty, &forwarders)];
    Ok(quote!(#(#blocks)*))
}

/// Lets `Type::function(..)` find the twin by the plain type's name, whose parameters rustc then infers.
fn forwarder(
    item: &ItemImpl,
    method: &ImplItemFn,
    twin: &Signature,
    twin_ty: &TokenStream,
) -> Option<TokenStream> {
    let mut sig = twin.clone();
    let span = twin.ident.span();
    let output = text_of(&sig.output);
    if sig.receiver().is_some() && ["&", "'_", "impl "].iter().any(|borrow| output.contains(borrow)) {
        return None;
    }
    let callee = twin_method(&sig.ident);
    sig.ident = prefixed(&sig.ident);
    let names: Vec<_> = (0..sig.inputs.len()).map(|position| format_ident!("argument{position}")).collect();
    let typed = names.iter().zip(parameter_types(twin));
    sig.inputs = typed.map(|(name, ty)| -> FnArg { parse_quote!(#name: #ty) }).collect();
    let mut call = quote!(<#twin_ty>::#callee(#(#names),*));
    // The call site also names the plain function, whose generic parameters rustc can infer only from this type.
    let (plain_inputs, plain_output) = (parameter_types(&method.sig), &method.sig.output);
    let plain = replace_self(&quote!(fn(#(#plain_inputs),*) #plain_output), &item.self_ty);
    let is_generic = syntax::arity(&item.generics) + syntax::arity(&sig.generics) > 0;
    let text = text_of(&method.sig);
    if is_generic && !text.contains("impl ") && !text.contains("Fn") {
        let result = output_type(&sig);
        let signed = Type::Verbatim(code!(span, rt => #rt::Signed<#result, #plain>));
        sig.output = ReturnType::Type(Default::default(), Box::new(signed));
        call = code!(span, rt => #rt::Signed::new(#call));
    }
    Some(member_like(method, &replace_self(&sig, twin_ty), &quote!({ #call })))
}

/// A function with the `cfg` attributes and the visibility of `method`.
fn member_like(method: &ImplItemFn, signature: &impl ToTokens, body: &TokenStream) -> TokenStream {
    let cfg = cfg_attributes(&method.attrs);
    let visibility = &method.vis;
    quote!(#cfg #visibility #signature #body)
}

fn parameter_types(signature: &Signature) -> Vec<TokenStream> {
    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
        FnArg::Receiver(receiver) => receiver_type(&receiver.kind).into_token_stream(),
    });
    types.collect()
}

fn output_type(signature: &Signature) -> TokenStream {
    if let ReturnType::Type(_, ty) = &signature.output { ty.to_token_stream() } else { quote!(()) }
}

fn operator_impl(item: &ItemImpl, types: &TypeMap) -> Result<TokenStream> {
    let mut members = Vec::new();
    for member in &item.items {
        match member {
            ImplItem::Fn(method) if method.sig.ident == "size_hint" => {}
            ImplItem::Fn(method) => {
                let TwinFn { mut sig, mut body } = required_twin(types, method)?;
                if sig.ident == "next" {
                    sig.output = parse_quote!(-> ::core::option::Option<Self::Item>);
                    body =
                        code!(sig.ident.span(), rt => { #rt::yielded((|| -> #rt::Opt<Self::Item> #body)()) });
                }
                members.push(quote!(#sig #body));
            }
            ImplItem::Type(syn::ImplItemType { ident: name, ty, .. }) => {
                let ty = types.twin(ty);
                members.push(quote!(type #name = #ty;));
            }
            _ => {}
        }
    }
    Ok(impl_block(item, types, named_twin(&item.self_ty, types), &members))
}

/// The twin's `impl` of a differentiable trait. `item` itself gains the twins of the associated types.
fn user_trait_impl(item: &mut ItemImpl, types: &TypeMap) -> Result<TokenStream> {
    let (mut twins, mut associated, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    let plain_ty = item.self_ty.to_token_stream();
    for member in &item.items {
        match member {
            ImplItem::Fn(method) => {
                let TwinFn { sig, body } = required_twin(types, method)?;
                let cfg = cfg_attributes(&method.attrs);
                let sig = with_twin_name(sig);
                twins.push(quote!(#cfg #ALLOW_LINTS #sig #body));
                if !OWN_TWINS.has(&method.sig.ident) {
                    let sig = as_the_twin_declares(&method.sig, item, types);
                    let body = stub(&method.sig);
                    copies.push(quote!(#cfg #sig #body));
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
    let twin_ty = match can_use_alias(item, types) {
        true => types.twin(&item.self_ty).into_token_stream(),
        false => named_twin(&item.self_ty, types),
    };
    // An `impl` for any `T`, or for a `Box<T>`, covers the twins already.
    let twin = if twin_ty.to_string() == plain_ty.to_string() {
        associated.append(&mut twins);
        TokenStream::new()
    } else {
        impl_block(item, types, twin_ty, &[copies, associated.clone(), twins].concat())
    };
    item.items.extend(associated.into_iter().map(ImplItem::Verbatim));
    Ok(twin)
}

/// Whether an `impl` can name its type's twin through an alias, which works even if only the type was imported.
///
/// An alias cannot hold a parameter, and it counts as public. Nor can another crate see through it, so in a
/// library it would conflict with every `impl` of the trait downstream.
fn can_use_alias(item: &ItemImpl, types: &TypeMap) -> bool {
    let is_library =
        ["CARGO_BIN_NAME", "CARGO_TARGET_TMPDIR"].iter().all(|name| std::env::var_os(name).is_none());
    let is_name = matches!(&*item.self_ty, Type::Path(ty) if ty.path.segments.len() == 1);
    let has_types = item.items.iter().any(|member| matches!(member, ImplItem::Type(_)));
    is_name && !is_library && !has_types && !types.is_generic(&item.self_ty)
}

/// An `impl` for `ty` with the twins of the generics and of the trait that `item` has.
fn impl_block(item: &ItemImpl, types: &TypeMap, ty: impl ToTokens, members: &[TokenStream]) -> TokenStream {
    let generics = types.twin_generics(&item.generics);
    let implemented = item.trait_.iter().map(|(path, _)| named_arguments(path, types));
    let bounds = &generics.where_clause;
    quote!(#[doc(hidden)] #ALLOW_LINTS impl #generics #(#implemented for)* #ty #bounds { #(#members)* })
}

/// The path of an implemented trait, with twins for its arguments.
fn named_arguments(path: &syn::Path, types: &TypeMap) -> syn::Path {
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
fn named_twin(ty: &Type, types: &TypeMap) -> TokenStream {
    match ty {
        Type::Group(group) => named_twin(&group.elem, types),
        Type::Reference(syn::TypeReference { lifetime, mutability, elem, .. }) => {
            let referent = named_twin(elem, types);
            quote!(&#lifetime #mutability #referent)
        }
        Type::Path(path) if types.is_user_defined(path) => {
            syntax::renamed_last(&types.twin_arguments(&path.path), twin_type).into_token_stream()
        }
        _ => types.twin(ty).into_token_stream(),
    }
}

/// Whether a method takes or returns `Self` other than behind a pointer.
fn moves_self(signature: &Signature) -> bool {
    parameter_types(signature).into_iter().chain([output_type(signature)]).any(|ty| {
        let text = ty.to_string().replace("Self ::", "");
        text.contains("Self") && !["&", "Box", "Rc", "Arc"].iter().any(|pointer| text.starts_with(pointer))
    })
}

fn with_twin_name(mut signature: Signature) -> Signature {
    signature.ident = twin_method(&signature.ident);
    signature
}

/// A body that refuses at run time: that of a method with no twin, or of a plain method on a twin.
fn stub(signature: &Signature) -> TokenStream {
    let name = signature.ident.to_string();
    body::never_returning(signature, quote!(#RT::not_annotated(#name)))
}

fn without_patterns(signature: &Signature) -> Signature {
    let mut signature = signature.clone();
    for input in &mut signature.inputs {
        if let FnArg::Typed(typed) = input {
            *typed.pat = parse_quote!(_);
        }
    }
    signature
}

/// A plain method's signature in the twin's `impl` of the trait, where `Self` and the trait's arguments are twins.
fn as_the_twin_declares(signature: &Signature, item: &ItemImpl, types: &TypeMap) -> Signature {
    let (implemented, _) = item.trait_.as_ref().expect("the block implements a trait");
    let declared = known_items::generic_places(syntax::last_name(implemented), &signature.ident);
    let arguments: Vec<String> = syntax::last_arguments(implemented).iter().map(text_of).collect();
    let plain_ty = text_of(&item.self_ty);
    // In an `impl` for `f64`, an `f64` is more likely a number than `Self`.
    let is_distinctive = plain_ty.starts_with(char::is_uppercase) && !plain_ty.starts_with("Vec");
    let mut signature = without_patterns(signature);
    syntax::visit_places(&mut signature, |place, ty| {
        let is_generic = declared.as_ref().map(|places| places.contains(place));
        if text_of(ty) == plain_ty && (is_distinctive || is_generic == Some(true)) {
            *ty = parse_quote!(Self);
        } else if arguments.contains(&text_of(ty)) && is_generic != Some(false) {
            *ty = Type::Verbatim(named_twin(ty, types));
        }
    });
    signature
}
