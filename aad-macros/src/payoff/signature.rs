//! Reads a payoff's signature: which parameters make up the market, and which is the generator.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{FnArg, Pat, Result, ReturnType, Signature, Type, parse_quote};

use crate::error::{forbid, refuse};
use crate::known_items;
use crate::syntax::{self, Names, bare_type, mentions, names_in};
use crate::twin::receiver_type;

/// The most parameters that a market can be made of, which is the size of the largest tuple that has std's traits.
const MOST_PARAMETERS: usize = 12;
const FORMS: &str = "write `fn name(m: &Market, rng: &mut Rng) -> f64`, or leave `rng` out for a formula";
/// The types that are never a whole market, so that a lone parameter of one gives its name to its Greeks.
const CONTAINERS: Names = Names(
    "Vec String str Array Array1 Array2 Array3 ArrayD DMatrix DVector SMatrix SVector Matrix2 Matrix3 Matrix4 Vector2 \
     Vector3 Vector4",
);

/// A payoff's signature.
pub struct Entry<'a> {
    pub parameters: Vec<Parameter>,
    pub output: &'a Type,
    /// Where the signature asks for one of rand's generators.
    pub generator_bound: Option<Span>,
    has_receiver: bool,
}

pub enum Parameter {
    /// The random number generator. It `is_named` if its type is no parameter and no trait.
    Generator {
        is_named: bool,
    },
    Part(Box<Part>),
}

/// A parameter that is the market, or a part of it.
pub struct Part {
    pub name: String,
    /// The type that the market holds for it.
    pub held: Type,
    pub passing: Passing,
    /// Whether that type may be a market by itself.
    is_whole: bool,
}

/// How an argument is made from what the market holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Cloned,
    Borrowed,
    /// The market holds a box, and the argument borrows what is in it.
    Unboxed,
    /// The market holds an `Option`, and the argument borrows what is in it.
    Optional,
}

impl<'a> Entry<'a> {
    pub fn parse(signature: &'a Signature) -> Result<Self> {
        let Signature { inputs, ident: name, .. } = signature;
        let ReturnType::Type(_, output) = &signature.output else {
            return refuse(
                name.span(),
                "a payoff must return a value",
                "return `f64`, `[f64; N]` or `Vec<f64>`",
            );
        };
        let single = inputs
            .iter()
            .filter_map(|input| match input {
                syn::FnArg::Typed(typed) => Some(&typed.ty),
                syn::FnArg::Receiver(_) => None,
            })
            .chain([output])
            .find_map(|ty| syntax::held_f32(ty));
        forbid(single.map(|name| name.span()), "a payoff is written in `f64`", syntax::USE_F64)?;
        forbid(inputs.is_empty().then(|| name.span()), "a payoff needs a market to read", FORMS)?;
        let parameters =
            inputs.iter().enumerate().map(|(position, input)| parameter(signature, position, input));
        let parameters: Vec<_> = parameters.collect::<Result<_>>()?;
        let inputs_that = |is_part: bool| {
            let kinds = inputs.iter().zip(&parameters);
            kinds
                .filter(move |(_, kind)| matches!(kind, Parameter::Part(_)) == is_part)
                .map(|(input, _)| input)
        };
        let help =
            "a payoff cannot change its market: take this by value or by shared reference, and change a copy";
        forbid(inputs_that(false).nth(1).map(Spanned::span), "only the generator is taken by `&mut`", help)?;
        let cause = format!("a payoff takes at most {MOST_PARAMETERS} parameters besides its generator");
        let help = "gather some in a struct with `#[derive(Inputs)]`";
        forbid(inputs_that(true).nth(MOST_PARAMETERS).map(Spanned::span), cause, help)?;
        let help =
            "mark it `#[differentiable]`, and call it from a `#[payoff]` for each choice of parameters";
        let generic = generic_parameter(signature, inputs_that(true), inputs_that(false).next());
        forbid(generic, "a payoff can be generic only over its generator", help)?;
        Ok(Self {
            parameters,
            output,
            generator_bound: generator_bound(signature),
            has_receiver: signature.receiver().is_some(),
        })
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parameters
            .iter()
            .filter_map(|it| if let Parameter::Part(part) = it { Some(&**part) } else { None })
    }

    /// The parameter that is the whole market. If there is none, the market is the tuple of them all.
    pub fn whole(&self) -> Option<&Part> {
        let [only] = self.parts().collect::<Vec<_>>()[..] else { return None };
        (only.is_whole && (only.passing == Passing::Borrowed || self.has_receiver)).then_some(only)
    }

