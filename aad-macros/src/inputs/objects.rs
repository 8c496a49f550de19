//! `#[differentiable(inputs)]` on a trait, whose objects a market may then hold.
//!
//! The trait gains a supertrait that every market's type has, and through which an object makes its twin. That twin
//! implements the same trait, so it is an object of the same `dyn` type.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemTrait, Result, parse_quote};

use crate::error::forbid;
use crate::names::{AAD, ALLOW_TYPE_LINTS, RT};
use crate::syntax::mentions;

/// Adds the supertrait to `item`, and gives the items that go with it.
pub fn expand(item: &mut ItemTrait) -> Result<TokenStream> {
    let parameter = item.generics.params.first().map(Spanned::span);
    let help = "write the trait for `f64`, without parameters";
    forbid(parameter, "a market cannot hold the objects of a generic trait", help)?;
    let (name, visibility) = (&item.ident, &item.vis);
    let helper = format_ident!("__{}Inputs", name);
    let is_thread_safe = ["Send", "Sync"].iter().all(|marker| mentions(&item.supertraits, marker));
    let markers = [quote!(+ Send + Sync), quote!(+ Send), quote!(+ Sync), quote!()];
    let objects =
        markers[if is_thread_safe { 0 } else { 3 }..].iter().map(|markers| quote!(dyn #name #markers));
    let objects: Vec<_> = objects.collect();
    let widest = &objects[0];
    let pointees = objects.iter().map(|object| pointee(object, &helper));
    let message = format!("`{{Self}}` implements `{name}`, so it must be able to stand in a market");
    let code = quote_spanned! {name.span()=>
        #[doc(hidden)]
        #ALLOW_TYPE_LINTS
        #[diagnostic::on_unimplemented(message = #message, note = "put `#[derive(Inputs)]` on the type, and `#[differentiable]` on this `impl`")]
        #visibility trait #helper: #RT::Object {
            fn aad_traced_object(&self, source: &mut #RT::Source) -> ::std::boxed::Box<#widest>;
            fn aad_copy_object(&self) -> ::core::option::Option<::std::boxed::Box<#widest>>;
        }

        #ALLOW_TYPE_LINTS
        const _: () = {
            #[diagnostic::do_not_recommend]
            impl<T: #RT::Field<Traced: #name + 'static> + #name + 'static> #helper for T {
                fn aad_traced_object(&self, source: &mut #RT::Source) -> ::std::boxed::Box<#widest> {
                    ::std::boxed::Box::new(#RT::Field::traced(self, source))
                }

                fn aad_copy_object(&self) -> ::core::option::Option<::std::boxed::Box<#widest>> {
                    ::core::option::Option::Some(#RT::Field::clone_if_able(self)?)
                }
            }

            #(#pointees)*
        };
    };
    item.supertraits.push(parse_quote!(#helper));
    Ok(code)
}

fn pointee(object: &TokenStream, helper: &syn::Ident) -> TokenStream {
    quote! {
        impl #RT::Pointee for #object {
            type Greeks = ::std::vec::Vec<#AAD::Estimate>;
            type Traced = Self;

            fn visit_pointee<V: #RT::Visitor>(&self, visitor: &mut V) {
                #RT::Object::aad_visit_object(self, visitor);
            }

            fn set_pointee(&mut self, values: &mut #RT::Cursor<'_, f64>) {
                #RT::Object::aad_set_object(self, values);
            }

            fn pointee_greeks(&self, estimates: &mut #RT::Cursor<'_, #AAD::Estimate>) -> <Self as #RT::Pointee>::Greeks {
                #RT::Object::aad_object_greeks(self, estimates)
            }

            fn traced_pointee(&self, source: &mut #RT::Source) -> ::std::boxed::Box<Self> {
                #helper::aad_traced_object(self, source)
            }
        }

        impl #RT::SharedPointee for #object {
            fn copy_pointee(&self) -> ::core::option::Option<::std::boxed::Box<Self>> {
                ::core::option::Option::Some(#helper::aad_copy_object(self)?)
            }
        }
    }
}
