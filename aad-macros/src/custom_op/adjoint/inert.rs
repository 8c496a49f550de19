//! Which expressions carry no derivative, and which of those can be copied as they are.

use proc_macro2::Ident;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Macro, Type, UnOp};

use super::expressions::primitive_of;
use super::statements::Body;
use crate::custom_op::op::{bare, mentions};
use crate::types::INTEGERS;

/// The methods whose results have no slope.
#[rustfmt::skip]
const FLAT: [&str; 11] = [
    "len", "is_empty", "is_nan", "is_finite", "is_infinite", "is_normal", "is_sign_positive", "is_sign_negative",
    "signum", "contains", "total_cmp",
];
/// The macros that only look at their arguments.
#[rustfmt::skip]
const LOOKING: [&str; 10] = [
    "assert", "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq", "debug_assert_ne", "panic",
    "unreachable", "println", "eprintln",
];

impl Body<'_> {
    /// Whether the expression can be copied into the forward sweep and forgotten.
    pub fn is_passive(&self, expression: &Expr) -> bool {
        !self.is_active(expression) && self.is_inert(expression)
    }

    /// Whether evaluating it changes no variable and leaves no scope.
    pub fn is_inert(&self, expression: &Expr) -> bool {
        let mut search = Effects { body: self, found: false };
        search.visit_expr(expression);
        !search.found
    }

    fn mentions_active(&self, expression: &Expr) -> bool {
        mentions(expression, &|name: &Ident| {
            self.variable(name).is_some_and(|variable| variable.adjoint.is_some())
        })
    }

    fn is_active(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Binary(binary) if arithmetic(&binary.op).is_none() => false,
            Expr::Binary(binary) => self.is_active(&binary.left) || self.is_active(&binary.right),
            Expr::Unary(unary) => !matches!(unary.op, UnOp::Not(_)) && self.is_active(&unary.expr),
            Expr::Cast(cast) => !is_integer(&cast.ty) && self.is_active(&cast.expr),
            Expr::MethodCall(call) if FLAT.iter().any(|flat| call.method == flat) => false,
            Expr::Index(index) => self.is_active(&index.expr),
            Expr::Paren(paren) => self.is_active(&paren.expr),
            Expr::Group(group) => self.is_active(&group.expr),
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

pub fn assigns(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(operator, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(
            operator,
            BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_) | ShlAssign(_) | ShrAssign(_)
        )
}

pub fn only_looks(call: &Macro) -> bool {
    let changes = |name: &Ident| name == "mut" || name == "return";
    call.path.segments.last().is_some_and(|last| LOOKING.iter().any(|known| last.ident == known))
        && !mentions(&call.tokens, &changes)
}

fn is_integer(ty: &Type) -> bool {
    matches!(bare(ty), Type::Path(path) if INTEGERS.iter().any(|integer| path.path.is_ident(integer)))
}

struct Effects<'a, 'b> {
    body: &'a Body<'b>,
    found: bool,
}

impl Visit<'_> for Effects<'_, '_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.found |= match expression {
            Expr::Assign(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Try(_) => true,
            Expr::Unsafe(_) | Expr::RawAddr(_) | Expr::Verbatim(_) => true,
            Expr::Binary(binary) => assigns(&binary.op),
            Expr::Reference(reference) => reference.mutability.is_some(),
            // A method may take its receiver by `&mut`, with nothing to show for it.
            Expr::MethodCall(call) => {
                let is_known =
                    FLAT.iter().any(|flat| call.method == flat) || primitive_of(&call.method).is_some();
                !is_known && self.body.mentions_active(&call.receiver)
            }
            _ => false,
        };
        visit::visit_expr(self, expression);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.found |= !only_looks(call);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.found |= pattern.by_ref.is_some();
    }
}
