//! `name::adjoint`: reverse-mode code where the body allows it, and otherwise a sweep of the op's recorded graph.
//!
//! A generated op has `__forwardN(function, guarded, arguments..)`, which gives its result and a closure. That
//! takes the result's seed and adds to an adjoint for each argument. An op that calls another uses the same pair, so
//! nothing is taped. Whether a callee has one is known only to rustc, so `__GENERATED` says whether they all do.
//!
//! `adjoint` first sweeps without guards. If that gives a NaN it sweeps with them, and if need be uses the graph.

mod activity;
mod expressions;
mod loops;
mod numeric;
mod returns;
mod shortcuts;
mod squares;
mod statements;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Generics, Path, Type, WhereClause, parse_quote};

use self::numeric::Numeric;
use self::shortcuts::Shortcut;
use super::callees::typed;
use super::locals::{GUARDED, RESULT, SEED, local};
use super::op::{Op, Parameter, as_argument, owned_type};
use super::options::OpOptions;
use crate::names::{AAD, ALLOW_LINTS, Fragment, OPS};
use crate::syntax::bare_type;

/// The two sweeps of a body.
struct Sweeps {
    /// Statements that bind `result`.
    forward: TokenStream,
    /// Statements that read `seed` and add to the parameters' adjoints.
    reverse: TokenStream,
    /// A constant expression that says whether the sweeps can be used.
    are_usable: TokenStream,
    shortcut: Shortcut,
}

/// The variable through which a parameter's adjoint is written.
fn adjoint_of(position: usize) -> Ident {
    local(&format!("adjoint{position}"))
}

