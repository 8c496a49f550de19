//! Activity analysis. An expression is *active* if it carries a derivative, and *pure* if evaluating it changes no
//! variable and leaves no scope. One that is pure and not active is *passive*.

use proc_macro2::Ident;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Macro, Type, UnOp};

use super::statements::Transformer;
use crate::syntax::{
    self, Derivative, F64Method, INTEGERS, Names, bare_type, is_compound_assignment, mentions_any,
};

/// The macros that only read their arguments.
const READING_MACROS: Names = Names(
    "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne panic unreachable println eprintln",
);

impl Transformer<'_> {
    /// Whether the expression can be copied into the forward sweep and forgotten.
    pub fn is_passive(&self, expression: &Expr) -> bool {
        !self.is_active(expression) && self.is_pure(expression)
    }

    pub fn is_pure(&self, expression: &Expr) -> bool {
        let mut search = Effects { body: self, found: false };
        search.visit_expr(expression);
        !search.found
    }

    fn mentions_active(&self, expression: &Expr) -> bool {
        mentions_any(expression, |name| {
            self.variable(name).is_some_and(|variable| variable.adjoint.is_some())
        })
    }

    fn is_active(&self, expression: &Expr) -> bool {
        match syntax::bare(expression) {
            Expr::Binary(binary) if arithmetic(&binary.op).is_none() => false,
            Expr::Binary(binary) => self.is_active(&binary.left) || self.is_active(&binary.right),
            Expr::Unary(unary) => !matches!(unary.op, UnOp::Not(_)) && self.is_active(&unary.expr),
            Expr::Cast(cast) => !is_integer(&cast.ty) && self.is_active(&cast.expr),
            Expr::MethodCall(call) if has_zero_derivative(&call.method) => false,
            Expr::Index(index) => self.is_active(&index.expr),
            _ => self.mentions_active(expression),
        }
    }
}

/// The primitive that an operator is, or that its assigning form applies.
pub fn arithmetic(operator: &BinOp) -> Option<&'static str> {
    match operator {
        BinOp::Add(_) | BinOp::AddAssign(_) => Some("Add"),
        BinOp::Sub(_) | BinOp::SubAssign(_) => Some("Sub"),
        BinOp::Mul(_) | BinOp::MulAssign(_) => Some("Mul"),
        BinOp::Div(_) | BinOp::DivAssign(_) => Some("Div"),
        BinOp::Rem(_) | BinOp::RemAssign(_) => Some("Rem"),
        _ => None,
    }
}

/// A method's primitive and its number of operands.
pub fn primitive_of(method: &Ident) -> Option<(&'static str, usize)> {
    let Derivative::Primitive(prim, operands) = F64Method::named(method)?.derivative else { return None };
    Some((prim, operands))
}

fn has_zero_derivative(method: &Ident) -> bool {
    Names("len is_empty contains").has(method)
        || F64Method::named(method).is_some_and(|method| method.derivative == Derivative::Zero)
}

pub fn only_reads(call: &Macro) -> bool {
    READING_MACROS.has(syntax::last_name(&call.path))
        && !mentions_any(&call.tokens, |name| name == "mut" || name == "return")
}

fn is_integer(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Path(path) if path.path.get_ident().is_some_and(|name| INTEGERS.has(name)))
}

struct Effects<'a, 'b> {
    body: &'a Transformer<'b>,
    found: bool,
}

impl Visit<'_> for Effects<'_, '_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.found |= match expression {
            Expr::Assign(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Try(_) => true,
            Expr::Unsafe(_) | Expr::RawAddr(_) | Expr::Verbatim(_) => true,
            Expr::Binary(binary) => is_compound_assignment(&binary.op),
            Expr::Reference(reference) => reference.mutability.is_some(),
            // A method may take its receiver by `&mut`, which the call does not show.
            Expr::MethodCall(call) => {
                let is_known = has_zero_derivative(&call.method) || primitive_of(&call.method).is_some();
                !is_known && self.body.mentions_active(&call.receiver)
            }
            _ => false,
        };
        visit::visit_expr(self, expression);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.found |= !only_reads(call);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.found |= pattern.by_ref.is_some();
    }
}
