//! Assignments, which take effect only on the live paths.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, ExprBinary};

use super::Rewriter;
use super::places::Access;
use crate::names::code;
use crate::syntax::{self, Names, names_in, text_of};

impl Rewriter {
    pub fn assignment(&mut self, assign: &ExprAssign) -> TokenStream {
        let span = assign.eq_token.span;
        let value = self.value(&assign.right);
        let names = names_in(&assign.right);
        let leaves = names.iter().any(|name| Names("return break continue").has(name))
            || text_of(&assign.right).contains('?');
        match self.as_variable(&assign.left).cloned() {
            // The right side may move the variable, so what the other paths keep is copied first.
            Some(variable) if !variable.is_late && !leaves && names.contains(&variable.name) => {
                let name = self.place(&assign.left, Access::MaybeMutable);
                let owner = &self.scopes[variable.scope].owner;
                let probe = code!(span, rt => #rt::Probe::of(&#name));
                quote_spanned!(span=> ({
                    let __kept = #probe.merger().kept(#owner, &#name);
                    let __value = #probe.typed(#value);
                    #name = __kept.unless_live(__value);
                }))
            }
            _ => {
                let stored = self.store(&assign.left, value, span);
                quote_spanned!(span=> ({ #stored }))
            }
        }
    }

    /// The statements that write `value` to a place, or its parts to several.
    fn store(&mut self, target: &Expr, value: TokenStream, span: Span) -> TokenStream {
        let parts = match syntax::bare(target) {
            Expr::Infer(_) => return quote_spanned!(span=> let _ = #value;),
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            Expr::Struct(_) | Expr::Call(_) => {
                let help = "use `let`, then assign to each";
                return self.refuse(span, "a payoff cannot assign to the fields of a pattern", help);
            }
            place => return self.store_in_place(place, value, span),
        };
        let (mut names, mut stores) = (Vec::new(), TokenStream::new());
        for part in parts {
            if matches!(part, Expr::Range(rest) if rest.start.is_none() && rest.end.is_none()) {
                names.push(quote!(..));
            } else {
                let name = self.fresh("part", span).into_token_stream();
                let stored = self.store(part, name.clone(), span);
                stores.extend(quote!({ #stored }));
                names.push(name);
            }
        }
        match syntax::bare(target) {
            Expr::Tuple(_) => quote_spanned!(span=> let (#(#names,)*) = #value; #stores),
            _ => quote_spanned!(span=> let [#(#names),*] = #value; #stores),
        }
    }

    fn store_in_place(&mut self, target: &Expr, value: TokenStream, span: Span) -> TokenStream {
        let Some(variable) = self.as_variable(target).cloned() else {
            let owner = self.owner(target, span);
            let mut indices = Some(TokenStream::new());
            let place = self.place_with(target, Access::Assigned, &mut indices);
            return code!(span, rt =>
                let __value = #value;
                #indices
                match &mut #place {
                    __place => {
                        let __value = #rt::Probe::of(&*__place).typed(__value);
                        #rt::Probe::of(&*__place).merger().assign(#owner, __place, __value);
                    }
                };
            );
        };
        let name = syntax::as_name(target).expect("a variable is a name");
        self.use_variable(name, &variable);
        let owner = &self.scopes[variable.scope].owner;
        match &variable.probe {
            _ if variable.is_late => code!(span, rt =>
                let __value = #rt::Late::probe(&#name).typed(#value);
                let __merger = #rt::Late::probe(&#name).merger();
                #rt::Late::assign(&mut #name, __merger, #owner, __value);
            ),
            Some(probe) if variable.scope + 1 < self.scopes.len() => quote_spanned!(span=>
                let __value = #probe.typed(#value);
                #probe.merger().assign(#owner, &mut #name, __value);
            ),
            _ => quote_spanned!(span=> #name = #value;),
        }
    }

    /// Rewrites `place += value` and the like. The operator itself masks the write, once it is told the owner.
    pub fn compound_assignment(&mut self, binary: &ExprBinary) -> TokenStream {
        let (op, span) = (&binary.op, binary.op.span());
        let value = self.operand(&binary.right);
        let owner = self.owner(&binary.left, span);
        let mut indices = Some(TokenStream::new());
        let place = self.place_with(&binary.left, Access::Assigned, &mut indices);
        code!(span, rt => ({
            let __value = #value;
            #indices
            let __writing = #rt::Writing::to(#owner);
            #place #op __value;
        }))
    }
}
