//! Twins of structs and enums, and `#[derive(Inputs)]`.

use proc_macro2::TokenStream;
use syn::{DeriveInput, Error, Result};

/// The items that `#[derive(Inputs)]` adds.
pub fn derive_inputs(item: DeriveInput) -> Result<TokenStream> {
    Err(Error::new(item.ident.span(), "this type cannot be a market"))
}

/// The type itself, followed by its twin.
pub fn differentiable(item: DeriveInput) -> Result<TokenStream> {
    Err(Error::new(item.ident.span(), "this type cannot be differentiable"))
}
