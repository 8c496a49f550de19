//! Rewrites a function's body so that it records itself.
//!
//! Every arm, iteration and function runs in a frame and in a labelled block. An exit takes the live paths out
//! of its target's frame, then breaks out of the innermost block only, since other paths go on.
//!
//! Invariant: each rewritten expression is an atom, so it needs no thought about precedence.
//! Invariant: generated tokens carry the user's spans, which is how a node learns its line. So a generated
//! variable is made once, with a name of its own, and its `Ident` is reused: spans from a `macro_rules!`
//! would otherwise hide it from its uses.

mod assign;
mod branches;
mod calls;
mod expressions;
mod forms;
mod loops;
mod macros;
mod method_names;
mod methods;
mod options;
mod patterns;
mod places;
mod scopes;
mod statements;
mod syntax;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Error, FnArg, Pat, Signature, Type, parse_quote};

use self::scopes::{Kind, Scope, Variable};
use crate::gate::{Gated, receiver_type, through};
use crate::names::private;
use crate::types::Types;

pub use self::method_names::keeps_its_name;
pub use self::syntax::{bare, names_in};

/// `quote_spanned!`, with the path of the library's plumbing bound to a name.
macro_rules! code {
    ($span:expr, $rt:ident => $($tokens:tt)*) => {{
        let span: proc_macro2::Span = $span;
        let $rt = $crate::names::private(span);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}

pub(crate) use code;

/// The state of one function's rewriting.
struct Body {
    types: Types,
    scopes: Vec<Scope>,
    variables: Vec<Variable>,
    /// How often each name is still to be met.
    mentions: HashMap<String, usize>,
    /// The traits through which methods reach plain code, by name and number of arguments.
    fallbacks: BTreeMap<(String, usize), TokenStream>,
    names_made: usize,
    errors: Option<Error>,
}

/// The twin's body. `signature` has the twins' types already, and its parameters are renamed here.
pub fn translate(
    types: &Types,
    signature: &mut Signature,
    block: &Block,
    gate: Option<&Gated>,
) -> TokenStream {
    let block = gate.map_or(block, |gate| &gate.block);
    let mut body = Body {
        types: types.clone(),
        scopes: Vec::new(),
        variables: Vec::new(),
        mentions: syntax::mentions(block),
        fallbacks: BTreeMap::new(),
        names_made: 0,
        errors: None,
    };
    body.open(Kind::Function, signature.ident.span());
    let declared = signature.inputs.iter_mut().map(|input| body.parameter(input, gate.is_some())).collect();
    let value = body.block(block);
    let is_unit = matches!(signature.output, syn::ReturnType::Default);
    let code = body.close_function(declared, value, is_unit);
    let (rt, fallbacks) = (private(Span::call_site()), body.fallbacks.values());
    let constant = gate.map_or(
        quote!(
            const __CHECKED: usize = 0;
        ),
        |gate| gate.constant.clone(),
    );
    // `__plain` is in sight only where a name is misspelt.
    let unit = through(quote!(()));
    let (real, int) = (through(quote!(#rt::Real)), through(quote!(#rt::Int<T>)));
    let code = quote!({
        use #rt::methods::*;
        #constant
        const __plain: #unit = ();
        type __Real = #real;
        type __Int<T> = #int;
        #(#fallbacks)*
        #code
    });
    // The twin is still declared, so that its callers raise no further errors.
    let errors = body.errors.map(Error::into_compile_error);
    errors.map_or(code, |errors| quote!({ #errors ::core::unreachable!() }))
}

/// A parameter's value, taken in the way that works around rust-lang/rust#155241.
fn unshared(argument: &impl ToTokens) -> TokenStream {
    let rt = private(Span::call_site());
    quote!(#rt::functions::unshared(#argument))
}

impl Body {
    /// Rewrites a parameter, and gives the statements that declare its variables.
    fn parameter(&mut self, input: &mut FnArg, is_gated: bool) -> TokenStream {
        let (pattern, ty, argument): (Pat, Type, _) = match input {
            FnArg::Receiver(receiver) if !is_gated => return self.declare_receiver(receiver),
            FnArg::Receiver(receiver) => {
                let (mutability, name) =
                    (receiver.mutability, Ident::new("__self", receiver.self_token.span));
                (
                    parse_quote!(#mutability #name),
                    receiver_type(&receiver.kind),
                    receiver.self_token.to_token_stream(),
                )
            }
            FnArg::Typed(typed) => {
                let argument = self.fresh("argument", typed.colon_token.span).into_token_stream();
                (
                    std::mem::replace(&mut typed.pat, Pat::Verbatim(argument.clone())),
                    (*typed.ty).clone(),
                    argument,
                )
            }
        };
        let (twin, declared) = (self.irrefutable(&pattern), self.declare_typed(&pattern, Some(&ty)));
        let ty = is_gated.then(|| through(&ty)).into_iter();
        let value = unshared(&argument);
        quote!(let #twin #(: #ty)* = #value; #declared)
    }

    /// A variable that no other has the name of.
    fn fresh(&mut self, role: &str, span: Span) -> Ident {
        self.names_made += 1;
        Ident::new(&format!("__{role}{}", self.names_made), span)
    }

    /// Notes an error and goes on, so that one build reports them all.
    fn refuse(&mut self, span: Span, cause: impl Display, help: &str) -> TokenStream {
        self.report(Error::new(span, format!("{cause}\nhelp: {help}")))
    }

    fn report(&mut self, error: Error) -> TokenStream {
        match &mut self.errors {
            Some(errors) => errors.combine(error),
            None => self.errors = Some(error),
        }
        quote!(())
    }
}
