//! `#[payoff]`: a differentiable function, with the constant that a pricer is built from.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, Item, Result, ReturnType, Signature, Type};

use crate::error::{forbid, refuse};
use crate::names::{AAD, ALLOW_LINTS, OPS, code, library};
use crate::syntax::bare_type;
use crate::twin::function;

pub fn expand(item: Item) -> Result<TokenStream> {
    let Item::Fn(function) = item else {
        let help = "put `#[differentiable]` on what a payoff uses";
        return refuse(item.span(), "only a function can be a payoff", help);
    };
    let (market, output) = entry_types(&function.sig)?;
    let twin = function::expand(&function)?;
    let name = &function.sig.ident;
    let span = name.span();
    let aad = library(span);
    let text = name.to_string();
    let rng = (function.sig.inputs.len() == 2).then(|| quote_spanned!(span=> __rng));
    let traced = code!(market.span(), rt => <#market as #rt::Field>::traced);
    let args = quote_spanned!(span=> &#traced(__market, __source), #rng);
    let reals = code!(output.span(), rt => <#output as #rt::Results>::reals(Self::__call(#args)));
    let entry = quote_spanned! {span=>
        #ALLOW_LINTS
        impl #name {
            /// The payoff, for `Pricer::new`.
            pub const PAYOFF: #aad::Payoff<#market, #output> = #aad::Payoff::new(
                #text,
                |__market, __rng| #name(__market, #rng),
                |__market, __source, __rng| #reals,
            );
        }
    };
    let adjoint = rng.is_none().then(|| formula_adjoint(name, market, output));
    Ok(quote!(#twin #entry #adjoint))
}

/// Validates an entry point's signature, and gives the market that it reads and the type that it returns.
fn entry_types(signature: &Signature) -> Result<(&Type, &Type)> {
    const FORMS: &str = "write `fn name(m: &Market, rng: &mut Rng) -> f64`, or leave `rng` out for a formula";
    let Signature { generics, inputs, ident: name, .. } = signature;
    let constants = generics.const_params().map(|constant| constant.ident.span());
    let generic = generics.type_params().map(|parameter| parameter.ident.span()).chain(constants).next();
    let help = "mark it `#[differentiable]`, and call it from a `#[payoff]` for each choice of parameters";
    forbid(generic, "a payoff cannot be generic", help)?;
    let receiver = signature.receiver().map(|receiver| receiver.self_token.span);
    let help = "put `#[differentiable]` on the `impl` block, and call the method from a `#[payoff]` function";
    forbid(receiver, "a payoff cannot be a method", help)?;
    let Some(first) = inputs.first() else {
        return refuse(name.span(), "a payoff needs a market to read", FORMS);
    };
    let Some(market) = referent(first, false) else {
        return refuse(first.span(), "a payoff takes its market by shared reference", FORMS);
    };
    let extra = inputs.get(2).map(Spanned::span);
    forbid(extra, "a payoff has no other parameters", "make this a field of the market")?;
    let not_rng = inputs.get(1).filter(|rng| referent(rng, true).is_none()).map(Spanned::span);
    forbid(not_rng, "a payoff's second parameter is `&mut Rng`", FORMS)?;
    let ReturnType::Type(_, output) = &signature.output else {
        return refuse(name.span(), "a payoff must return a value", "return `f64`, `[f64; N]` or `Vec<f64>`");
    };
    Ok((market, output))
}

/// The type that a parameter borrows, if it is a reference of this mutability.
fn referent(input: &FnArg, is_mutable: bool) -> Option<&Type> {
    let FnArg::Typed(typed) = input else { return None };
    let Type::Reference(reference) = bare_type(&typed.ty) else { return None };
    (reference.mutability.is_some() == is_mutable).then_some(&reference.elem)
}

/// The adjoint of a `#[payoff]` that takes no draws.
fn formula_adjoint(name: &Ident, market: &Type, output: &Type) -> TokenStream {
    let both = quote!((#output, #AAD::Greeks<#market>));
    quote! {
        #ALLOW_LINTS
        impl #name {
            /// The formula's result, and the adjoint of each of the market's inputs for this seed.
            ///
            /// # Panics
            /// With the error that `try_adjoint` returns.
            #[track_caller]
            pub fn adjoint(market: &#market, seed: #output) -> #both {
                #OPS::expect(Self::try_adjoint(market, seed))
            }

            /// The formula's result, and the adjoint of each of the market's inputs for this seed.
            ///
            /// # Errors
            /// An input is NaN, or the formula panics here or cannot be compiled.
            pub fn try_adjoint(market: &#market, seed: #output) -> ::core::result::Result<#both, #AAD::Error> {
                static CACHE: #OPS::FormulaCache = #OPS::FormulaCache::new();
                CACHE.adjoint(Self::PAYOFF, market, seed)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    /// The page's first block of Rust is a payoff, and its second is a part of that payoff's twin.
    #[test]
    fn the_architecture_page_has_the_real_twin() {
        let page = std::fs::read_to_string("../docs/architecture.md").unwrap();
        let blocks =
            page.split("```rust").skip(1).map(|rest| rest.split_once('\n').unwrap().1.split("```").next());
        let [source, shown] = blocks.flatten().collect::<Vec<_>>()[..] else {
            panic!("not two blocks of Rust")
        };
        let function = syn::parse_str(&source[source.find("fn ").unwrap()..]).unwrap();
        let twin = super::expand(function).unwrap().to_string();
        let bare = |code: &str| code.replace(char::is_whitespace, "").replace("::aad::__private::", "");
        assert!(bare(&twin).contains(&bare(shown)), "{twin}");
    }
}
