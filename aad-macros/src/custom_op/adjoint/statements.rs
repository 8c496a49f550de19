//! Source transformation of a body: its variables, blocks and statements.
//!
//! Each active expression becomes a temporary, and leaves a reverse statement that reads the seed which its one
//! user defines. Only variables have adjoints to add to. `None` means that the body is outside what is
//! transformed, which is no error: its adjoint then comes from the recorded graph.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, FnArg, Item, Local, Pat, PatIdent, Stmt, parse_quote};

use super::inert::only_looks;
use super::numeric::Numeric;
use super::transparent::{Transparency, Verdict};
use super::{Sweeps, adjoint_of, inline, loops, returns};
use crate::custom_op::op::Op;
use crate::custom_op::{local, runtime};
use crate::names::without_helper_attributes;

/// The state of the transformation.
pub struct Body<'a> {
    pub op: &'a Op,
    pub rt: TokenStream,
    /// Those in scope, innermost last.
    pub variables: Vec<Variable>,
    /// The innermost block so far.
    pub code: Code,
    /// Constants that must all hold for the sweeps to be used.
    pub conditions: Vec<TokenStream>,
    /// The most iterations of each loop that is open.
    pub open_loops: Vec<TokenStream>,
    pub transparency: Transparency,
    temporaries: usize,
}

pub struct Variable {
    pub name: Ident,
    /// The place of its adjoint. It has none if it depends on no real parameter and never changes.
    pub adjoint: Option<TokenStream>,
    /// If it is known to be an array, its nested lengths.
    pub lengths: Vec<Expr>,
    /// If it counts a loop, the constant that it stays below.
    pub limit: Option<Expr>,
    /// If it counts a loop from 0 and never changes, the reverse sweep's counter.
    pub counter: Option<Ident>,
}

/// Both sweeps of one block.
#[derive(Default)]
pub struct Code {
    pub forward: TokenStream,
    /// Declares the adjoints of its variables.
    zeros: TokenStream,
    /// In the order of the forward sweep.
    pub reverse: Vec<TokenStream>,
    /// What the reverse sweep reads of the forward one.
    saved: Vec<Ident>,
}

/// The value of an expression.
pub struct Term {
    pub value: Ident,
    /// What its user must define in the reverse sweep, if it is active.
    pub seed: Option<Ident>,
}

