//! The op's `Definition` for each of its instances, in which its types are erased, and its entry in the registry.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Path, Result, Type};

use super::callees::{erased, erased_twin, read_argument, typed};
use super::locals::{DEFINITION, READER, RESULT, local};
use super::op::{Interface, Op, Parameter, owned_type, substituted};
use super::{checks, rules, twin};
use crate::names::{ALLOW_LINTS, OPS, ops_runtime};
use crate::syntax::bare_type;

pub fn expand(op: &Op) -> Result<TokenStream> {
    let name = op.name();
    let (mut keys, mut instances, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    for ty in op.instances() {
        let interface = op.interface.map(|own| op.instance(own, ty))?;
        keys.push(ty.map_or_else(|| "f64".to_owned(), Ident::to_string));
        instances.push(instance(op, &interface, ty)?);
        constants.push(checks::on_defaults(op, &interface, ty)?);
    }
    if let Some(leg) = &op.options.f32_leg {
        keys.push("f32".to_owned());
        instances.push(f32_instance(op, leg)?);
    }
    let generics = op.constants();
    let element = local("element");
    let entry = (!op.options.is_unlisted).then(|| registry_entry(op, &keys));
    let (first, rest, other_keys) = (&instances[0], &instances[1..], &keys[1..]);
    Ok(quote! {
        #ALLOW_LINTS
        impl #name {
            fn __definition<#generics>(#element: &str) -> ::std::sync::Arc<#OPS::Definition> {
                match #element {
                    #(#other_keys => #rest,)*
                    _ => #first,
                }
            }
        }

        #ALLOW_LINTS
        const _: () = { #entry #(#constants)* };
    })
}

fn registry_entry(op: &Op, keys: &[String]) -> TokenStream {
    let name = op.name();
    let text = op.name().unraw().to_string();
    let keys = if op.constants().is_empty() { keys } else { &[] };
    let alias = op.options.alias.iter();
    let needs_module = op.options.needs_module;
    // A linker section counts as unsafe code. The lint fires only in the library, where the macro is not foreign.
    let allowed = op.options.is_library.then(|| quote!(#[allow(unsafe_code)]));
    let line = quote_spanned!(name.span()=> (::core::file!(), ::core::line!()));
    quote! {
        #allowed
        const _: () = {
            #[#OPS::linkme::distributed_slice(#OPS::AAD_CUSTOM_OPS)]
            #[linkme(crate = #OPS::linkme)]
            static LISTED: #OPS::Listed = #OPS::Listed {
                names: &[#text #(, #alias)*],
                module: ::core::module_path!(),
                line: #line,
                needs_module: #needs_module,
                instances: || ::std::vec![#(#name::__definition(#keys)),*],
            };
        };
    }
}

/// An expression for one instance, which is built on first use.
fn instance(op: &Op, interface: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let name = op.name();
    let options = &op.options;
    let (generics, constants) = (op.generic_names(), op.constant_names());
    let mut code = declarations(op, interface, interface, ty)?;
    let plain = op.instance::<syn::ExprPath>(&syn::parse2(quote!(#name::<#generics>))?, ty)?;
    let value = erased(&plain, interface.types());
    code.extend(quote!(#DEFINITION.set_plain(#OPS::FnKind::Value, #value);));
    if twin::has_body(op, ty) {
        let body = twin::body_name(op, ty);
        let traced = erased_twin(op, quote!(Self::#body::<#constants>), interface.types());
        code.extend(quote!(#DEFINITION.set_traced(#OPS::FnKind::Value, #traced);));
    }
    if ty.is_none_or(|ty| ty == "f64") {
        code.extend(rules::expand(op, interface));
        if options.is_native && (options.f32_leg.is_some() || options.types.iter().any(|ty| ty == "f32")) {
            code.extend(quote!(#DEFINITION.set_f32(&Self::__definition::<#constants>("f32"));));
        }
        let some = |text| quote!(::core::option::Option::Some(#text));
        code.extend(options.cuda.iter().map(some).map(|text| quote!(#DEFINITION.cuda = #text;)));
        code.extend(options.cuda_f32.iter().map(some).map(|text| quote!(#DEFINITION.cuda_f32 = #text;)));
    }
    Ok(quote!(#OPS::Definition::once(|| { #code #DEFINITION })))
}

/// The instance for a native op's `f32` leg. Its attributes are declared and checked as the op's are.
fn f32_instance(op: &Op, leg: &Path) -> Result<TokenStream> {
    let in_f32 = op.interface.map(|ty| substituted(ty, "f64", "f32"))?;
    let declarations = declarations(op, &in_f32, &op.interface, None)?;
    let value = erased(typed(leg, in_f32.types(), &in_f32.output), in_f32.types());
    let code = quote!(#declarations #DEFINITION.set_plain(#OPS::FnKind::Value, #value););
    Ok(quote!(#OPS::Definition::once(|| { #code #DEFINITION })))
}

/// The statements that start a definition with the inputs and outputs of `interface`, and the attributes of `declared`.
fn declarations(
    op: &Op,
    interface: &Interface,
    declared: &Interface,
    ty: Option<&Ident>,
) -> Result<TokenStream> {
    let rt = ops_runtime(op.name().span());
    let text = op.name().unraw().to_string();
    let mut code = quote_spanned!(op.name().span()=> let mut #DEFINITION = #rt::Definition::new(#text););
    for Parameter { name, ty, .. } in interface.inputs() {
        let (name, owned) = (name.unraw().to_string(), owned_type(ty));
        code.extend(quote!(#DEFINITION.input::<#owned>(#name);));
    }
    for (position, Parameter { name, ty: own, attribute }) in declared.parameters.iter().enumerate() {
        let Some(attribute) = attribute else { continue };
        let default = checks::default(op, position, ty)?.map(|default| {
            let value = local("value");
            quote!({ let #value: #own = #default; #rt::Packed::default().with(&#value) })
        });
        let (name, owned) = (name.unraw().to_string(), owned_type(own));
        let (default, check) = (option(default), option(attribute.check.as_ref().map(checks::text)));
        code.extend(quote!(#DEFINITION.attribute::<#owned>(#name, #default, #check);));
    }
    let mut outputs: Vec<_> =
        op.options.outputs.iter().map(Ident::to_string).zip(interface.outputs()).collect();
    if outputs.is_empty() {
        outputs.push(("output".to_owned(), &interface.output));
    }
    code.extend(outputs.iter().map(|(name, ty)| quote!(#DEFINITION.output::<#ty>(#name);)));
    let check = checks::by_name(op, declared, ty)?;
    let shape = option(shape(op, declared));
    Ok(quote!(#code #DEFINITION.check = ::core::option::Option::Some(#check); #DEFINITION.shape = #shape;))
}

fn shape(op: &Op, interface: &Interface) -> Option<TokenStream> {
    let function = op.options.shape.as_ref()?;
    let shapes = local("shapes");
    let inputs = (0..interface.inputs().count()).map(|k| quote!(#shapes[#k]));
    let attributes = interface.attributes().map(|attribute| read_argument(&attribute.ty));
    let listed = match bare_type(&interface.output) {
        Type::Tuple(tuple) => {
            (0..tuple.elems.len()).map(syn::Index::from).map(|k| quote!(#RESULT.#k)).collect()
        }
        _ => vec![quote!(#RESULT)],
    };
    Some(quote_spanned! {function.span()=> |#shapes, #READER| {
        #function(#(#inputs,)* #(#attributes),*)
            .map(|#RESULT| ::std::vec![#(#listed),*])
            .map_err(|#RESULT| ::std::string::ToString::to_string(&#RESULT))
    }})
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}
