//! The type behind `Greeks<M>`: the market's own layout, with estimates for its inputs.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::generics::ImplHeader;
use super::parse::{DataType, Field, FieldKind, Style};

/// The type, with `Clone` and a `Debug` that shows only the fields that can have Greeks. `walked` gives the
/// type through which a field is walked.
pub fn declaration(
    data: &DataType,
    greeks_type: &Ident,
    header: &ImplHeader,
    walked: impl Fn(&Field) -> TokenStream,
) -> TokenStream {
    let item = data.copy_layout(greeks_type, header, None, |field| {
        let ty = &field.ty;
        let walked = walked(field);
        match field.kind {
            FieldKind::Unmarked => quote!(<#walked as __rt::Field>::Greeks),
            // A parameter that no field mentions is an error.
            _ => quote!(<#ty as __rt::Ungraded>::Marker),
        }
    });
    let copied = data.match_variants(quote!(self), greeks_type, |variant| {
        variant.with_fields(greeks_type, |field| {
            let local = field.local();
            quote!(::core::clone::Clone::clone(#local))
        })
    });
    let shown = data.match_variants(quote!(self), greeks_type, |variant| {
        let name = variant.name.as_ref().unwrap_or(&data.name).to_string();
        if variant.style == Style::Tuple {
            let locals = variant.fields.iter().map(Field::local);
            return quote!(__f.debug_tuple(#name) #(.field(#locals))* .finish());
        }
        let inputs = || variant.fields.iter().filter(|field| field.kind == FieldKind::Unmarked);
        let (labels, locals) = (inputs().map(Field::label), inputs().map(Field::local));
        quote!(__f.debug_struct(#name) #(.field(#labels, #locals))* .finish())
    });
    let arguments = &header.arguments;
    let ty = quote!(#greeks_type #arguments);
    let clone = quote!(fn clone(&self) -> Self { #copied });
    let clone = header.implement(quote!(::core::clone::Clone), &ty, clone);
    let debug = quote!(fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #shown });
    let debug = header.implement(quote!(::core::fmt::Debug), &ty, debug);
    let non_exhaustive = &data.non_exhaustive;
    quote!(#[doc(hidden)] #non_exhaustive #item #clone #debug)
}
