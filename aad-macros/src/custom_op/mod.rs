//! `#[custom_op]`: the function as written, its twin, its entry in the registry, and its adjoint.
//!
//! `options` and `op` parse the declaration, and `validate` checks it. Then `twin`, `definition` and `adjoint` expand
//! one part each. An *instance* is the op for one choice of its type parameter.

mod adjoint;
mod callees;
mod checks;
mod definition;
mod locals;
mod op;
mod options;
mod rules;
mod twin;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Result;

use self::op::Op;
use crate::syntax::without_helper_attributes;

/// The function itself, followed by everything that is made from it.
pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut op = Op::parse(options, item)?;
    validate::signature(&op)?;
    validate::options(&op)?;
    op.function.block.stmts.splice(..0, checks::assertions(&op.function.sig.ident, &op.interface));
    op.add_bound();
    let plain = without_helper_attributes(&op.function);
    let twin = twin::expand(&op)?;
    let definition = definition::expand(&op)?;
    let adjoint = (!op.options.has_own_adjoint).then(|| adjoint::expand(&op));
    Ok(quote!(#plain #twin #definition #adjoint))
}
