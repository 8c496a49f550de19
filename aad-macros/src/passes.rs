//! Expands an attribute in passes, so that every item of a crate is noted before any is rewritten.
//!
//! A pass ends by putting the same attribute on the item again, under a name that it has just imported. rustc resolves
//! new imports only when it has run out of macros to expand, so all items finish one pass before any starts the next.
//! It takes the waiting items in reverse, so a pass that does nothing puts them, and their errors, back in order.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Item, LitInt, Token};

use crate::names::AAD;
use crate::{known_items, own_macros};

syn::custom_keyword!(__expansion);
syn::custom_keyword!(__noted_as);
syn::custom_keyword!(__is_due);

/// The options of an attribute after its first pass.
struct Noted {
    /// The code that one of the user's macros has given for a call in the item.
    expansion: Option<TokenStream>,
    /// Whether this is the pass that rewrites the item.
    is_due: bool,
    position: usize,
    /// The user's own options.
    options: TokenStream,
}

impl Parse for Noted {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let expansion = input.parse::<Option<__expansion>>()?.map(|_| input.parse::<Group>()).transpose()?;
        let is_due = input.parse::<Option<__is_due>>()?.is_some();
        input.parse::<__noted_as>()?;
        let position = input.parse::<LitInt>()?.base10_parse()?;
        input.parse::<Token![;]>()?;
        Ok(Self {
            expansion: expansion.map(|group| group.stream()),
            is_due,
            position,
            options: input.parse()?,
        })
    }
}

/// Runs whichever pass is next for the attribute with this name. `expand` takes the user's options and item.
pub fn run(
    attribute: &str,
    options: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    let name = Ident::new(attribute, Span::call_site());
    let again =
        |alias: Ident, options: TokenStream| quote!(use #AAD::#name as #alias; #[#alias(#options)] #item);
    match syn::parse2(options.clone()) {
        Ok(Noted { is_due: true, expansion, position, options }) => {
            let item = expansion.map_or(item.clone(), |expansion| own_macros::fill_hole(item, &expansion));
            known_items::enter(position);
            own_macros::expand_first_call(&name, &quote!(__is_due __noted_as #position; #options), &item)
                .unwrap_or_else(|| expand(options, item))
        }
        Ok(Noted { position, .. }) => {
            again(format_ident!("__{attribute}_{position}"), quote!(__is_due #options))
        }
        Err(_) => match syn::parse2(item.clone()).ok().filter(has_code) {
            Some(parsed) => {
                let position = known_items::note(&parsed);
                again(format_ident!("__noted_{position}"), quote!(__noted_as #position; #options))
            }
            None => expand(options, item),
        },
    }
}

/// Whether the item has code to rewrite. A lone method is a mistake, and no import can stand beside it.
fn has_code(item: &Item) -> bool {
    match item {
        Item::Fn(function) => function.sig.receiver().is_none(),
        other => matches!(other, Item::Impl(_) | Item::Trait(_)),
    }
}
