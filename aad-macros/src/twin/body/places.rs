//! Variables, fields and elements, as places to read, borrow or write.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, ExprReference, Lit, UnOp};

use super::Rewriter;
use super::calls::is_constructor;
use super::expressions::lifted;
use super::scopes::{ScopeKind, Variable};
use crate::names::code;
use crate::syntax;

/// What will be done with a place.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// It is read, so an index may differ between paths.
    Shared,
    /// It is read, and no reference to it outlives the expression, so the recorder may free what it makes.
    Brief,
    /// It may be borrowed mutably, so Rust's own indexing is used.
    MaybeMutable,
    /// It is assigned to, within one statement.
    Assigned,
}

impl Rewriter {
    pub fn place(&mut self, expr: &Expr, access: Access) -> TokenStream {
        self.place_with(expr, access, &mut None)
    }

    /// Rewrites a place. If there are `hoisted` statements, indices are computed there, before anything is borrowed.
    pub fn place_with(
        &mut self,
        expr: &Expr,
        access: Access,
        hoisted: &mut Option<TokenStream>,
    ) -> TokenStream {
        match syntax::bare(expr) {
            Expr::Path(path) => {
                let name = syntax::last_name(&path.path);
                match self.as_variable(expr).cloned() {
                    Some(variable) => self.use_variable(name, &variable),
                    None if syntax::is_capitalised(name) && !path.path.is_ident("None") => quote!(#path),
                    None => self.path(path),
                }
            }
            Expr::Field(syn::ExprField { base, dot_token, member, .. }) => {
                let base = self.place_with(base, access, hoisted);
                quote_spanned!(dot_token.span=> #base.#member)
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let pointer = self.place_with(&unary.expr, access, hoisted);
                quote_spanned!(unary.op.span()=> (*#pointer))
            }
            Expr::Index(index) => self.element(index, access, hoisted),
            // Rust would make this twin a static of which the recorder knows nothing.
            other if access == Access::Shared && is_promotable_twin(other) => self.promoted(other),
            other => self.operand(other),
        }
    }

    fn element(
        &mut self,
        index: &ExprIndex,
        access: Access,
        hoisted: &mut Option<TokenStream>,
    ) -> TokenStream {
        let span = index.bracket_token.span.join();
        let items = self.place_with(&index.expr, access, hoisted);
        let range = if let Expr::Range(range) = syntax::bare(&index.index) { Some(range) } else { None };
        let mut key = match range {
            Some(range) => self.plain_range(range),
            None => self.operand(&index.index),
        };
        if let Some(statements) = hoisted {
            let name = self.fresh("index", span);
            statements.extend(quote_spanned!(span=> let #name = #key;));
            key = name.into_token_stream();
        }
        match access {
            // Only a map takes a reference, and its keys are plain.
            _ if matches!(syntax::bare(&index.index), Expr::Reference(_)) => {
                code!(span, rt => #items[#rt::Value::of(#key).lower()])
            }
            Access::Shared if range.is_none() => code!(span, rt =>
                (*match #rt::Value::of(#items.__shared()).view(#key) { (__items, __key) => &__items[__key] })
            ),
            Access::Brief if range.is_none() => code!(span, rt =>
                (*match #rt::end_briefly(#rt::Value::of(#items.__shared()).view(#rt::briefly(#key))) {
                    (__items, __key) => &__items[__key]
                })
            ),
            Access::Assigned if range.is_none() => {
                code!(span, rt => (*#rt::Value::of(#items.__unique()).slot(#key)))
            }
            _ => quote_spanned!(span=> #items[#key]),
        }
    }

    /// Counts a use of a variable, and gives it as a place.
    pub fn use_variable(&mut self, name: &Ident, variable: &Variable) -> TokenStream {
        if let Some(left) = self.uses_left.get_mut(&name.to_string()) {
            *left = left.saturating_sub(1);
        }
        if variable.is_late { quote_spanned!(name.span()=> (*#name)) } else { name.to_token_stream() }
    }

    /// Whether a variable must outlast this use, though the plain function may move it here: it is in code that
    /// only some paths run, and the others come after.
    pub fn is_needed_again(&self, variable: &Variable) -> bool {
        let inner = &self.scopes[variable.scope + 1..];
        let is_in = |kind| inner.iter().any(|scope| scope.kind == kind);
        let is_mentioned = self.uses_left.get(&variable.name.to_string()).is_some_and(|&left| left > 0);
        let is_conditional = is_in(ScopeKind::Iteration) || (is_in(ScopeKind::Arm) && is_mentioned);
        !variable.is_untyped && !variable.is_shared && (variable.is_late || is_conditional)
    }

    /// Whether the place plainly lies behind a shared reference.
    pub fn is_read_only(&self, place: &Expr) -> bool {
        self.as_variable(syntax::root(place)).is_some_and(|variable| variable.is_shared)
    }

    /// Wraps a call that may borrow these places mutably, so that the callee knows their owners.
    pub fn lending<'a>(
        &self,
        places: impl Iterator<Item = &'a Expr>,
        call: TokenStream,
        span: Span,
    ) -> TokenStream {
        let is_owned = |place: &&Expr| {
            syntax::is_simple_place(place)
                && self.as_variable(syntax::root(place)).is_some_and(|variable| variable.probe.is_some())
        };
        places.filter(is_owned).fold(call, |call, place| {
            let owner = match self.as_variable(place) {
                Some(variable) => self.scopes[variable.scope].owner.to_token_stream(),
                None => self.owner(place, span),
            };
            code!(span, rt => #rt::Lent::new(&#place, #owner).done(#call))
        })
    }

    /// A place that is only read, as its twin if it may lie in a plain value.
    pub fn shared(&mut self, expr: &Expr) -> TokenStream {
        let place = self.place(expr, Access::Shared);
        let Some(span) = self.may_be_plain(expr) else { return place };
        let twin = lifted(quote_spanned!(span=> &#place), span);
        quote_spanned!(span=> (*#twin))
    }

    /// Like [`Self::shared`], for an operand that is only compared or computed with.
    pub fn brief(&mut self, expr: &Expr) -> TokenStream {
        let place = self.place(expr, Access::Brief);
        let Some(span) = self.may_be_plain(expr) else { return place };
        code!(span, rt => (*#rt::end_briefly(#rt::briefly(#rt::Value::of(&#place)).lift())))
    }

    /// A literal, as a place that can be borrowed for any lifetime.
    fn promoted(&mut self, literal: &Expr) -> TokenStream {
        let value = self.operand(literal);
        code!(literal.span(), rt => (*#rt::functions::promoted(#value, { static __SITE: u8 = 0; &__SITE })))
    }

    /// The span of a constant or a field, or of a slice of one. Such a place may hold a value that is not lifted yet.
    fn may_be_plain(&self, expr: &Expr) -> Option<Span> {
        match syntax::bare(expr) {
            Expr::Path(path) if self.as_variable(expr).is_none() && !path.path.is_ident("None") => {
                Some(syntax::last_name(&path.path).span())
            }
            Expr::Field(field) if syntax::is_place(expr) => Some(field.member.span()),
            Expr::Index(index) if matches!(syntax::bare(&index.index), Expr::Range(_)) => {
                self.may_be_plain(&index.expr)
            }
            _ => None,
        }
    }

    pub fn borrow(
        &mut self,
        ExprReference { and_token, mutability, expr, .. }: &ExprReference,
    ) -> TokenStream {
        let place = match mutability {
            Some(_) => self.place(expr, Access::MaybeMutable),
            None if syntax::is_literal(expr) => self.promoted(expr),
            None => self.shared(expr),
        };
        let mutability = mutability.map(|_| quote_spanned!(and_token.span=> mut));
        quote_spanned!(and_token.span=> (&#mutability #place))
    }

    /// The frame that owns a place. A write to it is masked by the frames that were opened after that one.
    pub fn owner(&self, place: &Expr, span: Span) -> TokenStream {
        fn holder(place: &Expr) -> &Expr {
            match syntax::bare(place) {
                Expr::Field(field) => holder(&field.base),
                Expr::Index(index) => holder(&index.expr),
                Expr::Reference(borrow) => holder(&borrow.expr),
                other => other,
            }
        }
        let Some(variable) = self.as_variable(holder(place)) else {
            return code!(span, rt => #rt::Owner::UNKNOWN);
        };
        let name = &variable.name;
        let declared = &self.scopes[variable.scope].owner;
        match &variable.probe {
            _ if variable.is_owned_collection && syntax::as_name(place).is_some() => {
                declared.to_token_stream()
            }
            _ if variable.is_late => code!(span, rt => #rt::Late::probe(&#name).owner(#declared)),
            Some(probe) => quote_spanned!(span=> #probe.owner(#declared)),
            // A variable that is written through though it is not `mut` is a pointer to other memory.
            None => code!(span, rt => #rt::Owner::UNKNOWN),
        }
    }
}

/// Whether the expression's twin has a traced type and is still a constant expression, as that of `None` is. The twin
/// of a number is made by a call, so it is not one.
fn is_promotable_twin(expr: &Expr) -> bool {
    !syntax::is_literal(expr) && has_constant_twin(expr)
}

fn has_constant_twin(expr: &Expr) -> bool {
    match syntax::bare(expr) {
        Expr::Lit(literal) => {
            matches!(literal.lit, Lit::Str(_) | Lit::Char(_)) || literal.lit.suffix() == "f32"
        }
        Expr::Path(path) => path.path.is_ident("None"),
        Expr::Array(array) => array.elems.iter().all(has_constant_twin),
        Expr::Tuple(tuple) => tuple.elems.iter().all(has_constant_twin),
        Expr::Repeat(repeat) => has_constant_twin(&repeat.expr),
        Expr::Struct(record) => {
            record.rest.is_none() && record.fields.iter().all(|field| has_constant_twin(&field.expr))
        }
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(callee) if is_constructor(&callee.path))
                && !call.args.is_empty()
                && call.args.iter().all(has_constant_twin)
        }
        _ => false,
    }
}
