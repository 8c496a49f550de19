//! Code that makes errors or passes them on.
//!
//! An error may hold a stand-in for what differs between paths, such as its text. The runtime lets no result depend on
//! one, and for that it must be told which code only describes an error, and which variables are only *forwarded*:
//! used in nothing but errors and messages.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprMethodCall, Macro, Pat};

use super::Rewriter;
use super::branches::ArmTest;
use crate::names::code;
use crate::syntax::{self, Names, PANICS, text_of, untyped};

/// The methods whose argument describes an error.
const DESCRIBING: Names = Names("ok_or ok_or_else map_err context with_context");
/// The methods whose first argument is given the error, and may give a value in its place.
const RECOVERING: Names = Names("unwrap_or_else map_or_else or_else");
/// The macros that make an error from a message, as anyhow and eyre name them.
pub const ERROR_MACROS: Names = Names("anyhow eyre format_err");
const MESSAGES: Names = Names("bail print println eprint eprintln");

/// The names that a body uses other than in errors and messages.
pub fn names_that_are_read(block: &Block) -> HashSet<String> {
    struct Finder(HashSet<String>);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Call(call) if syntax::as_name(&call.func).is_some_and(|name| name == "Err") => {}
                Expr::MethodCall(call) if DESCRIBING.has(&call.method) => self.visit_expr(&call.receiver),
                Expr::Path(path) => self.0.extend(path.path.get_ident().map(Ident::to_string)),
                _ => visit::visit_expr(self, expr),
            }
        }

        fn visit_macro(&mut self, call: &Macro) {
            if ![PANICS, MESSAGES].iter().any(|names| names.has(syntax::last_name(&call.path))) {
                self.0.extend(words(call.tokens.clone()));
            }
        }
    }
    let mut finder = Finder(HashSet::new());
    finder.visit_block(block);
    finder.0
}

/// The identifiers in some tokens, with the words of their strings, any of which a format may capture.
fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        other => {
            other.to_string().split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
        }
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// `unwrap_or_else` with a closure that panics, as a `match`. A closure's twin has to give a value, and an arm's need not.
pub fn as_match(call: &ExprMethodCall) -> Option<Expr> {
    let Some(Expr::Closure(closure)) = call.args.first().filter(|_| call.method == "unwrap_or_else") else {
        return None;
    };
    let (receiver, body, span) = (&call.receiver, &closure.body, call.method.span());
    let has_exit = syntax::mentions_any(body, |name| name == "return" || name == "bail")
        || text_of(body).contains(" ? ");
    (syntax::diverges(body) && !has_exit).then(|| match closure.inputs.first().map(untyped) {
        Some(error) => syn::parse_quote_spanned!(span=> match #receiver { Ok(__unwrapped) => __unwrapped, Err(#error) => #body }),
        None => syn::parse_quote_spanned!(span=> match #receiver { Some(__unwrapped) => __unwrapped, None => #body }),
    })
}

impl Rewriter {
    /// Whether a pattern for an error ignores it, or binds it to a variable that is only forwarded.
    pub fn only_forwards(&self, pattern: &Pat) -> bool {
        match untyped(pattern) {
            Pat::Wild(_) | Pat::Rest(_) => true,
            Pat::Ident(binding) => {
                let is_variable = binding.subpat.is_none() && !syntax::is_capitalised(&binding.ident);
                is_variable && !self.names_read.contains(&binding.ident.to_string())
            }
            _ => false,
        }
    }

    /// Starts the description of an error that is written as `source`.
    fn describing(&self, source: &impl ToTokens, span: Span) -> TokenStream {
        let is_forwarded = |word: &String| {
            !self.names_read.contains(word) && self.variables.iter().any(|variable| variable.name == word)
        };
        let is_second_hand = words(source.to_token_stream()).iter().any(is_forwarded);
        let start = Ident::new(if is_second_hand { "start_from_forwarded" } else { "start" }, span);
        code!(span, rt => #rt::Describing::#start())
    }

    /// The twin of `Err(source)`. `error` rewrites the error.
    pub fn failure(
        &mut self,
        source: &impl ToTokens,
        span: Span,
        error: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let describing = self.describing(source, span);
        let error = error(self);
        code!(span, rt => #rt::TracedResult::failure(#describing.done(#error)))
    }

    /// The value of a `let`, which is a description if it formats a text that is only forwarded.
    pub fn initialiser(&mut self, pattern: &Pat, value: &Expr) -> TokenStream {
        let code = self.value(value);
        match syntax::bare(value) {
            Expr::Macro(call) if call.mac.path.is_ident("format") && self.only_forwards(pattern) => {
                let describing = self.describing(value, call.mac.bang_token.span);
                quote!(#describing.forwarded(#code))
            }
            _ => code,
        }
    }

    /// An argument of a method, which is a description if the method makes an error of it.
    pub fn method_argument(&mut self, method: &Ident, argument: &Expr) -> TokenStream {
        let code = self.list_item(argument);
        if !DESCRIBING.has(method) {
            return code;
        }
        let describing = self.describing(argument, method.span());
        if matches!(argument, Expr::Closure(_)) {
            // The closure must stay the argument itself, for rustc to infer its types.
            return quote_spanned!(method.span()=> { #describing.done(()); #code });
        }
        quote_spanned!(method.span()=> #describing.done(#code))
    }

    /// The receiver of a method, marked if the method gives its error to a closure that only forwards it.
    pub fn forwarding(&self, call: &ExprMethodCall, receiver: TokenStream) -> TokenStream {
        match call.args.first() {
            Some(Expr::Closure(closure))
                if RECOVERING.has(&call.method)
                    && closure.inputs.first().is_some_and(|error| self.only_forwards(error)) =>
            {
                code!(call.method.span(), rt => #rt::Value::of(#receiver).forwarded())
            }
            _ => receiver,
        }
    }

    /// The arguments of a macro that takes either a format with its values, or an error.
    pub fn error_arguments(&mut self, args: &[Expr]) -> TokenStream {
        match args {
            [error] if !matches!(error, Expr::Lit(_)) => self.value(error),
            _ => self.format_arguments(args),
        }
    }

    /// The twin of `bail!(args)`, or of the failure of `ensure!(condition, args)` if `prefix` is a false condition.
    ///
    /// Only the macro knows the type of the error, so it is run in a closure, for the `Err` that it returns.
    pub fn bail(&mut self, call: &Macro, prefix: TokenStream, args: &[Expr]) -> TokenStream {
        let (path, span) = (&call.path, syntax::last_name(&call.path).span());
        let failure = self.failure(&call.tokens, span, |body| {
            let args = body.error_arguments(args);
            code!(span, rt => #rt::functions::returned_error(|| { #path!(#prefix #args); ::core::result::Result::Ok(()) }))
        });
        self.return_value(failure, span)
    }

    pub fn ensure(&mut self, call: &Macro, condition: &Expr, message: &[Expr]) -> TokenStream {
        let span = syntax::last_name(&call.path).span();
        let text = format!("Condition failed: `{}`", text_of(condition));
        let default_message =
            [syn::parse_quote_spanned!(span=> "{}"), syn::parse_quote_spanned!(span=> #text)];
        let message = if message.is_empty() { &default_message } else { message };
        let mut branch = self.branch(span);
        self.arm(&mut branch, &[ArmTest::Condition(condition)], |_| quote!(()));
        self.arm(&mut branch, &[], |body| body.bail(call, quote!(false,), message));
        self.joined(branch, false)
    }
}
