//! Method calls. `x.f(..)` becomes `x.aad_f(..)`, which a plain receiver passes on to its own `f`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprMethodCall};

use super::calls::{argument_names, plain_call, settled, writing};
use super::places::Access;
use super::{Rewriter, errors, parallel};
use crate::names::{RT, code, twin_method};
use crate::syntax::{
    self, CONSUMING, DEFERRED, OWN_TWINS, QUERYING, READING, SEARCHING, WRITING, is_numeric_method,
};

impl Rewriter {
    pub fn method_call(&mut self, call: &ExprMethodCall) -> TokenStream {
        let (name, span) = (&call.method, call.method.span());
        if let Some(simpler) = parallel::serial_form(call).or_else(|| errors::as_match(call)) {
            return self.operand(&simpler);
        }
        if let Some((cause, help)) = why_unsupported(name) {
            return self.refuse(span, format!("`{name}` {cause}"), help);
        }
        let receiver = self.receiver(call);
        let receiver = self.forwarding(call, receiver);
        let is_slicing = name == "get" && matches!(call.args.first(), Some(Expr::Range(_)));
        let args: Vec<_> = (call.args.iter())
            .map(|arg| match syntax::bare(arg) {
                Expr::Range(range) if name == "drain" || name == "copy_within" || is_slicing => {
                    self.plain_range(range)
                }
                _ => self.method_argument(name, arg),
            })
            .collect();
        let turbofish = call.turbofish.as_ref().map(|list| self.types.twin_turbofish(list));
        let twin = if is_slicing { Ident::new("aad_get_range", span) } else { twin_method(name) };
        let mut code = quote_spanned!(span=> #receiver.#twin #turbofish(#(#args),*));
        if !is_slicing && self.may_be_plain_method(call) {
            let absent = self.add_fallback(name, args.len());
            let names = argument_names(args.len(), span);
            let plain = plain_call(quote_spanned!(span=> __receiver.#name), &args, span);
            let text = name.to_string();
            // The error that names a distribution has to come before the one about any plain code that draws.
            let check = names
                .first()
                .filter(|_| name == "sample")
                .map(|rng| code!(span, rt => #rt::Value::of((&__receiver, &#rng)).check_sampler();));
            let plain =
                code!(span, rt => { let __receiver = #rt::calling_on(__receiver, #text); #check #plain });
            code = code!(span, rt => #rt::Value::of(#code).finish_on(#absent, |(__receiver, #(#names,)* ..)| #plain));
        } else if !is_std_method(name) {
            self.add_refusal(name);
        }
        if DEFERRED.has(name) || (args.is_empty() && (name == "max" || name == "min")) {
            code = settled(code, span);
        }
        if WRITING.has(name) || SEARCHING.has(name) {
            code = writing(self.receiver_owner(call), code, span);
        }
        if !is_std_method(name) || WRITING.has(name) {
            let places = std::iter::once(&*call.receiver).chain(syntax::borrowed_mutably(&call.args));
            code = self.lending(places, code, span);
        }
        if name == "unwrap" || name == "expect" {
            let stop = self.stop();
            code = quote_spanned!(span=> (match #code {
                ::core::option::Option::Some(__value) => __value,
                ::core::option::Option::None => #stop,
            }));
        }
        code
    }

    /// Rewrites the receiver as a place or as a value, by what the method's name says about how it is taken.
    fn receiver(&mut self, call: &ExprMethodCall) -> TokenStream {
        let name = &call.method;
        let receiver = syntax::bare(&call.receiver);
        let root = syntax::root(receiver);
        let is_constant = matches!(root, Expr::Path(_)) && self.as_variable(root).is_none();
        let is_variant = matches!(receiver, Expr::Path(path) if syntax::is_variant(&path.path));
        let is_vector = self.as_variable(receiver).is_some_and(|variable| variable.is_vector);
        // An array's `map` and `fold` only borrow it.
        let is_borrowed_array = (name == "map" || name == "fold")
            && matches!(receiver, Expr::Field(_))
            && self.is_read_only(receiver);
        if READING.has(name) && !OWN_TWINS.has(name) && is_vector {
            // While its items have no type, the `Vec` itself would be taken for a plain value.
            let vector = self.place(receiver, Access::Shared);
            quote_spanned!(name.span()=> #vector.as_slice())
        } else if name == "into_iter" {
            self.value(receiver)
        } else if is_numeric_method(name) || name == "len" || name == "is_empty" {
            self.brief(receiver)
        } else if READING.has(name) || self.is_query(call) || is_borrowed_array {
            self.shared(receiver)
        } else if CONSUMING.has(name) || (is_constant && is_variant) {
            self.operand(receiver)
        } else if is_constant {
            self.shared(receiver)
        } else if self.is_read_only(receiver) {
            self.place(receiver, Access::Shared)
        } else {
            self.place(receiver, Access::MaybeMutable)
        }
    }

    fn receiver_owner(&self, call: &ExprMethodCall) -> TokenStream {
        let span = call.method.span();
        match syntax::bare(&call.receiver) {
            // No later code sees an iterator made here. An adaptor that borrows an older one masks its own writes.
            Expr::MethodCall(_) | Expr::Call(_) | Expr::Range(_) if SEARCHING.has(&call.method) => {
                code!(span, rt => #rt::Owner::TEMPORARY)
            }
            place => self.owner(place, span),
        }
    }

    /// Whether the method has the name of an iterator's, but a receiver that cannot be advanced.
    fn is_query(&self, call: &ExprMethodCall) -> bool {
        let is_numeric = is_numeric_method(&call.method) && !call.args.is_empty();
        QUERYING.has(&call.method) && !is_numeric && self.is_read_only(&call.receiver)
    }

    /// Whether the receiver may be a value with no twin. The fallback takes `&self`, so it would hide a twin
    /// that takes `&mut self`, and it would be chosen for a `Vec` whose items have no type yet.
    fn may_be_plain_method(&self, call: &ExprMethodCall) -> bool {
        let name = &call.method;
        let has_known_twin = (is_std_method(name) && !READING.has(name) && !self.is_query(call))
            || OWN_TWINS.has(name)
            || (call.args.is_empty()
                && (name == "normal" || name == "uniform" || self.is_untyped_draw(call)));
        !has_known_twin
            && call.turbofish.is_none()
            && (name == "with_context" || !call.args.iter().any(|arg| matches!(arg, Expr::Closure(_))))
            && !self.as_variable(&call.receiver).is_some_and(|variable| {
                variable.is_owned_collection && (variable.is_vector || is_std_method(name))
            })
    }

    /// Declares a twin method that no receiver has. rustc then gives this message if it finds no other.
    fn add_refusal(&mut self, name: &Ident) {
        let [refusal, bound] =
            ["Refusal", "Supports"].map(|role| format_ident!("__{role}_{}", name, span = Span::call_site()));
        let (twin, message) =
            (twin_method(name), format!("`{name}` cannot be used on this value in a payoff"));
        let items = quote! {
            #[diagnostic::on_unimplemented(
                message = #message,
                label = "it has no differentiable twin",
                note = "if the method is your own, put `#[differentiable]` on its `impl` block, and on its trait",
                note = "if it is rand's, ndarray's or nalgebra's, turn on the feature of aad-compiler with that name",
                note = "otherwise write it with a loop, or with the methods that payoffs support",
                note = "if it stands in a method that no payoff calls, mark that one `#[aad(skip)]`"
            )]
            trait #bound {}
            trait #refusal { fn #twin(&self) {} }
            impl<T: #bound + ?Sized> #refusal for T {}
        };
        self.fallbacks.insert((name.to_string(), usize::MAX), items);
    }

    /// Declares the twin method for plain receivers. The result is a type with a dummy of the plain method, on which
    /// rustc checks the plain call when the receiver has a twin and that call never runs.
    fn add_fallback(&mut self, name: &Ident, count: usize) -> Ident {
        let [plain, absent] = ["Plain", "Absent"]
            .map(|role| format_ident!("__{role}_{}_{count}", name, span = Span::call_site()));
        let twin = twin_method(name);
        let args = argument_names(count, Span::call_site());
        let items = quote! {
            trait #plain {
                fn #twin<#(#args),*>(&self, #(#args: #args),*) -> #RT::Pending<(&Self, #(#args,)*)> {
                    #RT::Pending((self, #(#args,)*))
                }
            }
            impl<T: #RT::Plain + ?Sized> #plain for T {}
            struct #absent;
            impl #absent {
                fn #name<#(#args),*>(self, #(_: #args),*) {}
            }
        };
        self.fallbacks.insert((name.to_string(), count), items);
        absent
    }
}

fn is_std_method(name: &Ident) -> bool {
    is_numeric_method(name)
        || [READING, CONSUMING, WRITING, SEARCHING, OWN_TWINS].iter().any(|set| set.has(name))
}

/// Why a method of std has no twin, and what to write.
fn why_unsupported(name: &Ident) -> Option<(&'static str, &'static str)> {
    Some(match &*name.to_string() {
        "to_bits" | "to_be_bytes" | "to_le_bytes" | "to_ne_bytes" | "classify" => (
            "has no derivative, so it cannot be used in a payoff",
            "call it in a function without `#[differentiable]`, on fixed data",
        ),
        "dedup_by" | "dedup_by_key" => (
            "gives a length that may differ between paths",
            "keep every item, and skip the repeats with an `if`",
        ),
        "select_nth_unstable" | "select_nth_unstable_by" | "select_nth_unstable_by_key" => {
            ("leaves an order that a compiled payoff cannot repeat", "use `sort_by`, and index the result")
        }
        _ => return None,
    })
}
