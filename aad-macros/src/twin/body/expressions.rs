//! Expressions that are used for their value.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprCast, ExprRange, ExprStruct, Ident, Lit, Path, RangeLimits, Type, UnOp,
};

use super::Rewriter;
use super::places::Access;
use crate::names::code;
use crate::syntax::{
    self, INTEGERS, attributes_named, cfg_attributes, has_arguments, is_compound_assignment,
    leading_attributes, names_in,
};

impl Rewriter {
    /// The value of an expression, which may move a variable.
    pub fn value(&mut self, expr: &Expr) -> TokenStream {
        let code = self.operand(expr);
        match self.as_variable(expr) {
            Some(variable) if self.is_needed_again(variable) => reused(&code, variable.name.span()),
            _ => code,
        }
    }

    /// The value of an argument, or of an item of an array or a tuple, where `cfg` cannot be honoured.
    pub fn list_item(&mut self, expr: &Expr) -> TokenStream {
        match attributes_named(&leading_attributes(expr), "cfg").next().map(|cfg| cfg.path().span()) {
            Some(span) => self.refuse(span, "`cfg` cannot be used here in a payoff", "put it on a `let`"),
            None => self.value(expr),
        }
    }

    pub fn values<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<TokenStream> {
        exprs.into_iter().map(|expr| self.list_item(expr)).collect()
    }

