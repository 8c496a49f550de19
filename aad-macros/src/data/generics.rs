//! The parameters and bounds of the impls that tie a generic type to its twin.
//!
//! The twin of `Foo<A>` is `__TracedFoo<B>`, where `B` is the twin of `A`. An impl that names both has a
//! second parameter for each one that crosses. A parameter that only fixed or skipped fields use does not.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit::{self, Visit};
use syn::{GenericParam, Generics, Type, TypeParamBound, WherePredicate, parse_quote};

use super::parse::{Definition, Field, Kind};

/// What follows `impl`, and what follows `where`.
#[derive(Clone)]
pub struct Header {
    pub parameters: TokenStream,
    pub bounds: TokenStream,
}

impl Definition {
    /// The type parameters whose twins the twin holds.
    pub fn crossing(&self) -> Vec<&Ident> {
        let is_crossing = |name: &&Ident| {
            self.fields().any(|field| field.is_walked() && mentions(field.ty.to_token_stream(), name))
        };
        self.generics.type_params().map(|parameter| &parameter.ident).filter(is_crossing).collect()
    }

    /// The same tokens, about the twin of each crossing parameter.
    pub fn crossed(&self, tokens: impl ToTokens) -> TokenStream {
        rename(tokens.into_token_stream(), &self.crossing())
    }

    /// The twin, with the parameters that [`crossed`](Self::crossed) gives.
    pub fn twin_type(&self) -> TokenStream {
        let (twin, (_, arguments, _)) = (&self.twin, self.generics.split_for_impl());
        let arguments = self.crossed(arguments);
        quote!(#twin #arguments)
    }

    /// The twin's own generics. It has the type's bounds only if its fields need them, since a trait that is
    /// not differentiable is not implemented for twins.
    pub fn twin_generics(&self) -> Generics {
        let mut generics = self.types.twin_generics(&self.generics);
        let is_bare = !self.fields().any(|field| self.needs_bounds(field));
        for parameter in generics.type_params_mut() {
            parameter.default = None;
            if is_bare {
                let is_kept =
                    |bound: &TypeParamBound| bound.to_token_stream().to_string().starts_with(['?', '\'']);
                parameter.bounds = parameter.bounds.iter().filter(|bound| is_kept(bound)).cloned().collect();
            }
        }
        generics.where_clause.take_if(|_| is_bare);
        generics
    }

    fn needs_bounds(&self, field: &Field) -> bool {
        let is_generic = self.types.is_generic(field.ty.to_token_stream());
        let names_family = || mentions(self.types.twin(&field.ty).to_token_stream(), "FamilyOf");
        is_generic && (field.is_dropped() || names_family() || !self.projections(&field.ty).is_empty())
    }

    /// The header of an impl for the twin alone, in which each type parameter that it holds has `bound`.
    pub fn twin_header(&self, bound: TokenStream) -> Header {
        let mut header = Header::of(&self.twin_generics());
        if !bound.is_empty() {
            let kept = || self.fields().filter(|field| !field.is_dropped());
            let is_held = |name: &&Ident| kept().any(|field| mentions(field.ty.to_token_stream(), name));
            let held = self.generics.type_params().map(|parameter| &parameter.ident).filter(is_held);
            let projections =
                kept().flat_map(|field| self.projections(&field.ty)).map(|ty| self.types.twin(&ty));
            header.bounds.extend(quote!(#(#held: #bound,)* #(#projections: #bound,)*));
        }
        header
    }

    /// The header of an impl that names the type and its twin. `link` bounds a type by its twin.
    pub fn paired_header(&self, link: impl Fn(TokenStream, TokenStream) -> TokenStream) -> Header {
        let (mut both, twin) = (self.generics.clone(), self.twin_generics());
        let crossing = self.crossing();
        for parameter in twin.type_params().filter(|parameter| crossing.contains(&&parameter.ident)) {
            let parameter = self.crossed(parameter);
            both.params.push(parse_quote!(#parameter));
        }
        for predicate in twin.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let predicate = self.crossed(predicate);
            let predicate: WherePredicate = parse_quote!(#predicate);
            both.make_where_clause().predicates.push(predicate);
        }
        let mut header = Header::of(&both);
        let projections =
            self.fields().filter(|field| field.is_walked()).flat_map(|it| self.projections(&it.ty));
        let linked = crossing.iter().map(|name| parse_quote!(#name)).chain(projections);
        header.bounds.extend(linked.map(|ty| link(ty.to_token_stream(), self.crossed(self.types.twin(&ty)))));
        for field in self.fields().filter(|field| field.kind == Kind::Fixed) {
            let names = self.generics.type_params().map(|parameter| &parameter.ident);
            let copied = names.filter(|name| mentions(field.ty.to_token_stream(), name));
            header.bounds.extend(quote!(#(#copied: ::core::clone::Clone,)*));
        }
        // A field such as `&'a [T]` implies `T: 'a` for the type that the impl is for, but not for the other.
        for field in self.fields() {
            let has = |name: &Ident| mentions(field.ty.to_token_stream(), name);
            for lifetime in self.generics.lifetimes().map(|it| &it.lifetime).filter(|it| has(&it.ident)) {
                for name in crossing.iter().filter(|name| has(name)) {
                    let twin = self.crossed(name);
                    header.bounds.extend(quote!(#name: #lifetime, #twin: #lifetime,));
                }
            }
        }
        header
    }

    /// The associated types of parameters that a type mentions, such as `M::State`.
    fn projections(&self, ty: &Type) -> Vec<Type> {
        struct Projections<'a>(&'a Definition, Vec<Type>);

        impl Visit<'_> for Projections<'_> {
            fn visit_type_path(&mut self, ty: &syn::TypePath) {
                let types = &self.0.types;
                let is_projection = match &ty.qself {
                    Some(base) => types.is_generic(base.ty.to_token_stream()),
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

impl Header {
    pub fn of(generics: &Generics) -> Self {
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let parameters = generics.split_for_impl().0.into_token_stream();
        Self { parameters, bounds: quote!(#(#predicates,)*) }
    }

    /// `impl <of> for <ty> where .. <more> { <body> }`.
    pub fn implement(
        &self,
        of: TokenStream,
        ty: impl ToTokens,
        more: TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let Self { parameters, bounds } = self;
        quote! {
            #[automatically_derived]
            impl #parameters #of for #ty where #bounds #more { #body }
        }
    }

    /// The parameters as arguments.
    pub fn arguments(&self) -> TokenStream {
        let generics: Generics =
            syn::parse2(self.parameters.clone()).expect("they were printed from generics");
        let names = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(parameter) => parameter.lifetime.to_token_stream(),
            GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
            GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
        });
        quote!(<#(#names),*>)
    }
}

/// Whether the tokens hold this identifier.
pub fn mentions(tokens: TokenStream, name: &(impl ToString + ?Sized)) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(found) => found == name.to_string(),
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

fn rename(tokens: TokenStream, parameters: &[&Ident]) -> TokenStream {
    let renamed = tokens.into_iter().map(|token| match token {
        TokenTree::Ident(name) if parameters.contains(&&name) => format_ident!("__Twin{}", name).into(),
        TokenTree::Group(group) => Group::new(group.delimiter(), rename(group.stream(), parameters)).into(),
        other => other,
    });
    renamed.collect::<Vec<TokenTree>>().into_iter().collect()
}
