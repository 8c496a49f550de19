//! Choosing between twins path by path: field by field, and for an enum variant by variant.

use proc_macro2::TokenStream;
use quote::quote;

use super::parse::{DataType, Style, Variant};

/// `Merge`, and for an enum what patterns and casts need.
pub fn impls(data: &DataType) -> TokenStream {
    let DataType { name, twin, .. } = data;
    let fields = data.match_variants(quote!(__values[0]), twin, |variant| merged(data, variant));
    let body = if data.variant_may_vary() {
        quote!(__rt::merge_variants(__choice, __values))
    } else if data.is_enum() {
        let name = name.to_string();
        quote!(__rt::require_one_variant(#name, __values); #fields)
    } else {
        fields.clone()
    };
    let borrowing = data.note_borrowing();
    let merge = quote!(fn merge(__choice: __rt::Choice, __values: &[&Self]) -> Self { #borrowing #body });
    let header = data.twin_header(quote!(__rt::Merge));
    let merge = header.implement(quote!(__rt::Merge), data.own_twin_type(), merge);
    let variants = data.variant_may_vary().then(|| variants(data, &fields));
    let number = data.is_unit_enum().then(|| number(data));
    quote!(#merge #variants #number)
}

/// Merges values that all have this variant.
fn merged(data: &DataType, variant: &Variant) -> TokenStream {
    let path = variant.path(&data.twin);
    variant.with_fields(&data.twin, |field| {
        let member = &field.member;
        let local = field.local();
        quote! {
            __choice.part(__values, __rt::Probe::of(#local).merger(), |__value| match __value {
                #path { #member: __part, .. } => __part,
                _ => ::core::unreachable!("the values have one variant"),
            })
        }
    })
}

fn variants(data: &DataType, merged_fields: &TokenStream) -> TokenStream {
    let DataType { name, twin, .. } = data;
    let units = data.variants.iter().filter(|variant| variant.style == Style::Unit);
    let units = units.map(|variant| &variant.name);
    let (from_mixed, as_mixed) = if data.has_mixed_variant() {
        let mixed = quote!(#twin::__Mixed(__mixed));
        (mixed.clone(), quote!(#mixed => ::core::option::Option::Some(*__mixed),))
    } else {
        (quote!(::core::unreachable!("values of one variant do not mix")), quote!())
    };
    quote! {
        impl __rt::Enum for #twin {
            type Plain = #name;

            fn from_mixed(__mixed: __rt::Mixed<Self>) -> Self {
                #from_mixed
            }

            fn as_mixed(&self) -> ::core::option::Option<__rt::Mixed<Self>> {
                match self {
                    #as_mixed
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
fn number(data: &DataType) -> TokenStream {
    let DataType { name, twin, .. } = data;
    let variants = data.variants.iter().map(|variant| &variant.name);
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