    /// The value of an expression, where a variable is taken to be `Copy`.
    pub fn operand(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Paren(_) | Expr::Group(_) => self.operand(syntax::bare(expr)),
            Expr::Lit(literal) => literal_twin(&literal.lit, None),
            Expr::Path(path) => self.path(path),
            Expr::Field(field) => {
                let place = self.place(expr, Access::Brief);
                lifted(quote_spanned!(field.dot_token.span=> #place.__pass()), field.member.span())
            }
            Expr::Index(_) => self.place(expr, Access::Brief),
            Expr::Reference(borrow) => self.borrow(borrow),
            Expr::Unary(unary) => match (&unary.op, syntax::bare(&unary.expr)) {
                (UnOp::Deref(_), _) => self.place(expr, Access::Shared),
                (UnOp::Neg(minus), Expr::Lit(literal)) => literal_twin(&literal.lit, Some(*minus)),
                (op, operand) => {
                    let operand = self.operand(operand);
                    quote_spanned!(op.span()=> (#op #operand))
                }
            },
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assignment(assign),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Range(range) => self.range(range),
            Expr::Tuple(tuple) => {
                let items = self.values(&tuple.elems);
                quote_spanned!(tuple.paren_token.span.join()=> (#(#items,)*))
            }
            Expr::Array(array) => {
                let items = self.values(&array.elems);
                quote_spanned!(array.bracket_token.span.join()=> [#(#items),*])
            }
            Expr::Repeat(repeat) => {
                let item = self.value(&repeat.expr);
                let len = &repeat.len;
                match syntax::as_name(&repeat.expr).is_some_and(syntax::is_capitalised) {
                    // A constant need not be `Copy`.
                    true => quote_spanned!(repeat.bracket_token.span.join()=> [(); #len].map(|()| #item)),
                    false => quote_spanned!(repeat.bracket_token.span.join()=> [#item; #len]),
                }
            }
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Const(block) => lifted(block.to_token_stream(), block.const_token.span),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Closure(closure) => self.closure(closure, false),
            Expr::Block(block) => match &block.label {
                Some(label) => self.labelled_block(&label.name, &block.block),
                None => self.block(&block.block),
            },
            Expr::If(branch) => self.if_else(branch),
            Expr::Match(choice) => self.match_arms(choice),
            Expr::ForLoop(looping) => self.for_loop(looping),
            Expr::While(looping) => self.while_loop(looping),
            Expr::Loop(looping) => self.endless_loop(looping),
            Expr::Break(exit) => self.break_out(exit),
            Expr::Continue(exit) => self.continue_loop(exit),
            Expr::Return(exit) => self.return_from(exit),
            Expr::Try(attempt) => self.question_mark(attempt),
            Expr::Unsafe(block) => self.refuse(
                block.unsafe_token.span,
                "a payoff cannot hold `unsafe` code, whose effects cannot be traced",
                "use safe indexing: bounds are checked once, when the payoff is compiled",
            ),
            Expr::Async(_) | Expr::Await(_) => self.refuse_async(expr.span()),
            _ => self.refuse(
                expr.span(),
                "this kind of expression cannot be used in a payoff",
                "move it to a function without `#[differentiable]`, and call that on fixed data",
            ),
        }
    }

    pub fn refuse_async(&mut self, span: Span) -> TokenStream {
        self.refuse(span, "a payoff cannot be `async`", "wait for the data outside the payoff")
    }

    fn binary(&mut self, binary: &ExprBinary) -> TokenStream {
        let (op, span) = (&binary.op, binary.op.span());
        let comparison = match op {
            BinOp::And(_) | BinOp::Or(_) => return self.short_circuit(binary),
            BinOp::Eq(_) => "eq",
            BinOp::Ne(_) => "ne",
            BinOp::Lt(_) => "lt",
            BinOp::Le(_) => "le",
            BinOp::Gt(_) => "gt",
            BinOp::Ge(_) => "ge",
            _ if is_compound_assignment(op) => return self.compound_assignment(binary),
            _ => {
                let (left, right) = (self.operand(&binary.left), self.operand(&binary.right));
                let result = quote_spanned!(span=> (#left #op #right));
                // Two dates have no twins, but the number of days between them has.
                let may_be_dates = matches!(op, BinOp::Sub(_))
                    && [&binary.left, &binary.right].iter().all(|side| syntax::is_place(side));
                return if may_be_dates {
                    code!(span, rt => #rt::Value::of(#result).difference())
                } else {
                    result
                };
            }
        };
        let (mut left, right) = (self.brief(&binary.left), self.brief(&binary.right));
        if may_change(&binary.right, &binary.left) {
            left = quote_spanned!(span=> ::core::clone::Clone::clone(&#left));
        }
        let comparison = Ident::new(comparison, span);
        code!(span, rt => #rt::#comparison(&#left, &#right))
    }

    fn cast(&mut self, cast: &ExprCast) -> TokenStream {
        let span = cast.as_token.span;
        let value = self.operand(&cast.expr);
        let ty = &cast.ty;
        let twin = self.types.twin(ty);
        match &**ty {
            Type::Path(path) if path.path.is_ident("f32") => self.refuse(
                ty.span(),
                "a payoff computes in `f64`",
                "leave the cast out, and build the pricer with `.precision(Precision::F32)`",
            ),
            Type::Path(path) if path.path.get_ident().is_some_and(|name| INTEGERS.has(name)) => {
                code!(span, rt => #rt::Value::of(#value).cast::<#ty>(|__number| __number as #ty))
            }
            Type::Path(path) if !has_arguments(&path.path) => {
                code!(span, rt => #rt::cast::<#twin, _>(#value))
            }
            Type::Infer(_) => code!(span, rt => #rt::cast(#value)),
            _ => quote_spanned!(span=> (#value as #twin)),
        }
    }

    fn range(&mut self, range: &ExprRange) -> TokenStream {
        let span = range.limits.span();
        let Some(start) = &range.start else { return self.plain_range(range) };
        let (start, end) = (self.operand(start), range.end.as_ref().map(|end| self.operand(end)));
        match (end, range.limits) {
            (None, _) => code!(span, rt => #rt::Range::endless(#start)),
            (Some(end), RangeLimits::HalfOpen(_)) => code!(span, rt => #rt::Range::half_open(#start, #end)),
            (Some(end), RangeLimits::Closed(_)) => code!(span, rt => #rt::Range::closed(#start, #end)),
        }
    }

    /// A range of positions, whose ends must be known when the payoff is recorded.
    pub fn plain_range(&mut self, range: &ExprRange) -> TokenStream {
        let limits = range.limits;
        let span = range.limits.span();
        let [start, end] = [&range.start, &range.end].map(|end| {
            let end = self.operand(end.as_ref()?);
            Some(code!(span, rt => #rt::functions::size(#end)))
        });
        quote_spanned!(span=> (#start #limits #end))
    }

    fn struct_literal(&mut self, literal: &ExprStruct) -> TokenStream {
        let path = self.literal_constructor(&literal.path);
        let members = literal.fields.iter().map(|field| {
            let cfg = cfg_attributes(&field.attrs);
            let member = &field.member;
            quote!(#cfg #member)
        });
        let values = self.values(literal.fields.iter().map(|field| &field.expr));
        let rest = literal.rest.as_ref().map(|rest| {
            let rest = match syntax::is_simple_place(rest) {
                true => self.place(rest, Access::MaybeMutable),
                false => self.operand(rest),
            };
            quote!(..#rest)
        });
        quote_spanned!(literal.brace_token.span.join()=> (#path { #(#members: #values,)* #rest }))
    }

    /// Like [`Self::constructor`], but a type without a twin is an error that says so: its fields could hold no twins.
    pub fn literal_constructor(&self, path: &Path) -> TokenStream {
        let ty = if syntax::is_variant(path) { syntax::parent(path) } else { path.clone() };
        let name = syntax::last_name(path);
        if self.types.lacks_arguments(&ty) || self.types.is_generic(&ty) {
            return self.constructor(path);
        }
        let variant = syntax::is_variant(path).then_some(name).into_iter();
        code!(name.span(), rt => #rt::TwinOf::<#ty, { #rt::must_lift::<#ty>() }> #(::#variant)*)
    }

    /// The twin of the path of a struct or a variant, to be followed by braces.
    pub fn constructor(&self, path: &Path) -> TokenStream {
        if syntax::is_variant(path) {
            let ty = self.types.twin_path(&syntax::parent(path));
            let variant = syntax::last_name(path);
            quote_spanned!(variant.span()=> #ty::#variant)
        } else {
            self.types.twin_path(path)
        }
    }
}

/// The twin of a literal.
pub fn literal_twin(literal: &Lit, minus: Option<syn::Token![-]>) -> TokenStream {
    let ty = match literal {
        _ if literal.suffix() == "f32" => return quote!((#minus #literal)),
        Lit::Float(_) => "__Real",
        Lit::Int(integer) if integer.suffix() == "f64" => "__Real",
        Lit::Int(_) | Lit::Byte(_) => "__Int",
        Lit::Bool(_) => return code!(literal.span(), rt => #rt::Mask::new(#literal)),
        _ => return literal.to_token_stream(),
    };
    let ty = Ident::new(ty, literal.span());
    quote_spanned!(literal.span()=> #ty::new(#minus #literal))
}

/// The twin of a value that may have come from plain code.
pub fn lifted(value: TokenStream, span: Span) -> TokenStream {
    code!(span, rt => #rt::Value::of(#value).lift())
}

/// A variable's value, which leaves the variable usable.
pub fn reused(variable: &TokenStream, span: Span) -> TokenStream {
    code!(span, rt => #rt::Probe::of(&#variable).reuse(#variable.__hold()))
}

/// Whether evaluating `later` may write to `place`, which then cannot stay borrowed.
fn may_change(later: &Expr, place: &Expr) -> bool {
    let Some(root) = syntax::as_name(syntax::root(place)) else { return false };
    let receives = matches!(syntax::bare(later), Expr::MethodCall(call)
        if syntax::as_name(&call.receiver) == Some(root) && syntax::as_name(place).is_none());
    let names = names_in(later);
    receives || names.windows(2).any(|pair| pair[0] == "mut" && pair[1] == *root)
}
