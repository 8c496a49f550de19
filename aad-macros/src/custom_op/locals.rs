//! The variables that an op's generated functions share. They are hygienic, so the user's code cannot see them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;

pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub struct Local(&'static str);

impl ToTokens for Local {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        local(self.0).to_tokens(tokens);
    }
}

/// The `Definition` that is being filled in.
pub const DEFINITION: Local = Local("op");
/// Reads packed arguments, one after another.
pub const READER: Local = Local("from");
/// The arguments of a block of paths.
pub const LANES: Local = Local("lanes");
pub const RESULT: Local = Local("result");
/// The adjoint of the result.
pub const SEED: Local = Local("seed");
/// Whether the reverse sweep makes a zero seed contribute zero, even through a partial derivative that is not finite.
pub const GUARDED: Local = Local("guarded");
/// Whether the forward sweep has so far shown that the reverse one needs no guards.
pub const IS_CLEAR: Local = Local("is_clear");
