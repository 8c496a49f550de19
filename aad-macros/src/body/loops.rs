//! Loops, labelled blocks, and the ways out of them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Attribute, Block, ExprBreak, ExprContinue, ExprForLoop, ExprLoop, ExprReturn, ExprTry, ExprWhile, Label,
    Lifetime,
};

use super::branches::Test;
use super::scopes::{Kind, Scope, gathered, give};
use super::{Body, code};

/// A loop whose scope and iteration are open.
struct Unrolling {
    name: Ident,
    start: TokenStream,
    is_bounded: bool,
}

impl Body {
    fn open_loop(&mut self, attributes: &[Attribute], label: Option<&Label>, span: Span) -> Unrolling {
        let max_iter = self.options(attributes, true).max_iter.map(|max_iter| self.operand(&max_iter));
        let name = self.fresh("loop", span);
        let scope = self.open(Kind::Loop, span);
        scope.name = label.map(|label| label.name.ident.clone());
        let owner = &scope.owner;
        let opened = match &max_iter {
            Some(max_iter) => code!(span, rt => #rt::Loop::bounded(#max_iter)),
            None => code!(span, rt => #rt::Loop::open()),
        };
        let start = quote_spanned!(span=> let mut #name = #opened; let #owner = #name.owner(););
        self.open(Kind::Iteration, span);
        Unrolling { name, start, is_bounded: max_iter.is_some() }
    }

    /// One iteration's work, if `max_iter` allows it.
    fn loop_body(&mut self, unrolling: &Unrolling, block: &Block) -> TokenStream {
        let (name, stop) = (&unrolling.name, unrolling.is_bounded.then(|| self.stop()).into_iter());
        let block = self.block(block);
        quote!(({ #(if #name.exhausted() { #stop })* #block; }))
    }

    /// Closes a loop's scopes. `next` matches each iteration's `frame`.
    fn close_loop(
        &mut self,
        unrolling: Unrolling,
        frame: &Ident,
        next: TokenStream,
        body: TokenStream,
    ) -> (Scope, TokenStream) {
        let (iteration, scope) = (self.close(), self.close());
        let (start, owner, body) = (unrolling.start, &iteration.owner, iteration.labelled(quote!(#body;)));
        let (name, is_whole) = (unrolling.name, !scope.is_target && !scope.is_crossed);
        let whole = is_whole.then(|| quote!(#name.without_exits();));
        let code = quote_spanned!(scope.span=> { #start #whole while let #next { let #owner = #frame.owner(); #body } });
        (scope, code)
    }

    /// A loop that has no value.
    fn after_loop(&mut self, scope: &Scope, code: TokenStream) -> TokenStream {
        let (join, stop) = (
            scope.is_target.then_some(&scope.join).into_iter(),
            scope.is_crossed.then(|| self.stop()).into_iter(),
        );
        code!(scope.span, rt => ({
            #(let mut #join = #rt::Join::<()>::default();)*
            #code
            #(if #rt::all_left() { #stop })*
        }))
    }

    pub(super) fn for_loop(&mut self, looping: &ExprForLoop) -> TokenStream {
        let span = looping.for_token.span;
        let (source, items, frame) =
            (self.value(&looping.expr), self.fresh("items", span), self.fresh("frame", span));
        let unrolling = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let (pattern, declared) = (self.irrefutable(&looping.pat), self.declare(&looping.pat));
        let (name, body) = (&unrolling.name, self.loop_body(&unrolling, &looping.body));
        let next = quote_spanned!(span=> ::core::option::Option::Some((#frame, #pattern)) = #name.next_of(&mut #items));
        let key = Self::lift_key(&looping.pat);
        let (scope, code) = self.close_loop(unrolling, &frame, next, quote!(#key #declared #body));
        let code = self.after_loop(&scope, code);
        quote_spanned!(span=> (match ::core::iter::IntoIterator::into_iter(#source) { mut #items => #code }))
    }

    pub(super) fn while_loop(&mut self, looping: &ExprWhile) -> TokenStream {
        let span = looping.while_token.span;
        let unrolling = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let (target, mut branch) = (self.scopes.len() - 2, self.branch(span));
        self.arm(&mut branch, &[Test::Condition(&looping.cond)], |body| {
            body.loop_body(&unrolling, &looping.body)
        });
        self.arm(&mut branch, &[], |body| body.exit(target, None, span));
        let body = self.joined(branch, false);
        let (scope, code) = self.close_repeating(unrolling, body);
        self.after_loop(&scope, code)
    }

    pub(super) fn endless_loop(&mut self, looping: &ExprLoop) -> TokenStream {
        let span = looping.loop_token.span;
        let unrolling = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let body = self.loop_body(&unrolling, &looping.body);
        let (scope, code) = self.close_repeating(unrolling, body);
        let stop = self.stop();
        if scope.is_target { gathered(&scope.join, code, stop, span) } else { quote!(({ #code #stop })) }
    }

    fn close_repeating(&mut self, unrolling: Unrolling, body: TokenStream) -> (Scope, TokenStream) {
        let span = self.innermost().span;
        let (frame, name) = (self.fresh("frame", span), &unrolling.name);
        let next = quote_spanned!(span=> ::core::option::Option::Some(#frame) = #name.iteration());
        self.close_loop(unrolling, &frame, next, body)
    }

    pub(super) fn labelled_block(&mut self, label: &Lifetime, block: &Block) -> TokenStream {
        let span = label.span();
        self.open(Kind::Block, span).name = Some(label.ident.clone());
        let value = self.block(block);
        let scope = self.close();
        let (owner, statements) = (&scope.owner, scope.labelled(give(&scope, value, span)));
        let statements = code!(span, rt => {
            let __frame = #rt::Frame::block();
            let #owner = __frame.owner();
            #statements
        });
        gathered(&scope.join, statements, self.stop(), span)
    }

    fn exit(&mut self, target: usize, value: Option<TokenStream>, span: Span) -> TokenStream {
        let (leave, stop) = (self.leave(target, value, span), self.stop());
        quote_spanned!(span=> ({ #leave #stop }))
    }

    /// The loop or block that a label names, or else the innermost loop. Where there is none, rustc says so.
    fn target(&self, label: Option<&Lifetime>) -> Option<usize> {
        let found = self.scopes.iter().rposition(|scope| match label {
            Some(label) => scope.name.as_ref() == Some(&label.ident),
            None => scope.kind == Kind::Loop,
        });
        found.filter(|&found| found > self.function_scope())
    }

    pub(super) fn break_out(&mut self, exit: &ExprBreak) -> TokenStream {
        let Some(target) = self.target(exit.label.as_ref()) else { return quote!((#exit)) };
        let value = exit.expr.as_ref().map_or(quote!(()), |value| self.value(value));
        self.exit(target, Some(value), exit.break_token.span)
    }

    pub(super) fn continue_loop(&mut self, exit: &ExprContinue) -> TokenStream {
        match self.target(exit.label.as_ref()).filter(|&target| self.scopes[target].kind == Kind::Loop) {
            Some(target) => self.exit(target + 1, None, exit.continue_token.span),
            None => quote!((#exit)),
        }
    }

    pub(super) fn return_from(&mut self, exit: &ExprReturn) -> TokenStream {
        let value = exit.expr.as_ref().map_or(quote!(()), |value| self.value(value));
        self.exit(self.function_scope(), Some(value), exit.return_token.span)
    }

    pub(super) fn question_mark(&mut self, attempt: &ExprTry) -> TokenStream {
        let span = attempt.question_token.span;
        let (tried, returned) = (self.value(&attempt.expr), self.fresh("returned", span));
        let target = self.function_scope();
        let leave = self.leave(target, Some(quote!(#returned)), span);
        let (stop, join) = (self.stop(), &self.scopes[target].join);
        code!(span, rt => ({
            let (__output, __failed) = #rt::Try::branch(#tried, #join.probe());
            if let (::core::option::Option::Some(__frame), ::core::option::Option::Some(#returned)) =
                (#rt::Frame::arm(__failed.some), __failed.value)
            {
                #leave
            }
            match __output {
                ::core::option::Option::Some(__output) => __output,
                ::core::option::Option::None => #stop,
            }
        }))
    }
}
