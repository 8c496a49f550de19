//! Lifting a value to its twin, and lowering it again.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{GenericArgument, PathArguments, Type};

use super::generics::Header;
use super::parse::{Definition, Field};
use crate::types::INTEGERS;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Lift,
    Lower,
}

/// `Lift`, `Lower`, and what else leads from a type to its twin or back.
pub fn impls(definition: &Definition) -> TokenStream {
    let Definition { name, twin, .. } = definition;
    let (plain_type, twin_type) = (definition.plain_type(), definition.twin_type());
    let lifted = definition.each_variant(quote!(self), name, |variant| {
        variant.spell(twin, |field| definition.convert(field, Direction::Lift))
    });
    let borrowing = definition.note_borrowing();
    let described = definition.description();
    let lift = definition.paired_header(|plain, twin| quote!(#plain: __rt::Lift<Twin = #twin>,)).implement(
        quote!(__rt::Lift),
        &plain_type,
        quote!(),
        quote! {
            type Twin = #twin_type;
            fn lift(&self) -> #twin_type { #borrowing #lifted }
            fn describe(__twin: &#twin_type, __contents: &mut __rt::Contents) { #described }
        },
    );
    let lowered = definition.each_variant(definition.settled(quote!(self)), twin, |variant| {
        variant.spell(name, |field| definition.convert(field, Direction::Lower))
    });
    let lower = definition.lowering_header().implement(
        quote!(__rt::Lower),
        &twin_type,
        quote!(),
        quote!(type Plain = #plain_type; fn lower(&self) -> #plain_type { #borrowing #lowered }),
    );
    let own_twin = definition.own_twin_type();
    let twin_bounds = definition.twin_header(quote!()).bounds;
    let family = Header::of(&definition.generics).implement(
        quote!(__rt::Family),
        &plain_type,
        twin_bounds,
        quote!(type Twin = #own_twin;),
    );
    // A method that has no twin is found through this, and runs on constants.
    let deref = definition.lowering_header().implement(
        quote!(::core::ops::Deref),
        &twin_type,
        quote!(),
        quote!(type Target = #plain_type; #[track_caller] fn deref(&self) -> &#plain_type { __rt::lowered(self) }),
    );
    // A written impl turns off the automatic one, and this never applies: so the twin is not `Plain`.
    let never = quote!(for<'__a> &'__a (): __rt::Never);
    let auto_trait = quote!(::core::panic::RefUnwindSafe);
    let not_plain = definition.twin_header(quote!()).implement(auto_trait, &own_twin, never, quote!());
    quote!(#lift #lower #family #deref #not_plain)
}

impl Definition {
    /// The header of an impl for the twin that names the plain type.
    pub fn lowering_header(&self) -> Header {
        self.paired_header(|plain, twin| quote!(#twin: __rt::Lower<Plain = #plain>,))
    }

    /// The body of `Lift::describe`: the position of the twin's variant, and then each field.
    fn description(&self) -> TokenStream {
        let arms = self.variants.iter().zip(0_u64..).map(|(variant, position)| {
            let pattern = variant.spell(&self.twin, |field| field.local().into_token_stream());
            let fields = variant.fields.iter().map(|field| {
                let (plain, twin, local) = (&field.ty, self.crossed(self.twin_field(field)), field.local());
                quote!(__rt::Probe::<(#plain, #twin)>::NEW.describe(#local, __contents);)
            });
            quote!(#pattern => { __contents.word(#position); #(#fields)* })
        });
        quote!(match __twin { #(#arms)* _ => ::core::unreachable!("a lifted twin has one variant") })
    }

    /// The statements that tell the recorder of each field which borrows something, before a copy is made.
    pub fn note_borrowing(&self) -> TokenStream {
        let borrows =
            |ty: &&Type| self.generics.lifetimes().any(|it| mentions(ty, &it.lifetime.ident.to_string()));
        let types = self.fields().filter(|field| !field.is_dropped()).map(|field| &field.ty).filter(borrows);
        let twins = types.map(|ty| self.types.twin(ty));
        quote!(#(__rt::note_borrowing::<#twins>();)*)
    }

    /// A field's value on the other side, from [`Field::local`].
    pub fn convert(&self, field: &Field, direction: Direction) -> TokenStream {
        let value = field.local().into_token_stream();
        match direction {
            Direction::Lift if field.is_dropped() => quote!(::core::default::Default::default()),
            Direction::Lower if field.is_dropped() => quote!(__rt::skipped_is_lowered()),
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
                ("Vec" | "VecDeque", [part]) => {
                    let item = item(part);
                    quote!(#value.iter().map(#item).collect())
                }
                ("Option", [part]) if direction == Direction::Lift => {
                    let item = item(part);
                    quote!(__rt::Opt::from(#value.as_ref().map(#item)))
                }
                ("Option", [part]) => {
                    let item = item(part);
                    quote!(__rt::plain_option(#value).map(#item))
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

    fn probe(
        &self,
        plain: &Type,
        twin: impl ToTokens,
        value: TokenStream,
        direction: Direction,
    ) -> TokenStream {
        let twin = self.crossed(twin);
        match direction {
            Direction::Lift => quote!(__rt::Probe::<(#plain, #twin)>::NEW.twin(#value)),
            Direction::Lower => quote!(__rt::Probe::<(#twin, #plain)>::NEW.restore(#value)),
        }
    }
}

/// Whether a type is made of std's numbers, strings and sequences alone. Such a type is a `Field`, and
/// crosses both ways, so nothing about it need be asked of rustc.
pub fn is_simple(ty: &Type) -> bool {
    match (ty, outermost(ty)) {
        (Type::Array(array), _) => is_simple(&array.elem),
        (_, Some((name, parts))) => match &parts[..] {
            [] => ["f64", "bool", "String"].contains(&&*name) || INTEGERS.contains(&&*name),
            [part] => ["Vec", "Option"].contains(&&*name) && is_simple(part),
            _ => false,
        },
        _ => false,
    }
}

fn mentions(ty: &Type, name: &str) -> bool {
    crate::body::names_in(ty.to_token_stream()).iter().any(|found| found == name)
}

/// The name of a type that may be std's, and its type arguments.
fn outermost(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(syn::TypePath { qself: None, path, .. }) = ty else { return None };
    let (first, last) = (path.segments.first()?, path.segments.last()?);
    if path.segments.len() > 1
        && !["std", "core", "alloc", "collections"].iter().any(|root| first.ident == root)
    {
        return None;
    }
    let arguments = match &last.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().collect(),
        _ => Vec::new(),
    };
    let types = arguments.into_iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((last.ident.to_string(), types.collect()))
}
