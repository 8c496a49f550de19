//! The parameters and bounds of the impls that tie a generic type to its twin.
//!
//! The twin of `Foo<A>` is `__TracedFoo<B>`, where `B` is the twin of `A`. An impl that names both has a second
//! parameter, `__TwinA`, for each *lifted* one. A parameter that only fixed or skipped fields use is not lifted.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit::{self, Visit};
use syn::{Generics, Type, parse_quote};

use super::parse::{DataType, Field, FieldKind};
use crate::syntax::{mentions, replace_names, text_of};

/// The generic parameters that follow `impl`, and the bounds that follow `where`.
pub struct ImplHeader {
    pub parameters: TokenStream,
    /// The same parameters, as a type's arguments.
    pub arguments: TokenStream,
    pub bounds: TokenStream,
}

impl DataType {
    fn type_parameters(&self) -> impl Iterator<Item = &Ident> {
        self.generics.type_params().map(|parameter| &parameter.ident)
    }

    /// The type parameters whose twins the twin holds.
    pub fn lifted_parameters(&self) -> Vec<&Ident> {
        let is_lifted =
            |name: &&Ident| self.fields().any(|field| field.kind.is_walked() && mentions(&field.ty, name));
        self.type_parameters().filter(is_lifted).collect()
    }

    /// The syntax with the second parameter in place of each lifted one.
    pub fn with_twin_parameters(&self, tokens: impl ToTokens) -> TokenStream {
        let lifted = self.lifted_parameters();
        replace_names(&tokens, &|name, _| lifted.contains(&name).then(|| format_ident!("__Twin{}", name)))
    }

    /// The twin, as an impl with a [`paired_header`](Self::paired_header) names it.
    pub fn twin_type(&self) -> TokenStream {
        self.with_twin_parameters(self.own_twin_type())
    }

    /// The twin's own generics. It has the type's bounds only if its fields need them, since a trait that is
    /// not differentiable is not implemented for twins.
    pub fn twin_generics(&self) -> Generics {
        let mut generics = self.types.twin_generics(&self.generics);
        let is_bare = !self.fields().any(|field| self.needs_bounds(field));
        for parameter in generics.type_params_mut() {
            parameter.default = None;
            if is_bare {
                let bounds = std::mem::take(&mut parameter.bounds).into_iter();
                parameter.bounds = bounds.filter(|bound| text_of(bound).starts_with(['?', '\''])).collect();
            }
        }
        generics.where_clause.take_if(|_| is_bare);
        generics
    }

    fn needs_bounds(&self, field: &Field) -> bool {
        let is_generic = self.types.is_generic(&field.ty);
        let names_family = || mentions(&self.types.twin(&field.ty), "FamilyOf");
        is_generic && (field.kind.is_dropped() || names_family() || !self.projections(&field.ty).is_empty())
    }

    /// The header of an impl for the twin alone, in which each type parameter that it holds has `bound`.
    pub fn twin_header(&self, bound: TokenStream) -> ImplHeader {
        let mut header = ImplHeader::of(&self.twin_generics());
        if !bound.is_empty() {
            let kept = || self.fields().filter(|field| !field.kind.is_dropped());
            let is_held = |name: &&Ident| kept().any(|field| mentions(&field.ty, name));
            let held = self.type_parameters().filter(is_held);
            let projections =
                kept().flat_map(|field| self.projections(&field.ty)).map(|ty| self.types.twin(&ty));
            header.bounds.extend(quote!(#(#held: #bound,)* #(#projections: #bound,)*));
        }
        header
    }

    /// The header of an impl that names the type and its twin. `link` bounds a type by its twin.
    pub fn paired_header(&self, link: impl Fn(TokenStream, TokenStream) -> TokenStream) -> ImplHeader {
        let mut both = self.generics.clone();
        let twin = self.twin_generics();
        let lifted = self.lifted_parameters();
        for parameter in twin.type_params().filter(|parameter| lifted.contains(&&parameter.ident)) {
            let parameter = self.with_twin_parameters(parameter);
            both.params.push(parse_quote!(#parameter));
        }
        for predicate in twin.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let predicate = self.with_twin_parameters(predicate);
            both.make_where_clause().predicates.push(parse_quote!(#predicate));
        }
        let mut header = ImplHeader::of(&both);
        let projections =
            self.fields().filter(|field| field.kind.is_walked()).flat_map(|it| self.projections(&it.ty));
        let linked = lifted.iter().map(|name| parse_quote!(#name)).chain(projections);
        header.bounds.extend(
            linked.map(|ty| link(ty.to_token_stream(), self.with_twin_parameters(self.types.twin(&ty)))),
        );
        for field in self.fields().filter(|field| field.kind == FieldKind::Fixed) {
            let copied = self.type_parameters().filter(|name| mentions(&field.ty, name));
            header.bounds.extend(quote!(#(#copied: ::core::clone::Clone,)*));
        }
        // A field such as `&'a [T]` implies `T: 'a` for the type that the impl is for, but not for the other.
        for field in self.fields() {
            let has = |name: &Ident| mentions(&field.ty, name);
            for lifetime in self.generics.lifetimes().map(|it| &it.lifetime).filter(|it| has(&it.ident)) {
                for name in lifted.iter().filter(|name| has(name)) {
                    let twin = self.with_twin_parameters(name);
                    header.bounds.extend(quote!(#name: #lifetime, #twin: #lifetime,));
                }
            }
        }
        header
    }

    /// The associated types of parameters that a type mentions, such as `M::State`.
    fn projections(&self, ty: &Type) -> Vec<Type> {
        struct Projections<'a>(&'a DataType, Vec<Type>);

        impl Visit<'_> for Projections<'_> {
            fn visit_type_path(&mut self, ty: &syn::TypePath) {
                let types = &self.0.types;
                let is_projection = match &ty.qself {
                    Some(base) => types.is_generic(&base.ty),
                    None => ty.path.segments.len() > 1 && types.is_parameter(&ty.path.segments[0].ident),
                };
                if is_projection {
                    self.1.push(Type::Path(ty.clone()))
                } else {
                    visit::visit_type_path(self, ty)
                }
            }
        }

        let mut found = Projections(self, Vec::new());
        found.visit_type(ty);
        found.1
    }
}

impl ImplHeader {
    pub fn of(generics: &Generics) -> Self {
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let (parameters, arguments, _) = generics.split_for_impl();
        Self {
            parameters: quote!(#parameters),
            arguments: quote!(#arguments),
            bounds: quote!(#(#predicates,)*),
        }
    }

    pub fn with_bounds(mut self, more: TokenStream) -> Self {
        self.bounds.extend(more);
        self
    }

    pub fn implement(&self, of: TokenStream, ty: impl ToTokens, body: TokenStream) -> TokenStream {
        let Self { parameters, bounds, .. } = self;
        quote! {
            #[automatically_derived]
            impl #parameters #of for #ty where #bounds { #body }
        }
    }
}
