//! Wraps the functions that an op's generated code calls: the op itself, its rules, and the functions in its body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Path, Type};

use super::locals::{READER, local};
use super::op::{Op, as_argument, owned_type};
use crate::syntax::is_scalar_name;
use crate::twin::TypeMap;

/// Evaluates `code` where `__Callee` is the type that stands beside an annotated function, or else `fallback`.
pub fn with_callee(path: &Path, fallback: &TokenStream, code: &TokenStream) -> TokenStream {
    quote!({ use #fallback as __Callee; { use #path as __Callee; #code } })
}

/// Whether `use` can import the path, which it cannot for `Type::function` or with generic arguments.
pub fn is_importable(path: &Path) -> bool {
    let is_plain = |segment: &syn::PathSegment| {
        let name = segment.ident.to_string();
        segment.arguments.is_none()
            && !name.starts_with(char::is_uppercase)
            && !is_scalar_name(&segment.ident)
    };
    path.segments.iter().all(is_plain)
}

/// The user's function, as a pointer of the type that it must have. A mismatch is then an error at its name.
pub fn typed(
    function: &Path,
    parameters: impl Iterator<Item = impl ToTokens>,
    result: &impl ToTokens,
) -> TokenStream {
    let pointer = local("rule");
    quote!(({ let #pointer: fn(#(#parameters),*) -> #result = #function; #pointer }))
}

/// Reads the next packed argument, as a parameter of this type takes it.
pub fn read_argument(ty: &Type) -> TokenStream {
    let owned = owned_type(ty);
    as_argument(ty, quote!(#READER.read::<#owned>()))
}

/// A closure that unpacks arguments of these types, calls the function and packs its result.
pub fn erased<'a>(function: impl ToTokens, types: impl Iterator<Item = &'a Type>) -> TokenStream {
    let to = local("to");
    let args = types.map(read_argument);
    quote!(|#READER, #to| #to.push(&#function(#(#args),*)))
}

/// Like [`erased`], for a function that takes the twins of the types.
pub fn erased_twin<'a>(op: &Op, function: TokenStream, types: impl Iterator<Item = &'a Type>) -> TokenStream {
    let mapping = TypeMap::default().with(&op.function.sig.generics);
    let twins: Vec<Type> = types.map(|ty| mapping.twin(ty)).collect();
    erased(function, twins.iter())
}
