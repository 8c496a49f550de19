//! The op with its types erased, for each of its instances, and its entry in the registry.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Path, Result, Type};

use super::op::{Interface, Op, Parameter, bare, lent, owned, substituted};
use super::{checks, local, rules, runtime, twin};
use crate::function::quiet;
use crate::types::Types;

pub fn expand(op: &Op) -> Result<TokenStream> {
    let (rt, quiet, name) = (runtime(Span::call_site()), quiet(), op.name());
    let (mut keys, mut instances, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    for ty in op.instances() {
        let interface = op.interface.map(|own| op.instance(own, ty))?;
        keys.push(ty.map_or_else(|| "f64".to_owned(), Ident::to_string));
        instances.push(instance(op, &interface, ty)?);
        constants.push(checks::on_defaults(op, &interface, ty)?);
    }
    if let Some(single) = &op.options.single {
        keys.push("f32".to_owned());
        instances.push(single_instance(op, single)?);
    }
    let (generics, element, others, entry) =
        (op.constants(), local("element"), &keys[1..], (!op.options.is_unlisted).then(|| entry(op, &keys)));
    let (first, rest) = instances.split_first().expect("an op has an instance");
    Ok(quote! {
        #quiet
        impl #name {
            fn __definition<#generics>(#element: &str) -> ::std::sync::Arc<#rt::Definition> {
                match #element {
                    #(#others => #rt::Definition::once(|| { #rest }),)*
                    _ => #rt::Definition::once(|| { #first }),
                }
            }
        }

        #quiet
        const _: () = { #entry #(#constants)* };
    })
}

