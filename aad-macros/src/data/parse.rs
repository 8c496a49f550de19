//! Reads a struct or an enum into one form, in which a struct is a single variant with no name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Data, DeriveInput, Error, Fields, Generics, Member, Token, Type, Visibility};

use crate::names::twin_type;
use crate::types::Types;

const KINDS: &str = "help: write `#[aad(data)]` for a number that has no Greek and may change between runs, \
                     `#[aad(fixed)]` for a value that stays the same, or `#[aad(skip)]` if the payoff does \
                     not read it";

/// A struct or an enum.
pub struct Definition {
    pub name: Ident,
    pub twin: Ident,
    pub vis: Visibility,
    pub generics: Generics,
    pub types: Types,
    pub variants: Vec<Variant>,
    /// `#[non_exhaustive]`, if it is there.
    pub openness: Option<Attribute>,
    /// The derives that can be seen from here. The type may have others.
    pub derives: Vec<Ident>,
    /// The type of an enum's discriminants, if a `#[repr(..)]` names one.
    pub integer: Option<Ident>,
    pub is_market: bool,
    /// False if a `#[differentiable]` that has yet to expand will make the twin.
    pub needs_twin: bool,
}

pub struct Variant {
    pub name: Option<Ident>,
    pub discriminant: Option<syn::Expr>,
    pub style: Style,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Named,
    Tuple,
    Unit,
}

pub struct Field {
    pub vis: Visibility,
    pub member: Member,
    pub ty: Type,
    pub kind: Kind,
    position: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// An input or a piece of shape, as its type decides.
    Unmarked,
    Data,
    Fixed,
    Skipped,
    /// Already reported. It is left out of every walk, so that it raises no second error.
    Mistaken,
}

impl Definition {
    /// The definition, and the mistakes in it that still leave something to expand.
    pub fn parse(item: DeriveInput) -> syn::Result<(Self, Vec<Error>)> {
        let DeriveInput { attrs, vis, ident: name, generics, data } = item;
        let variants: Vec<_> = match data {
            Data::Struct(data) => vec![(None, None, Vec::new(), data.fields)],
            Data::Enum(data) if !data.variants.is_empty() => data
                .variants
                .into_iter()
                .map(|it| (Some(it.ident), it.discriminant, it.attrs, it.fields))
                .collect(),
            _ => return Err(Error::new(name.span(), "this must be a struct, or an enum that has a variant")),
        };
        let mut definition = Self {
            twin: twin_type(&name),
            types: Types::default().with(&generics),
            variants: Vec::new(),
            openness: attrs.iter().find(|attr| is_named(attr, "non_exhaustive")).cloned(),
            derives: derives(&attrs),
            integer: representation(&attrs),
            is_market: true,
            needs_twin: !attrs.iter().any(|attr| is_named(attr, "differentiable")),
            name,
            vis,
            generics,
        };
        let mut mistakes: Vec<_> = helpers(&attrs).filter_map(|attr| definition.read(attr).err()).collect();
        for (name, discriminant, attrs, fields) in variants {
            mistakes.extend(helpers(&attrs).map(misplaced));
            let variant = definition.variant(name, fields, &mut mistakes);
            definition
                .variants
                .push(Variant { discriminant: discriminant.map(|(_, value)| value), ..variant });
        }
        // With both macros on the type, the derive reports the mistakes and the attribute would repeat them.
        if !definition.needs_twin {
            mistakes.retain(|mistake| mistake.to_string().starts_with("a market"));
        }
        Ok((definition, mistakes))
    }

