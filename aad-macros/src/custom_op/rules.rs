//! Hooks the user's rules into an op's definition.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, Type};

use super::definition::{closure, traced_closure, typed};
use super::op::{Interface, Op, lent, owned};
use super::{is_importable, local, runtime, with_callee};
use crate::names::{library, private};

pub fn expand(op: &Op, interface: &Interface) -> TokenStream {
    let (options, output) = (&op.options, &interface.output);
    let arguments: Vec<&Type> = interface.parameters.iter().map(|parameter| &parameter.ty).collect();
    let inputs: Vec<&Type> = interface.inputs().map(|input| &input.ty).collect();
    let (outputs, adjoints) = (interface.outputs(), inputs.iter().map(|ty| owned(ty)));
    let twice = [&outputs[..], &outputs].concat();

    let mut code = TokenStream::new();
    if let Some(rule) = &options.pullback {
        let parameters = [&arguments[..], &[output, output]].concat();
        code.extend(derivative(op, rule, &quote!(Pullback), &parameters, &quote!((#(#adjoints,)*))));
    }
    if let Some(rule) = &options.pushforward {
        let parameters = [&arguments[..], &inputs].concat();
        code.extend(derivative(op, rule, &quote!(Pushforward), &parameters, &quote!((#output, #output))));
    }
    code.extend(options.batch.iter().map(|rule| Block::new(interface, &[], &outputs).sync(rule)));
    let awaited = [
        (&options.async_batch, quote!(Value), &[][..], &outputs),
        (&options.async_pullback, quote!(Pullback), &twice[..], &inputs),
        (&options.async_pushforward, quote!(Pushforward), &inputs[..], &twice),
    ];
    for (rule, role, further, results) in awaited {
        code.extend(rule.iter().map(|rule| Block::new(interface, further, results).awaited(rule, &role)));
    }
    code
}

/// A rule that has a twin is traced, and so can be differentiated again. Any other is called.
fn derivative(
    op: &Op,
    rule: &Path,
    role: &TokenStream,
    parameters: &[&Type],
    result: &TokenStream,
) -> TokenStream {
    let (rt, private, it) = (runtime(Span::call_site()), private(Span::call_site()), local("op"));
    let plain = closure(typed(rule, parameters.iter(), result), parameters.iter().copied());
    let traced = is_importable(rule).then(|| {
        let traced = traced_closure(op, quote_spanned!(rule.span()=> __Callee::__call), parameters.iter().copied());
        let set = quote!(if #rt::HasTwin::has_twin(__Callee::__KIND) { #it.set_traced(#rt::Role::#role, #traced); });
        let fallback = format_ident!("Plain{}", parameters.len());
        with_callee(rule, &quote!(#private::callees::#fallback), &set)
    });
    quote!(#it.set_plain(#rt::Role::#role, #plain); #traced)
}

/// A call of a rule for a block of paths.
struct Block {
    /// Takes the arguments apart and makes room for the results.
    prepare: TokenStream,
    arguments: Vec<TokenStream>,
    types: Vec<TokenStream>,
    /// The results, once the rule has run.
    rows: TokenStream,
}

impl Block {
    /// The rule takes the inputs, the attributes, the `further` columns and a row for each of `results`.
    fn new(interface: &Interface, further: &[&Type], results: &[&Type]) -> Self {
        let (rt, aad, lanes, from) =
            (runtime(Span::call_site()), library(Span::call_site()), local("lanes"), local("from"));
        let (mut columns, mut attributes, mut rows) = (TokenStream::new(), Vec::new(), Vec::<Ident>::new());
        let (mut arguments, mut types) = (Vec::new(), Vec::new());
        let parameters =
            interface.parameters.iter().map(|parameter| (&parameter.ty, parameter.attribute.is_some()));
        for (ty, is_attribute) in parameters.chain(further.iter().map(|&ty| (ty, false))) {
            let name = local(&format!("argument{}", arguments.len()));
            if is_attribute {
                arguments.push(lent(ty, &name));
                types.push(quote!(#ty));
                attributes.push((name, owned(ty)));
            } else {
                columns.extend(quote!(let #name = #lanes.column::<#ty>();));
                arguments.push(quote!(#name.batch()));
                types.push(quote!(#aad::ops::Batch<'_, #ty>));
            }
        }
        for ty in results {
            let name = local(&format!("row{}", rows.len()));
            columns.extend(quote!(let mut #name = #lanes.row::<#ty>();));
            arguments.push(quote!(&mut #name[..]));
            types.push(quote!(&mut [#ty]));
            rows.push(name);
        }
        let (names, owned): (Vec<_>, Vec<_>) = attributes.into_iter().unzip();
        let prepare = quote!(#columns let (#(#names,)*) = { let mut #from = #lanes.attributes(); (#(#from.read::<#owned>(),)*) };);
        Self { prepare, arguments, types, rows: quote!(::std::vec![#(#rt::words(#rows)),*]) }
    }

    fn sync(self, rule: &Path) -> TokenStream {
        let Self { prepare, arguments, types, rows } = self;
        let (it, lanes, rule) = (local("op"), local("lanes"), typed(rule, types.iter(), &quote!(())));
        quote!(#it.set_batch(|mut #lanes| { #prepare #rule(#(#arguments),*); #rows });)
    }

    fn awaited(self, rule: &Path, role: &TokenStream) -> TokenStream {
        let Self { prepare, arguments, rows, .. } = self;
        let (rt, it, lanes) = (runtime(rule.span()), local("op"), local("lanes"));
        quote_spanned! {rule.span()=>
            #it.set_awaited(#rt::Role::#role, |mut #lanes| async move {
                #prepare
                #rt::answered(#rule(#(#arguments),*).await)?;
                ::core::result::Result::Ok(#rows)
            });
        }
    }
}
