//! Choosing between twins path by path: field by field, and for an enum variant by variant.

use proc_macro2::TokenStream;
use quote::quote;

use super::parse::{Definition, Style, Variant};

/// `Merge`, and for an enum what patterns and casts need.
pub fn impls(definition: &Definition) -> TokenStream {
    let Definition { name, twin, .. } = definition;
    let fields = definition.each_variant(quote!(__values[0]), twin, |variant| merged(definition, variant));
    let body = if definition.can_mix() {
        quote!(__rt::merge_variants(__choice, __values))
    } else if definition.is_enum() {
        let name = name.to_string();
        quote!(__rt::require_one_variant(#name, __values); #fields)
    } else {
        fields.clone()
    };
    let borrowing = definition.note_borrowing();
    let merge = definition.twin_header(quote!(__rt::Merge)).implement(
        quote!(__rt::Merge),
        definition.own_twin_type(),
        quote!(),
        quote!(fn merge(__choice: __rt::Choice, __values: &[&Self]) -> Self { #borrowing #body }),
    );
    let variants = definition.can_mix().then(|| variants(definition, &fields));
    let number = definition.is_choice().then(|| number(definition));
    quote!(#merge #variants #number)
}

/// Merges values that all have this variant.
fn merged(definition: &Definition, variant: &Variant) -> TokenStream {
    let path = variant.path(&definition.twin);
    variant.spell(&definition.twin, |field| {
        let (member, local) = (&field.member, field.local());
        quote! {
            __choice.part(__values, __rt::Probe::of(#local).merger(), |__value| match __value {
                #path { #member: __part, .. } => __part,
                _ => ::core::unreachable!("the values have one variant"),
            })
        }
    })
}

fn variants(definition: &Definition, merged_fields: &TokenStream) -> TokenStream {
    let Definition { name, twin, .. } = definition;
    let units = definition.variants.iter().filter(|variant| variant.style == Style::Unit);
    let units = units.map(|variant| &variant.name);
    quote! {
        impl __rt::Enum for #twin {
            type Plain = #name;

            fn from_mixed(__mixed: __rt::Mixed<Self>) -> Self {
                #twin::__Mixed(__mixed)
            }

            fn as_mixed(&self) -> ::core::option::Option<__rt::Mixed<Self>> {
                match self {
                    #twin::__Mixed(__mixed) => ::core::option::Option::Some(*__mixed),
                    _ => ::core::option::Option::None,
                }
            }

            fn unit(&self) -> ::core::option::Option<#name> {
                match self {
                    #(#twin::#units => ::core::option::Option::Some(#name::#units),)*
                    _ => ::core::option::Option::None,
                }
            }

            fn merge_fields(__choice: __rt::Choice, __values: &[&Self]) -> Self {
                #merged_fields
            }
        }

        impl __rt::Variants for #twin {
            type Enum = #twin;

            fn value(&self) -> &#twin {
                self
            }

            fn with(&self, __alternative: &#twin) -> Self {
                ::core::clone::Clone::clone(__alternative)
            }
        }
    }
}

/// What `as` needs of an enum whose variants have no fields.
fn number(definition: &Definition) -> TokenStream {
    let Definition { name, twin, .. } = definition;
    let variants = definition.variants.iter().map(|variant| &variant.name);
    quote! {
        impl __rt::Number for #twin {
            fn to_real(self) -> __rt::Real {
                __rt::Number::to_real(__rt::Number::to_int::<i64>(self))
            }

            fn to_int<__T: __rt::Integer>(self) -> __rt::Int<__T> {
                let __all = [#((#twin::#variants, #name::#variants as i64)),*];
                __rt::Number::to_int(__rt::discriminant_of(self, &__all))
            }
        }
    }
}
