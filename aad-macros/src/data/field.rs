//! The walks over a market's fields.
//!
//! Invariant: each walk meets the fields in the order of their declaration.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::convert::{Direction, is_simple};
use super::generics::{Header, mentions};
use super::mirror;
use super::parse::{Definition, Field, Kind, Variant};

/// `Field` and `Inputs`, with the mirror.
pub fn impls(definition: &Definition) -> TokenStream {
    let Definition { name, twin, .. } = definition;
    let (header, mirror) = (header(definition), format_ident!("{}Greeks", name));
    // The mirror must not hide a type that a field names.
    let is_taken = definition.fields().any(|field| mentions(field.ty.to_token_stream(), &mirror));
    let mirror = if is_taken { format_ident!("__{}", mirror) } else { mirror };
    let checked = |field: &Field| checked(definition, field);
    let walk = |arm: &dyn Fn(&Variant) -> TokenStream| definition.each_variant(quote!(self), name, arm);

    let mut visit = walk(&|variant| visit(definition, variant));
    let set = walk(&|variant| {
        let inputs = variant.fields.iter().filter(|field| field.kind == Kind::Unmarked);
        let (types, locals): (Vec<_>, Vec<_>) = inputs.map(|field| (checked(field), field.local())).unzip();
        quote!(#(<#types as __rt::Field>::set(#locals, __values);)*)
    });
    let greeks = walk(&|variant| {
        variant.spell(&mirror, |field| match (field.kind, checked(field), field.local()) {
            (Kind::Unmarked, ty, local) => quote!(<#ty as __rt::Field>::greeks(#local, __estimates)),
            _ => quote!(::core::default::Default::default()),
        })
    });
    let mut traced = walk(&|variant| {
        variant.spell(twin, |field| match (field.kind, checked(field), field.local()) {
            (Kind::Unmarked, ty, local) => quote!(<#ty as __rt::Field>::traced(#local, __source)),
            (Kind::Data, ty, local) => quote!(__source.data::<#ty>(#local)),
            _ => definition.convert(field, Direction::Lift),
        })
    });
    if definition.is_choice() {
        let variants: Vec<_> = definition.variants.iter().map(|variant| &variant.name).collect();
        let (positions, labels) = (0..variants.len(), variants.iter().map(|it| quote!(#it).to_string()));
        let position = quote!(match self { #(#name::#variants => #positions,)* });
        visit = quote!(__visitor.choice(#position, &[#(#labels),*]));
        traced = quote!(__source.choice(#position, &[#(#twin::#variants),*]));
    }

    let (plain_type, twin_type, arguments) =
        (definition.plain_type(), definition.twin_type(), header.arguments());
    let body = walks(quote!(#mirror #arguments), twin_type, [visit, set, greeks, traced]);
    let field = header.implement(quote!(__rt::Field), &plain_type, quote!(), body);
    let inputs = header.implement(quote!(__rt::Inputs), &plain_type, quote!(), quote!());
    let mirror = mirror::declaration(definition, &mirror, &header, checked);
    let (checks, twin_inputs) = (checks(definition), twin_inputs(definition));
    quote!(#checks #mirror #field #inputs #twin_inputs)
}

fn walks(
    mirror: TokenStream,
    twin: TokenStream,
    [visit, set, greeks, traced]: [TokenStream; 4],
) -> TokenStream {
    quote! {
        type Greeks = #mirror;
        type Traced = #twin;

        fn visit<__V: __rt::Visitor>(&self, __visitor: &mut __V) { #visit }

        fn set(&mut self, __values: &mut __rt::Cursor<'_, f64>) { #set }

        fn greeks(&self, __estimates: &mut __rt::Cursor<'_, __rt::Greeks<f64>>) -> #mirror { #greeks }

        fn traced(&self, __source: &mut __rt::Source) -> #twin { #traced }
    }
}

fn visit(definition: &Definition, variant: &Variant) -> TokenStream {
    let name = variant.name.iter().map(ToString::to_string);
    let fields = variant.fields.iter().filter_map(|field| {
        let method = match field.kind {
            Kind::Unmarked => quote!(part),
            Kind::Data => quote!(data),
            Kind::Fixed => quote!(fixed),
            Kind::Skipped | Kind::Mistaken => return None,
        };
        let (ty, label, local) = (checked(definition, field), field.label(), field.local());
        Some(quote!(__visitor.#method(__rt::Step::Field(#label), #local as &#ty);))
    });
    quote!(#(__visitor.variant(#name);)* #(#fields)*)
}

fn header(definition: &Definition) -> Header {
    let is_in = |ty: &TokenStream, test: &dyn Fn(&Field) -> bool| {
        let name = ty.to_string();
        definition.fields().any(|field| test(field) && mentions(field.ty.to_token_stream(), &name))
    };
    let is_shared = |field: &Field| ["Arc", "Rc"].iter().any(|it| mentions(field.ty.to_token_stream(), it));
    let mut header = definition.paired_header(|plain, twin| {
        let lift =
            is_in(&plain, &|field| field.kind == Kind::Fixed).then(|| quote!(+ __rt::Lift<Twin = #twin>));
        // Setting the inputs behind a shared pointer copies them first.
        let clone = is_in(&plain, &is_shared).then(|| quote!(+ ::core::clone::Clone));
        quote!(#plain: __rt::Field<Traced = #twin> #lift #clone,)
    });
    let fixed = definition.fields().filter(|field| field.kind == Kind::Fixed).map(|field| &field.ty);
    let fixed = fixed.filter(|ty| definition.types.is_generic(ty.to_token_stream()));
    header.bounds.extend(quote!(#(#fixed: __rt::Fixed,)*));
    header
}

/// Whether a field's type may be one that a market cannot hold, and can be named outside the impl.
fn needs_check(definition: &Definition, field: &Field) -> bool {
    let borrows = definition.generics.lifetimes().next().is_some();
    !(field.is_dropped()
        || borrows
        || is_simple(&field.ty)
        || definition.types.is_generic(field.ty.to_token_stream()))
}

/// A constant that fails to compile once for each field that is of no kind.
fn checks(definition: &Definition) -> TokenStream {
    let checks = definition.fields().filter(|field| needs_check(definition, field)).map(|field| {
        let (ty, rt) = (&field.ty, quote!(__rt));
        let check = if field.is_walked() { format_ident!("is_field") } else { format_ident!("is_fixed") };
        quote_spanned!(ty.span()=> #rt::#check::<#ty>();)
    });
    quote!(const __CHECKED: usize = { #(#checks)* 0 };)
}

/// A field's type. If [`checks`] failed it is an error already, about which rustc says no more.
fn checked(definition: &Definition, field: &Field) -> TokenStream {
    let ty = &field.ty;
    if needs_check(definition, field) {
        quote!(<__rt::Gate<__CHECKED> as __rt::Through<#ty>>::Same)
    } else {
        ty.to_token_stream()
    }
}

/// A twin must meet the bounds of generic code, as in `trait Model: Inputs`, though nothing can walk it.
fn twin_inputs(definition: &Definition) -> TokenStream {
    let (header, twin) = (definition.twin_header(quote!()), definition.own_twin_type());
    let body =
        walks(quote!(__rt::NoGreek), quote!(()), std::array::from_fn(|_| quote!(__rt::twin_is_walked())));
    let field = header.implement(quote!(__rt::Field), &twin, quote!(), body);
    let inputs = header.implement(quote!(__rt::Inputs), &twin, quote!(), quote!());
    quote!(#field #inputs)
}
