//! Source transformation of expressions. It names primitives, and leaves their derivatives to the table of rules.
//!
//! An operand's *share* is its contribution in the chain rule: the result's seed times the partial derivative.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Block, Expr, ExprBinary, ExprCall, ExprIf, ExprMethodCall, Stmt, UnOp};

use super::activity::{arithmetic, primitive_of};
use super::numeric::Numeric;
use super::statements::{Term, Transformer};
use crate::custom_op::callees::{is_importable, with_callee};
use crate::custom_op::locals::{GUARDED, IS_CLEAR};
use crate::custom_op::op::MOST_PARAMETERS;
use crate::names::OPS;
use crate::syntax::{bare, is_compound_assignment, mentions};

/// A place in the forward sweep, and its adjoint's in the reverse one.
struct Place {
    value: TokenStream,
    adjoint: TokenStream,
}

impl Transformer<'_> {
    /// Evaluates an expression.
    pub fn term(&mut self, expression: &Expr) -> Option<Term> {
        if self.is_passive(expression) {
            // A closure needs to stand where it is used, and code after a panic has no types.
            let diverges = matches!(expression, Expr::Macro(_));
            return (!diverges && !matches!(expression, Expr::Closure(_)))
                .then(|| Term { value: self.bind(expression), seed: None });
        }
        let expression = bare(expression);
        let builds = matches!(expression, Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Cast(_));
        if builds || matches!(expression, Expr::Assign(_) | Expr::Call(_) | Expr::If(_)) {
            self.shortcuts.note_possible_drop();
        }
        match expression {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
                let operand = self.term(&unary.expr)?;
                let value = operand.value.clone();
                Some(self.primitive("Neg", &[operand], &quote!(-#value)))
            }
            Expr::Path(_) | Expr::Index(_) | Expr::Field(_) | Expr::Unary(_) => {
                let place = self.place(expression)?;
                Some(self.read(&place.value, &place))
            }
            Expr::Reference(reference) if reference.mutability.is_none() => {
                let place = self.place(&reference.expr)?;
                let value = &place.value;
                Some(self.read(&quote!(&#value), &place))
            }
            Expr::Cast(syn::ExprCast { expr, ty, .. })
                if matches!(Numeric::of(ty, None), Some(Numeric::Real)) =>
            {
                let Term { value, seed } = self.term(expr)?;
                Some(Term { value: self.bind(quote!(#value as #ty)), seed })
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assignment) => {
                let term = self.term(&assignment.right)?;
                let place = self.assignable(&assignment.left)?;
                Some(self.assign(&place, &term))
            }
            Expr::Tuple(tuple) => self.gather(tuple.elems.iter(), |parts| quote!((#(#parts,)*))),
            Expr::Array(array) => self.gather(array.elems.iter(), |parts| quote!([#(#parts),*])),
            Expr::Repeat(repeat) => self.repeat(&repeat.expr, &repeat.len),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Call(call) => self.call(call),
            Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block),
            Expr::If(choice) => self.if_else(choice),
            Expr::ForLoop(repetition) => self.for_loop(repetition),
            _ => None,
        }
    }

    /// An active term for `value`. `reverse` makes its reverse statement from its seed.
    fn active(&mut self, value: impl ToTokens, reverse: impl FnOnce(&Ident) -> TokenStream) -> Term {
        let (value, seed) = (self.bind(value), self.fresh("seed"));
        self.code.reverse.push(reverse(&seed));
        Term { value, seed: Some(seed) }
    }

    fn place(&mut self, expression: &Expr) -> Option<Place> {
        match bare(expression) {
            Expr::Path(path) => {
                let adjoint = self.variable(path.path.get_ident()?)?.adjoint.clone()?;
                Some(Place { value: path.to_token_stream(), adjoint })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let Place { value, adjoint } = self.place(&unary.expr)?;
                Some(Place { value: quote!((*#value)), adjoint })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => None,
            Expr::Field(syn::ExprField { base, member: syn::Member::Unnamed(member), .. }) => {
                let Place { value, adjoint } = self.place(base)?;
                Some(Place { value: quote!(#value.#member), adjoint: quote!(#adjoint.#member) })
            }
            Expr::Index(index) if self.is_pure(&index.index) && !matches!(*index.index, Expr::Range(_)) => {
                let Place { value, adjoint } = self.place(&index.expr)?;
                let (forwards, backwards) = self.index(&index.index);
                Some(Place { value: quote!(#value[#forwards]), adjoint: quote!(#adjoint[#backwards]) })
            }
            Expr::Field(_) | Expr::Index(_) => None,
            other => {
                let term = self.term(other)?;
                let adjoint = self.variable_for(&term).into_token_stream();
                Some(Place { value: term.value.into_token_stream(), adjoint })
            }
        }
    }

    /// An index in each sweep. A loop's counter, which the reverse sweep has too, needs no storage and no bounds check.
    fn index(&mut self, index: &Expr) -> (Ident, Ident) {
        if let Expr::Path(path) = index
            && let Some(name) = path.path.get_ident()
            && let Some(counter) = self.variable(name).and_then(|variable| variable.counter.clone())
        {
            return (name.clone(), counter);
        }
        let saved = self.save(index);
        (saved.clone(), saved)
    }

    /// Declares an adjoint that several uses can add to, and that then becomes the term's seed.
    pub fn variable_for(&mut self, term: &Term) -> Ident {
        let adjoint = self.new_adjoint(&term.value);
        self.code.reverse.push(term.seeded(&adjoint));
        adjoint
    }

    fn assignable(&mut self, expression: &Expr) -> Option<Place> {
        match expression {
            Expr::Path(_) | Expr::Field(_) => self.place(expression),
            Expr::Index(index) if !self.lengths(&index.expr).is_empty() => self.place(expression),
            _ => None,
        }
    }

    fn read(&mut self, value: &TokenStream, Place { adjoint, .. }: &Place) -> Term {
        self.shortcuts.read(adjoint);
        self.active(value, |seed| quote!(#OPS::add_to(&mut #adjoint, #seed);))
    }

    fn assign(&mut self, Place { value: place, adjoint }: &Place, term: &Term) -> Term {
        let value = &term.value;
        let taken = self.fresh("seed");
        let seeded = term.seeded(&taken);
        self.shortcuts.write(adjoint);
        self.code.forward.extend(quote!(#place = #value;));
        self.code.reverse.push(quote!(let #taken = #OPS::take(&mut #adjoint); #seeded));
        self.unit()
    }

    fn binary(&mut self, binary: &ExprBinary) -> Option<Term> {
        let ExprBinary { left, op, right, .. } = binary;
        let prim = arithmetic(op)?;
        if let Some(square) = self.as_square(binary) {
            return self.square(&square, 1.0);
        }
        if !is_compound_assignment(op) {
            let operands = [self.term(left)?, self.term(right)?];
            let [a, b] = operands.each_ref().map(|operand| operand.value.clone());
            return Some(self.primitive(prim, &operands, &quote!(#a #op #b)));
        }
        let right = self.term(right)?;
        let place = self.assignable(left)?;
        let operands = [self.read(&place.value, &place), right];
        let [a, b] = operands.each_ref().map(|operand| operand.value.clone());
        let changed = self.fresh("value");
        let result =
            self.primitive(prim, &operands, &quote!({ let mut #changed = #a; #changed #op #b; #changed }));
        Some(self.assign(&place, &result))
    }

    pub fn primitive(&mut self, prim: &str, operands: &[Term], value: &TokenStream) -> Term {
        self.shortcuts.apply(prim);
        let name = Ident::new(prim, Span::call_site());
        let share = |k, rest: &_| quote!(#OPS::share(#GUARDED, #OPS::Prim::#name, #k, #rest));
        self.with_shares(prim, operands, value, share)
    }

    /// Applies a primitive. `share` gets an operand's position, and the arguments `[operands], result, seed`.
    fn with_shares(
        &mut self,
        prim: &str,
        operands: &[Term],
        value: &TokenStream,
        share: impl Fn(usize, &TokenStream) -> TokenStream,
    ) -> Term {
        // A loop stores what the partial derivatives read for each iteration, where the optimiser cannot prune it.
        let reads_operands = !matches!(prim, "Add" | "Sub" | "Neg");
        let reads_result = reads_operands && !matches!(prim, "Mul" | "Div");
        let real = |this: &mut Self, value: &Ident, is_read: bool| {
            let real = quote!(#OPS::Operand::real(&#value));
            if is_read {
                return this.save(real).into_token_stream();
            }
            // Its type must still be a number's.
            this.bind(real);
            quote!(#OPS::UNREAD)
        };
        let reals: Vec<_> =
            operands.iter().map(|operand| real(self, &operand.value, reads_operands)).collect();
        let (value, seed) = (self.bind(value), self.fresh("seed"));
        let result = real(self, &value, reads_result);
        let rest = quote!([#(#reals),*], #result, #seed);
        let shares = operands.iter().enumerate().map(|(k, operand)| operand.seeded(share(k, &rest)));
        self.code.reverse.push(shares.collect());
        Term { value, seed: Some(seed) }
    }

    fn method_call(&mut self, call: &ExprMethodCall) -> Option<Term> {
        if let Some(block) = self.reduction(call) {
            return self.block(&block);
        }
        let method = &call.method;
        let operands = std::iter::once(&*call.receiver).chain(&call.args);
        self.method(method, operands, |values| {
            let (receiver, rest) = (&values[0], &values[1..]);
            quote!(#receiver.#method(#(#rest),*))
        })
    }

    fn method<'e>(
        &mut self,
        method: &Ident,
        operands: impl Iterator<Item = &'e Expr>,
        apply: impl FnOnce(&[Ident]) -> TokenStream,
    ) -> Option<Term> {
        let (prim, count) = primitive_of(method)?;
        let operands: Vec<_> = operands.collect();
        let is_doubled = method == "sqrt" && operands.iter().any(|operand| self.sums_a_square(operand));
        let evaluate = if is_doubled { Self::twice_seeded } else { Self::term };
        let operands = operands.into_iter().map(|operand| evaluate(self, operand));
        let mut operands = operands.collect::<Option<Vec<_>>>().filter(|all| all.len() == count)?;
        self.shortcuts.apply(prim);
        let value = apply(&operands.iter().map(|operand| operand.value.clone()).collect::<Vec<_>>());
        let term = match &*method.to_string() {
            "sqrt" => self.with_shares(prim, &operands, &value, |_, rest| {
                let multiple: f64 = if is_doubled { 2.0 } else { 1.0 };
                quote!(#OPS::share_of_root(#GUARDED, #IS_CLEAR, #rest, #multiple))
            }),
            "clamp" => {
                let share = |k, rest: &_| quote!(#OPS::shares_of_clamp(#GUARDED, #rest)[#k]);
                self.with_shares(prim, &operands, &value, share)
            }
            "powi" => self.with_shares(prim, &operands, &value, |k, rest| {
                if k == 0 { quote!(#OPS::share_of_powi(#GUARDED, #rest)) } else { quote!(0.0) }
            }),
            "recip" => {
                operands.insert(0, Term { value: self.bind(quote!(1.0_f64)), seed: None });
                self.primitive(prim, &operands, &value)
            }
            _ => self.primitive(prim, &operands, &value),
        };
        if method == "exp" || method == "sqrt" {
            let value = &term.value;
            self.code.forward.extend(quote!(#IS_CLEAR &= #OPS::is_above_zero(#OPS::Operand::real(&#value));));
        }
        Some(term)
    }

    fn call(&mut self, call: &ExprCall) -> Option<Term> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else { return None };
        let (first, name) = (&path.segments.first()?.ident, &path.segments.last()?.ident);
        if first == "f64" || first == "f32" {
            return self.method(name, call.args.iter(), |values| quote!(#path(#(#values),*)));
        }
        let is_own =
            path.get_ident().is_some_and(|name| name == self.op.name() || self.variable(name).is_some());
        if is_own || !is_importable(path) || call.args.len() > MOST_PARAMETERS {
            return None;
        }
        let terms = call.args.iter().map(|argument| self.term(argument)).collect::<Option<Vec<_>>>()?;
        let adjoints: Vec<Ident> = terms.iter().map(|term| self.variable_for(term)).collect();
        let values = terms.iter().map(|term| &term.value);
        let forward = format_ident!("__forward{}", terms.len());
        let fallback = quote!(#OPS::Opaque);
        self.conditions.push(with_callee(path, &fallback, &quote!(__Callee::__GENERATED)));
        let call = quote!(__Callee::#forward(#path, #GUARDED, #(#values),*));
        let both = self.bind(with_callee(path, &fallback, &call));
        let back = self.save(quote!(#both.1));
        Some(self.active(quote!(#both.0), |seed| quote!(#back(#seed, #(&mut #adjoints),*);)))
    }

    /// Builds a tuple or an array. `shape` writes both its literal and the pattern that takes its seed apart.
    fn gather<'e>(
        &mut self,
        parts: impl Iterator<Item = &'e Expr>,
        shape: impl Fn(&[Ident]) -> TokenStream,
    ) -> Option<Term> {
        let terms = parts.map(|part| self.term(part)).collect::<Option<Vec<_>>>()?;
        let values: Vec<Ident> = terms.iter().map(|term| term.value.clone()).collect();
        let seeds: Vec<Ident> =
            terms.into_iter().map(|term| term.seed.unwrap_or_else(|| self.fresh("unused"))).collect();
        let pattern = shape(&seeds);
        Some(self.active(shape(&values), |seed| quote!(let #pattern = #seed;)))
    }

    fn repeat(&mut self, item: &Expr, len: &Expr) -> Option<Term> {
        let term = self.term(item)?;
        let share = self.fresh("seed");
        let adjoint = self.variable_for(&term);
        let value = &term.value;
        let reverse = |seed: &Ident| quote!(for #share in #seed { #OPS::add(&mut #adjoint, #share); });
        Some(self.active(quote!([#value; #len]), reverse))
    }

    fn block(&mut self, block: &Block) -> Option<Term> {
        let (code, Term { value, seed }) = self.nested(|body| body.statements(block))?;
        let (forward, backwards) = (&code.forward, code.backwards());
        let (saved, pattern) = (code.saved(), code.pattern());
        let both = self.bind(quote!({ #forward (#value, #saved) }));
        let kept = self.save(quote!(#both.1));
        self.code.reverse.push(quote!({ let #pattern = #kept; #backwards }));
        Some(Term { value: self.bind(quote!(#both.0)), seed })
    }

    /// Transforms an `if`. Only the arm that ran saves anything, so only it runs backwards.
    fn if_else(&mut self, ExprIf { cond, then_branch, else_branch, .. }: &ExprIf) -> Option<Term> {
        let panics = |block: &Block| {
            let Some(Stmt::Macro(call)) = block.stmts.last() else { return false };
            call.mac.path.is_ident("panic") || call.mac.path.is_ident("unreachable")
        };
        let otherwise = match else_branch.as_ref().map(|(_, other)| &**other) {
            Some(Expr::Block(last)) => last.block.clone(),
            other => syn::parse_quote!({ #other }),
        };
        if mentions(cond, "let") || !self.is_pure(cond) || panics(then_branch) || panics(&otherwise) {
            return None;
        }
        let arms = [
            self.nested(|body| body.statements(then_branch))?,
            self.nested(|body| body.statements(&otherwise))?,
        ];
        let (some, none) = (quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
        let [(yes, a, saved_a), (no, b, saved_b)] =
            arms.each_ref().map(|(code, term)| (&code.forward, &term.value, code.saved()));
        let all = self.bind(
            quote!(if #cond { #yes (#a, #some(#saved_a), #none) } else { #no (#b, #none, #some(#saved_b)) }),
        );
        let seed = arms.iter().any(|(_, term)| term.seed.is_some()).then(|| self.fresh("seed"));
        for ((code, term), field) in arms.iter().zip([1, 2].map(syn::Index::from)) {
            let kept = self.save(quote!(#all.#field));
            let saved = code.pattern();
            let seeded = term.seeded(&seed);
            let backwards = code.backwards();
            self.code.reverse.push(quote!(if let #some(#saved) = #kept { #seeded #backwards }));
        }
        Some(Term { value: self.bind(quote!(#all.0)), seed })
    }
}