    pub fn market(&self) -> TokenStream {
        let parts = self.parts().map(|part| &part.held);
        self.whole().map_or_else(|| quote!((#(#parts,)*)), |whole| whole.held.to_token_stream())
    }

    pub fn is_formula(&self) -> bool {
        self.parts().count() == self.parameters.len()
    }
}

fn parameter(signature: &Signature, position: usize, input: &FnArg) -> Result<Parameter> {
    let (name, ty) = match input {
        FnArg::Receiver(receiver) => ("self".to_owned(), receiver_type(&receiver.kind)),
        FnArg::Typed(typed) => {
            let help = "gather the parameters in a struct with `#[derive(Inputs)]`, and mark its field";
            let marked =
                syntax::attributes_named(&typed.attrs, "aad").next().map(|attribute| attribute.path().span());
            forbid(marked, "a parameter takes no options", help)?;
            let name = if let Pat::Ident(binding) = &*typed.pat {
                binding.ident.unraw().to_string()
            } else {
                position.to_string()
            };
            (name, bare_type(&typed.ty).clone())
        }
    };
    let is_open = |ty: &Type| match bare_type(ty) {
        Type::Path(path) => {
            signature.generics.type_params().any(|parameter| path.path.is_ident(&parameter.ident))
        }
        other => matches!(other, Type::ImplTrait(_)),
    };
    let Type::Reference(reference) = &ty else {
        let closure = names_in(&ty).into_iter().find(|name| Names("Fn FnMut FnOnce").has(name));
        let help = "mark this function `#[differentiable]`, and call it with the closure from a `#[payoff]`";
        forbid(closure.map(|name| name.span()), "a payoff cannot take a closure", help)?;
        let view = names_in(&ty).into_iter().find(|name| name.to_string().starts_with("ArrayView"));
        let help = "take the array by reference, as in `&Array1<f64>`";
        forbid(view.map(|name| name.span()), "a market cannot hold a view of an array", help)?;
        let is_generator = is_open(&ty) && generator_bound(signature).is_some();
        let (held, passing) =
            optional_referent(&ty).map_or((ty.clone(), Passing::Cloned), |held| (held, Passing::Optional));
        let part = Part { name, held, passing, is_whole: true };
        return Ok(if is_generator {
            Parameter::Generator { is_named: false }
        } else {
            Parameter::Part(Box::new(part))
        });
    };
    let referent = bare_type(&reference.elem);
    let is_whole = match referent {
        Type::Path(path) => {
            let name = syntax::last_name(&path.path);
            let is_container = CONTAINERS.has(name) || syntax::is_scalar_name(name);
            !is_container || known_items::hides_std(name)
        }
        other => !matches!(other, Type::Slice(_) | Type::Array(_) | Type::TraitObject(_)),
    };
    if reference.mutability.is_some() {
        let is_object = matches!(referent, Type::TraitObject(_));
        let help = "take it by shared reference, and change a copy, as in `let mut state = self.clone();`";
        let is_annotated = matches!(referent, Type::Path(path) if is_own_type(syntax::last_name(&path.path)));
        let is_market = matches!(input, FnArg::Receiver(_)) || is_annotated || !(is_whole || is_object);
        forbid(is_market.then(|| input.span()), "a payoff cannot change its market", help)?;
        let is_named = !is_open(referent) && !is_object;
        return Ok(Parameter::Generator { is_named });
    }
    let is_generator = matches!(referent, Type::Path(path) if syntax::last_name(&path.path) == "Rng");
    forbid(is_generator.then(|| input.span()), "a payoff takes its generator by `&mut`", FORMS)?;
    let (held, passing) = match referent {
        Type::Slice(syn::TypeSlice { elem, .. }) => (parse_quote!(::std::vec::Vec<#elem>), Passing::Borrowed),
        Type::Path(path) if path.path.is_ident("str") => (parse_quote!(&'static str), Passing::Cloned),
        Type::TraitObject(_) => (parse_quote!(::std::boxed::Box<#referent>), Passing::Unboxed),
        _ => (referent.clone(), Passing::Borrowed),
    };
    Ok(Parameter::Part(Box::new(Part { name, held, passing, is_whole })))
}

/// Whether a name is that of an annotated type, and cannot be ours for the generator.
fn is_own_type(name: &Ident) -> bool {
    known_items::is_type(name) && name != "Rng"
}

/// `Option<T>`, if the type is `Option<&T>`.
fn optional_referent(ty: &Type) -> Option<Type> {
    let Type::Path(option) = ty else { return None };
    let [syn::GenericArgument::Type(Type::Reference(reference))] = syntax::last_arguments(&option.path)[..]
    else {
        return None;
    };
    let referent = &reference.elem;
    (syntax::last_name(&option.path) == "Option").then(|| parse_quote!(::core::option::Option<#referent>))
}

/// Where a bound in the signature names one of rand's traits for generators.
fn generator_bound(signature: &Signature) -> Option<Span> {
    struct Finder(Option<Span>);
    impl Visit<'_> for Finder {
        fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
            let name = syntax::last_name(&bound.path);
            self.0 = self.0.or(Names("Rng RngCore RngExt").has(name).then(|| name.span()));
        }
    }
    let mut finder = Finder(None);
    finder.visit_signature(signature);
    finder.0
}

/// The first type or const parameter that is not the generator's alone.
fn generic_parameter<'a>(
    signature: &Signature,
    parts: impl Iterator<Item = &'a FnArg> + Clone,
    generator: Option<&FnArg>,
) -> Option<Span> {
    let generics = &signature.generics;
    let is_generator =
        |name: &&Ident| mentions(&generator, name) && !parts.clone().any(|part| mentions(part, name));
    let types = generics.type_params().map(|parameter| &parameter.ident).filter(|name| !is_generator(name));
    let opaque = parts.clone().flat_map(names_in).find(|name| name == "impl").map(|name| name.span());
    types.chain(generics.const_params().map(|constant| &constant.ident)).map(Ident::span).next().or(opaque)
}
