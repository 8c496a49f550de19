//! Source transformation of expressions. It names primitives, and leaves their slopes to the table of rules.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Block, Expr, ExprBinary, ExprCall, ExprIf, ExprMethodCall, Stmt, UnOp};

use super::inert::{arithmetic, assigns};
use super::numeric::Numeric;
use super::squares::Scale;
use super::statements::{Body, Term};
use crate::custom_op::op::MOST_PARAMETERS;
use crate::custom_op::{is_importable, local, with_callee};

/// The methods of `f64` that are primitives, or as good as, with their numbers of operands.
#[rustfmt::skip]
const METHODS: [(&str, &str, usize); 37] = [
    ("abs", "Abs", 1), ("sqrt", "Sqrt", 1), ("cbrt", "Cbrt", 1), ("recip", "Div", 1),
    ("exp", "Exp", 1), ("exp2", "Exp2", 1), ("exp_m1", "ExpM1", 1),
    ("ln", "Ln", 1), ("ln_1p", "Ln1p", 1), ("log2", "Log2", 1), ("log10", "Log10", 1),
    ("floor", "Floor", 1), ("ceil", "Ceil", 1), ("trunc", "Trunc", 1), ("round", "Round", 1),
    ("round_ties_even", "RoundEven", 1),
    ("sin", "Sin", 1), ("cos", "Cos", 1), ("tan", "Tan", 1), ("asin", "Asin", 1), ("acos", "Acos", 1), ("atan", "Atan", 1),
    ("sinh", "Sinh", 1), ("cosh", "Cosh", 1), ("tanh", "Tanh", 1), ("asinh", "Asinh", 1), ("acosh", "Acosh", 1),
    ("atanh", "Atanh", 1),
    ("max", "Max", 2), ("min", "Min", 2), ("powf", "Powf", 2), ("powi", "Powf", 2), ("hypot", "Hypot", 2),
    ("atan2", "Atan2", 2), ("copysign", "Copysign", 2), ("mul_add", "Fma", 3), ("clamp", "AtMost", 3),
];

/// A method's primitive and its number of operands.
pub fn primitive_of(method: &Ident) -> Option<(&'static str, usize)> {
    METHODS.iter().find(|(name, ..)| method == name).map(|&(_, prim, operands)| (prim, operands))
}

/// What a primitive's slopes read. A loop stores that for each iteration, where the optimiser cannot prune it.
#[derive(Clone, Copy)]
struct Reads {
    operands: bool,
    result: bool,
}

impl Reads {
    const ALL: Self = Self { operands: true, result: true };

    fn of(prim: &str) -> Self {
        match prim {
            "Add" | "Sub" | "Neg" => Self { operands: false, result: false },
            "Mul" | "Div" => Self { operands: true, result: false },
            _ => Self::ALL,
        }
    }
}

/// A place in the forward sweep, and its adjoint's in the reverse one.
struct Place {
    value: TokenStream,
    adjoint: TokenStream,
}