    fn read(&mut self, attr: &Attribute) -> syn::Result<()> {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("__twin_only") {
                self.is_market = false;
            } else if meta.path.is_ident("__derives") {
                let list;
                syn::parenthesized!(list in meta.input);
                self.derives.extend(Punctuated::<Ident, Token![,]>::parse_terminated(&list)?);
            } else {
                return Err(misplaced(attr));
            }
            Ok(())
        })
    }

    fn variant(&self, name: Option<Ident>, fields: Fields, mistakes: &mut Vec<Error>) -> Variant {
        let style = match fields {
            Fields::Named(_) => Style::Named,
            Fields::Unnamed(_) => Style::Tuple,
            Fields::Unit => Style::Unit,
        };
        let fields = fields.into_iter().enumerate().map(|(position, field)| {
            let kind = self.kind(&field).unwrap_or_else(|mistake| {
                mistakes.push(mistake);
                Kind::Mistaken
            });
            let mut ty = field.ty;
            SpellSelf(syn::parse2(self.plain_type()).expect("it is a type")).visit_type_mut(&mut ty);
            let member = field.ident.map_or_else(|| position.into(), Member::Named);
            Field { vis: field.vis, member, ty, kind, position }
        });
        Variant { name, discriminant: None, style, fields: fields.collect() }
    }

    fn kind(&self, field: &syn::Field) -> syn::Result<Kind> {
        let mut kind = Kind::Unmarked;
        for attr in helpers(&field.attrs) {
            attr.parse_nested_meta(|meta| {
                let known = [("data", Kind::Data), ("fixed", Kind::Fixed), ("skip", Kind::Skipped)];
                let Some((_, marked)) = known.into_iter().find(|(name, _)| meta.path.is_ident(name)) else {
                    return Err(meta.error(format!("this is not a kind of field\n{KINDS}")));
                };
                if std::mem::replace(&mut kind, marked) != Kind::Unmarked {
                    return Err(meta.error(format!("a field is of one kind only\n{KINDS}")));
                }
                Ok(())
            })?;
        }
        let mut objects = TraitObjects(None);
        objects.visit_type(&field.ty);
        match objects.0 {
            Some(object) if self.is_market && matches!(kind, Kind::Unmarked | Kind::Data) => {
                Err(self.trait_object(object))
            }
            _ => Ok(kind),
        }
    }

    fn trait_object(&self, object: &syn::TypeTraitObject) -> Error {
        let name = &self.name;
        let bound = object.bounds.iter().find_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => bound.path.segments.last(),
            _ => None,
        });
        let bound = bound.map_or_else(|| "Trait".to_owned(), |segment| segment.ident.to_string());
        let message = format!(
            "a market cannot hold `dyn {bound}`, because the inputs behind it cannot be seen\n\
             help: list the choices in an enum: `#[derive(Inputs)] enum Any{bound} {{ A(A), B(B) }}`\n\
             help: or make the type generic: `{name}<T>`, with `T` in place of the pointer"
        );
        Error::new_spanned(object, message)
    }

    /// The type with its own parameters.
    pub fn plain_type(&self) -> TokenStream {
        let (name, (_, arguments, _)) = (&self.name, self.generics.split_for_impl());
        quote!(#name #arguments)
    }

    pub fn is_enum(&self) -> bool {
        self.variants[0].name.is_some()
    }

    /// Whether its variant may differ between paths. That takes a twin which borrows nothing.
    pub fn can_mix(&self) -> bool {
        self.is_enum() && self.generics.params.is_empty()
    }

    /// Whether it is an enum like `enum Side { Call, Put }`.
    pub fn is_choice(&self) -> bool {
        self.can_mix() && self.variants.iter().all(|variant| variant.style == Style::Unit)
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// A `match` on a reference to a value of the type `owner`, with each field bound to [`Field::local`].
    pub fn each_variant(
        &self,
        value: TokenStream,
        owner: &Ident,
        arm: impl Fn(&Variant) -> TokenStream,
    ) -> TokenStream {
        let arms = self.variants.iter().map(|variant| {
            let (pattern, body) =
                (variant.spell(owner, |field| field.local().into_token_stream()), arm(variant));
            quote!(#pattern => { #body })
        });
        let rest = (self.can_mix() && *owner == self.twin)
            .then(|| quote!(_ => ::core::unreachable!("a settled enum has one variant"),));
        quote!(match #value { #(#arms)* #rest })
    }

    /// A twin that has one variant, from a reference to one that may have several.
    pub fn settled(&self, value: TokenStream) -> TokenStream {
        if self.can_mix() { quote!(__rt::settled(#value)) } else { value }
    }
}

impl Variant {
    /// A literal or a pattern of this variant of the type `owner`.
    pub fn spell(&self, owner: &Ident, value: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let (path, members) = (self.path(owner), self.fields.iter().map(|field| &field.member));
        let values = self.fields.iter().map(value);
        quote!(#path { #(#members: #values),* })
    }

    pub fn path(&self, owner: &Ident) -> TokenStream {
        let name = self.name.iter();
        quote!(#owner #(::#name)*)
    }
}

impl Field {
    /// The variable that a pattern binds it to.
    pub fn local(&self) -> Ident {
        format_ident!("__field{}", self.position, span = Span::call_site())
    }

    /// Its part in the name of an input.
    pub fn label(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => self.position.to_string(),
        }
    }

    /// Whether the twin lacks it.
    pub fn is_dropped(&self) -> bool {
        matches!(self.kind, Kind::Skipped | Kind::Mistaken)
    }

    /// Whether its type must be a `Field`.
    pub fn is_walked(&self) -> bool {
        matches!(self.kind, Kind::Unmarked | Kind::Data)
    }
}

/// The last part of each derive's path.
pub fn derives(attrs: &[Attribute]) -> Vec<Ident> {
    let lists = attrs.iter().filter(|attr| is_named(attr, "derive"));
    let paths =
        lists.flat_map(|list| list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated));
    paths.flatten().filter_map(|path| Some(path.segments.last()?.ident.clone())).collect()
}

fn is_named(attr: &Attribute, name: &str) -> bool {
    attr.path().segments.last().is_some_and(|last| last.ident == name)
}

fn helpers(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("aad"))
}

fn misplaced(attr: &Attribute) -> Error {
    Error::new_spanned(
        attr,
        "`#[aad(..)]` has no meaning here\nhelp: put it on each field that it is meant for",
    )
}

/// Writes `Self` out, since field types are copied into other types.
struct SpellSelf(Type);

impl VisitMut for SpellSelf {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if path.qself.is_none() && path.path.is_ident("Self") => *ty = self.0.clone(),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

struct TraitObjects<'a>(Option<&'a syn::TypeTraitObject>);

impl<'a> Visit<'a> for TraitObjects<'a> {
    fn visit_type_trait_object(&mut self, object: &'a syn::TypeTraitObject) {
        self.0.get_or_insert(object);
    }

    fn visit_path_segment(&mut self, segment: &'a syn::PathSegment) {
        if segment.ident != "PhantomData" {
            visit::visit_path_segment(self, segment);
        }
    }
}

/// The integer type that a `#[repr(..)]` names.
fn representation(attrs: &[Attribute]) -> Option<Ident> {
    let lists = attrs.iter().filter(|attr| is_named(attr, "repr"));
    let mut names = lists.flat_map(|attr| crate::body::names_in(quote!(#attr)));
    names.find(|name| crate::types::INTEGERS.iter().any(|integer| name == integer))
}