impl Code {
    /// Takes [`Self::saved`] apart.
    pub fn pattern(&self) -> TokenStream {
        let saved = &self.saved;
        quote!((#(mut #saved,)*))
    }

    /// What it saves.
    pub fn saved(&self) -> TokenStream {
        let saved = &self.saved;
        quote!((#(#saved,)*))
    }

    /// Its reverse sweep, for where what it saves is in scope.
    pub fn backwards(&self) -> TokenStream {
        let (zeros, reverse) = (&self.zeros, self.reverse.iter().rev());
        quote!(#zeros #(#reverse)*)
    }
}

impl Term {
    /// The reverse statement that gives it its seed.
    pub fn seeded(&self, seed: impl ToTokens) -> TokenStream {
        self.seed.iter().map(|own| quote!(let #own = #seed;)).collect()
    }
}

pub fn sweeps(op: &Op, shapes: &[Numeric]) -> Option<Sweeps> {
    let mut block: Block =
        syn::parse2(without_helper_attributes(op.function.block.to_token_stream())).ok()?;
    returns::fold(&mut block);
    if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
        loops::name_sum_type(last, &op.interface.output);
    }
    let is_constant = |statement: &mut Stmt| matches!(statement, Stmt::Item(Item::Const(_)));
    let constants: Vec<Stmt> = block.stmts.extract_if(.., is_constant).collect();

    let (variables, code, conditions, open_loops, transparency) = Default::default();
    let mut body = Body {
        op,
        rt: runtime(Span::call_site()),
        variables,
        code,
        conditions,
        open_loops,
        transparency,
        temporaries: 0,
    };
    for (position, (parameter, shape)) in op.interface.parameters.iter().zip(shapes).enumerate() {
        let (name, adjoint) = (parameter.name.clone(), adjoint_of(position));
        let adjoint = shape.has_reals().then(|| quote!((*#adjoint)));
        if let (Numeric::Real, None) = (shape, &parameter.attribute) {
            body.transparency.input(&adjoint);
        }
        body.variables.push(Variable { name, adjoint, lengths: shape.lengths(), limit: None, counter: None });
    }
    for (input, parameter) in op.function.sig.inputs.iter().zip(&op.interface.parameters) {
        let (FnArg::Typed(typed), name) = (input, &parameter.name) else { return None };
        if !matches!(&*typed.pat, Pat::Ident(PatIdent { mutability: None, by_ref: None, .. })) {
            let pattern = &typed.pat;
            body.statement(&parse_quote!(let #pattern = #name;))?;
        }
    }
    let term = body.statements(&block)?;

    let (Body { code, conditions, rt, .. }, value, result) = (&body, &term.value, local("result"));
    let (forward, seeded, backwards) = (&code.forward, term.seeded(local("seed")), code.backwards());
    let has_one_result =
        matches!(Numeric::of(&op.interface.output, op.element.as_ref()), Some(Numeric::Real));
    let verdict = body.transparency.verdict(has_one_result);
    let (guarded, is_clear, inline) = (local("guarded"), local("is_clear"), inline());
    let (test, reverse) = if verdict == Verdict::Transparent {
        (
            quote!(#is_clear && #rt::Operand::real(&#result).is_finite()),
            quote!(#rt::by_cases(#is_clear, #inline |#is_clear: bool| { let #guarded = !#is_clear; #seeded #backwards });),
        )
    } else {
        (quote!(false), quote!(#seeded #backwards))
    };
    Some(Sweeps {
        forward: quote! {
            use #rt::{NotAnOp as _, OpaqueKind as _};
            #(#constants)*
            let mut #is_clear = !#guarded;
            #forward
            let #result = #value;
            let #is_clear = #test;
        },
        reverse,
        verdict,
        are_usable: quote!({ use #rt::NotAnOp as _; #(#constants)* true #(&& #conditions)* }),
    })
}

impl Body<'_> {
    pub fn variable(&self, name: &Ident) -> Option<&Variable> {
        self.variables.iter().rfind(|variable| variable.name == *name)
    }

    pub fn fresh(&mut self, prefix: &str) -> Ident {
        self.temporaries += 1;
        local(&format!("{prefix}_{}", self.temporaries))
    }

    /// Evaluates something in the forward sweep.
    pub fn bind(&mut self, value: impl ToTokens) -> Ident {
        let name = self.fresh("value");
        self.code.forward.extend(quote!(let mut #name = #value;));
        name
    }

    /// Evaluates something in the forward sweep, for the reverse one.
    pub fn save(&mut self, value: impl ToTokens) -> Ident {
        let name = self.bind(value);
        self.code.saved.push(name.clone());
        name
    }

    /// Declares an adjoint for a value.
    pub fn new_adjoint(&mut self, value: impl ToTokens) -> Ident {
        let rt = self.rt.clone();
        let (kind, adjoint) = (self.save(quote!(#rt::Sample(&#value).kind())), self.fresh("adjoint"));
        self.code.zeros.extend(quote!(let mut #adjoint = #kind.zero();));
        adjoint
    }

    /// Transforms something in a scope and a block of its own.
    pub fn nested<R>(&mut self, transform: impl FnOnce(&mut Self) -> Option<R>) -> Option<(Code, R)> {
        let (outer, in_scope) = (std::mem::take(&mut self.code), self.variables.len());
        let result = transform(self)?;
        self.variables.truncate(in_scope);
        Some((std::mem::replace(&mut self.code, outer), result))
    }

    /// Transforms a block's statements in the current scope, and gives its value.
    pub fn statements(&mut self, block: &Block) -> Option<Term> {
        match block.stmts.split_last() {
            Some((Stmt::Expr(last, None), others)) => {
                others.iter().try_for_each(|statement| self.statement(statement))?;
                self.term(last)
            }
            _ => {
                block.stmts.iter().try_for_each(|statement| self.statement(statement))?;
                Some(self.unit())
            }
        }
    }

    pub fn unit(&mut self) -> Term {
        Term { value: self.bind(quote!(())), seed: None }
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        match statement {
            Stmt::Local(declaration) if declaration.attrs.is_empty() => return self.declare(declaration),
            Stmt::Macro(call) if only_looks(&call.mac) => {
                let call = &call.mac;
                self.code.forward.extend(quote!(#call;));
            }
            // Its value is dropped, so it may read anything.
            Stmt::Expr(expression, _) if self.is_inert(expression) => {
                self.code.forward.extend(quote!(#expression;))
            }
            Stmt::Expr(expression, _) => return self.term(expression)?.seed.is_none().then_some(()),
            _ => return None,
        }
        Some(())
    }

    fn declare(&mut self, declaration: &Local) -> Option<()> {
        let mut value = (*declaration.init.as_ref().filter(|init| init.diverge.is_none())?.expr).clone();
        let mut lengths = self.lengths(&value);
        let mut is_numeric = true;
        if let Pat::Type(typed) = &declaration.pat {
            loops::name_sum_type(&mut value, &typed.ty);
            let numeric = Numeric::of(&typed.ty, self.op.element.as_ref());
            (is_numeric, lengths) =
                (numeric.is_some(), numeric.map_or_else(Vec::new, |numeric| numeric.lengths()));
        }
        let is_passive = self.is_passive(&value);
        if matches!(value, Expr::Range(_)) || !(is_passive || is_numeric) {
            return None;
        }
        let term = if is_passive { None } else { Some(self.term(&value)?) };
        let is_active = term.as_ref().is_some_and(|term| term.seed.is_some());
        let pattern = self.named(&declaration.pat, is_active)?;
        let source =
            term.as_ref().map_or_else(|| value.to_token_stream(), |term| term.value.to_token_stream());
        self.code.forward.extend(quote!(let #pattern = #source;));
        let seed = self.introduce(&pattern, is_active, lengths);
        self.code.reverse.extend(term.map(|term| term.seeded(seed)));
        Some(())
    }

    /// A pattern for an active value binds every part of it, so that the whole has an adjoint.
    pub fn named(&mut self, pattern: &Pat, is_active: bool) -> Option<Pat> {
        let mut named = pattern.clone();
        let parts: Vec<&mut Pat> = match &mut named {
            Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }) => Vec::new(),
            Pat::Wild(_) if is_active => {
                let name = self.fresh("unused");
                return Some(parse_quote!(#name));
            }
            Pat::Wild(_) => Vec::new(),
            Pat::Type(typed) => vec![&mut typed.pat],
            Pat::Paren(paren) => vec![&mut paren.pat],
            Pat::Reference(reference) => vec![&mut reference.pat],
            Pat::Tuple(tuple) => tuple.elems.iter_mut().collect(),
            Pat::Slice(slice) => slice.elems.iter_mut().collect(),
            _ => return None,
        };
        for part in parts {
            *part = self.named(part, is_active)?;
        }
        Some(named)
    }

    /// Brings a pattern's variables into scope, and gives the adjoint of an active value that it takes apart.
    pub fn introduce(&mut self, pattern: &Pat, is_active: bool, lengths: Vec<Expr>) -> TokenStream {
        let mut each = |parts: &mut dyn Iterator<Item = &Pat>| {
            parts.map(|part| self.introduce(part, is_active, Vec::new())).collect::<Vec<_>>()
        };
        match pattern {
            Pat::Tuple(tuple) => {
                let parts = each(&mut tuple.elems.iter());
                quote!((#(#parts,)*))
            }
            Pat::Slice(slice) => {
                let parts = each(&mut slice.elems.iter());
                quote!([#(#parts),*])
            }
            Pat::Type(syn::PatType { pat, .. })
            | Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. }) => self.introduce(pat, is_active, lengths),
            Pat::Ident(PatIdent { ident, mutability, .. }) => {
                let adjoint =
                    (is_active || mutability.is_some()).then(|| self.new_adjoint(ident).into_token_stream());
                adjoint.iter().for_each(|adjoint| self.transparency.write(adjoint));
                self.variables.push(Variable {
                    name: ident.clone(),
                    adjoint: adjoint.clone(),
                    lengths,
                    limit: None,
                    counter: None,
                });
                adjoint.unwrap_or_default()
            }
            _ => TokenStream::new(),
        }
    }

    /// The nested lengths of an expression that is plainly an array.
    pub fn lengths(&self, expression: &Expr) -> Vec<Expr> {
        let with = |len: Expr, item: Option<&Expr>| {
            std::iter::once(len).chain(item.into_iter().flat_map(|item| self.lengths(item))).collect()
        };
        match expression {
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|name| self.variable(name))
                .map_or_else(Vec::new, |known| known.lengths.clone()),
            Expr::Array(array) => {
                let len = array.elems.len();
                with(parse_quote!(#len), array.elems.first())
            }
            Expr::Repeat(repeat) => with((*repeat.len).clone(), Some(&repeat.expr)),
            Expr::Index(index) if !matches!(*index.index, Expr::Range(_)) => {
                self.lengths(&index.expr).into_iter().skip(1).collect()
            }
            Expr::Reference(reference) => self.lengths(&reference.expr),
            Expr::Unary(unary) => self.lengths(&unary.expr),
            Expr::Paren(paren) => self.lengths(&paren.expr),
            _ => Vec::new(),
        }
    }
}
