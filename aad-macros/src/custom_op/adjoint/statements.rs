//! Source transformation of a body: its variables, blocks and statements.
//!
//! Each active expression becomes a temporary, and leaves a reverse statement that reads the seed which its one
//! user defines. Only variables have adjoints to add to. In outline, `x.exp() * 2.0` becomes:
//!
//! ```text
//! forward:  let v1 = x;  let v2 = v1.exp();  let v3 = v2 * 2.0;
//! reverse:  let s2 = share(Mul, 0, [v2, 2.0], s3);  let s1 = share(Exp, 0, [v1], s2);  add_to(&mut x_adjoint, s1);
//! ```
//!
//! `None` means that the body is outside what is transformed, which is no error: its adjoint then comes from the
//! recorded graph.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, FnArg, Item, Local, Pat, PatIdent, Stmt, parse_quote};

use super::activity::only_reads;
use super::numeric::Numeric;
use super::shortcuts::{Shortcut, ShortcutAnalysis};
use super::{INLINE, Sweeps, adjoint_of, loops, returns};
use crate::custom_op::locals::{GUARDED, IS_CLEAR, RESULT, SEED, local};
use crate::custom_op::op::Op;
use crate::names::OPS;
use crate::syntax::without_helper_attributes;

/// The state of the transformation.
pub struct Transformer<'a> {
    pub op: &'a Op,
    /// The variables in scope, innermost last.
    pub variables: Vec<Variable>,
    /// The code of the innermost block so far.
    pub code: BlockSweeps,
    /// Constants that must all hold for the sweeps to be used.
    pub conditions: Vec<TokenStream>,
    /// The most iterations of each loop that is open.
    pub open_loops: Vec<TokenStream>,
    pub shortcuts: ShortcutAnalysis,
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

impl Variable {
    fn new(name: Ident, adjoint: Option<TokenStream>, lengths: Vec<Expr>) -> Self {
        Self { name, adjoint, lengths, limit: None, counter: None }
    }
}

/// Both sweeps of one block.
#[derive(Default)]
pub struct BlockSweeps {
    pub forward: TokenStream,
    /// The statements that declare the adjoints of the block's variables.
    zeros: TokenStream,
    /// The reverse statements, in the order of the forward sweep.
    pub reverse: Vec<TokenStream>,
    /// What the reverse sweep reads of the forward one.
    saved: Vec<Ident>,
}

/// The value of an expression.
pub struct Term {
    pub value: Ident,
    /// The variable that the term's user must define in the reverse sweep, if the term is active.
    pub seed: Option<Ident>,
}

