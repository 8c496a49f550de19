//! The macros whose meaning is known: std's, and those that make errors or arrays. The user's are expanded before this.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Result, Token, parse_quote_spanned};

use super::Rewriter;
use super::branches::ArmTest;
use super::errors::ERROR_MACROS;
use super::expressions::lifted;
use crate::names::code;
use crate::syntax::{self, Names, text_of};

/// Other crates' macros that only list the elements of an array, and so work on twins as they are.
const LIST_MACROS: Names = Names("array dmatrix dvector matrix vector");

impl Rewriter {
    pub fn macro_call(&mut self, call: &Macro) -> TokenStream {
        self.known_macro(call).unwrap_or_else(|error| self.report(error))
    }

    fn known_macro(&mut self, call: &Macro) -> Result<TokenStream> {
        let name = syntax::last_name(&call.path);
        let (span, text) = (name.span(), name.to_string());
        let args =
            || call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
        Ok(match text.as_str() {
            "vec" => match syn::parse2(bracketed(call))? {
                Expr::Repeat(repeat) => {
                    let item = self.value(&repeat.expr);
                    let len = self.operand(&repeat.len);
                    code!(span, rt => #rt::functions::repeated(#item, #len))
                }
                _ => {
                    let items = self.values(&args()?);
                    quote_spanned!(span=> (::std::vec![#(#items),*]))
                }
            },
            "matches" => {
                let (scrutinee, pattern, guard) = call.parse_body_with(matches_arguments)?;
                let guard = guard.into_iter();
                self.operand(&parse_quote_spanned!(span=> match #scrutinee { #pattern #(if #guard)* => true, _ => false }))
            }
            name if syntax::PANICS.has(name) => self.panic(name, &args()?, span),
            "assert" | "assert_eq" | "assert_ne" => self.assertion(&text, &args()?, span)?,
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let assertion = self.assertion(&text["debug_".len()..], &args()?, span)?;
                quote_spanned!(span=> (if ::core::cfg!(debug_assertions) { #assertion }))
            }
            // A compiled payoff prints nothing, but the arguments may have effects.
            name if Names("print println eprint eprintln").has(name) || syntax::parent_name(&call.path).is_some_and(|parent| parent == "log") => {
                let values: Vec<_> =
                    args()?.iter().skip(1).map(|arg| self.shared(split_name(arg).1)).collect();
                quote_spanned!(span=> ({ #(let _ = &#values;)* }))
            }
            "dbg" => {
                let values = self.values(&args()?);
                quote_spanned!(span=> (#(#values),*))
            }
            "format" => {
                let args = self.format_arguments(&args()?);
                code!(span, rt => ({ let __text = #rt::functions::format(::core::format_args!(#args)); __text }))
            }
            "bail" => self.bail(call, TokenStream::new(), &args()?),
            "ensure" => match &args()?[..] {
                [condition, message @ ..] => self.ensure(call, condition, message),
                [] => return Err(syn::Error::new(span, "`ensure!` needs a condition")),
            },
            name if ERROR_MACROS.has(name) => {
                let (path, args) = (&call.path, self.error_arguments(&args()?));
                quote_spanned!(span=> (#path!(#args)))
            }
            name if LIST_MACROS.has(name) => {
                let (path, items) = (&call.path, call.parse_body_with(|input: ParseStream<'_>| self.list_items(input, Self::value))?);
                lifted(quote_spanned!(span=> #path![#items]), span)
            }
            "s" => {
                let (path, items) = (&call.path, call.parse_body_with(|input: ParseStream<'_>| self.list_items(input, Self::plain_position))?);
                quote_spanned!(span=> (#path![#items]))
            }
            "cfg" | "line" | "column" | "file" | "stringify" | "concat" | "env" | "include_str" => {
                lifted(call.to_token_stream(), span)
            }
            _ => self.refuse(
                span,
                format!("`{name}!` cannot be used in a payoff, because its code cannot be seen from here"),
                "if it is your own, put `#[differentiable]` on its `macro_rules!`, outside any function; otherwise \
                 write it as a `#[differentiable]` function",
            ),
        })
    }

    /// Rewrites expressions that have commas or semicolons between them.
    fn list_items(
        &mut self,
        input: ParseStream<'_>,
        rewrite: fn(&mut Self, &Expr) -> TokenStream,
    ) -> Result<TokenStream> {
        let mut items = TokenStream::new();
        while !input.is_empty() {
            items.extend(rewrite(self, &input.parse()?));
            if !input.is_empty() {
                input.parse::<proc_macro2::Punct>()?.to_tokens(&mut items);
            }
        }
        Ok(items)
    }

    /// A position or a range of them, for a macro that slices an array.
    fn plain_position(&mut self, position: &Expr) -> TokenStream {
        let mut lowered = |end: &Expr| match syntax::is_literal(end) {
            true => end.to_token_stream(),
            false => {
                let value = self.operand(end);
                code!(end.span(), rt => #rt::Value::of(#value).lower())
            }
        };
        let Expr::Range(syn::ExprRange { start, limits, end, .. }) = position else {
            return lowered(position);
        };
        let [start, end] = [start, end].map(|end| end.as_deref().map(&mut lowered));
        quote!(#start #limits #end)
    }

    pub fn format_arguments(&mut self, args: &[Expr]) -> TokenStream {
        let format = args.first();
        let values = args.iter().skip(1).map(|arg| {
            let (name, value) = split_name(arg);
            let name = name.into_iter();
            let value = self.shared(value);
            quote!(#(#name =)* #value)
        });
        quote!(#format #(, #values)*)
    }

    fn panic(&mut self, name: &str, args: &[Expr], span: Span) -> TokenStream {
        let message = match name {
            _ if !args.is_empty() => self.format_arguments(args),
            "panic" => quote!("explicit panic"),
            "unreachable" => quote!("entered unreachable code"),
            _ => quote!("not implemented"),
        };
        let stop = self.stop();
        code!(span, rt => ({ #rt::panic(::core::format_args!(#message)); #stop }))
    }

    fn assertion(&mut self, name: &str, args: &[Expr], span: Span) -> Result<TokenStream> {
        let (condition, message): (Expr, _) = match (name, args) {
            ("assert", [condition, message @ ..]) => (condition.clone(), message),
            ("assert_eq", [left, right, message @ ..]) => {
                (parse_quote_spanned!(span=> (#left) == (#right)), message)
            }
            ("assert_ne", [left, right, message @ ..]) => {
                (parse_quote_spanned!(span=> (#left) != (#right)), message)
            }
            _ => return Err(syn::Error::new(span, format!("`{name}!` needs more arguments"))),
        };
        let text = text_of(&condition);
        let default_message: [Expr; 2] =
            [parse_quote_spanned!(span=> "assertion failed: {}"), parse_quote_spanned!(span=> #text)];
        let mut branch = self.branch(span);
        self.arm(&mut branch, &[ArmTest::Condition(&condition)], |_| quote!(()));
        self.arm(&mut branch, &[], |body| {
            body.panic("panic", if message.is_empty() { &default_message } else { message }, span)
        });
        Ok(self.joined(branch, false))
    }
}

/// A macro's arguments, as an array.
fn bracketed(call: &Macro) -> TokenStream {
    let tokens = &call.tokens;
    quote_spanned!(call.delimiter.span().join()=> [#tokens])
}

/// The name and the value of a format's argument.
fn split_name(arg: &Expr) -> (Option<&Expr>, &Expr) {
    if let Expr::Assign(assign) = arg { (Some(&assign.left), &assign.right) } else { (None, arg) }
}

fn matches_arguments(input: ParseStream<'_>) -> Result<(Expr, Pat, Option<Expr>)> {
    let scrutinee = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((scrutinee, pattern, guard))
}
