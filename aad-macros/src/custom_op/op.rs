//! An op as it was declared.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parse;
use syn::spanned::Spanned;
use syn::{FnArg, GenericParam, ItemFn, Pat, Result, ReturnType, Type, parse_quote};

use super::options::{AttributeOptions, OpOptions, TYPES};
use crate::error::{forbid, refuse};
use crate::names::ops_runtime;
use crate::syntax::{attributes_named, bare_type, mentions, replace_names};

/// The length of the longest tuple in which the runtime can hold an op's adjoints.
pub const MOST_PARAMETERS: usize = 12;

/// A function with `#[custom_op]` on it.
pub struct Op {
    /// Once validated, it gains its attributes' checks at the start of its body, and a bound for its `types`.
    pub function: ItemFn,
    pub options: OpOptions,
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

impl Op {
    pub fn parse(options: TokenStream, item: TokenStream) -> Result<Self> {
        let options = OpOptions::parse(options)?;
        let function = syn::parse2::<ItemFn>(item)?;
        let parameters =
            function.sig.inputs.iter().enumerate().map(Parameter::parse).collect::<Result<_>>()?;
        let ReturnType::Type(_, output) = &function.sig.output else {
            let help = "return a number, or an array or a tuple of them";
            return refuse(function.sig.ident.span(), "an op must return a value", help);
        };
        let interface = Interface { parameters, output: (**output).clone() };
        let element = function.sig.generics.type_params().next().map(|parameter| parameter.ident.clone());
        Ok(Self { function, options, interface, element })
    }

    /// Restricts the function's type parameter to the listed types.
    pub fn add_bound(&mut self) {
        let bound = self.bound();
        let generics = &mut self.function.sig.generics;
        // Clippy wants all of a parameter's bounds in one place.
        if let Some(element) = generics.type_params_mut().find(|element| !element.bounds.is_empty()) {
            return element.bounds.push(parse_quote!(#bound));
        }
        if let Some(element) = &self.element {
            generics.make_where_clause().predicates.push(parse_quote!(#element: #bound));
        }
    }

    pub fn mentions_const_parameter(&self, syntax: &impl ToTokens) -> bool {
        self.function.sig.generics.const_params().any(|constant| mentions(syntax, &constant.ident))
    }

    pub fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    /// The bound that admits just the listed types, and their twins.
    pub fn bound(&self) -> TokenStream {
        let rt = ops_runtime(self.name().span());
        let listed = TYPES.map(|ty| self.options.types.iter().any(|own| own == ty));
        quote_spanned!(self.name().span()=> #rt::OneOf<#(#listed),*>)
    }

    /// The op's const parameters, as they are declared.
    pub fn constants(&self) -> TokenStream {
        let constants = self.function.sig.generics.const_params();
        quote!(#(#constants,)*)
    }

    pub fn constant_names(&self) -> TokenStream {
        let names = self.function.sig.generics.const_params().map(|constant| &constant.ident);
        quote!(#(#names,)*)
    }

    /// The names of the type and const parameters, in order.
    pub fn generic_names(&self) -> TokenStream {
        let names = self.function.sig.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        quote!(#(#names,)*)
    }

    /// A piece of the op's syntax, with `ty` in place of its type parameter.
    pub fn instance<T: ToTokens + Parse + Clone>(&self, syntax: &T, ty: Option<&Ident>) -> Result<T> {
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
    pub fn names(&self) -> Vec<&Ident> {
        self.parameters.iter().map(|parameter| &parameter.name).collect()
    }

    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.parameters.iter().map(|parameter| &parameter.ty)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.attribute.is_none())
    }

    pub fn attributes(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.attribute.is_some())
    }

    /// The items of the tuple that it returns, or its one result.
    pub fn outputs(&self) -> Vec<&Type> {
        match bare_type(&self.output) {
            Type::Tuple(tuple) => tuple.elems.iter().collect(),
            other => vec![other],
        }
    }

    /// The interface with each of its types changed.
    pub fn map(&self, change: impl Fn(&Type) -> Result<Type>) -> Result<Self> {
        let mut changed = self.clone();
        for ty in
            changed.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut changed.output])
        {
            *ty = change(ty)?;
        }
        Ok(changed)
    }
}

impl Parameter {
    pub fn default(&self) -> Option<&syn::Expr> {
        self.attribute.as_ref()?.default.as_ref()
    }

    fn parse((position, input): (usize, &FnArg)) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return refuse(input.span(), "an op cannot be a method", "make it a free function");
        };
        if let Type::Reference(reference) = bare_type(&typed.ty) {
            let mutability = reference.mutability.map(|keyword| keyword.span);
            let help = "return the new value, or use `#[differentiable]`";
            forbid(mutability, "an op cannot change its arguments or take draws", help)?;
            let lifetime = reference.lifetime.as_ref().map(|lifetime| lifetime.span());
            forbid(lifetime, "an op's parameter cannot name a lifetime", "leave the lifetime out")?;
        }
        let attribute =
            attributes_named(&typed.attrs, "attr").next().map(AttributeOptions::parse).transpose()?;
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            other => Ident::new(&format!("input{position}"), Span::mixed_site().located_at(other.span())),
        };
        Ok(Self { name, ty: (*typed.ty).clone(), attribute })
    }
}

/// The type that owns what a parameter's type may borrow.
pub fn owned_type(ty: &Type) -> TokenStream {
    let Type::Reference(reference) = bare_type(ty) else { return ty.to_token_stream() };
    match bare_type(&reference.elem) {
        Type::Slice(slice) => {
            let item = &slice.elem;
            quote_spanned!(ty.span()=> ::std::vec::Vec<#item>)
        }
        Type::Path(path) if path.path.is_ident("str") => quote_spanned!(ty.span()=> ::std::string::String),
        other => other.to_token_stream(),
    }
}

/// An owned value, borrowed if a parameter of this type takes a reference.
pub fn as_argument(ty: &Type, value: impl ToTokens) -> TokenStream {
    if let Type::Reference(_) = bare_type(ty) { quote!(&#value) } else { value.into_token_stream() }
}

/// The syntax with one name in place of another.
pub fn substituted<T: ToTokens + Parse>(syntax: &T, from: &str, to: &str) -> Result<T> {
    syn::parse2(replace_names(syntax, &|name, _| (name == from).then(|| Ident::new(to, name.span()))))
}
