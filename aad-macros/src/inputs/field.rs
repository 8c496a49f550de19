//! The walks over a market's fields.
//!
//! Invariant: each walk meets the fields in the order of their declaration.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::convert::{Direction, is_simple};
use super::generics::ImplHeader;
use super::greeks;
use super::parse::{DataType, Field, FieldKind, Variant};
use crate::syntax::mentions;

/// `Field` and `Inputs`, with the type that holds the market's Greeks.
pub fn impls(data: &DataType) -> TokenStream {
    let DataType { name, twin, .. } = data;
    let header = header(data);
    let greeks_type = format_ident!("{}Greeks", name);
    // That type must not hide a type that a field names.
    let is_taken = data.fields().any(|field| mentions(&field.ty, &greeks_type));
    let greeks_type = if is_taken { format_ident!("__{}", greeks_type) } else { greeks_type };
    let gated_type = |field: &Field| gated_type(data, field);
    let walk = |arm: &dyn Fn(&Variant) -> TokenStream| data.match_variants(quote!(self), name, arm);

    let mut visit = walk(&|variant| visit(data, variant));
    let set = walk(&|variant| {
        let inputs = variant.fields.iter().filter(|field| field.kind == FieldKind::Unmarked);
        let (types, locals): (Vec<_>, Vec<_>) =
            inputs.map(|field| (gated_type(field), field.local())).unzip();
        quote!(#(<#types as __rt::Field>::set(#locals, __values);)*)
    });
    let greeks = walk(&|variant| {
        variant.with_fields(&greeks_type, |field| match (field.kind, gated_type(field), field.local()) {
            (FieldKind::Unmarked, ty, local) => quote!(<#ty as __rt::Field>::greeks(#local, __estimates)),
            _ => quote!(::core::default::Default::default()),
        })
    });
    let mut traced = walk(&|variant| {
        variant.with_fields(twin, |field| match (field.kind, gated_type(field), field.local()) {
            (FieldKind::Unmarked, ty, local) => quote!(<#ty as __rt::Field>::traced(#local, __source)),
            (FieldKind::Data, ty, local) => quote!(__source.data::<#ty>(#local)),
            _ => data.convert(field, Direction::Lift),
        })
    });
    if data.is_unit_enum() {
        let variants: Vec<_> = data.variants.iter().map(|variant| &variant.name).collect();
        let (positions, labels) = (0..variants.len(), variants.iter().map(|it| quote!(#it).to_string()));
        let position = quote!(match self { #(#name::#variants => #positions,)* });
        visit = quote!(__visitor.choice(#position, &[#(#labels),*]));
        traced = quote!(__source.choice(#position, &[#(#twin::#variants),*]));
    }

    let arguments = &header.arguments;
    let associated = [quote!(#greeks_type #arguments), data.twin_type()];
    let impls = implement(&header, data.plain_type(), associated, [visit, set, greeks, traced]);
    // A twin must meet the bounds of generic code, as in `trait Model: Inputs`, though nothing can walk it.
    let refusals = std::array::from_fn(|_| quote!(__rt::twin_is_walked()));
    let twin_header = data.twin_header(quote!());
    let twin_impls =
        implement(&twin_header, data.own_twin_type(), [quote!(__rt::NoGreek), quote!(Self)], refusals);
    let declaration = greeks::declaration(data, &greeks_type, &header, gated_type);
    let checks = checks(data);
    quote!(#checks #declaration #impls #twin_impls)
}

/// The impls of `Field` and `Inputs` for `ty`, from the two associated types and the bodies of the four walks.
fn implement(
    header: &ImplHeader,
    ty: TokenStream,
    [greeks_type, twin]: [TokenStream; 2],
    [visit, set, greeks, traced]: [TokenStream; 4],
) -> TokenStream {
    let members = quote! {
        type Greeks = #greeks_type;
        type Traced = #twin;

        fn visit<__V: __rt::Visitor>(&self, __visitor: &mut __V) { #visit }

        fn set(&mut self, __values: &mut __rt::Cursor<'_, f64>) { #set }

        fn greeks(&self, __estimates: &mut __rt::Cursor<'_, __rt::Greeks<f64>>) -> #greeks_type { #greeks }

        fn traced(&self, __source: &mut __rt::Source) -> #twin { #traced }

        fn clone_if_able(&self) -> ::core::option::Option<::std::boxed::Box<Self>> {
            __rt::Probe::of(self).clone_if_able(self)
        }
    };
    let field = header.implement(quote!(__rt::Field), &ty, members);
    let inputs = header.implement(quote!(__rt::Inputs), &ty, quote!());
    quote!(#field #inputs)
}

fn visit(data: &DataType, variant: &Variant) -> TokenStream {
    let name = variant.name.iter().map(ToString::to_string);
    let fields = variant.fields.iter().filter_map(|field| {
        let method = match field.kind {
            FieldKind::Unmarked => quote!(part),
            FieldKind::Data => quote!(data),
            FieldKind::Fixed => quote!(fixed),
            FieldKind::Skipped | FieldKind::Mistaken => return None,
        };
        let ty = gated_type(data, field);
        let label = field.label();
        let local = field.local();
        Some(quote!(__visitor.#method(__rt::Step::Field(#label), #local as &#ty);))
    });
    quote!(#(__visitor.variant(#name);)* #(#fields)*)
}

fn header(data: &DataType) -> ImplHeader {
    let is_in = |ty: &TokenStream, test: &dyn Fn(&Field) -> bool| {
        let name = ty.to_string();
        data.fields().any(|field| test(field) && mentions(&field.ty, &name))
    };
    let is_shared = |field: &Field| ["Arc", "Rc"].iter().any(|it| mentions(&field.ty, it));
    let mut header = data.paired_header(|plain, twin| {
        let lift = is_in(&plain, &|field| field.kind == FieldKind::Fixed)
            .then(|| quote!(+ __rt::Lift<Twin = #twin>));
        // Setting the inputs behind a shared pointer copies them first.
        let clone = is_in(&plain, &is_shared).then(|| quote!(+ ::core::clone::Clone));
        quote!(#plain: __rt::Field<Traced = #twin> #lift #clone,)
    });
    let fixed = data.fields().filter(|field| field.kind == FieldKind::Fixed).map(|field| &field.ty);
    let fixed = fixed.filter(|ty| data.types.is_generic(ty));
    header.bounds.extend(quote!(#(#fixed: __rt::Fixed,)*));
    header
}

/// Whether a field's type may be one that a market cannot hold, and can be named outside the impl.
fn needs_check(data: &DataType, field: &Field) -> bool {
    let borrows = data.generics.lifetimes().next().is_some();
    !(field.kind.is_dropped() || borrows || is_simple(&field.ty) || data.types.is_generic(&field.ty))
}

/// A constant that fails to compile once for each field that is of no kind.
fn checks(data: &DataType) -> TokenStream {
    let checks = data.fields().filter(|field| needs_check(data, field)).map(|field| {
        let ty = &field.ty;
        let rt = quote!(__rt);
        let check =
            if field.kind.is_walked() { format_ident!("is_field") } else { format_ident!("is_fixed") };
        quote_spanned!(ty.span()=> #rt::#check::<#ty>();)
    });
    quote!(const __CHECKED: usize = { #(#checks)* 0 };)
}

/// A field's type. If [`checks`] failed it is an error already, about which rustc says no more.
fn gated_type(data: &DataType, field: &Field) -> TokenStream {
    let ty = &field.ty;
    if needs_check(data, field) {
        quote!(<__rt::Gate<__CHECKED> as __rt::Through<#ty>>::Same)
    } else {
        ty.to_token_stream()
    }
}
