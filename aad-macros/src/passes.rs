//! Expands an attribute in two passes, so that every item of a crate is noted before any is rewritten.
//!
//! The first pass notes the item, and puts the same attribute on it again under a name that it has just imported.
//! rustc resolves new imports only when it has run out of macros to expand, so each first pass precedes the second ones.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Item, LitInt, Token};

use crate::names::AAD;
use crate::{known_items, own_macros};

syn::custom_keyword!(__expansion);
syn::custom_keyword!(__noted_as);

/// The options of an attribute in its second pass.
struct SecondPass {
    /// The code that one of the user's macros has given for a call in the item.
    expansion: Option<TokenStream>,
    position: usize,
    /// The user's own options.
    options: TokenStream,
}

impl Parse for SecondPass {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let expansion = input.parse::<Option<__expansion>>()?.map(|_| input.parse::<Group>()).transpose()?;
        input.parse::<__noted_as>()?;
        let position = input.parse::<LitInt>()?.base10_parse()?;
        input.parse::<Token![;]>()?;
        Ok(Self { expansion: expansion.map(|group| group.stream()), position, options: input.parse()? })
    }
}

/// Runs whichever pass is due for the attribute with this name. `expand` takes the user's options and item.
pub fn run(
    attribute: &str,
    options: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    let attribute = Ident::new(attribute, Span::call_site());
    if let Ok(SecondPass { expansion, position, options }) = syn::parse2(options.clone()) {
        let item = expansion.map_or(item.clone(), |expansion| own_macros::fill_hole(item, &expansion));
        known_items::enter(position);
        return own_macros::expand_first_call(&attribute, &quote!(__noted_as #position; #options), &item)
            .unwrap_or_else(|| expand(options, item));
    }
    let Some(parsed) = syn::parse2(item.clone()).ok().filter(has_code) else { return expand(options, item) };
    let position = known_items::note(&parsed);
    let alias = format_ident!("__{attribute}_{position}");
    quote! {
        use #AAD::#attribute as #alias;
        #[#alias(__noted_as #position; #options)]
        #item
    }
}

/// Whether the item has code to rewrite. A lone method is a mistake, and no import can stand beside it.
fn has_code(item: &Item) -> bool {
    match item {
        Item::Fn(function) => function.sig.receiver().is_none(),
        other => matches!(other, Item::Impl(_) | Item::Trait(_)),
    }
}
