//! `#[payoff]`: a differentiable function or method, with the constant that a pricer is built from.

mod signature;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, ImplItem, ImplItemFn, Item, ItemImpl, Result, Type, parse_quote};

use self::signature::{Entry, Parameter, Part, Passing};
use crate::error::{forbid, refuse};
use crate::names::{AAD, ALLOW_LINTS, OPS, RT, code, library, twin_method};
use crate::syntax::{self, bare_type, cfg_attributes, is_named};
use crate::twin::{TypeMap, function};

/// The option that marks a method whose `impl` block has made its constant already.
pub const IS_EXPANDED: &str = "__is_expanded";

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    forbid_options(options)?;
    let item: Item = syn::parse2(item)?;
    let Item::Fn(function) = item else {
        let help = "put `#[differentiable]` on what a payoff uses";
        return refuse(item.span(), "only a function or a method can be a payoff", help);
    };
    let receiver = function.sig.receiver().map(|receiver| receiver.self_token.span);
    let help = "put `#[differentiable]` on the `impl` block, and keep `#[payoff]` on the method";
    forbid(receiver, "a method is a payoff only inside a differentiable `impl` block", help)?;
    let entry = Entry::parse(&function.sig)?;
    let twin = function::expand(&function)?;
    let name = &function.sig.ident;
    let constant =
        constant(&entry, name, &Ident::new("PAYOFF", name.span()), [quote!(#name), quote!(Self::__call)]);
    let adjoint = entry.is_formula().then(|| formula_adjoint(name, &entry.market(), &results(entry.output)));
    Ok(
        quote!(#twin #ALLOW_LINTS impl #name { #[doc = "The payoff, for `Pricer::new`."] pub #constant } #adjoint),
    )
}

fn forbid_options(options: TokenStream) -> Result<()> {
    let first = options.into_iter().next().map(|first| first.span());
    forbid(first, "this attribute takes no options", "options go on `Pricer::builder`")
}

/// An item whose expansion has failed, with the marks on its methods made inert so that they raise no further errors.
pub fn with_inert_marks(item: TokenStream) -> TokenStream {
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else { return item };
    for member in &mut block.items {
        if let ImplItem::Fn(method) = member {
            method.attrs.iter_mut().filter(|attribute| is_named(attribute, "payoff")).for_each(make_inert);
        }
    }
    block.into_token_stream()
}

/// Makes a `#[payoff]` attribute expand to nothing more. Removing it would leave the user's import of it unused.
fn make_inert(mark: &mut syn::Attribute) {
    let (path, option) = (mark.path(), Ident::new(IS_EXPANDED, Span::call_site()));
    *mark = parse_quote!(#[#path(#option)]);
}

/// The constant of each method in the block that is marked `#[payoff]`. Those marks then expand to nothing.
pub fn expand_methods(block: &mut ItemImpl) -> Result<TokenStream> {
    let mut constants = Vec::new();
    let header = ItemImpl { items: Vec::new(), ..block.clone() };
    for member in &mut block.items {
        let ImplItem::Fn(method) = member else { continue };
        let Some(mark) = method.attrs.iter_mut().find(|attribute| is_named(attribute, "payoff")) else {
            continue;
        };
        forbid_options(mark.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default())?;
        make_inert(mark);
        constants.push(method_constant(&header, method)?);
    }
    let (ty, generics) = (&block.self_ty, with_twin_bounds(&block.generics));
    let bounds = &generics.where_clause;
    Ok(constants
        .iter()
        .map(|constant| quote!(#ALLOW_LINTS impl #generics #ty #bounds { #constant }))
        .collect())
}

fn method_constant(block: &ItemImpl, method: &ImplItemFn) -> Result<TokenStream> {
    let name = &method.sig.ident;
    let span = name.span();
    let entry = Entry::parse(&method.sig)?;
    let twin_ty = match method.sig.receiver() {
        Some(_) => code!(span, rt => <Self as #rt::Field>::Traced),
        None => code!(span, rt => <Self as #rt::Lift>::Twin),
    };
    let implemented = block.trait_.as_ref().map(|(path, _)| path);
    let twin_trait = implemented.map(|path| TypeMap::default().twin_arguments(path)).into_iter();
    let (implemented, twin) = (implemented.into_iter(), twin_method(name));
    let callees = [quote!(<Self #(as #implemented)*>::#name), quote!(<#twin_ty #(as #twin_trait)*>::#twin)];
    let constant_name = format_ident!("{}_PAYOFF", name.unraw().to_string().to_uppercase(), span = span);
    let constant = constant(&entry, name, &constant_name, callees);
    let visibility = if block.trait_.is_some() { quote!(pub) } else { method.vis.to_token_stream() };
    let (cfg, doc) =
        (cfg_attributes(&method.attrs), format!("The method `{name}` as a payoff, for `Pricer::new`."));
    Ok(quote!(#cfg #[doc = #doc] #visibility #constant))
}

/// The generics of an `impl`, where each type parameter is part of a market, and its twin meets the same bounds.
fn with_twin_bounds(generics: &Generics) -> Generics {
    let is_parameter = |name: &Ident| generics.type_params().any(|parameter| parameter.ident == *name);
    let twins = TypeMap::default().with(generics).twin_generics(generics);
    let inline = twins.type_params().map(|syn::TypeParam { ident, bounds, .. }| quote!(#ident: #bounds));
    let written =
        twins.where_clause.iter().flat_map(|clause| &clause.predicates).map(ToTokens::to_token_stream);
    let of_twins = inline.chain(written).map(|bound| {
        syntax::replace_names(&bound, &|name, _| {
            is_parameter(name).then(|| quote!(<#name as #RT::Field>::Traced))
        })
    });
    let fields = generics.type_params().map(|syn::TypeParam { ident, .. }| quote!(#ident: #RT::Field));
    let mut bounded = generics.clone();
    for bound in fields.chain(of_twins) {
        bounded.make_where_clause().predicates.push(parse_quote!(#bound));
    }
    bounded
}

/// The declaration of a `Payoff`, given the paths of the plain function and of its twin.
fn constant(
    entry: &Entry<'_>,
    name: &Ident,
    constant: &Ident,
    [plain, twin]: [TokenStream; 2],
) -> TokenStream {
    let span = name.span();
    let aad = library(span);
    let text = name.to_string();
    let (market, output) = (entry.market(), results(entry.output));
    let [plain_args, twin_args] = [true, false].map(|is_plain| arguments(entry, is_plain, name));
    let traced = code!(market.span(), rt => <#market as #rt::Field>::traced);
    let mut values = quote_spanned!(span=> #plain(#(#plain_args),*));
    let returned = quote_spanned!(span=> #twin(#(#twin_args),*));
    let mut reals = code!(entry.output.span(), rt => <#output as #rt::Results>::reals(#returned));
    if may_be_result(entry.output) {
        values = code!(span, rt => #rt::plain_values(#values));
        reals = code!(span, rt => {
            use #rt::methods::*;
            #rt::outputs::<#output, _>(#returned, |__error| #rt::Value::of(__error).error_text())
        });
    }
    let names = entry.parts().map(|part| &part.name);
    let naming = entry.whole().is_none().then(|| quote!(.with_parameters(&[#(#names),*])));
    let feature = entry.generator_bound.map(|bound| code!(bound, rt => #rt::require_rand!();));
    quote_spanned! {span=>
        const #constant: #aad::Payoff<#market, #output> = #aad::Payoff::<#market, #output>::new(
            #text,
            |__market, __rng| #values,
            |__market, __source, __rng| {
                #feature
                let __market = &#traced(__market, __source);
                #reals
            },
        ) #naming;
    }
}

/// The arguments of the plain function or of its twin, made from `__market` and `__rng`.
fn arguments(entry: &Entry<'_>, is_plain: bool, name: &Ident) -> Vec<TokenStream> {
    let span = name.span();
    let mut positions = (0..).map(syn::Index::from);
    let mut of_part = |Part { passing, held, .. }: &Part| {
        let position = positions.next().filter(|_| entry.whole().is_none()).into_iter();
        let place = quote_spanned!(span=> (*__market) #(.#position)*);
        match passing {
            Passing::Cloned => quote_spanned!(held.span()=> ::core::clone::Clone::clone(&#place)),
            Passing::Borrowed => quote_spanned!(span=> &#place),
            Passing::Optional => quote_spanned!(span=> #place.as_ref()),
            Passing::Unboxed => quote_spanned!(span=> &*#place),
        }
    };
    let argument = |parameter: &Parameter| match parameter {
        Parameter::Generator { is_named: true } if is_plain => {
            code!(span, rt => #rt::own_generator(__rng, &mut ::core::option::Option::None))
        }
        Parameter::Generator { .. } => quote_spanned!(span=> __rng),
        Parameter::Part(part) => of_part(part),
    };
    entry.parameters.iter().map(argument).collect()
}

/// Whether only rustc can tell that a type is no `Result`.
fn may_be_result(output: &Type) -> bool {
    matches!(bare_type(output), Type::Path(path) if !syntax::Names("f64 Vec").has(syntax::last_name(&path.path)))
}

/// The type of a payoff's results, without any `Result` around it.
fn results(output: &Type) -> TokenStream {
    if may_be_result(output) {
        code!(output.span(), rt => <#output as #rt::Returned>::Values)
    } else {
        quote!(#output)
    }
}

/// The adjoint of a `#[payoff]` that takes no draws.
fn formula_adjoint(name: &Ident, market: &TokenStream, output: &TokenStream) -> TokenStream {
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
        let twin = super::expand(Default::default(), function).unwrap().to_string();
        let bare = |code: &str| code.replace(char::is_whitespace, "").replace("::aad::__private::", "");
        assert!(bare(&twin).contains(&bare(shown)), "{twin}");
    }
}
