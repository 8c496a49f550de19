//! The type behind `Greeks<M>`: the market's own layout, with estimates for its inputs.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::generics::Header;
use super::parse::{Definition, Field, Kind, Style};

/// The mirror, with `Clone` and a `Debug` that shows only the fields that can have Greeks. `walked` gives the
/// type through which a field is walked.
pub fn declaration(
    definition: &Definition,
    mirror: &Ident,
    header: &Header,
    walked: impl Fn(&Field) -> TokenStream,
) -> TokenStream {
    let item = definition.copy_layout(mirror, header, None, |field| {
        let (ty, walked) = (&field.ty, walked(field));
        match field.kind {
            Kind::Unmarked => quote!(<#walked as __rt::Field>::Greeks),
            // A parameter that no field mentions is an error.
            _ => quote!(<#ty as __rt::Ungraded>::Marker),
        }
    });
    let copied = definition.each_variant(quote!(self), mirror, |variant| {
        variant.spell(mirror, |field| {
            let local = field.local();
            quote!(::core::clone::Clone::clone(#local))
        })
    });
    let shown = definition.each_variant(quote!(self), mirror, |variant| {
        let name = variant.name.as_ref().unwrap_or(&definition.name).to_string();
        if variant.style == Style::Tuple {
            let locals = variant.fields.iter().map(Field::local);
            return quote!(__f.debug_tuple(#name) #(.field(#locals))* .finish());
        }
        let inputs = || variant.fields.iter().filter(|field| field.kind == Kind::Unmarked);
        let (labels, locals) = (inputs().map(Field::label), inputs().map(Field::local));
        quote!(__f.debug_struct(#name) #(.field(#labels, #locals))* .finish())
    });
    let ty = [mirror.to_token_stream(), header.arguments()].into_iter().collect::<TokenStream>();
    let clone = quote!(fn clone(&self) -> Self { #copied });
    let clone = header.implement(quote!(::core::clone::Clone), &ty, quote!(), clone);
    let debug = quote!(fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #shown });
    let debug = header.implement(quote!(::core::fmt::Debug), &ty, quote!(), debug);
    let openness = &definition.openness;
    quote!(#[doc(hidden)] #openness #item #clone #debug)
}
