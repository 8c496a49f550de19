//! Declares a type's twin, and the other types that copy its layout.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Type;

use super::generics::Header;
use super::parse::{Definition, Field, Kind, Style, Variant};
use crate::names::private;

/// The twin: the same fields and variants, holding twins.
pub fn declaration(definition: &Definition) -> TokenStream {
    let (rt, quiet) = (private(Span::call_site()), super::quiet());
    let mixed = definition.can_mix().then(|| quote!(__Mixed(#rt::Mixed<Self>)));
    let header = definition.twin_header(quote!());
    let item = definition.copy_layout(&definition.twin, &header, mixed, |field| definition.twin_field(field));
    quote!(#[doc(hidden)] #quiet #item)
}

impl Definition {
    /// The type that the twin has in a field.
    pub fn twin_field(&self, field: &Field) -> TokenStream {
        let (ty, rt) = (&field.ty, private(Span::call_site()));
        match field.kind {
            Kind::Skipped | Kind::Mistaken => quote!(#rt::Skipped<#ty>),
            // No twin can be found for the function that it points to.
            Kind::Fixed if matches!(ty, Type::FnPtr(_)) => ty.to_token_stream(),
            Kind::Unmarked | Kind::Data | Kind::Fixed => self.types.twin(ty).into_token_stream(),
        }
    }

    /// The twin with the parameters that it was declared with.
    pub fn own_twin_type(&self) -> TokenStream {
        let (twin, (_, arguments, _)) = (&self.twin, self.generics.split_for_impl());
        quote!(#twin #arguments)
    }

    /// A type with the same variants, fields and visibility.
    pub fn copy_layout(
        &self,
        name: &Ident,
        Header { parameters, bounds }: &Header,
        extra_variant: Option<TokenStream>,
        field_type: impl Fn(&Field) -> TokenStream,
    ) -> TokenStream {
        let body = |variant: &Variant| {
            let fields = variant.fields.iter().map(|field| {
                let (vis, member, ty) = (&field.vis, &field.member, field_type(field));
                if variant.style == Style::Named { quote!(#vis #member: #ty) } else { quote!(#vis #ty) }
            });
            match variant.style {
                Style::Named => quote!({ #(#fields),* }),
                Style::Tuple => quote!((#(#fields),*)),
                Style::Unit => quote!(),
            }
        };
        let (vis, first) = (&self.vis, body(&self.variants[0]));
        if self.is_enum() {
            let (names, bodies) = (self.variants.iter().map(|it| &it.name), self.variants.iter().map(body));
            quote!(#vis enum #name #parameters where #bounds { #(#names #bodies,)* #extra_variant })
        } else if self.variants[0].style == Style::Named {
            quote!(#vis struct #name #parameters where #bounds #first)
        } else {
            quote!(#vis struct #name #parameters #first where #bounds;)
        }
    }
}
