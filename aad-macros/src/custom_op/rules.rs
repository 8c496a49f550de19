//! Hooks the user's rules into an op's definition.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, Type};

use super::callees::{erased, erased_twin, is_importable, typed, with_callee};
use super::locals::{DEFINITION, LANES, READER, local};
use super::op::{Interface, Op, as_argument, owned_type};
use crate::names::{AAD, OPS, RT, ops_runtime};

pub fn expand(op: &Op, interface: &Interface) -> TokenStream {
    let output = &interface.output;
    let arguments: Vec<&Type> = interface.types().collect();
    let inputs: Vec<&Type> = interface.inputs().map(|input| &input.ty).collect();
    let outputs = interface.outputs();
    let adjoints = inputs.iter().map(|ty| owned_type(ty));
    let outputs_twice = [&outputs[..], &outputs].concat();

    let mut code = TokenStream::new();
    if let Some(rule) = &op.options.pullback {
        let parameters = [&arguments[..], &[output, output]].concat();
        code.extend(derivative(op, rule, quote!(Pullback), &parameters, quote!((#(#adjoints,)*))));
    }
    if let Some(rule) = &op.options.pushforward {
        let parameters = [&arguments[..], &inputs].concat();
        code.extend(derivative(op, rule, quote!(Pushforward), &parameters, quote!((#output, #output))));
    }
    code.extend(op.options.batch.iter().map(|rule| BatchCall::new(interface, &[], &outputs).sync(rule)));
    let awaited = [
        (&op.options.async_batch, quote!(Value), &[][..], &outputs),
        (&op.options.async_pullback, quote!(Pullback), &outputs_twice[..], &inputs),
        (&op.options.async_pushforward, quote!(Pushforward), &inputs[..], &outputs_twice),
    ];
    for (rule, kind, further, results) in awaited {
        code.extend(rule.iter().map(|rule| BatchCall::new(interface, further, results).awaited(rule, &kind)));
    }
    code
}

/// A rule that has a twin is traced, and so can be differentiated again. Any other is called.
fn derivative(op: &Op, rule: &Path, kind: TokenStream, types: &[&Type], result: TokenStream) -> TokenStream {
    let plain = erased(typed(rule, types.iter(), &result), types.iter().copied());
    let traced = is_importable(rule).then(|| {
        let traced = erased_twin(op, quote_spanned!(rule.span()=> __Callee::__call), types.iter().copied());
        let set = quote!(if #OPS::HasTwin::has_twin(__Callee::__KIND) { #DEFINITION.set_traced(#OPS::FnKind::#kind, #traced); });
        let fallback = format_ident!("Plain{}", types.len());
        with_callee(rule, &quote!(#RT::callees::#fallback), &set)
    });
    quote!(#DEFINITION.set_plain(#OPS::FnKind::#kind, #plain); #traced)
}

/// A call of a rule for a block of paths.
struct BatchCall {
    /// The statements that unpack the arguments and make room for the results.
    prepare: TokenStream,
    arguments: Vec<TokenStream>,
    types: Vec<TokenStream>,
    /// The results, once the rule has run.
    rows: TokenStream,
}

impl BatchCall {
    /// The rule takes the inputs, the attributes, the `further` columns and a row for each of `results`.
    fn new(interface: &Interface, further: &[&Type], results: &[&Type]) -> Self {
        let mut columns = TokenStream::new();
        let mut attributes = Vec::new();
        let mut rows = Vec::<Ident>::new();
        let (mut arguments, mut types) = (Vec::new(), Vec::new());
        let parameters =
            interface.parameters.iter().map(|parameter| (&parameter.ty, parameter.attribute.is_some()));
        for (ty, is_attribute) in parameters.chain(further.iter().map(|&ty| (ty, false))) {
            let name = local(&format!("argument{}", arguments.len()));
            if is_attribute {
                arguments.push(as_argument(ty, &name));
                types.push(quote!(#ty));
                attributes.push((name, owned_type(ty)));
            } else {
                columns.extend(quote!(let #name = #LANES.column::<#ty>();));
                arguments.push(quote!(#name.batch()));
                types.push(quote!(#AAD::ops::Batch<'_, #ty>));
            }
        }
        for ty in results {
            let name = local(&format!("row{}", rows.len()));
            columns.extend(quote!(let mut #name = #LANES.row::<#ty>();));
            arguments.push(quote!(&mut #name[..]));
            types.push(quote!(&mut [#ty]));
            rows.push(name);
        }
        let (names, owned): (Vec<_>, Vec<_>) = attributes.into_iter().unzip();
        let reads = owned.iter().map(|owned| quote!(#READER.read::<#owned>()));
        let prepare =
            quote!(#columns let (#(#names,)*) = { let mut #READER = #LANES.attributes(); (#(#reads,)*) };);
        let rows = rows.iter().map(|row| quote!(#OPS::words(#row)));
        Self { prepare, arguments, types, rows: quote!(::std::vec![#(#rows),*]) }
    }

    fn sync(self, rule: &Path) -> TokenStream {
        let Self { prepare, arguments, types, rows } = self;
        let rule = typed(rule, types.iter(), &quote!(()));
        quote!(#DEFINITION.set_batch(|mut #LANES| { #prepare #rule(#(#arguments),*); #rows });)
    }

    fn awaited(self, rule: &Path, kind: &TokenStream) -> TokenStream {
        let Self { prepare, arguments, rows, .. } = self;
        let rt = ops_runtime(rule.span());
        quote_spanned! {rule.span()=>
            #DEFINITION.set_awaited(#rt::FnKind::#kind, |mut #LANES| async move {
                #prepare
                #rt::answered(#rule(#(#arguments),*).await)?;
                ::core::result::Result::Ok(#rows)
            });
        }
    }
}
