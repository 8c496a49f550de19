//! Rewrites a function's body so that running it records a graph.
//!
//! A condition may differ between Monte Carlo paths, so both arms of a branch run, each in a *frame* of the recorder
//! that holds the mask of its *live* paths. A variable's *owner* is the frame that declared it, and a write is masked
//! by the frames opened since. A *join* collects the values with which paths leave a construct, and merges them. In
//! outline, `if x > k { a } else { b }` becomes:
//!
//! ```text
//! let condition = gt(&x, &k);
//! if let Some(frame) = Frame::arm(condition) { join.put(condition, a) }
//! if let Some(frame) = Frame::arm(!condition) { join.put(Mask::TRUE, b) }
//! join.finish()
//! ```
//!
//! Every arm, iteration and function runs in a frame and in a labelled block. An exit takes the live paths out
//! of its target's frame, then breaks out of the innermost block only, since other paths go on.
//!
//! Invariant: each rewritten expression is an atom, so it needs no thought about precedence.
//! Invariant: generated tokens carry the user's spans, which is how a node learns its line. So a generated
//! variable is made once, with a name of its own, and its `Ident` is reused: spans from a `macro_rules!`
//! would otherwise hide it from its uses.

mod assign;
mod borrowed_results;
mod branches;
mod calls;
mod errors;
mod expressions;
mod generators;
mod loops;
mod macros;
mod methods;
mod options;
mod parallel;
mod pattern_forms;
mod patterns;
mod places;
mod scopes;
mod statements;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Block, Error, FnArg, Pat, Signature, Type, parse_quote};

use self::scopes::{Scope, ScopeKind, Variable};
use super::gate::{Gate, receiver_type, through};
use super::types::TypeMap;
use crate::error::error_with_help;
use crate::names::{RT, code};
use crate::syntax::{self, names_in};

/// The state of one function's rewriting.
#[derive(Default)]
struct Rewriter {
    types: TypeMap,
    scopes: Vec<Scope>,
    variables: Vec<Variable>,
    /// How many uses of each name have yet to be rewritten.
    uses_left: HashMap<String, usize>,
    /// The names that are used other than in errors and messages.
    names_read: HashSet<String>,
    /// Whether the body may draw from one of rand's generators.
    draws: bool,
    /// Whether the signature names a generator.
    takes_generator: bool,
    /// The traits through which methods reach plain code, by name and number of arguments.
    fallbacks: BTreeMap<(String, usize), TokenStream>,
    names_made: usize,
    /// Whether the function's result holds a `&mut`, which cannot be merged, and so is returned as in plain Rust.
    returns_unique: bool,
    refusals: Refusals,
    /// A call that refuses the recording, for the first construct that a payoff cannot have.
    refusal: Option<TokenStream>,
    errors: Option<Error>,
}

/// When the user hears of a construct that a payoff cannot have.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Refusals {
    #[default]
    AtCompileTime,
    WhenCalled,
}

