//! `#[custom_op]`.

use proc_macro2::TokenStream;
use syn::{Error, Result};

/// The function itself, followed by its twin and its adjoint.
pub fn expand(_options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    Err(Error::new_spanned(item, "this function cannot be an op"))
}
