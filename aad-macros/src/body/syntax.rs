//! Questions about the user's syntax.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Lit, Pat, PatIdent, Path, Stmt, UnOp};

use crate::arities;

/// The macros that never return.
pub(super) const PANICS: [&str; 4] = ["panic", "unreachable", "todo", "unimplemented"];

/// The expression without parentheses around it.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

pub(super) fn as_name(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// The attributes in front of an expression.
pub(super) fn attributes(expr: &Expr) -> Vec<Attribute> {
    let leading =
        |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse::<TokenStream>()?));
    leading.parse2(expr.to_token_stream()).map(|(attributes, _)| attributes).unwrap_or_default()
}

pub(super) fn only_expression(block: &Block) -> Option<&Expr> {
    if let [Stmt::Expr(expr, None)] = &block.stmts[..] { Some(expr) } else { None }
}

pub(super) fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// The segment before the last.
pub(super) fn parent_name(path: &Path) -> Option<&Ident> {
    path.segments.iter().rev().nth(1).map(|segment| &segment.ident)
}

/// The path without its last segment.
pub(super) fn parent(path: &Path) -> Path {
    let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    Path { leading_colon: path.leading_colon, segments }
}

/// Whether the name is written as types, variants and constants are.
pub(super) fn is_capitalised(name: &Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether the path is written as `Enum::Variant`.
pub(super) fn is_variant(path: &Path) -> bool {
    parent_name(path).is_some_and(is_capitalised) && is_capitalised(last_name(path))
}

/// What is left of a place without its fields, indices and dereferences.
pub(super) fn root(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Field(field) => root(&field.base),
        Expr::Index(index) => root(&index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => root(&unary.expr),
        other => other,
    }
}

pub(super) fn is_place(expr: &Expr) -> bool {
    matches!(root(expr), Expr::Path(_))
}

/// Whether the expression is a place that can be named twice at no cost and with no effect.
pub(super) fn is_simple_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Field(field) => is_simple_place(&field.base),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => is_simple_place(&unary.expr),
        other => as_name(other).is_some_and(|name| !is_capitalised(name)),
    }
}

/// The places that these arguments borrow with `&mut`.
pub(super) fn borrowed_mutably<'a>(
    args: impl IntoIterator<Item = &'a Expr>,
) -> impl Iterator<Item = &'a Expr> {
    args.into_iter().filter_map(|arg| match arg {
        Expr::Reference(borrow) if borrow.mutability.is_some() => Some(&*borrow.expr),
        _ => None,
    })
}

/// Whether Rust would make a reference to the expression static.
pub(super) fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_literal(&unary.expr),
        Expr::Binary(binary) => is_literal(&binary.left) && is_literal(&binary.right),
        Expr::Array(array) => array.elems.iter().all(is_literal),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_literal),
        Expr::Repeat(repeat) => is_literal(&repeat.expr),
        _ => false,
    }
}

/// Whether a path that is called names a tuple struct or a variant, and not a function.
pub(super) fn is_constructor(path: &Path) -> bool {
    let name = last_name(path);
    let is_function =
        (is_symbol(name) || arities::is_function(name)) && !arities::is_defined(name) && !is_variant(path);
    is_capitalised(name) && !is_function
}

/// Whether the expression's twin has a traced type and is still a constant, as that of `None` is. The twin of a number
/// is made by a call, so it is no constant.
pub(super) fn is_promotable_twin(expr: &Expr) -> bool {
    !is_literal(expr) && has_constant_twin(expr)
}

fn has_constant_twin(expr: &Expr) -> bool {
    match bare(expr) {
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

/// Whether the expression plainly never gives a value.
pub(super) fn diverges(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(call) => PANICS.iter().any(|name| last_name(&call.mac.path) == name),
        Expr::Block(block) => block.label.is_none() && block_diverges(&block.block),
        Expr::If(branch) => {
            block_diverges(&branch.then_branch)
                && branch.else_branch.as_ref().is_some_and(|(_, other)| diverges(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Loop(looping) => !names_in(looping.body.to_token_stream()).iter().any(|name| name == "break"),
        _ => false,
    }
}

pub(super) fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(|statement| match statement {
        Stmt::Expr(expr, _) => diverges(expr),
        Stmt::Macro(call) => PANICS.iter().any(|name| last_name(&call.mac.path) == name),
        Stmt::Local(_) | Stmt::Item(_) => false,
    })
}

/// Whether a name in a pattern declares a variable, and is no constant or variant.
fn is_binding(pattern: &PatIdent) -> bool {
    let is_marked = pattern.by_ref.is_some() || pattern.mutability.is_some() || pattern.subpat.is_some();
    is_marked || !is_capitalised(&pattern.ident)
}

/// The variables that a pattern declares. A lone name declares one however it is written, as in `let S = ..`.
pub(super) fn bindings(pattern: &Pat) -> Vec<PatIdent> {
    bindings_where(pattern, |binding| binding.ident != "None")
}

/// The variables that a pattern which may fail declares.
pub(super) fn refutable_bindings(pattern: &Pat) -> Vec<PatIdent> {
    bindings_where(pattern, |binding| is_binding(binding) || is_symbol(&binding.ident))
}

/// The variables that a pattern takes from the fields of structs and enums.
pub(super) fn field_bindings(pattern: &Pat) -> Vec<PatIdent> {
    struct Finder(Vec<PatIdent>);
    impl Visit<'_> for Finder {
        fn visit_pat(&mut self, pattern: &Pat) {
            match pattern {
                Pat::TupleStruct(record) if super::forms::is_std_variant(&record.path) => {
                    visit::visit_pat(self, pattern)
                }
                Pat::Struct(_) | Pat::TupleStruct(_) => self.0.extend(refutable_bindings(pattern)),
                _ => visit::visit_pat(self, pattern),
            }
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_pat(pattern);
    finder.0
}

/// Whether a name is written as mathematics writes a variable, like `K` or `S0`.
pub(super) fn is_symbol(name: &Ident) -> bool {
    name.to_string().chars().skip(1).all(|c| c.is_ascii_digit())
}

fn bindings_where(pattern: &Pat, counts: fn(&PatIdent) -> bool) -> Vec<PatIdent> {
    struct Finder(Vec<PatIdent>, fn(&PatIdent) -> bool);
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            if self.1(binding) && self.0.iter().all(|known| known.ident != binding.ident) {
                self.0.push(binding.clone());
            }
            visit::visit_pat_ident(self, binding);
        }

        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut finder = Finder(Vec::new(), counts);
    finder.visit_pat(pattern);
    finder.0
}

/// Every identifier and keyword in the tokens.
pub fn names_in(tokens: TokenStream) -> Vec<Ident> {
    let names = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Ident(name) => vec![name],
        TokenTree::Group(group) => names_in(group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => Vec::new(),
    });
    names.collect()
}

/// How often each name is used as an expression, or in a macro's arguments.
pub(super) fn mentions(block: &Block) -> HashMap<String, usize> {
    #[derive(Default)]
    struct Counter(HashMap<String, usize>);
    impl Visit<'_> for Counter {
        fn visit_expr_path(&mut self, path: &syn::ExprPath) {
            *self.0.entry(last_name(&path.path).to_string()).or_default() += 1;
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            for name in names_in(call.tokens.clone()) {
                *self.0.entry(name.to_string()).or_default() += 1;
            }
        }
    }
    let mut counter = Counter::default();
    counter.visit_block(block);
    counter.0
}
