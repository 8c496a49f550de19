//! Source transformation of loops of constant length. Each iteration leaves what its reverse needs in an array
//! on the stack.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{BinOp, Block, Expr, ExprForLoop, ExprMethodCall, ExprRange, Lit, RangeLimits, Type, parse_quote};

use super::numeric::Numeric;
use super::statements::{Term, Transformer};
use crate::names::OPS;
use crate::syntax::{self, is_constant_name, mentions, mentions_any, text_of, untyped};

/// Where a loop's items come from.
enum Source {
    /// The items have no adjoint.
    Passive,
    /// They come from an array with this adjoint.
    Array { adjoint: Ident, is_reversed: bool },
    /// They are pairs, made by `zip` or `enumerate`.
    Pair(Box<[Self; 2]>),
}

impl Transformer<'_> {
    pub fn for_loop(&mut self, ExprForLoop { pat, expr, body, .. }: &ExprForLoop) -> Option<Term> {
        let (source, most) = self.source(expr)?;
        let most = most?;
        let is_generic = self.op.mentions_const_parameter(&most);
        let capacity = if is_generic { most.to_token_stream() } else { quote!({ (#most) as usize }) };
        let is_active = source.is_active();
        let pattern = self.without_wildcards(pat, is_active)?;
        let lengths = self.item_lengths(expr);

        // An array of a generic length is on the caller's stack already.
        self.open_loops.push(if is_generic { quote!(1_usize) } else { quote!((#capacity)) });
        let open_loops = &self.open_loops;
        self.conditions.push(quote!(1_usize #(.saturating_mul(#open_loops))* <= #OPS::MOST_ITERATIONS));
        let (all, count) = (self.fresh("iterations"), self.fresh("count"));
        let unread = self.shortcuts.enter_loop();
        let (code, ()) = self.nested(|this| {
            let seed = this.introduce(&pattern, is_active, lengths);
            if let Expr::Range(ExprRange { limits: RangeLimits::HalfOpen(_), start, .. }) = &**expr
                && let syn::Pat::Ident(_) = pattern
            {
                let variable = this.variables.last_mut()?;
                variable.limit = Some(most.clone());
                let is_count = variable.adjoint.is_none() && text_of(start) == "0";
                variable.counter = is_count.then(|| count.clone());
            }
            let scattered = this.scatter_adjoint(&source, &seed, &count);
            this.code.reverse.push(scattered);
            this.statements(body).map(drop)
        })?;
        self.open_loops.pop();
        self.shortcuts.leave_loop(unread);

        let some = quote!(::core::option::Option::Some);
        let forward = &code.forward;
        let saved = code.saved();
        let backwards = code.backwards();
        let kept = self.save(quote!({
            let (mut #all, mut #count) = (#OPS::iterations::<_, #capacity>(), 0_usize);
            for #pattern in #expr {
                #forward
                #all[#count] = #some(#saved);
                #count += 1;
            }
            #all
        }));
        let restored = code.pattern();
        self.code.reverse.push(quote! {
            for #count in (0..#kept.len()).rev() {
                if let #some(#restored) = #kept[#count].take() { #backwards }
            }
        });
        Some(self.unit())
    }

    /// The reverse statements that take an item's adjoint to its sources.
    fn scatter_adjoint(&mut self, source: &Source, seed: &TokenStream, count: &Ident) -> TokenStream {
        match source {
            Source::Array { adjoint, is_reversed: false } => quote!(#OPS::add(&mut #adjoint[#count], #seed);),
            Source::Array { adjoint, is_reversed: true } => {
                let place = self.fresh("place");
                quote!(let #place = #adjoint.len() - 1 - #count; #OPS::add(&mut #adjoint[#place], #seed);)
            }
            Source::Pair(pair) if source.is_active() => {
                let parts = [self.fresh("seed"), self.fresh("seed")];
                let first = self.scatter_adjoint(&pair[0], &parts[0].to_token_stream(), count);
                let second = self.scatter_adjoint(&pair[1], &parts[1].to_token_stream(), count);
                quote!(let (#(#parts),*) = #seed; #first #second)
            }
            Source::Passive | Source::Pair(_) => TokenStream::new(),
        }
    }

    /// Where an iterator's items come from, and a constant upper bound for their number.
    fn source(&mut self, iterator: &Expr) -> Option<(Source, Option<Expr>)> {
        match iterator {
            Expr::Paren(_) | Expr::Group(_) => self.source(syntax::bare(iterator)),
            Expr::Reference(reference) if reference.mutability.is_none() => self.source(&reference.expr),
            Expr::Range(range) if self.is_pure(iterator) => Some((Source::Passive, self.range_limit(range))),
            Expr::MethodCall(call) => {
                let (source, most) = self.source(&call.receiver)?;
                match (&*call.method.to_string(), source) {
                    ("iter" | "into_iter" | "copied" | "cloned", source) => Some((source, most)),
                    ("enumerate", source) => Some((Source::Pair([Source::Passive, source].into()), most)),
                    ("zip", source) => {
                        let (other, other_most) = self.source(call.args.first()?)?;
                        Some((Source::Pair([source, other].into()), most.or(other_most)))
                    }
                    ("rev", Source::Array { adjoint, is_reversed }) => {
                        Some((Source::Array { adjoint, is_reversed: !is_reversed }, most))
                    }
                    ("rev" | "step_by" | "skip" | "take", source)
                        if !source.is_active() && call.args.iter().all(|arg| self.is_pure(arg)) =>
                    {
                        Some((source, most))
                    }
                    _ => None,
                }
            }
            Expr::Path(path) if self.is_constant(iterator) => {
                Some((Source::Passive, Some(parse_quote!(#path.len()))))
            }
            array if self.is_passive(array) => {
                Some((Source::Passive, self.lengths(array).into_iter().next()))
            }
            // The loop evaluates the array again, which only a place survives.
            Expr::Path(_) | Expr::Index(_) => {
                let most = self.lengths(iterator).into_iter().next()?;
                let term = self.term(iterator)?;
                let adjoint = self.variable_for(&term);
                Some((Source::Array { adjoint, is_reversed: false }, Some(most)))
            }
            _ => None,
        }
    }

    fn item_lengths(&self, iterator: &Expr) -> Vec<Expr> {
        match iterator {
            Expr::MethodCall(call) if call.method != "zip" && call.method != "enumerate" => {
                self.item_lengths(&call.receiver)
            }
            array => self.lengths(array).into_iter().skip(1).collect(),
        }
    }

    fn range_limit(&self, ExprRange { start, limits, end, .. }: &ExprRange) -> Option<Expr> {
        let (start, end) = (start.as_deref()?, self.limit(end.as_deref()?)?);
        let first = match start {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(first), .. }) => Some(first.base10_parse::<u64>().ok()?),
            _ => None,
        };
        // Any other start must be built of counters, which are never negative.
        let is_counter = |name: &Ident| self.variable(name).is_some_and(|variable| variable.limit.is_some());
        if text_of(start).contains('-') || mentions_any(start, |name| !is_counter(name)) {
            return None;
        }
        match limits {
            RangeLimits::Closed(_) if first.is_none_or(|first| first == 0) => {
                (!self.op.mentions_const_parameter(&end)).then(|| parse_quote!((#end) + 1))
            }
            _ => Some(end),
        }
    }

    /// A constant upper bound for an integer expression.
    fn limit(&self, integer: &Expr) -> Option<Expr> {
        match integer {
            _ if self.is_constant(integer)
                && (matches!(integer, Expr::Path(_)) || !self.op.mentions_const_parameter(integer)) =>
            {
                Some(integer.clone())
            }
            Expr::Paren(paren) => self.limit(&paren.expr),
            Expr::Path(path) => {
                let counter = self.variable(path.path.get_ident()?)?;
                counter.limit.clone().filter(|_| counter.adjoint.is_none())
            }
            Expr::Binary(binary) if matches!((binary.op, &*binary.right), (BinOp::Sub(_), Expr::Lit(_))) => {
                self.limit(&binary.left)
            }
            Expr::MethodCall(call) if call.method == "len" && self.is_constant(&call.receiver) => {
                Some(integer.clone())
            }
            Expr::MethodCall(call) if call.method == "len" => self.lengths(&call.receiver).into_iter().next(),
            _ => None,
        }
    }

    fn is_constant(&self, expression: &Expr) -> bool {
        match syntax::bare(expression) {
            Expr::Lit(_) => true,
            Expr::Path(path) => {
                let name = syntax::last_name(&path.path);
                is_constant_name(name) && self.variable(name).is_none()
            }
            Expr::Binary(binary) => self.is_constant(&binary.left) && self.is_constant(&binary.right),
            _ => false,
        }
    }

    /// Rewrites `sum`, `product` or `fold`, perhaps after a `map`, as a loop.
    pub fn reduction(&mut self, call: &ExprMethodCall) -> Option<Block> {
        let (total, item) = (self.fresh("total"), self.fresh("item"));
        let (iterator, pattern, term) = match &*call.receiver {
            Expr::MethodCall(map) if map.method == "map" => {
                let Expr::Closure(syn::ExprClosure { inputs, body, .. }) = map.args.first()? else {
                    return None;
                };
                (&map.receiver, untyped(inputs.first()?).to_token_stream(), body.to_token_stream())
            }
            _ => (&call.receiver, item.to_token_stream(), item.to_token_stream()),
        };
        let types = call.turbofish.as_ref().map(|types| &types.args);
        let real = types.filter(|ty| mentions(ty, "f64") || mentions(ty, "f32")).map(|ty| quote!(: #ty));
        let (ty, start, step) = match &*call.method.to_string() {
            // std starts a sum from -0.0.
            "sum" => (real?, quote!(-0.0), quote!(#total += #term;)),
            "product" => (real?, quote!(1.0), quote!(#total *= #term;)),
            "fold" if !matches!(&*call.receiver, Expr::MethodCall(map) if map.method == "map") => {
                let Expr::Closure(syn::ExprClosure { inputs, body, .. }) = call.args.get(1)? else {
                    return None;
                };
                let (carried, next) = (inputs.first()?, inputs.get(1)?);
                let step = quote!(#total = { let #carried = #total; let #next = #item; #body };);
                (quote!(), call.args[0].to_token_stream(), step)
            }
            _ => return None,
        };
        syn::parse2(quote!({ let mut #total #ty = #start; for #pattern in #iterator { #step } #total })).ok()
    }
}

impl Source {
    fn is_active(&self) -> bool {
        match self {
            Self::Passive => false,
            Self::Array { .. } => true,
            Self::Pair(pair) => pair.iter().any(Self::is_active),
        }
    }
}

/// Writes the type that a `sum` or a `product` is declared to have into the call, where a loop can find it.
pub fn name_sum_type(value: &mut Expr, ty: &Type) {
    if let (Expr::MethodCall(call), Some(Numeric::Real)) = (value, Numeric::of(ty, None))
        && (call.method == "sum" || call.method == "product")
    {
        call.turbofish.get_or_insert_with(|| parse_quote!(::<#ty>));
    }
}
