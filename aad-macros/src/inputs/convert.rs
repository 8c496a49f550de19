//! Lifting a value to its twin, and lowering it again.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{GenericArgument, Type};

use super::generics::ImplHeader;
use super::parse::{DataType, Field};
use crate::syntax::{self, INTEGERS, last_arguments, may_be_std, mentions};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Lift,
    Lower,
}

/// `Lift`, `Lower`, and what else leads from a type to its twin or back.
pub fn impls(data: &DataType) -> TokenStream {
    let DataType { name, twin, .. } = data;
    let (plain_type, twin_type) = (data.plain_type(), data.twin_type());
    let lifted = data.match_variants(quote!(self), name, |variant| {
        variant.with_fields(twin, |field| data.convert(field, Direction::Lift))
    });
    let borrowing = data.note_borrowing();
    let described = data.description();
    let lift = quote! {
        type Twin = #twin_type;
        fn lift(&self) -> #twin_type { #borrowing #lifted }
        fn describe(__twin: &#twin_type, __contents: &mut __rt::Contents) { #described }
    };
    let lifting = data.paired_header(|plain, twin| quote!(#plain: __rt::Lift<Twin = #twin>,));
    let lift = lifting.implement(quote!(__rt::Lift), &plain_type, lift);
    let lowered = data.match_variants(data.settled(quote!(self)), twin, |variant| {
        variant.with_fields(name, |field| data.convert(field, Direction::Lower))
    });
    let lowering = data.lowering_header();
    let lower = quote!(type Plain = #plain_type; fn lower(&self) -> #plain_type { #borrowing #lowered });
    let lower = lowering.implement(quote!(__rt::Lower), &twin_type, lower);
    let own_twin = data.own_twin_type();
    let family = ImplHeader::of(&data.generics).with_bounds(data.twin_header(quote!()).bounds);
    let family = family.implement(quote!(__rt::Family), &plain_type, quote!(type Twin = #own_twin;));
    // A method that has no twin is found through this, and runs on constants.
    let deref = quote!(type Target = #plain_type; #[track_caller] fn deref(&self) -> &#plain_type { __rt::lowered(self) });
    let deref = lowering.implement(quote!(::core::ops::Deref), &twin_type, deref);
    // The runtime tells plain types by an auto trait. An impl that never applies turns that off for the twin.
    let never = data.twin_header(quote!()).with_bounds(quote!(for<'__a> &'__a (): __rt::Never));
    let not_plain = never.implement(quote!(::core::panic::RefUnwindSafe), &own_twin, quote!());
    quote!(#lift #lower #family #deref #not_plain)
}

impl DataType {
    /// The header of an impl for the twin that names the plain type.
    pub fn lowering_header(&self) -> ImplHeader {
        self.paired_header(|plain, twin| quote!(#twin: __rt::Lower<Plain = #plain>,))
    }

    /// The body of `Lift::describe`: the position of the twin's variant, and then each field.
    fn description(&self) -> TokenStream {
        let arms = self.variants.iter().zip(0_u64..).map(|(variant, position)| {
            let pattern = variant.pattern(&self.twin);
            let fields = variant.fields.iter().map(|field| {
                let plain = &field.ty;
                let twin = self.with_twin_parameters(self.twin_field(field));
                let local = field.local();
                quote!(__rt::Probe::<(#plain, #twin)>::NEW.describe(#local, __contents);)
            });
            quote!(#pattern => { __contents.word(#position); #(#fields)* })
        });
        quote!(match __twin { #(#arms)* _ => ::core::unreachable!("a lifted twin has one variant") })
    }

    /// The statements that tell the recorder of each field which borrows something, before a copy is made.
    pub fn note_borrowing(&self) -> TokenStream {
        let borrows = |ty: &&Type| self.generics.lifetimes().any(|it| mentions(ty, &it.lifetime.ident));
        let types =
            self.fields().filter(|field| !field.kind.is_dropped()).map(|field| &field.ty).filter(borrows);
        let twins = types.map(|ty| self.types.twin(ty));
        quote!(#(__rt::note_borrowing::<#twins>();)*)
    }

    /// Lifts or lowers a field's value, which is bound to [`Field::local`].
    pub fn convert(&self, field: &Field, direction: Direction) -> TokenStream {
        let value = field.local().into_token_stream();
        match direction {
            Direction::Lift if field.kind.is_dropped() => quote!(::core::default::Default::default()),
            Direction::Lower if field.kind.is_dropped() => quote!(__rt::skipped_is_lowered()),
            _ if matches!(field.ty, Type::FnPtr(_)) => {
                self.probe(&field.ty, self.twin_field(field), value, direction)
            }
            _ => self.convert_type(&field.ty, value, direction),
        }
    }

    /// A container's twin is found from its spelling, so it has one even if what it holds has none, as in
    /// `Vec<(Date, f64)>`. The conversion follows the same spelling.
    fn convert_type(&self, ty: &Type, value: TokenStream, direction: Direction) -> TokenStream {
        let item = |ty| {
            let converted = self.convert_type(ty, quote!(__item), direction);
            quote!(|__item| #converted)
        };
        match (ty, outermost(ty)) {
            _ if is_simple(ty) && direction == Direction::Lift => quote!(__rt::Lift::lift(#value)),
            _ if is_simple(ty) => quote!(__rt::Lower::lower(#value)),
            (Type::Group(inner), _) => self.convert_type(&inner.elem, value, direction),
            (Type::Array(array), _) => {
                let item = item(&array.elem);
                quote!(#value.each_ref().map(#item))
            }
            (Type::Tuple(tuple), _) => {
                let parts = tuple.elems.iter().zip(0..).map(|(ty, position)| {
                    let position = syn::Index::from(position);
                    self.convert_type(ty, quote!((&#value.#position)), direction)
                });
                quote!((#(#parts,)*))
            }
            (_, Some((name, parts))) => match (&*name, &parts[..]) {
                ("Vec" | "VecDeque" | "Option", [part]) => {
                    let item = item(part);
                    match (name == "Option", direction) {
                        (false, _) => quote!(#value.iter().map(#item).collect()),
                        (true, Direction::Lift) => quote!(__rt::Opt::from(#value.as_ref().map(#item))),
                        (true, Direction::Lower) => quote!(__rt::plain_option(#value).map(#item)),
                    }
                }
                ("HashMap" | "BTreeMap", [_, part, ..]) => {
                    let converted = self.convert_type(part, quote!(__item), direction);
                    let entries = quote! {
                        #value.iter().map(|(__key, __item)| (::core::clone::Clone::clone(__key), #converted)).collect()
                    };
                    if direction == Direction::Lift { quote!(__rt::Foreign(#entries)) } else { entries }
                }
                _ => self.probe(ty, self.types.twin(ty), value, direction),
            },
            _ => self.probe(ty, self.types.twin(ty), value, direction),
        }
    }

    /// A conversion that rustc picks, since the spelling does not show whether the type has a twin.
    fn probe(&self, plain: &Type, twin: impl ToTokens, value: TokenStream, to: Direction) -> TokenStream {
        let twin = self.with_twin_parameters(twin);
        match to {
            Direction::Lift => quote!(__rt::Probe::<(#plain, #twin)>::NEW.twin(#value)),
            Direction::Lower => quote!(__rt::Probe::<(#twin, #plain)>::NEW.restore(#value)),
        }
    }
}

/// Whether a type is made of std's numbers, strings and sequences alone. Such a type is a `Field`, and
/// can be lifted and lowered, so nothing about it need be asked of rustc.
pub fn is_simple(ty: &Type) -> bool {
    match (ty, outermost(ty)) {
        (Type::Array(array), _) => is_simple(&array.elem),
        (_, Some((name, parts))) => match &parts[..] {
            [] => ["f64", "bool", "String"].contains(&&*name) || INTEGERS.has(&name),
            [part] => ["Vec", "Option"].contains(&&*name) && is_simple(part),
            _ => false,
        },
        _ => false,
    }
}

/// The name of a type that may be std's, and its type arguments.
fn outermost(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(syn::TypePath { qself: None, path, .. }) = ty else { return None };
    let types = last_arguments(path).into_iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    may_be_std(path).then(|| (syntax::last_name(path).to_string(), types.collect()))
}
