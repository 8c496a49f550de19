//! Loops, labelled blocks, and the ways out of them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Attribute, Block, ExprBreak, ExprContinue, ExprForLoop, ExprLoop, ExprReturn, ExprTry, ExprWhile, Label,
    Lifetime,
};

use super::Rewriter;
use super::branches::ArmTest;
use super::scopes::{Scope, ScopeKind, add_to_join, joined_value};
use crate::names::code;

/// A loop whose scope and iteration are open.
struct OpenLoop {
    name: Ident,
    start: TokenStream,
    is_bounded: bool,
}

impl Rewriter {
    fn open_loop(&mut self, attributes: &[Attribute], label: Option<&Label>, span: Span) -> OpenLoop {
        let max_iter = self.options(attributes, true).max_iter.map(|max_iter| self.operand(&max_iter));
        let name = self.fresh("loop", span);
        let scope = self.open(ScopeKind::Loop, span);
        scope.name = label.map(|label| label.name.ident.clone());
        let owner = &scope.owner;
        let opened = match &max_iter {
            Some(max_iter) => code!(span, rt => #rt::Loop::bounded(#max_iter)),
            None => code!(span, rt => #rt::Loop::open()),
        };
        let start = quote_spanned!(span=> let mut #name = #opened; let #owner = #name.owner(););
        self.open(ScopeKind::Iteration, span);
        OpenLoop { name, start, is_bounded: max_iter.is_some() }
    }

    /// One iteration's work, if `max_iter` allows it.
    fn loop_body(&mut self, open: &OpenLoop, block: &Block) -> TokenStream {
        let name = &open.name;
        let stop = open.is_bounded.then(|| self.stop()).into_iter();
        let block = self.block(block);
        quote!(({ #(if #name.exhausted() { #stop })* #block; }))
    }

    /// Closes a loop's scopes. `next` matches each iteration's `frame`.
    fn close_loop(
        &mut self,
        open: OpenLoop,
        frame: &Ident,
        next: TokenStream,
        body: TokenStream,
    ) -> (Scope, TokenStream) {
        let (iteration, scope) = (self.close(), self.close());
        let OpenLoop { name, start, .. } = open;
        let owner = &iteration.owner;
        let body = iteration.labelled(quote!(#body;));
        let has_no_exits = !scope.is_target && !scope.is_crossed;
        let hint = has_no_exits.then(|| quote!(#name.without_exits();));
        let code = quote_spanned!(scope.span=> { #start #hint while let #next { let #owner = #frame.owner(); #body } });
        (scope, code)
    }

    /// Wraps the code of a loop that has no value. If an exit passes through it, no path may be left afterwards.
    fn after_loop(&mut self, scope: &Scope, code: TokenStream) -> TokenStream {
        let join = scope.is_target.then_some(&scope.join).into_iter();
        let stop = scope.is_crossed.then(|| self.stop()).into_iter();
        code!(scope.span, rt => ({
            #(let mut #join = #rt::Join::<()>::default();)*
            #code
            #(if #rt::all_left() { #stop })*
        }))
    }

    pub fn for_loop(&mut self, looping: &ExprForLoop) -> TokenStream {
        let span = looping.for_token.span;
        let source = self.value(&looping.expr);
        let items = self.fresh("items", span);
        let frame = self.fresh("frame", span);
        let open = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let pattern = self.irrefutable(&looping.pat);
        let declared = self.declare(&looping.pat);
        let name = &open.name;
        let body = self.loop_body(&open, &looping.body);
        let next = quote_spanned!(span=> ::core::option::Option::Some((#frame, #pattern)) = #name.next_of(&mut #items));
        let key = Self::lift_key(&looping.pat);
        let (scope, code) = self.close_loop(open, &frame, next, quote!(#key #declared #body));
        let code = self.after_loop(&scope, code);
        quote_spanned!(span=> (match ::core::iter::IntoIterator::into_iter(#source) { mut #items => #code }))
    }

    pub fn while_loop(&mut self, looping: &ExprWhile) -> TokenStream {
        let span = looping.while_token.span;
        let open = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let target = self.scopes.len() - 2;
        let mut branch = self.branch(span);
        self.arm(&mut branch, &[ArmTest::Condition(&looping.cond)], |body| {
            body.loop_body(&open, &looping.body)
        });
        self.arm(&mut branch, &[], |body| body.exit(target, None, span));
        let body = self.joined(branch, false);
        let (scope, code) = self.close_repeating(open, body);
        self.after_loop(&scope, code)
    }

    pub fn endless_loop(&mut self, looping: &ExprLoop) -> TokenStream {
        let span = looping.loop_token.span;
        let open = self.open_loop(&looping.attrs, looping.label.as_ref(), span);
        let body = self.loop_body(&open, &looping.body);
        let (scope, code) = self.close_repeating(open, body);
        let stop = self.stop();
        if scope.is_target { joined_value(&scope.join, code, stop, span) } else { quote!(({ #code #stop })) }
    }

    /// Closes a `loop` or a `while`, which has no items.
    fn close_repeating(&mut self, open: OpenLoop, body: TokenStream) -> (Scope, TokenStream) {
        let span = self.innermost().span;
        let frame = self.fresh("frame", span);
        let name = &open.name;
        let next = quote_spanned!(span=> ::core::option::Option::Some(#frame) = #name.iteration());
        self.close_loop(open, &frame, next, body)
    }

    pub fn labelled_block(&mut self, label: &Lifetime, block: &Block) -> TokenStream {
        let span = label.span();
        self.open(ScopeKind::Block, span).name = Some(label.ident.clone());
        let value = self.block(block);
        let scope = self.close();
        let owner = &scope.owner;
        let statements = scope.labelled(add_to_join(&scope, value, span));
        let statements = code!(span, rt => {
            let __frame = #rt::Frame::block();
            let #owner = __frame.owner();
            #statements
        });
        joined_value(&scope.join, statements, self.stop(), span)
    }

    fn exit(&mut self, target: usize, value: Option<TokenStream>, span: Span) -> TokenStream {
        let leave = self.leave(target, value, span);
        let stop = self.stop();
        quote_spanned!(span=> ({ #leave #stop }))
    }

    /// The loop or block that a label names, or else the innermost loop. Where there is none, rustc says so.
    fn target(&self, label: Option<&Lifetime>) -> Option<usize> {
        let found = self.scopes.iter().rposition(|scope| match label {
            Some(label) => scope.name.as_ref() == Some(&label.ident),
            None => scope.kind == ScopeKind::Loop,
        });
        found.filter(|&found| found > self.function_scope())
    }

    pub fn break_out(&mut self, exit: &ExprBreak) -> TokenStream {
        let Some(target) = self.target(exit.label.as_ref()) else { return quote!((#exit)) };
        let value = exit.expr.as_ref().map_or(quote!(()), |value| self.value(value));
        self.exit(target, Some(value), exit.break_token.span)
    }

    pub fn continue_loop(&mut self, exit: &ExprContinue) -> TokenStream {
        match self.target(exit.label.as_ref()).filter(|&target| self.scopes[target].kind == ScopeKind::Loop) {
            Some(target) => self.exit(target + 1, None, exit.continue_token.span),
            None => quote!((#exit)),
        }
    }

    pub fn return_from(&mut self, exit: &ExprReturn) -> TokenStream {
        let value = exit.expr.as_ref().map_or(quote!(()), |value| self.value(value));
        self.return_value(value, exit.return_token.span)
    }

    pub fn return_value(&mut self, value: TokenStream, span: Span) -> TokenStream {
        let target = self.function_scope();
        if self.returns_unique && target == 0 {
            let owner = &self.scopes[target].owner;
            return code!(span, rt => ({ #rt::leave_together(#owner); return #value }));
        }
        self.exit(target, Some(value), span)
    }

    pub fn question_mark(&mut self, attempt: &ExprTry) -> TokenStream {
        let span = attempt.question_token.span;
        let tried = self.value(&attempt.expr);
        let returned = self.fresh("returned", span);
        let target = self.function_scope();
        let leave = self.leave(target, Some(quote!(#returned)), span);
        let stop = self.stop();
        let join = &self.scopes[target].join;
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
