//! Squares. The two factors of `x * x` get the same share, so it is computed once and doubled.
//!
//! The doubling is free where it meets a constant: the one in `0.5 * x * x`, or the half in the derivative of `sqrt`.

use quote::quote;
use syn::{BinOp, Expr, ExprBinary, Lit, UnOp};

use super::activity::arithmetic;
use super::statements::{Term, Transformer};
use crate::names::OPS;
use crate::syntax::{bare, text_of};

/// `base * base`, or `coefficient * base * base`.
pub struct Square<'e> {
    coefficient: Option<&'e Expr>,
    base: &'e Expr,
}

impl Transformer<'_> {
    pub fn as_square<'e>(&self, product: &'e ExprBinary) -> Option<Square<'e>> {
        let [left, base] = factors(product)?;
        let is_base = |other: &Expr| text_of(&other) == text_of(&base);
        let coefficient = match left {
            _ if is_base(left) => None,
            Expr::Binary(inner) => Some(factors(inner).filter(|[_, last]| is_base(last))?[0]),
            _ => return None,
        };
        (self.is_pure(base) && !self.is_passive(base)).then_some(Square { coefficient, base })
    }

    /// Evaluates a square whose user will give it `given` times its seed.
    pub fn square(&mut self, Square { coefficient, base }: &Square<'_>, given: f64) -> Option<Term> {
        let factor = 2.0 / given;
        let Some(written) = coefficient else {
            let base = self.term(base)?;
            let (x, copy) = (base.value.clone(), Term { value: base.value.clone(), seed: None });
            let base = self.rescaled(base, factor);
            return Some(self.primitive("Mul", &[base, copy], &quote!(#x * #x)));
        };
        let (coefficient, base) = (self.term(written)?, self.term(base)?);
        let (c, x) = (coefficient.value.clone(), base.value.clone());
        // Any other coefficient might overflow when doubled.
        let operands = if literal(written).is_some_and(|c| (factor * c).is_finite()) {
            [Term { value: self.bind(quote!(#factor * #OPS::Operand::real(&#c))), seed: None }, base]
        } else {
            [self.rescaled(coefficient, 1.0 / given), self.rescaled(base, factor)]
        };
        let inner = self.primitive("Mul", &operands, &quote!(#c * #x));
        let product = inner.value.clone();
        Some(self.primitive("Mul", &[inner, Term { value: x.clone(), seed: None }], &quote!(#product * #x)))
    }

    /// Whether the expression is a square, or a sum or a difference with one among its terms.
    pub fn sums_a_square(&self, expression: &Expr) -> bool {
        match bare(expression) {
            Expr::Binary(ExprBinary { left, op: BinOp::Add(_) | BinOp::Sub(_), right, .. }) => {
                self.sums_a_square(right) || self.sums_a_square(left)
            }
            Expr::Binary(product) => self.as_square(product).is_some(),
            _ => false,
        }
    }

    /// Evaluates an expression whose user will give it twice its seed.
    pub fn twice_seeded(&mut self, expression: &Expr) -> Option<Term> {
        match bare(expression) {
            Expr::Binary(binary) if self.sums_a_square(expression) => {
                if let Some(square) = self.as_square(binary) {
                    return self.square(&square, 2.0);
                }
                let operands = [self.twice_seeded(&binary.left)?, self.twice_seeded(&binary.right)?];
                let [a, b] = operands.each_ref().map(|operand| operand.value.clone());
                let op = binary.op;
                Some(self.primitive(arithmetic(&op)?, &operands, &quote!(#a #op #b)))
            }
            _ => self.term(expression).map(|term| self.rescaled(term, 0.5)),
        }
    }

    /// The same value, whose seed is multiplied on its way in.
    fn rescaled(&mut self, term: Term, factor: f64) -> Term {
        if term.seed.is_none() || factor == 1.0 {
            return term;
        }
        let seed = self.fresh("seed");
        self.code.reverse.push(term.seeded(quote!(#factor * #seed)));
        Term { value: term.value, seed: Some(seed) }
    }
}

fn factors(product: &ExprBinary) -> Option<[&Expr; 2]> {
    matches!(product.op, BinOp::Mul(_)).then(|| [bare(&product.left), bare(&product.right)])
}

fn literal(expression: &Expr) -> Option<f64> {
    match bare(expression) {
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr).map(|number| -number),
        _ => None,
    }
}
