//! `name::adjoint`: reverse-mode code where the body allows it, and otherwise the op's recorded graph.
//!
//! A generated op has `__forwardN(function, guarded, arguments..)`, which gives its result and a closure. That
//! takes the result's seed and adds to an adjoint for each argument.
//! Callers use the same pair, so nothing is taped. Whether a callee has one is known only to rustc, so
//! `__GENERATED` says whether they all do.

mod expressions;
mod inert;
mod loops;
mod numeric;
mod returns;
mod squares;
mod statements;
mod transparent;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Generics, Path, Type, parse_quote};

use self::numeric::Numeric;
use self::transparent::Verdict;
use super::op::{Op, Parameter, bare, lent, owned};
use super::{local, runtime};
use crate::function::quiet;
use crate::names::library;

/// The two sweeps of a body.
struct Sweeps {
    /// Statements that bind `result`.
    forward: TokenStream,
    /// Statements that read `seed` and add to the parameters' adjoints.
    reverse: TokenStream,
    /// A constant: whether the sweeps can be used.
    are_usable: TokenStream,
    verdict: Verdict,
}

/// The variable through which a parameter's adjoint is written.
fn adjoint_of(position: usize) -> Ident {
    local(&format!("adjoint{position}"))
}

/// The sweeps are fast only once they are one function, in which the table of rules folds away.
fn inline() -> TokenStream {
    quote!(#[cfg_attr(not(debug_assertions), inline(always))])
}

pub fn expand(op: &Op) -> TokenStream {
    let (name, quiet, rt) = (op.name(), quiet(), runtime(Span::call_site()));
    let mut generics = op.function.sig.generics.clone();
    if let Some(element) = &op.element {
        generics.make_where_clause().predicates.push(parse_quote!(#element: #rt::Float));
    }
    let (generated, verdict) = generated(op, &generics).unzip();
    let (public, checker) = (public(op, &generics, verdict), checker(op, &generics));
    quote!(#quiet impl #name { #generated #public #checker })
}

/// The adjoint of a `#[payoff]` that takes no draws.
pub fn formula_adjoint(name: &Ident, market: &Type, output: &Type) -> TokenStream {
    let (quiet, rt, aad) = (quiet(), runtime(Span::call_site()), library(Span::call_site()));
    let both = quote!((#output, #aad::Greeks<#market>));
    quote! {
        #quiet
        impl #name {
            /// The formula's result, and the adjoint of each of the market's inputs for this seed.
            ///
            /// # Panics
            /// With the error that `try_adjoint` returns.
            #[track_caller]
            pub fn adjoint(market: &#market, seed: #output) -> #both {
                #rt::expect(Self::try_adjoint(market, seed))
            }

            /// The formula's result, and the adjoint of each of the market's inputs for this seed.
            ///
            /// # Errors
            /// An input is NaN, or the formula panics here or cannot be compiled.
            pub fn try_adjoint(market: &#market, seed: #output) -> ::core::result::Result<#both, #aad::Error> {
                static CACHE: #rt::FormulaCache = #rt::FormulaCache::new();
                CACHE.adjoint(Self::PAYOFF, market, seed)
            }
        }
    }
}

fn names(op: &Op) -> Vec<&Ident> {
    op.interface.parameters.iter().map(|parameter| &parameter.name).collect()
}

fn parameters(op: &Op) -> TokenStream {
    let each = op.interface.parameters.iter().map(|Parameter { name, ty, .. }| quote!(#name: #ty,));
    quote!(#(#each)*)
}

/// The op's definition and its packed arguments.
fn erased(op: &Op) -> (TokenStream, TokenStream) {
    let (rt, constants, names) = (runtime(Span::call_site()), op.constant_names(), names(op));
    (
        quote!(&Self::__definition::<#constants>("f64")),
        quote!(#rt::Packed::<#rt::Word>::default() #(.with(&#names))*),
    )
}

/// `verdict` is present if the adjoint is generated.
fn public(op: &Op, generics: &Generics, verdict: Option<Verdict>) -> TokenStream {
    let (rt, aad, bounds) = (runtime(Span::call_site()), library(Span::call_site()), &generics.where_clause);
    let (parameters, names, output, turbofish) =
        (parameters(op), names(op), &op.interface.output, op.generic_names());
    let (seed, result, adjoints, text) =
        (local("seed"), local("result"), local("adjoints"), op.name().to_string());
    let (inputs, rare) = (op.interface.inputs().map(|input| owned(&input.ty)), local("rare"));
    let both = quote!((#output, (#(#inputs,)*)));
    let is_generated = verdict.is_some();
    let tidy = (verdict == Some(Verdict::Opaque)).then(|| quote!(#rt::tidy));
    let sweep = |guarded: bool| quote!(Self::__sweep::<#turbofish>(#guarded, #(#names,)* #seed));
    let (quick, guarded) = (sweep(false), sweep(true));
    // The rare path hands back its scalars one by one. Otherwise both paths would return through memory.
    let retry = (verdict != Some(Verdict::Transparent)).then(|| {
        quote! {
            if #rt::has_nan(#adjoints) {
                let (_, #rare) = #rt::expect(Self::__careful::<#turbofish>(#(#names,)* #seed));
                #adjoints = #rt::Gradient::to_adjoint(&#rare);
            }
        }
    });
    let quick = is_generated.then(|| {
        quote! {
            if Self::__GENERATED {
                let (#result, mut #adjoints) = #quick;
                #retry
                return (#result, #rt::Gradient::from_adjoint(#tidy(#adjoints)));
            }
        }
    });
    let guarded = is_generated.then(|| {
        quote! {
            if Self::__GENERATED {
                let (#result, #adjoints) = #guarded;
                if !#rt::has_nan(#adjoints) {
                    return ::core::result::Result::Ok((#result, #rt::Gradient::from_adjoint(#rt::tidy(#adjoints))));
                }
            }
        }
    });
    let (definition, packed) = erased(op);
    let cold = is_generated.then(|| quote!(#[cold] #[inline(never)]));
    quote! {
        /// The op's result, and the adjoint of each input for this seed.
        ///
        /// # Panics
        /// Where the op does, and otherwise with the error that `try_adjoint` returns.
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn adjoint #generics(#parameters #seed: #output) -> #both #bounds {
            #quick
            #rt::expect(Self::__careful::<#turbofish>(#(#names,)* #seed))
        }

        /// The op's result, and the adjoint of each input for this seed.
        ///
        /// # Errors
        /// The op panics here, or has no derivative.
        pub fn try_adjoint #generics(#parameters #seed: #output) -> ::core::result::Result<#both, #aad::Error> #bounds {
            #rt::catching(#text, || Self::__careful::<#turbofish>(#(#names,)* #seed))
        }

        #cold
        fn __careful #generics(#parameters #seed: #output) -> ::core::result::Result<#both, #aad::Error> #bounds {
            #guarded
            let #result = #rt::adjoint(#definition, &#packed, &#rt::Packed::default().with(&#seed))?;
            ::core::result::Result::Ok(#result.reader().read())
        }
    }
}

fn checker(op: &Op, generics: &Generics) -> Option<TokenStream> {
    let (rt, aad, bounds) = (runtime(Span::call_site()), library(Span::call_site()), &generics.where_clause);
    let (parameters, (definition, packed)) = (parameters(op), erased(op));
    (op.options.has_derivative_rule() || op.options.batch.is_some()).then(|| {
        quote! {
            /// Compares the op's rules with its body and with bumps, at these arguments.
            ///
            /// # Errors
            /// The first disagreement, with its rule and its input.
            pub fn check_rules #generics(#parameters) -> ::core::result::Result<(), #aad::Error> #bounds {
                #rt::check_rules(#definition, &[#packed])
            }
        }
    })
}

/// The items of a generated adjoint, if the types and the body allow one, and what it may skip.
fn generated(op: &Op, generics: &Generics) -> Option<(TokenStream, Verdict)> {
    let numeric = |ty| Numeric::of(ty, op.element.as_ref());
    let shapes =
        op.interface.parameters.iter().map(|parameter| numeric(&parameter.ty)).collect::<Option<Vec<_>>>()?;
    let (inputs, seed_type) = (op.interface.inputs().count(), numeric(&op.interface.output)?);
    if op.options.has_traced_adjoint
        || shapes[..inputs].iter().chain([&seed_type]).any(|shape| matches!(shape, Numeric::Text))
    {
        return None;
    }
    let Sweeps { forward, reverse, are_usable, verdict } = match (&op.options.primitive, &op.options.pullback)
    {
        (Some(prim), _) => of_primitive(op, prim),
        (None, Some(rule)) if op.element.is_none() => of_pullback(op, rule),
        _ if op.options.is_native || op.options.has_derivative_rule() => return None,
        _ => statements::sweeps(op, &shapes)?,
    };

    let (rt, name, bounds) = (runtime(Span::call_site()), op.name(), &generics.where_clause);
    let (parameters, names, output, turbofish) =
        (parameters(op), names(op), &op.interface.output, op.generic_names());
    let (guarded, seed, result, back) = (local("guarded"), local("seed"), local("result"), local("back"));
    let (adjoints, forward_name) =
        ((0..shapes.len()).map(adjoint_of).collect::<Vec<_>>(), format_ident!("__forward{}", shapes.len()));
    let (adjoint_types, seed_type) =
        (shapes.iter().map(Numeric::adjoint).collect::<Vec<_>>(), seed_type.adjoint());
    let (types, declared) =
        (op.interface.parameters.iter().map(|parameter| &parameter.ty), generics.params.iter());
    let (wanted, wanted_types) = (&adjoints[..inputs], &adjoint_types[..inputs]);
    let inline = inline();
    let items = quote! {
        #[doc(hidden)]
        pub const __GENERATED: bool = #are_usable;

        #[doc(hidden)]
        #inline
        pub fn #forward_name<#(#declared,)* __F: ::core::ops::FnOnce(#(#types),*) -> #output>(
            _: __F, #guarded: bool, #parameters
        ) -> (#output, impl ::core::ops::FnOnce(#seed_type, #(&mut #adjoint_types),*) + use<#turbofish __F>) #bounds {
            #forward
            (#result, #inline move |#seed: #seed_type, #(#adjoints: &mut #adjoint_types),*| { #reverse })
        }

        #inline
        fn __sweep #generics(#guarded: bool, #parameters #seed: #output) -> (#output, (#(#wanted_types,)*)) #bounds {
            let (#result, #back) = Self::#forward_name(#name::<#turbofish>, #guarded, #(#names),*);
            #(let mut #adjoints: #adjoint_types = #rt::Adjoint::ZERO;)*
            #back(#rt::Gradient::to_adjoint(&#seed), #(&mut #adjoints),*);
            (#result, (#(#wanted,)*))
        }
    };
    Some((items, verdict))
}

fn of_primitive(op: &Op, prim: &Ident) -> Sweeps {
    let (rt, name, x) = (runtime(Span::call_site()), op.name(), names(op)[0]);
    let (guarded, seed, result, adjoint) = (local("guarded"), local("seed"), local("result"), adjoint_of(0));
    Sweeps {
        forward: quote!(let #result = #name(#x);),
        reverse: quote!(#rt::add(#adjoint, #rt::share(#guarded, #rt::Prim::#prim, 0, [#x], #result, #seed));),
        are_usable: quote!(true),
        verdict: Verdict::Opaque,
    }
}

fn of_pullback(op: &Op, rule: &Path) -> Sweeps {
    let (rt, name, names, turbofish) = (runtime(Span::call_site()), op.name(), names(op), op.generic_names());
    let (seed, result, shares, inputs) =
        (local("seed"), local("result"), local("shares"), op.interface.inputs().count());
    // The closure outlives whatever the caller has lent.
    let copies = op.interface.parameters.iter().map(|Parameter { name, ty, .. }| match bare(ty) {
        Type::Reference(_) => quote!(let #name = ::std::borrow::ToOwned::to_owned(#name);),
        _ => quote!(),
    });
    let arguments = op.interface.parameters.iter().map(|Parameter { name, ty, .. }| lent(ty, name));
    let (positions, output) = ((0..inputs).map(syn::Index::from), &op.interface.output);
    let (adjoints, attributes) =
        ((0..inputs).map(adjoint_of).collect::<Vec<_>>(), (inputs..names.len()).map(adjoint_of));
    let types = op.interface.parameters.iter().map(|parameter| &parameter.ty).chain([output, output]);
    let owned = op.interface.inputs().map(|input| owned(&input.ty));
    let rule = super::definition::typed(rule, types, &quote!((#(#owned,)*)));
    Sweeps {
        forward: quote!(let #result = #name::<#turbofish>(#(#names),*); #(#copies)*),
        reverse: quote! {
            if #rt::has_nan(#seed) {
                #(#rt::poison(#adjoints);)*
            } else if #rt::is_seeded(#seed) {
                let #shares = #rule(#(#arguments,)* #result, #rt::Gradient::from_adjoint(#seed));
                #(#rt::add(#adjoints, #rt::Gradient::to_adjoint(&#shares.#positions));)*
            }
            #(if #rt::is_seeded(#seed) { #rt::poison(#attributes); })*
        },
        are_usable: quote!(true),
        verdict: Verdict::Opaque,
    }
}
