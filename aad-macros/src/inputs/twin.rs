//! Declares a type's twin, and the other types that copy its layout.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Type;

use super::generics::ImplHeader;
use super::parse::{DataType, Field, FieldKind, Style, Variant};
use crate::names::{ALLOW_TYPE_LINTS, RT};

/// The twin: the same fields and variants, holding twins.
pub fn declaration(data: &DataType) -> TokenStream {
    let mixed = data.has_mixed_variant().then(|| quote!(__Mixed(#RT::Mixed<Self>)));
    let header = data.twin_header(quote!());
    let item = data.copy_layout(&data.twin, &header, mixed, |field| data.twin_field(field));
    quote!(#[doc(hidden)] #ALLOW_TYPE_LINTS #item)
}

impl DataType {
    /// The type that the twin has in a field.
    pub fn twin_field(&self, field: &Field) -> TokenStream {
        let ty = &field.ty;
        match field.kind {
            FieldKind::Skipped | FieldKind::Mistaken => quote!(#RT::Skipped<#ty>),
            // No twin can be found for the function that it points to.
            FieldKind::Fixed if matches!(ty, Type::FnPtr(_)) => ty.to_token_stream(),
            FieldKind::Unmarked | FieldKind::Data | FieldKind::Fixed => {
                self.types.twin(ty).into_token_stream()
            }
        }
    }

    /// A type with the same variants, fields and visibility.
    pub fn copy_layout(
        &self,
        name: &Ident,
        ImplHeader { parameters, bounds, .. }: &ImplHeader,
        extra_variant: Option<TokenStream>,
        field_type: impl Fn(&Field) -> TokenStream,
    ) -> TokenStream {
        let body = |variant: &Variant| {
            let fields = variant.fields.iter().map(|field| {
                let vis = &field.vis;
                let member = &field.member;
                let ty = field_type(field);
                if variant.style == Style::Named { quote!(#vis #member: #ty) } else { quote!(#vis #ty) }
            });
            match variant.style {
                Style::Named => quote!({ #(#fields),* }),
                Style::Tuple => quote!((#(#fields),*)),
                Style::Unit => quote!(),
            }
        };
        let vis = &self.vis;
        let first = body(&self.variants[0]);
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
