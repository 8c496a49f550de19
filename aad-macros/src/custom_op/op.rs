//! An op as it was declared, and the mistakes that its syntax alone shows.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericParam, ItemFn, Pat, Result, ReturnType, Type, parse_quote};

use super::options::{AttributeOptions, Options, TYPES};
use super::{checks, runtime};
use crate::types::INTEGERS;

/// As many as the tuples that hold an op's adjoints.
pub const MOST_PARAMETERS: usize = 12;

/// A function with `#[custom_op]` on it.
pub struct Op {
    /// With its attributes' checks at the start of its body, and a bound for its `types`.
    pub function: ItemFn,
    pub options: Options,
    pub interface: Interface,
    /// The type parameter that `types` lists the choices for.
    pub element: Option<Ident>,
}

/// What an op takes and gives, perhaps for one choice of type.
#[derive(Clone)]
pub struct Interface {
    /// The inputs and then the attributes.
    pub parameters: Vec<Parameter>,
    pub output: Type,
}

#[derive(Clone)]
pub struct Parameter {
    /// The user's name for it, or one made up for a pattern.
    pub name: Ident,
    pub ty: Type,
    pub attribute: Option<AttributeOptions>,
}

pub fn refuse<T>(span: Span, cause: &str, help: &str) -> Result<T> {
    Err(Error::new(span, format!("{cause}\nhelp: {help}")))
}

impl Op {
    /// Whether the syntax names one of the op's const parameters.
    pub fn mentions_a_constant(&self, syntax: &impl ToTokens) -> bool {
        mentions(syntax, &|name| {
            self.function.sig.generics.const_params().any(|constant| constant.ident == *name)
        })
    }

