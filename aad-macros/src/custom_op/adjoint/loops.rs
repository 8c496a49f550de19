//! Source transformation of loops of constant length. Each iteration leaves what its reverse needs in an array
//! on the stack.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{BinOp, Block, Expr, ExprForLoop, ExprMethodCall, ExprRange, Lit, RangeLimits, Type, parse_quote};

use super::numeric::Numeric;
use super::statements::{Body, Term};
use crate::custom_op::op::mentions;
use crate::types::is_constant_name;

/// Where a loop's items come from.
enum Source {
    /// Nowhere that has an adjoint.
    Passive,
    /// An array with this adjoint, from its start or from its end.
    Array { adjoint: Ident, is_reversed: bool },
    /// `zip` or `enumerate`.
    Pair(Box<[Self; 2]>),
}

impl Body<'_> {
    pub fn for_loop(&mut self, ExprForLoop { pat, expr, body, .. }: &ExprForLoop) -> Option<Term> {
        let (source, most) = self.source(expr)?;
        let (most, rt) = (most?, self.rt.clone());
        let capacity = if self.op.mentions_a_constant(&most) {
            most.to_token_stream()
        } else {
            quote!({ (#most) as usize })
        };
        let is_active = source.is_active();
        let (pattern, lengths) = (self.named(pat, is_active)?, self.item_lengths(expr));

        // An array of a generic length is on the caller's stack already.
        self.open_loops.push(if self.op.mentions_a_constant(&most) {
            quote!(1_usize)
        } else {
            quote!((#capacity))
        });
        let open_loops = &self.open_loops;
        self.conditions.push(quote!(1_usize #(.saturating_mul(#open_loops))* <= #rt::MOST_ITERATIONS));
        let (all, count) = (self.fresh("iterations"), self.fresh("count"));
        let unread = self.transparency.enter_loop();
        let (code, ()) = self.nested(|this| {
            let seed = this.introduce(&pattern, is_active, lengths);
            if let (
                Expr::Range(syn::ExprRange { limits: RangeLimits::HalfOpen(_), start, .. }),
                syn::Pat::Ident(_),
            ) = (&**expr, &pattern)
            {
                let variable = this.variables.last_mut()?;
                variable.limit = Some(most.clone());
                let is_count = variable.adjoint.is_none() && start.to_token_stream().to_string() == "0";
                variable.counter = is_count.then(|| count.clone());
            }
            let shared = this.share_out(&source, &seed, &count);
            this.code.reverse.push(shared);
            this.statements(body).map(drop)
        })?;
        self.open_loops.pop();
        self.transparency.leave_loop(unread);

        let (some, forward, saved, backwards) =
            (quote!(::core::option::Option::Some), &code.forward, code.saved(), code.backwards());
        let kept = self.save(quote!({
            let (mut #all, mut #count) = (#rt::iterations::<_, #capacity>(), 0_usize);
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
    fn share_out(&mut self, source: &Source, seed: &TokenStream, count: &Ident) -> TokenStream {
        let rt = self.rt.clone();
        match source {
            Source::Array { adjoint, is_reversed: false } => quote!(#rt::add(&mut #adjoint[#count], #seed);),
            Source::Array { adjoint, is_reversed: true } => {
                let place = self.fresh("place");
                quote!(let #place = #adjoint.len() - 1 - #count; #rt::add(&mut #adjoint[#place], #seed);)
            }
            Source::Pair(pair) if source.is_active() => {
                let parts = [self.fresh("seed"), self.fresh("seed")];
                let shared = pair
                    .iter()
                    .zip(&parts)
                    .map(|(source, part)| self.share_out(source, &quote!(#part), count));
                let shared: TokenStream = shared.collect();
                quote!(let (#(#parts),*) = #seed; #shared)
            }
            Source::Passive | Source::Pair(_) => TokenStream::new(),
        }
    }

    /// Where an iterator's items come from, and a constant that their number cannot pass.
    fn source(&mut self, iterator: &Expr) -> Option<(Source, Option<Expr>)> {
        match iterator {
            Expr::Paren(paren) => self.source(&paren.expr),
            Expr::Group(group) => self.source(&group.expr),
            Expr::Reference(reference) if reference.mutability.is_none() => self.source(&reference.expr),
            Expr::Range(range) if self.is_inert(iterator) => Some((Source::Passive, self.range_limit(range))),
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
                        if !source.is_active() && call.args.iter().all(|arg| self.is_inert(arg)) =>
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
                let (most, term) = (self.lengths(iterator).into_iter().next()?, self.term(iterator)?);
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
        if start.to_token_stream().to_string().contains('-') || mentions(start, &|name| !is_counter(name)) {
            return None;
        }
        match limits {
            RangeLimits::Closed(_) if first.is_none_or(|first| first == 0) => {
                (!self.op.mentions_a_constant(&end)).then(|| parse_quote!((#end) + 1))
            }
            _ => Some(end),
        }
    }

    /// A constant that the integer cannot pass.
    fn limit(&self, integer: &Expr) -> Option<Expr> {
        match integer {
            _ if self.is_constant(integer)
                && (matches!(integer, Expr::Path(_)) || !self.op.mentions_a_constant(integer)) =>
            {
                Some(integer.clone())
            }
            Expr::Paren(paren) => self.limit(&paren.expr),
            Expr::Path(path) => self
                .variable(path.path.get_ident()?)
                .filter(|counter| counter.adjoint.is_none())?
                .limit
                .clone(),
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
        match expression {
            Expr::Lit(_) => true,
            Expr::Path(path) => path
                .path
                .segments
                .last()
                .is_some_and(|last| is_constant_name(&last.ident) && self.variable(&last.ident).is_none()),
            Expr::Binary(binary) => self.is_constant(&binary.left) && self.is_constant(&binary.right),
            Expr::Paren(paren) => self.is_constant(&paren.expr),
            Expr::Group(group) => self.is_constant(&group.expr),
            _ => false,
        }
    }

    /// `sum`, `product` or `fold`, perhaps after a `map`, as a loop.
    pub fn reduction(&mut self, call: &ExprMethodCall) -> Option<Block> {
        let (total, item) = (self.fresh("total"), self.fresh("item"));
        let (iterator, pattern, term) = match &*call.receiver {
            Expr::MethodCall(map) if map.method == "map" => {
                let Expr::Closure(closure) = map.args.first()? else { return None };
                (&map.receiver, untyped(closure.inputs.first()?), closure.body.to_token_stream())
            }
            _ => (&call.receiver, item.to_token_stream(), item.to_token_stream()),
        };
        let real = || {
            call.turbofish
                .as_ref()
                .map(|types| &types.args)
                .filter(|ty| mentions(ty, &|name| name == "f64" || name == "f32"))
        };
        let (ty, start, step) = match &*call.method.to_string() {
            // std starts a sum from -0.0.
            "sum" => (real().map(|ty| quote!(: #ty))?, quote!(-0.0), quote!(#total += #term;)),
            "product" => (real().map(|ty| quote!(: #ty))?, quote!(1.0), quote!(#total *= #term;)),
            "fold" if !matches!(&*call.receiver, Expr::MethodCall(map) if map.method == "map") => {
                let (Some(start), Some(Expr::Closure(closure))) = (call.args.first(), call.args.get(1))
                else {
                    return None;
                };
                let (carried, next, body) = (closure.inputs.first()?, closure.inputs.get(1)?, &closure.body);
                (
                    quote!(),
                    start.to_token_stream(),
                    quote!(#total = { let #carried = #total; let #next = #item; #body };),
                )
            }
            _ => return None,
        };
        syn::parse2(quote!({ let mut #total #ty = #start; for #pattern in #iterator { #step } #total })).ok()
    }
}

fn untyped(pattern: &syn::Pat) -> TokenStream {
    if let syn::Pat::Type(typed) = pattern { typed.pat.to_token_stream() } else { pattern.to_token_stream() }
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