/// The sweeps are fast only once they are one function, in which the table of rules folds away.
const INLINE: Fragment = Fragment(|| quote!(#[cfg_attr(not(debug_assertions), inline(always))]));

/// The pieces of the op's signature that each generated function repeats.
struct Signature<'a> {
    /// The op's generics, with its type parameter restricted to floats.
    generics: &'a Generics,
    bounds: Option<&'a WhereClause>,
    /// The names of the generic parameters.
    turbofish: TokenStream,
    /// The parameters with their types, but without patterns or attributes.
    parameters: TokenStream,
    names: Vec<&'a Ident>,
    output: &'a Type,
}

pub fn expand(op: &Op) -> TokenStream {
    let mut generics = op.function.sig.generics.clone();
    if let Some(element) = &op.element {
        generics.make_where_clause().predicates.push(parse_quote!(#element: #OPS::Float));
    }
    let (names, types) = (op.interface.names(), op.interface.types());
    let signature = Signature {
        generics: &generics,
        bounds: generics.where_clause.as_ref(),
        turbofish: op.generic_names(),
        parameters: quote!(#(#names: #types,)*),
        names,
        output: &op.interface.output,
    };
    let (generated, shortcut) = generated(op, &signature).unzip();
    let public = public_functions(op, &signature, shortcut);
    let name = op.name();
    quote!(#ALLOW_LINTS impl #name { #generated #public })
}

/// `adjoint`, `try_adjoint` and `check_rules`. There is a `shortcut` if the sweeps are generated.
fn public_functions(op: &Op, signature: &Signature<'_>, shortcut: Option<Shortcut>) -> TokenStream {
    let Signature { generics, bounds, turbofish, parameters, names, output } = signature;
    let adjoints = local("adjoints");
    let text = op.name().to_string();
    let inputs = op.interface.inputs().map(|input| owned_type(&input.ty));
    let rare = local("rare");
    let both = quote!((#output, (#(#inputs,)*)));
    let is_generated = shortcut.is_some();
    let tidy = (shortcut == Some(Shortcut::None)).then(|| quote!(#OPS::tidy));
    let sweep = |guarded: bool| quote!(Self::__sweep::<#turbofish>(#guarded, #(#names,)* #SEED));
    // The rare path hands back its scalars one by one. Otherwise both paths would return through memory.
    let retry = (shortcut != Some(Shortcut::SkipNanTest)).then_some(quote! {
        if #OPS::has_nan(#adjoints) {
            let (_, #rare) = #OPS::expect(Self::__careful::<#turbofish>(#(#names,)* #SEED));
            #adjoints = #OPS::Gradient::to_adjoint(&#rare);
        }
    });
    let (unguarded, guarded) = (sweep(false), sweep(true));
    let unguarded = is_generated.then_some(quote! {
        if Self::__GENERATED {
            let (#RESULT, mut #adjoints) = #unguarded;
            #retry
            return (#RESULT, #OPS::Gradient::from_adjoint(#tidy(#adjoints)));
        }
    });
    let guarded = is_generated.then_some(quote! {
        if Self::__GENERATED {
            let (#RESULT, #adjoints) = #guarded;
            if !#OPS::has_nan(#adjoints) {
                return ::core::result::Result::Ok((#RESULT, #OPS::Gradient::from_adjoint(#OPS::tidy(#adjoints))));
            }
        }
    });
    let constants = op.constant_names();
    let definition = quote!(&Self::__definition::<#constants>("f64"));
    let packed = quote!(#OPS::Packed::<#OPS::Word>::default() #(.with(&#names))*);
    let checker = (op.options.has_derivative_rule() || op.options.batch.is_some()).then_some(quote! {
        /// Compares the op's rules with its body and with bumps, at these arguments.
        ///
        /// # Errors
        /// The first disagreement, with its rule and its input.
        pub fn check_rules #generics(#parameters) -> ::core::result::Result<(), #AAD::Error> #bounds {
            #OPS::check_rules(#definition, &[#packed])
        }
    });
    let cold = is_generated.then(|| quote!(#[cold] #[inline(never)]));
    quote! {
        /// The op's result, and the adjoint of each input for this seed.
        ///
        /// # Panics
        /// Where the op does, and otherwise with the error that `try_adjoint` returns.
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn adjoint #generics(#parameters #SEED: #output) -> #both #bounds {
            #unguarded
            #OPS::expect(Self::__careful::<#turbofish>(#(#names,)* #SEED))
        }

        /// The op's result, and the adjoint of each input for this seed.
        ///
        /// # Errors
        /// The op panics here, or has no derivative.
        pub fn try_adjoint #generics(#parameters #SEED: #output) -> ::core::result::Result<#both, #AAD::Error> #bounds {
            #OPS::catching(#text, || Self::__careful::<#turbofish>(#(#names,)* #SEED))
        }

        #cold
        fn __careful #generics(#parameters #SEED: #output) -> ::core::result::Result<#both, #AAD::Error> #bounds {
            #guarded
            let #RESULT = #OPS::adjoint(#definition, &#packed, &#OPS::Packed::default().with(&#SEED))?;
            ::core::result::Result::Ok(#RESULT.reader().read())
        }

        #checker
    }
}

/// The items of a generated adjoint, if the types and the body allow one, and what it may skip.
fn generated(op: &Op, signature: &Signature<'_>) -> Option<(TokenStream, Shortcut)> {
    let Signature { generics, bounds, turbofish, parameters, names, output } = signature;
    let numeric = |ty| Numeric::of(ty, op.element.as_ref());
    let shapes = op.interface.types().map(numeric).collect::<Option<Vec<_>>>()?;
    let inputs = op.interface.inputs().count();
    let seed_type = numeric(output)?;
    let has_text = shapes[..inputs].iter().chain([&seed_type]).any(|shape| matches!(shape, Numeric::Text));
    let OpOptions { primitive, pullback, is_native, has_traced_adjoint, .. } = &op.options;
    let Sweeps { forward, reverse, are_usable, shortcut } = match (primitive, pullback) {
        _ if *has_traced_adjoint || has_text => return None,
        (Some(prim), _) => of_primitive(op, prim),
        (None, Some(rule)) if op.element.is_none() => of_pullback(op, signature, rule),
        _ if *is_native || op.options.has_derivative_rule() => return None,
        _ => statements::sweeps(op, &shapes)?,
    };

    let name = op.name();
    let back = local("back");
    let adjoints = (0..shapes.len()).map(adjoint_of).collect::<Vec<_>>();
    let forward_name = format_ident!("__forward{}", shapes.len());
    let adjoint_types = shapes.iter().map(Numeric::adjoint).collect::<Vec<_>>();
    let seed_type = seed_type.adjoint();
    let types = op.interface.types();
    let declared = generics.params.iter();
    let (wanted, wanted_types) = (&adjoints[..inputs], &adjoint_types[..inputs]);
    let zero = quote!(#OPS::Adjoint::ZERO);
    let items = quote! {
        #[doc(hidden)]
        pub const __GENERATED: bool = #are_usable;

        #[doc(hidden)]
        #INLINE
        pub fn #forward_name<#(#declared,)* __F: ::core::ops::FnOnce(#(#types),*) -> #output>(
            _: __F, #GUARDED: bool, #parameters
        ) -> (#output, impl ::core::ops::FnOnce(#seed_type, #(&mut #adjoint_types),*) + use<#turbofish __F>) #bounds {
            #forward
            (#RESULT, #INLINE move |#SEED: #seed_type, #(#adjoints: &mut #adjoint_types),*| { #reverse })
        }

        #INLINE
        fn __sweep #generics(#GUARDED: bool, #parameters #SEED: #output) -> (#output, (#(#wanted_types,)*)) #bounds {
            let (#RESULT, #back) = Self::#forward_name(#name::<#turbofish>, #GUARDED, #(#names),*);
            #(let mut #adjoints: #adjoint_types = #zero;)*
            #back(#OPS::Gradient::to_adjoint(&#SEED), #(&mut #adjoints),*);
            (#RESULT, (#(#wanted,)*))
        }
    };
    Some((items, shortcut))
}

fn of_primitive(op: &Op, prim: &Ident) -> Sweeps {
    let name = op.name();
    let x = op.interface.names()[0];
    let adjoint = adjoint_of(0);
    Sweeps {
        forward: quote!(let #RESULT = #name(#x);),
        reverse: quote!(#OPS::add(#adjoint, #OPS::share(#GUARDED, #OPS::Prim::#prim, 0, [#x], #RESULT, #SEED));),
        are_usable: quote!(true),
        shortcut: Shortcut::None,
    }
}

fn of_pullback(op: &Op, Signature { turbofish, names, output, .. }: &Signature<'_>, rule: &Path) -> Sweeps {
    let name = op.name();
    let ops = OPS;
    let shares = local("shares");
    let inputs = op.interface.inputs().count();
    // The closure outlives whatever the caller has lent.
    let copies = op.interface.parameters.iter().map(|Parameter { name, ty, .. }| match bare_type(ty) {
        Type::Reference(_) => quote!(let #name = ::std::borrow::ToOwned::to_owned(#name);),
        _ => quote!(),
    });
    let arguments = op.interface.parameters.iter().map(|Parameter { name, ty, .. }| as_argument(ty, name));
    let positions = (0..inputs).map(syn::Index::from);
    let adjoints: Vec<_> = (0..inputs).map(adjoint_of).collect();
    // The rule gives no adjoint for an attribute, so a caller that passes an active value there must use the graph.
    let attributes = (inputs..names.len()).map(adjoint_of);
    let attributes = attributes.map(|adjoint| quote!(if #OPS::is_seeded(#SEED) { #OPS::poison(#adjoint); }));
    let types = op.interface.types().chain([*output, output]);
    let owned = op.interface.inputs().map(|input| owned_type(&input.ty));
    let rule = typed(rule, types, &quote!((#(#owned,)*)));
    Sweeps {
        forward: quote!(let #RESULT = #name::<#turbofish>(#(#names),*); #(#copies)*),
        reverse: quote! {
            if #OPS::has_nan(#SEED) {
                #(#ops::poison(#adjoints);)*
            } else if #OPS::is_seeded(#SEED) {
                let #shares = #rule(#(#arguments,)* #RESULT, #OPS::Gradient::from_adjoint(#SEED));
                #(#ops::add(#adjoints, #ops::Gradient::to_adjoint(&#shares.#positions));)*
            }
            #(#attributes)*
        },
        are_usable: quote!(true),
        shortcut: Shortcut::None,
    }
}