    pub fn parse(options: TokenStream, item: TokenStream) -> Result<Self> {
        let (options, mut function) = (Options::parse(options)?, syn::parse2::<ItemFn>(item)?);
        let parameters =
            function.sig.inputs.iter().enumerate().map(Parameter::parse).collect::<Result<_>>()?;
        let ReturnType::Type(_, output) = &function.sig.output else {
            return refuse(
                function.sig.ident.span(),
                "an op must return a value",
                "return a number, or an array or a tuple of them",
            );
        };
        let interface = Interface { parameters, output: (**output).clone() };
        let element = function.sig.generics.type_params().next().map(|parameter| parameter.ident.clone());
        function.block.stmts.splice(..0, checks::assertions(&function.sig.ident, &interface));
        let mut op = Self { function, options, interface, element };
        op.validate_signature()?;
        op.validate_options()?;
        let bound = op.bound();
        let generics = &mut op.function.sig.generics;
        // Clippy wants all of a parameter's bounds in one place.
        let bounded = generics.type_params_mut().find(|element| !element.bounds.is_empty());
        match (bounded, &op.element) {
            (Some(element), _) => element.bounds.push(parse_quote!(#bound)),
            (None, Some(element)) => {
                generics.make_where_clause().predicates.push(parse_quote!(#element: #bound))
            }
            (None, None) => {}
        }
        Ok(op)
    }

    fn validate_signature(&self) -> Result<()> {
        let (signature, parameters) = (&self.function.sig, &self.interface.parameters);
        if let Some(keyword) = signature.asyncness {
            return refuse(
                keyword.span,
                "an op cannot be `async`",
                "write a sync body, and give the op an `async_batch` rule",
            );
        }
        if let Some(lifetime) = signature.generics.lifetimes().next() {
            return refuse(
                lifetime.span(),
                "an op cannot have a lifetime parameter",
                "leave the lifetime out",
            );
        }
        if let Some(second) = signature.generics.type_params().nth(1) {
            return refuse(
                second.ident.span(),
                "an op has at most one type parameter",
                "use the first for all its numbers",
            );
        }
        if let Some(pair) =
            parameters.windows(2).find(|pair| pair[0].attribute.is_some() && pair[1].attribute.is_none())
        {
            return refuse(
                pair[1].name.span(),
                "an op's inputs come before its attributes",
                "move this parameter up",
            );
        }
        if self.interface.inputs().next().is_none() {
            return refuse(
                signature.ident.span(),
                "an op needs an input",
                "add a parameter without `#[attr]`",
            );
        }
        if let Some(extra) = parameters.get(MOST_PARAMETERS) {
            let cause = format!("an op has at most {MOST_PARAMETERS} parameters");
            return refuse(extra.name.span(), &cause, "pass some of them as an array or a tuple");
        }
        match (&self.element, self.options.types.first()) {
            (Some(element), None) => refuse(
                element.span(),
                "a generic op must list its types",
                "write `#[custom_op(types(f32, f64))]`",
            ),
            (None, Some(ty)) => refuse(
                ty.span(),
                "`types` is for an op with a type parameter",
                "write `fn name<T>(x: T) -> T`",
            ),
            _ => Ok(()),
        }
    }

    fn validate_options(&self) -> Result<()> {
        let Self { options, interface, .. } = self;
        let texts = || options.cuda.iter().chain(&options.cuda_f32).map(Spanned::span);
        if let Some(leg) =
            texts().chain(options.single.iter().map(Spanned::span)).next().filter(|_| !options.is_native)
        {
            return refuse(
                leg,
                "only a native op has legs",
                "add `native`, or leave this out: a traced body runs everywhere",
            );
        }
        if let Some(single) = options.single.as_ref().filter(|_| self.element.is_some()) {
            return refuse(single.span(), "a generic op is its own `f32` leg", "list `f32` in `types`");
        }
        let types = || interface.parameters.iter().map(|parameter| &parameter.ty);
        if let Some(text) = texts().next().filter(|_| types().chain([&interface.output]).any(is_compound)) {
            return refuse(
                text,
                "a CUDA leg is one expression in scalars",
                "give the op scalar parameters and one scalar result",
            );
        }
        let outputs = interface.outputs();
        let compound = interface
            .inputs()
            .map(|input| &input.ty)
            .chain(outputs.iter().copied())
            .find(|ty| is_compound(ty));
        if let (Some(_), Some(ty)) = (options.block_rules().next(), compound) {
            return refuse(
                ty.span(),
                "a batch or async rule needs scalar inputs and outputs",
                "pass each item on its own",
            );
        }
        if let Some(name) = options.outputs.first().filter(|_| options.outputs.len() != outputs.len()) {
            let cause =
                format!("{} outputs are named, but the op has {}", options.outputs.len(), outputs.len());
            return refuse(name.span(), &cause, "name each item of the tuple that it returns");
        }
        let tuple = interface.inputs().find(|input| matches!(bare(&input.ty), Type::Tuple(_)));
        match (&options.shape, tuple) {
            (Some(_), Some(input)) => refuse(
                input.ty.span(),
                "a shape function cannot take a tuple's shape",
                "pass each item on its own",
            ),
            _ => Ok(()),
        }
    }

    pub fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    /// The bound that admits just the listed types, and their twins.
    pub fn bound(&self) -> TokenStream {
        let (rt, listed) =
            (runtime(self.name().span()), TYPES.map(|ty| self.options.types.iter().any(|own| own == ty)));
        quote_spanned!(self.name().span()=> #rt::OneOf<#(#listed),*>)
    }

    /// Its const parameters, as they are declared.
    pub fn constants(&self) -> TokenStream {
        let constants = self.function.sig.generics.const_params();
        quote!(#(#constants,)*)
    }

    /// The names of its const parameters.
    pub fn constant_names(&self) -> TokenStream {
        let names = self.function.sig.generics.const_params().map(|constant| &constant.ident);
        quote!(#(#names,)*)
    }

    /// The names of all its generic parameters.
    pub fn generic_names(&self) -> TokenStream {
        let names = self.function.sig.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        quote!(#(#names,)*)
    }

    /// Some syntax for one choice of type.
    pub fn instance<T: ToTokens + syn::parse::Parse + Clone>(
        &self,
        syntax: &T,
        ty: Option<&Ident>,
    ) -> Result<T> {
        match (&self.element, ty) {
            (Some(element), Some(ty)) => substituted(syntax, &element.to_string(), &ty.to_string()),
            _ => Ok(syntax.clone()),
        }
    }

    /// The type of each instance, or `None` for the only one of an op that is not generic.
    pub fn instances(&self) -> Vec<Option<&Ident>> {
        if self.element.is_some() { self.options.types.iter().map(Some).collect() } else { vec![None] }
    }
}

impl Interface {
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.attribute.is_none())
    }

    pub fn attributes(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.attribute.is_some())
    }

    /// The items of the tuple that it returns, or its one result.
    pub fn outputs(&self) -> Vec<&Type> {
        match bare(&self.output) {
            Type::Tuple(tuple) => tuple.elems.iter().collect(),
            other => vec![other],
        }
    }

    /// The same with each type changed.
    pub fn map(&self, change: impl Fn(&Type) -> Result<Type>) -> Result<Self> {
        let changed =
            |parameter: &Parameter| Ok(Parameter { ty: change(&parameter.ty)?, ..parameter.clone() });
        Ok(Self {
            parameters: self.parameters.iter().map(changed).collect::<Result<_>>()?,
            output: change(&self.output)?,
        })
    }
}

impl Parameter {
    fn parse((position, input): (usize, &FnArg)) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return refuse(input.span(), "an op cannot be a method", "make it a free function");
        };
        if let Type::Reference(reference) = bare(&typed.ty) {
            if let Some(keyword) = reference.mutability {
                return refuse(
                    keyword.span,
                    "an op cannot change its arguments or take draws",
                    "return the new value, or use `#[differentiable]`",
                );
            }
            if let Some(lifetime) = &reference.lifetime {
                return refuse(
                    lifetime.span(),
                    "an op's parameter cannot name a lifetime",
                    "leave the lifetime out",
                );
            }
        }
        let attribute = typed.attrs.iter().find(|attribute| attribute.path().is_ident("attr"));
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            other => Ident::new(&format!("input{position}"), Span::mixed_site().located_at(other.span())),
        };
        Ok(Self {
            name,
            ty: (*typed.ty).clone(),
            attribute: attribute.map(AttributeOptions::parse).transpose()?,
        })
    }
}

/// The type that owns what a parameter's type may borrow.
pub fn owned(ty: &Type) -> TokenStream {
    let Type::Reference(reference) = bare(ty) else { return ty.to_token_stream() };
    match bare(&reference.elem) {
        Type::Slice(slice) => {
            let item = &slice.elem;
            quote_spanned!(ty.span()=> ::std::vec::Vec<#item>)
        }
        Type::Path(path) if path.path.is_ident("str") => quote_spanned!(ty.span()=> ::std::string::String),
        other => other.to_token_stream(),
    }
}

/// An owned value, as a parameter of this type takes it.
pub fn lent(ty: &Type, value: impl ToTokens) -> TokenStream {
    if let Type::Reference(_) = bare(ty) { quote!(&#value) } else { value.into_token_stream() }
}

/// A type without brackets around it.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

fn is_compound(ty: &Type) -> bool {
    match bare(ty) {
        Type::Path(path) => path.path.segments.iter().any(|segment| !segment.arguments.is_none()),
        _ => true,
    }
}

pub fn is_scalar_name(name: &str) -> bool {
    ["f64", "f32", "bool"].contains(&name) || INTEGERS.contains(&name)
}

/// The syntax with one name in place of another.
pub fn substituted<T: ToTokens + syn::parse::Parse>(syntax: &T, from: &str, to: &str) -> Result<T> {
    fn replace(tokens: TokenStream, from: &str, to: &str) -> TokenStream {
        let each = |token| match token {
            TokenTree::Ident(name) if name == from => Ident::new(to, name.span()).into(),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), replace(group.stream(), from, to));
                inner.set_span(group.span());
                inner.into()
            }
            other => other,
        };
        tokens.into_iter().map(each).collect()
    }
    syn::parse2(replace(syntax.to_token_stream(), from, to))
}

/// Whether any name in the syntax passes the test.
pub fn mentions(syntax: &impl ToTokens, test: &impl Fn(&Ident) -> bool) -> bool {
    crate::body::names_in(syntax.to_token_stream()).iter().any(test)
}