fn entry(op: &Op, keys: &[String]) -> TokenStream {
    let (rt, name, text) = (runtime(Span::call_site()), op.name(), op.name().unraw().to_string());
    let keys = if op.constants().is_empty() { keys } else { &[] };
    let (alias, needs_module) = (op.options.alias.iter(), op.options.needs_module);
    // The lint spares other crates, for which the linker section comes from a foreign macro.
    let allowed = op.options.is_library.then(|| quote!(#[allow(unsafe_code)]));
    let line = quote_spanned!(name.span()=> (::core::file!(), ::core::line!()));
    quote! {
        #allowed
        const _: () = {
            #[#rt::linkme::distributed_slice(#rt::AAD_CUSTOM_OPS)]
            #[linkme(crate = #rt::linkme)]
            static LISTED: #rt::Listed = #rt::Listed {
                names: &[#text #(, #alias)*],
                module: ::core::module_path!(),
                line: #line,
                needs_module: #needs_module,
                instances: || ::std::vec![#(#name::__definition(#keys)),*],
            };
        };
    }
}

/// The statements that make one instance.
fn instance(op: &Op, interface: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let (rt, it, name, options) = (runtime(Span::call_site()), local("op"), op.name(), &op.options);
    let generics = op.generic_names();
    let mut code = ports(op, interface, interface, ty)?;
    let plain = op.instance::<syn::ExprPath>(&syn::parse2(quote!(#name::<#generics>))?, ty)?;
    let value = closure(&plain, interface.parameters.iter().map(|parameter| &parameter.ty));
    code.extend(quote!(#it.set_plain(#rt::Role::Value, #value);));
    if twin::has_body(op, ty) {
        let (body, constants) = (twin::body_name(op, ty), op.constant_names());
        let traced =
            traced_closure(op, quote!(Self::#body::<#constants>), interface.parameters.iter().map(|p| &p.ty));
        code.extend(quote!(#it.set_traced(#rt::Role::Value, #traced);));
    }
    if ty.is_none_or(|ty| ty == "f64") {
        code.extend(rules::expand(op, interface));
        if options.is_native && (options.single.is_some() || options.types.iter().any(|ty| ty == "f32")) {
            let constants = op.constant_names();
            code.extend(quote!(#it.set_single(&Self::__definition::<#constants>("f32"));));
        }
        let some = |text| quote!(::core::option::Option::Some(#text));
        code.extend(options.cuda.iter().map(some).map(|text| quote!(#it.cuda = #text;)));
        code.extend(options.cuda_f32.iter().map(some).map(|text| quote!(#it.cuda_f32 = #text;)));
    }
    Ok(quote!(#code #it))
}

/// The instance for a native op's `f32` leg. Its attributes are declared and checked as the op's are.
fn single_instance(op: &Op, leg: &Path) -> Result<TokenStream> {
    let (rt, it) = (runtime(Span::call_site()), local("op"));
    let narrow = op.interface.map(|ty| substituted(ty, "f64", "f32"))?;
    let (ports, types) = (ports(op, &narrow, &op.interface, None)?, narrow.parameters.iter().map(|p| &p.ty));
    let value = closure(typed(leg, types.clone(), &narrow.output), types);
    Ok(quote!(#ports #it.set_plain(#rt::Role::Value, #value); #it))
}

/// The statements that start a definition and declare its interface.
fn ports(op: &Op, interface: &Interface, attributes: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let (rt, it, text) = (runtime(op.name().span()), local("op"), op.name().unraw().to_string());
    let mut code = quote_spanned!(op.name().span()=> let mut #it = #rt::Definition::new(#text););
    for Parameter { name, ty, .. } in interface.inputs() {
        let (name, owned) = (name.unraw().to_string(), owned(ty));
        code.extend(quote!(#it.input::<#owned>(#name);));
    }
    for (position, Parameter { name, ty: own, attribute }) in attributes.parameters.iter().enumerate() {
        let Some(attribute) = attribute else { continue };
        let default = checks::default(op, position, ty)?.map(|default| {
            let value = local("value");
            quote!({ let #value: #own = #default; #rt::Packed::default().with(&#value) })
        });
        let (name, owned) = (name.unraw().to_string(), owned(own));
        let (default, check) = (option(default), option(attribute.check.as_ref().map(checks::text)));
        code.extend(quote!(#it.attribute::<#owned>(#name, #default, #check);));
    }
    match &op.options.outputs[..] {
        [] => {
            let output = &interface.output;
            code.extend(quote!(#it.output::<#output>("output");));
        }
        names => {
            let (names, types) = (names.iter().map(Ident::to_string), interface.outputs());
            code.extend(quote!(#(#it.output::<#types>(#names);)*));
        }
    }
    let (check, shape) = (checks::by_name(op, attributes, ty)?, option(shape(op, attributes)));
    Ok(quote!(#code #it.check = ::core::option::Option::Some(#check); #it.shape = #shape;))
}

fn shape(op: &Op, interface: &Interface) -> Option<TokenStream> {
    let function = op.options.shape.as_ref()?;
    let (shapes, from, result) = (local("shapes"), local("from"), local("result"));
    let inputs = (0..interface.inputs().count()).map(|k| quote!(#shapes[#k]));
    let attributes = interface.attributes().map(|attribute| read(&attribute.ty));
    let listed = match bare(&interface.output) {
        Type::Tuple(tuple) => {
            let positions = (0..tuple.elems.len()).map(syn::Index::from);
            quote!(#(#result.#positions),*)
        }
        _ => result.to_token_stream(),
    };
    Some(quote_spanned! {function.span()=> |#shapes, #from| {
        #function(#(#inputs,)* #(#attributes),*)
            .map(|#result| ::std::vec![#listed])
            .map_err(|#result| ::std::string::ToString::to_string(&#result))
    }})
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

/// Reads an argument of this type.
fn read(ty: &Type) -> TokenStream {
    let (from, owned) = (local("from"), owned(ty));
    lent(ty, quote!(#from.read::<#owned>()))
}

/// A closure that unpacks arguments of these types, calls the function and packs its result.
pub fn closure<'a>(function: impl ToTokens, types: impl Iterator<Item = &'a Type>) -> TokenStream {
    let (from, to, args) = (local("from"), local("to"), types.map(read));
    quote!(|#from, #to| #to.push(&#function(#(#args),*)))
}

/// The same on the twins of the types.
pub fn traced_closure<'a>(
    op: &Op,
    function: TokenStream,
    types: impl Iterator<Item = &'a Type>,
) -> TokenStream {
    let mapping = Types::default().with(&op.function.sig.generics);
    let twins: Vec<Type> = types.map(|ty| mapping.twin(ty)).collect();
    closure(function, twins.iter())
}

/// The user's function, as a pointer of the type that it must have. A mismatch is then an error at its name.
pub fn typed(
    function: &Path,
    parameters: impl Iterator<Item = impl ToTokens>,
    result: &impl ToTokens,
) -> TokenStream {
    let pointer = local("rule");
    quote!(({ let #pointer: fn(#(#parameters),*) -> #result = #function; #pointer }))
}
