//! The macros of std that a payoff may use. No other can be expanded from here.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Macro, Pat, Result, Token, parse_quote_spanned};

use super::Rewriter;
use super::branches::ArmTest;
use super::expressions::lifted;
use crate::names::code;
use crate::syntax::{self, text_of};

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
            "print" | "println" | "eprint" | "eprintln" => {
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
            "cfg" | "line" | "column" | "file" | "stringify" | "concat" | "env" | "include_str" => {
                lifted(call.to_token_stream(), span)
            }
            _ => self.refuse(
                span,
                format!("`{name}!` cannot be used in a payoff, because its code cannot be seen from here"),
                "write it as a `#[differentiable]` function or a closure",
            ),
        })
    }

    fn format_arguments(&mut self, args: &[Expr]) -> TokenStream {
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