impl Body<'_> {
    /// Evaluates an expression.
    pub fn term(&mut self, expression: &Expr) -> Option<Term> {
        if self.is_passive(expression) {
            // A closure needs to stand where it is used, and code after a panic has no types.
            let diverges = matches!(expression, Expr::Macro(_));
            return (!diverges && !matches!(expression, Expr::Closure(_)))
                .then(|| Term { value: self.bind(expression), seed: None });
        }
        if matches!(
            expression,
            Expr::Assign(_)
                | Expr::Tuple(_)
                | Expr::Array(_)
                | Expr::Repeat(_)
                | Expr::Call(_)
                | Expr::If(_)
                | Expr::Cast(_)
        ) {
            self.transparency.lose();
        }
        match expression {
            Expr::Paren(paren) => self.term(&paren.expr),
            Expr::Group(group) => self.term(&group.expr),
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
            Expr::Cast(cast) if matches!(Numeric::of(&cast.ty, None), Some(Numeric::Real)) => {
                let (Term { value, seed }, ty) = (self.term(&cast.expr)?, &cast.ty);
                Some(Term { value: self.bind(quote!(#value as #ty)), seed })
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assignment) => {
                let (term, place) = (self.term(&assignment.right)?, self.assignable(&assignment.left)?);
                Some(self.assign(&place, &term))
            }
            Expr::Tuple(tuple) => self.gather(tuple.elems.iter(), |parts| quote!((#(#parts,)*))),
            Expr::Array(array) => self.gather(array.elems.iter(), |parts| quote!([#(#parts),*])),
            Expr::Repeat(repeat) => self.repeat(&repeat.expr, &repeat.len),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Call(call) => self.call(call),
            Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block),
            Expr::If(choice) => self.choice(choice),
            Expr::ForLoop(repetition) => self.for_loop(repetition),
            _ => None,
        }
    }

    /// A term for `value`, whose reverse statement `reverse` makes from its seed.
    fn active(&mut self, value: impl ToTokens, reverse: impl FnOnce(&Ident) -> TokenStream) -> Term {
        let (value, seed) = (self.bind(value), self.fresh("seed"));
        self.code.reverse.push(reverse(&seed));
        Term { value, seed: Some(seed) }
    }

    fn place(&mut self, expression: &Expr) -> Option<Place> {
        match expression {
            Expr::Path(path) => {
                let adjoint = self.variable(path.path.get_ident()?)?.adjoint.clone()?;
                Some(Place { value: path.to_token_stream(), adjoint })
            }
            Expr::Paren(paren) => self.place(&paren.expr),
            Expr::Group(group) => self.place(&group.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let Place { value, adjoint } = self.place(&unary.expr)?;
                Some(Place { value: quote!((*#value)), adjoint })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => None,
            Expr::Field(syn::ExprField { base, member: syn::Member::Unnamed(member), .. }) => {
                let Place { value, adjoint } = self.place(base)?;
                Some(Place { value: quote!(#value.#member), adjoint: quote!(#adjoint.#member) })
            }
            Expr::Index(index) if self.is_inert(&index.index) && !matches!(*index.index, Expr::Range(_)) => {
                let Place { value, adjoint } = self.place(&index.expr)?;
                let (forwards, backwards) = self.index(&index.index);
                Some(Place { value: quote!(#value[#forwards]), adjoint: quote!(#adjoint[#backwards]) })
            }
            Expr::Field(_) | Expr::Index(_) => None,
            other => {
                let term = self.term(other)?;
                Some(Place {
                    adjoint: self.variable_for(&term).into_token_stream(),
                    value: term.value.into_token_stream(),
                })
            }
        }
    }

    /// An index in each sweep. One that the reverse sweep counts out needs no storage and no bounds check.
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

    /// An adjoint that can be added to, and that then becomes the term's seed.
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
        let rt = self.rt.clone();
        self.transparency.read(adjoint);
        self.active(value, |seed| quote!(#rt::add_to(&mut #adjoint, #seed);))
    }

    fn assign(&mut self, Place { value: place, adjoint }: &Place, term: &Term) -> Term {
        let (rt, value, taken) = (self.rt.clone(), &term.value, self.fresh("seed"));
        let seeded = term.seeded(&taken);
        self.transparency.write(adjoint);
        self.code.forward.extend(quote!(#place = #value;));
        self.code.reverse.push(quote!(let #taken = #rt::take(&mut #adjoint); #seeded));
        self.unit()
    }

    fn binary(&mut self, binary: &ExprBinary) -> Option<Term> {
        let ExprBinary { left, op, right, .. } = binary;
        let prim = arithmetic(op)?;
        if let Some(square) = self.as_square(binary) {
            return self.square(&square, Scale::Once);
        }
        if !assigns(op) {
            let operands = [self.term(left)?, self.term(right)?];
            let [a, b] = operands.each_ref().map(|operand| operand.value.clone());
            return Some(self.primitive(prim, &operands, &quote!(#a #op #b)));
        }
        let (right, place) = (self.term(right)?, self.assignable(left)?);
        let operands = [self.read(&place.value, &place), right];
        let ([a, b], changed) =
            (operands.each_ref().map(|operand| operand.value.clone()), self.fresh("value"));
        let result =
            self.primitive(prim, &operands, &quote!({ let mut #changed = #a; #changed #op #b; #changed }));
        Some(self.assign(&place, &result))
    }

    pub fn primitive(&mut self, prim: &str, operands: &[Term], value: &TokenStream) -> Term {
        self.transparency.apply(prim);
        let (rt, guarded, prim) = (self.rt.clone(), local("guarded"), Ident::new(prim, Span::call_site()));
        self.with_shares(
            operands,
            value,
            Reads::of(&prim.to_string()),
            |operand, rest| quote!(#rt::share(#guarded, #rt::Prim::#prim, #operand, #rest)),
        )
    }

    /// `scale` is what the operand expects of its seed.
    fn root(&mut self, operand: Term, scale: Scale, value: &TokenStream) -> Term {
        let (rt, guarded, is_clear) = (self.rt.clone(), local("guarded"), local("is_clear"));
        let scale = scale.factor();
        self.with_shares(
            &[operand],
            value,
            Reads::ALL,
            |_, rest| quote!(#rt::share_of_root(#guarded, #is_clear, #rest, #scale)),
        )
    }

    /// `share` gets an operand's position, and the operands, the result and the seed as arguments.
    fn with_shares(
        &mut self,
        operands: &[Term],
        value: &TokenStream,
        reads: Reads,
        share: impl Fn(usize, &TokenStream) -> TokenStream,
    ) -> Term {
        let rt = self.rt.clone();
        let real = |this: &mut Self, value: &Ident, is_read: bool| {
            let real = quote!(#rt::Operand::real(&#value));
            if is_read {
                return this.save(real).into_token_stream();
            }
            // Its type must still be a number's.
            this.bind(real);
            quote!(#rt::UNREAD)
        };
        let reals: Vec<_> =
            operands.iter().map(|operand| real(self, &operand.value, reads.operands)).collect();
        let (value, seed) = (self.bind(value), self.fresh("seed"));
        let result = real(self, &value, reads.result);
        let rest = quote!([#(#reals),*], #result, #seed);
        self.code
            .reverse
            .push(operands.iter().enumerate().map(|(k, operand)| operand.seeded(share(k, &rest))).collect());
        Term { value, seed: Some(seed) }
    }

    fn method_call(&mut self, call: &ExprMethodCall) -> Option<Term> {
        if let Some(block) = self.reduction(call) {
            return self.block(&block);
        }
        let (method, operands) = (&call.method, std::iter::once(&*call.receiver).chain(&call.args));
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
        let ((prim, count), rt, guarded) = (primitive_of(method)?, self.rt.clone(), local("guarded"));
        let mut scale = Scale::Once;
        let mut operands = operands
            .map(|operand| {
                if method == "sqrt" && self.sums_a_square(operand) {
                    scale = Scale::Twice;
                    return self.twice_seeded(operand);
                }
                self.term(operand)
            })
            .collect::<Option<Vec<_>>>()
            .filter(|all| all.len() == count)?;
        self.transparency.apply(prim);
        let value = apply(&operands.iter().map(|operand| operand.value.clone()).collect::<Vec<_>>());
        let term = match &*method.to_string() {
            "sqrt" => self.root(operands.remove(0), scale, &value),
            "clamp" => self.with_shares(
                &operands,
                &value,
                Reads::ALL,
                |k, rest| quote!(#rt::shares_of_clamp(#guarded, #rest)[#k]),
            ),
            "powi" => self.with_shares(&operands, &value, Reads::ALL, |k, rest| {
                if k == 0 { quote!(#rt::share_of_powi(#guarded, #rest)) } else { quote!(0.0) }
            }),
            "recip" => {
                operands.insert(0, Term { value: self.bind(quote!(1.0_f64)), seed: None });
                self.primitive(prim, &operands, &value)
            }
            _ => self.primitive(prim, &operands, &value),
        };
        if method == "exp" || method == "sqrt" {
            let (is_clear, value) = (local("is_clear"), &term.value);
            self.code.forward.extend(quote!(#is_clear &= #rt::is_above_zero(#rt::Operand::real(&#value));));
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
        let (rt, values, guarded) = (self.rt.clone(), terms.iter().map(|term| &term.value), local("guarded"));
        let (forward, fallback) = (format_ident!("__forward{}", terms.len()), quote!(#rt::Opaque));
        self.conditions.push(with_callee(path, &fallback, &quote!(__Callee::__GENERATED)));
        let both = self.bind(with_callee(
            path,
            &fallback,
            &quote!(__Callee::#forward(#path, #guarded, #(#values),*)),
        ));
        let back = self.save(quote!(#both.1));
        Some(self.active(quote!(#both.0), |seed| quote!(#back(#seed, #(&mut #adjoints),*);)))
    }

    /// A tuple or an array, whose syntax `shape` gives.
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
        let (term, rt, share) = (self.term(item)?, self.rt.clone(), self.fresh("seed"));
        let (adjoint, value) = (self.variable_for(&term), &term.value);
        Some(self.active(
            quote!([#value; #len]),
            |seed| quote!(for #share in #seed { #rt::add(&mut #adjoint, #share); }),
        ))
    }

    fn block(&mut self, block: &Block) -> Option<Term> {
        let (code, term) = self.nested(|body| body.statements(block))?;
        let (forward, saved, value) = (&code.forward, code.saved(), &term.value);
        let both = self.bind(quote!({ #forward (#value, #saved) }));
        let (kept, pattern, backwards) = (self.save(quote!(#both.1)), code.pattern(), code.backwards());
        self.code.reverse.push(quote!({ let #pattern = #kept; #backwards }));
        Some(Term { value: self.bind(quote!(#both.0)), seed: term.seed })
    }

    /// Only the arm that ran saves anything, so only it runs backwards.
    fn choice(&mut self, ExprIf { cond, then_branch, else_branch, .. }: &ExprIf) -> Option<Term> {
        let binds = crate::custom_op::op::mentions(cond, &|name| name == "let");
        let panics = |block: &Block| matches!(block.stmts.last(), Some(Stmt::Macro(call)) if call.mac.path.is_ident("panic") || call.mac.path.is_ident("unreachable"));
        let otherwise = match else_branch.as_ref().map(|(_, other)| &**other) {
            Some(Expr::Block(last)) => last.block.clone(),
            other => syn::parse_quote!({ #other }),
        };
        if binds || !self.is_inert(cond) || panics(then_branch) || panics(&otherwise) {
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
            let (kept, saved, seeded, backwards) =
                (self.save(quote!(#all.#field)), code.pattern(), term.seeded(&seed), code.backwards());
            self.code.reverse.push(quote!(if let #some(#saved) = #kept { #seeded #backwards }));
        }
        Some(Term { value: self.bind(quote!(#all.0)), seed })
    }
}