/// The twin's body. `sig` has the twins' types already, and its parameters are renamed here.
pub fn rewrite(
    types: TypeMap,
    sig: &mut Signature,
    block: &Block,
    gate: Option<&Gate>,
    refusals: Refusals,
) -> TokenStream {
    let block = gate.map_or(block, |gate| &gate.block);
    let is_generic = types.has_parameters() || syntax::mentions(sig, "impl");
    let returns_unique = borrowed_results::holds_unique_reference(&sig.output);
    let block = &if returns_unique { borrowed_results::with_returns(block) } else { block.clone() };
    let mut body = Rewriter {
        types,
        uses_left: count_uses(block),
        draws: generators::draws(block),
        takes_generator: generators::names_generator(sig),
        names_read: errors::names_that_are_read(block),
        returns_unique,
        refusals,
        ..Rewriter::default()
    };
    body.open(ScopeKind::Function, sig.ident.span());
    let declared = sig.inputs.iter_mut().map(|input| body.parameter(input, gate.is_some())).collect();
    let value = body.block(block);
    let is_unit = matches!(sig.output, syn::ReturnType::Default);
    let code = body.close_function(declared, value, is_unit);
    let methods = Ident::new(if is_generic { "generic_methods" } else { "methods" }, Span::call_site());
    let fallbacks = body.fallbacks.values();
    let ungated = quote! { const __CHECKED: usize = 0; };
    let constant = gate.map_or(&ungated, |gate| &gate.constant);
    // Calls import their callee as `__plain`, so this constant is in sight only where a name is misspelt.
    let unit = through(quote!(()));
    let (real, int) = (through(quote!(#RT::Real)), through(quote!(#RT::Int<T>)));
    let code = quote!({
        use #RT::#methods::*;
        #constant
        const __plain: #unit = ();
        type __Real = #real;
        type __Int<T> = #int;
        #(#fallbacks)*
        #code
    });
    // The twin is still declared, so that its callers raise no further errors.
    let errors = body.errors.map(Error::into_compile_error);
    let failure = errors.map(|errors| quote!(#errors ::core::unreachable!())).or(body.refusal);
    failure.map_or(code, |failure| never_returning(sig, failure))
}

/// A body that only runs `failure`, which never returns.
pub fn never_returning(signature: &Signature, failure: TokenStream) -> TokenStream {
    // An opaque type needs some type to stand for, even if no value of it is made.
    let is_iterator = syntax::text_of(&signature.output).starts_with("-> impl Iterator");
    if is_iterator { quote!({ #failure; ::core::iter::empty() }) } else { quote!({ #failure }) }
}

/// A parameter's value, taken in the way that works around rust-lang/rust#155241.
fn unshared(argument: &impl ToTokens) -> TokenStream {
    quote!(#RT::functions::unshared(#argument))
}

impl Rewriter {
    /// Rewrites a parameter, and gives the statements that declare its variables.
    fn parameter(&mut self, input: &mut FnArg, is_gated: bool) -> TokenStream {
        let (pattern, ty, argument): (Pat, Type, _) = match input {
            FnArg::Receiver(receiver) if !is_gated => return self.declare_receiver(receiver),
            FnArg::Receiver(receiver) => {
                let syn::Receiver { mutability, self_token, kind, .. } = receiver;
                let name = Ident::new("__self", self_token.span);
                (parse_quote!(#mutability #name), receiver_type(kind), self_token.to_token_stream())
            }
            FnArg::Typed(typed) => {
                let argument = self.fresh("argument", typed.colon_token.span).into_token_stream();
                let pattern = std::mem::replace(&mut *typed.pat, Pat::Verbatim(argument.clone()));
                (pattern, (*typed.ty).clone(), argument)
            }
        };
        let twin = self.irrefutable(&pattern);
        let declared = self.declare_typed(&pattern, Some(&ty));
        let ty = is_gated.then(|| through(&ty)).into_iter();
        let value = unshared(&argument);
        quote!(let #twin #(: #ty)* = #value; #declared)
    }

    /// A name for a generated variable, unique within the function.
    fn fresh(&mut self, role: &str, span: Span) -> Ident {
        self.names_made += 1;
        Ident::new(&format!("__{role}{}", self.names_made), span)
    }

    /// Notes a construct that a payoff cannot have, and goes on, so that one build reports them all.
    fn refuse(&mut self, span: Span, cause: impl Display, help: &str) -> TokenStream {
        if self.refusals == Refusals::AtCompileTime {
            return self.report(error_with_help(span, cause, help));
        }
        let cause = cause.to_string();
        self.refusal.get_or_insert_with(|| code!(span, rt => #rt::refuse_call(#cause, #help)));
        quote!(())
    }

    fn report(&mut self, error: Error) -> TokenStream {
        match &mut self.errors {
            Some(errors) => errors.combine(error),
            None => self.errors = Some(error),
        }
        quote!(())
    }
}

/// How often each name is used as an expression, or in a macro's arguments.
fn count_uses(block: &Block) -> HashMap<String, usize> {
    struct Counter(HashMap<String, usize>);
    impl Visit<'_> for Counter {
        fn visit_expr_path(&mut self, path: &syn::ExprPath) {
            *self.0.entry(syntax::last_name(&path.path).to_string()).or_default() += 1;
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            names_in(&call.tokens).iter().for_each(|name| *self.0.entry(name.to_string()).or_default() += 1);
        }
    }
    let mut counter = Counter(HashMap::new());
    counter.visit_block(block);
    counter.0
}