impl BlockSweeps {
    /// The pattern that takes [`Self::saved`] apart.
    pub fn pattern(&self) -> TokenStream {
        let saved = &self.saved;
        quote!((#(mut #saved,)*))
    }

    /// A tuple of the values that the reverse sweep reads.
    pub fn saved(&self) -> TokenStream {
        let saved = &self.saved;
        quote!((#(#saved,)*))
    }

    /// The block's reverse sweep, which needs the saved values in scope.
    pub fn backwards(&self) -> TokenStream {
        let zeros = &self.zeros;
        let reverse = self.reverse.iter().rev();
        quote!(#zeros #(#reverse)*)
    }
}

impl Term {
    /// The reverse statement that gives the term its seed, if it is active.
    pub fn seeded(&self, seed: impl ToTokens) -> TokenStream {
        self.seed.iter().map(|own| quote!(let #own = #seed;)).collect()
    }
}

pub fn sweeps(op: &Op, shapes: &[Numeric]) -> Option<Sweeps> {
    let mut block: Block = syn::parse2(without_helper_attributes(&op.function.block)).ok()?;
    returns::fold(&mut block);
    if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
        loops::name_sum_type(last, &op.interface.output);
    }
    let is_constant = |statement: &mut Stmt| matches!(statement, Stmt::Item(Item::Const(_)));
    let constants: Vec<Stmt> = block.stmts.extract_if(.., is_constant).collect();

    let (variables, code, conditions, open_loops, shortcuts) = Default::default();
    let mut body = Transformer { op, variables, code, conditions, open_loops, shortcuts, temporaries: 0 };
    for (position, (parameter, shape)) in op.interface.parameters.iter().zip(shapes).enumerate() {
        let name = parameter.name.clone();
        let adjoint = adjoint_of(position);
        let adjoint = shape.has_reals().then(|| quote!((*#adjoint)));
        if let (Numeric::Real, None) = (shape, &parameter.attribute) {
            body.shortcuts.input(&adjoint);
        }
        body.variables.push(Variable::new(name, adjoint, shape.lengths()));
    }
    for (input, parameter) in op.function.sig.inputs.iter().zip(&op.interface.parameters) {
        let (FnArg::Typed(typed), name) = (input, &parameter.name) else { return None };
        if !matches!(&*typed.pat, Pat::Ident(PatIdent { mutability: None, by_ref: None, .. })) {
            let pattern = &typed.pat;
            body.statement(&parse_quote!(let #pattern = #name;))?;
        }
    }
    let term = body.statements(&block)?;

    let Transformer { code, conditions, .. } = &body;
    let value = &term.value;
    let (forward, backwards) = (&code.forward, code.backwards());
    let seeded = term.seeded(SEED);
    let has_one_result =
        matches!(Numeric::of(&op.interface.output, op.element.as_ref()), Some(Numeric::Real));
    let shortcut = body.shortcuts.shortcut(has_one_result);
    let mut test = quote!(false);
    let mut reverse = quote!(#seeded #backwards);
    if shortcut == Shortcut::SkipNanTest {
        test = quote!(#IS_CLEAR && #OPS::Operand::real(&#RESULT).is_finite());
        reverse = quote!(#OPS::by_cases(#IS_CLEAR, #INLINE |#IS_CLEAR: bool| { let #GUARDED = !#IS_CLEAR; #reverse }););
    }
    Some(Sweeps {
        forward: quote! {
            use #OPS::{NotAnOp as _, OpaqueKind as _};
            #(#constants)*
            let mut #IS_CLEAR = !#GUARDED;
            #forward
            let #RESULT = #value;
            let #IS_CLEAR = #test;
        },
        reverse,
        shortcut,
        are_usable: quote!({ use #OPS::NotAnOp as _; #(#constants)* true #(&& #conditions)* }),
    })
}

impl Transformer<'_> {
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

    /// Evaluates something in the forward sweep, and keeps it for the reverse one.
    pub fn save(&mut self, value: impl ToTokens) -> Ident {
        let name = self.bind(value);
        self.code.saved.push(name.clone());
        name
    }

    /// Declares an adjoint for a value.
    pub fn new_adjoint(&mut self, value: impl ToTokens) -> Ident {
        let kind = self.save(quote!(#OPS::Sample(&#value).kind()));
        let adjoint = self.fresh("adjoint");
        self.code.zeros.extend(quote!(let mut #adjoint = #kind.zero();));
        adjoint
    }

    /// Transforms something in a scope and a block of its own.
    pub fn nested<R>(&mut self, transform: impl FnOnce(&mut Self) -> Option<R>) -> Option<(BlockSweeps, R)> {
        let outer = std::mem::take(&mut self.code);
        let in_scope = self.variables.len();
        let result = transform(self)?;
        self.variables.truncate(in_scope);
        Some((std::mem::replace(&mut self.code, outer), result))
    }

    /// Transforms a block's statements in the current scope, and gives its value.
    pub fn statements(&mut self, block: &Block) -> Option<Term> {
        let (statements, value) = match block.stmts.split_last() {
            Some((Stmt::Expr(last, None), others)) => (others, Some(last)),
            _ => (&block.stmts[..], None),
        };
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        if let Some(value) = value { self.term(value) } else { Some(self.unit()) }
    }

    pub fn unit(&mut self) -> Term {
        Term { value: self.bind(quote!(())), seed: None }
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        match statement {
            Stmt::Local(declaration) if declaration.attrs.is_empty() => return self.declare(declaration),
            Stmt::Macro(syn::StmtMacro { mac, .. }) if only_reads(mac) => {
                self.code.forward.extend(quote!(#mac;))
            }
            // Its value is dropped, so it may read anything.
            Stmt::Expr(expression, _) if self.is_pure(expression) => {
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
            is_numeric = numeric.is_some();
            lengths = numeric.map_or_else(Vec::new, |numeric| numeric.lengths());
        }
        let is_passive = self.is_passive(&value);
        if matches!(value, Expr::Range(_)) || !(is_passive || is_numeric) {
            return None;
        }
        let term = if is_passive { None } else { Some(self.term(&value)?) };
        let is_active = term.as_ref().is_some_and(|term| term.seed.is_some());
        let pattern = self.without_wildcards(&declaration.pat, is_active)?;
        let source =
            term.as_ref().map_or_else(|| value.to_token_stream(), |term| term.value.to_token_stream());
        self.code.forward.extend(quote!(let #pattern = #source;));
        let seed = self.introduce(&pattern, is_active, lengths);
        self.code.reverse.extend(term.map(|term| term.seeded(seed)));
        Some(())
    }

    /// Replaces each `_` in the pattern for an active value by a name, so that every part of the value has an adjoint.
    pub fn without_wildcards(&mut self, pattern: &Pat, is_active: bool) -> Option<Pat> {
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
            *part = self.without_wildcards(part, is_active)?;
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
                adjoint.iter().for_each(|adjoint| self.shortcuts.write(adjoint));
                self.variables.push(Variable::new(ident.clone(), adjoint.clone(), lengths));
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
            Expr::Path(path) => {
                let variable = path.path.get_ident().and_then(|name| self.variable(name));
                variable.map_or_else(Vec::new, |variable| variable.lengths.clone())
            }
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
