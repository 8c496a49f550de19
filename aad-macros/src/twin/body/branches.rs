//! `if`, `match`, `let .. else`, `&&` and `||`. Each arm runs in a frame, unless no path takes it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprIf, ExprMatch, Pat};

use super::Rewriter;
use super::options::ControlOptions;
use super::pattern_forms::{alternatives, refutable_bindings};
use super::patterns::Scrutinee;
use super::scopes::{ScopeKind, joined_value};
use super::statements::mark_line;
use crate::names::code;
use crate::syntax::{self, cfg_attributes};

/// One of the tests that an arm's paths pass.
pub enum ArmTest<'a> {
    Condition(&'a Expr),
    /// A mask that has been computed.
    Mask(TokenStream),
    Pattern(&'a Pat, &'a Scrutinee),
}

/// A branch whose arms are being generated.
pub struct Branch {
    span: Span,
    join: Ident,
    /// The paths that have taken an arm.
    taken: Ident,
    arms: TokenStream,
    /// Whether an arm may end without a value.
    may_stop: bool,
}

/// The tests of one arm, while they are being generated.
#[derive(Default)]
struct ArmCode {
    /// Each scrutinee that needs a name: the statements that come before it, that name, and its value.
    held: Vec<(TokenStream, Ident, TokenStream)>,
    /// The statements after the last such scrutinee.
    statements: TokenStream,
}

impl Rewriter {
    pub fn branch(&mut self, span: Span) -> Branch {
        let join = self.fresh("join", span);
        Branch { span, join, taken: self.fresh("taken", span), arms: TokenStream::new(), may_stop: false }
    }

    /// Adds an arm, for the paths that took no earlier one and that pass the tests.
    pub fn arm(
        &mut self,
        branch: &mut Branch,
        tests: &[ArmTest<'_>],
        body: impl FnOnce(&mut Self) -> TokenStream,
    ) {
        let Branch { span, ref join, ref taken, .. } = *branch;
        let passed = self.fresh("passed", span);
        let owner = self.open(ScopeKind::Arm, span).owner.clone();
        let mut code = ArmCode::default();
        tests.iter().for_each(|test| self.test(test, &passed, &mut code));
        let value = body(self);
        code.statements.extend(quote_spanned!(span=> #taken = #taken | #passed; #join.put(#passed, #value);));
        // The values that patterns look at may borrow temporaries, which a `match` keeps alive.
        let statements = code.held.into_iter().rfold(code.statements, |rest, (before, name, value)| {
            quote_spanned!(span=> #before match #value { mut #name => { #rest } };)
        });
        let scope = self.close();
        let statements = scope.labelled(statements);
        branch.may_stop |= scope.is_stopped;
        branch.arms.extend(code!(span, rt =>
            if let ::core::option::Option::Some(__frame) = #rt::Frame::arm(!#taken) {
                let (#owner, #passed) = (__frame.owner(), #rt::Mask::TRUE);
                #statements
            }
        ));
    }

    fn test(&mut self, test: &ArmTest<'_>, passed: &Ident, code: &mut ArmCode) {
        let span = self.innermost().span;
        let mask = match test {
            ArmTest::Mask(mask) => mask.clone(),
            ArmTest::Condition(condition) => match syntax::bare(condition) {
                Expr::Binary(both) if has_let(condition) => {
                    self.test(&ArmTest::Condition(&both.left), passed, code);
                    return self.test(&ArmTest::Condition(&both.right), passed, code);
                }
                Expr::Let(test) => {
                    let (scrutinee, values) = self.scrutinee(&test.expr, &[&test.pat]);
                    for (name, value) in values {
                        code.held.push((std::mem::take(&mut code.statements), name, value));
                    }
                    return self.test(&ArmTest::Pattern(&test.pat, &scrutinee), passed, code);
                }
                _ => self.condition(condition, span),
            },
            ArmTest::Pattern(pattern, scrutinee) => {
                let skip = self.skip();
                let (steps, mask) = self.bind(pattern, scrutinee, skip);
                code.statements.extend(steps);
                mask
            }
        };
        let stop = self.skip();
        let owner = self.innermost().owner.clone();
        code.statements.extend(code!(span, rt =>
            let __mask = #mask;
            let ::core::option::Option::Some(__frame) = #rt::Frame::arm(__mask) else { #stop };
            let (#owner, #passed) = (__frame.owner(), #passed & __mask);
        ));
    }

    /// The value of the arm that each path takes.
    pub fn joined(&mut self, branch: Branch, diverges: bool) -> TokenStream {
        let Branch { span, join, taken, arms, may_stop } = branch;
        // A way out that cannot be taken would only make the borrow checker stricter.
        let stop = if may_stop || diverges { self.stop() } else { code!(span, rt => #rt::no_value()) };
        let arms = code!(span, rt => let mut #taken = #rt::Mask::FALSE; #arms);
        if diverges {
            code!(span, rt => ({ let mut #join = #rt::Join::<()>::default(); #arms #stop }))
        } else {
            joined_value(&join, arms, stop, span)
        }
    }

    pub fn condition(&mut self, condition: &Expr, span: Span) -> TokenStream {
        // `Mask::from` takes several types, so it would not tell rand which to draw.
        let is_drawn =
            matches!(syntax::bare(condition), Expr::MethodCall(call) if self.is_untyped_draw(call));
        let condition = self.operand(condition);
        if is_drawn {
            return condition;
        }
        code!(span, rt => #rt::Mask::from(#condition))
    }

    pub fn if_else(&mut self, choice: &ExprIf) -> TokenStream {
        let span = choice.if_token.span;
        let functions = choice.else_branch.as_ref().and_then(|(_, otherwise)| {
            self.function_values(&[syntax::only_expression(&choice.then_branch)?, otherwise])
        });
        let options = self.options(&choice.attrs, false);
        let mut branch = self.branch(span);
        let (before, test) = if has_let(&choice.cond) {
            if options.width.is_some() || options.no_smooth {
                let help = "put the attribute on the `if` that compares";
                self.refuse(span, "an `if let` has no comparison to smooth", help);
            }
            (None, ArmTest::Condition(&choice.cond))
        } else {
            let name = self.fresh("condition", span);
            let mask = self.condition(&choice.cond, span);
            let mask = self.with_smoothing(&options, mask, span);
            (Some(quote_spanned!(span=> let #name = #mask;)), ArmTest::Mask(name.into_token_stream()))
        };
        self.arm(&mut branch, &[test], |body| match &functions {
            Some(functions) => nth_function(functions, 0),
            None => body.block(&choice.then_branch),
        });
        let otherwise = choice.else_branch.as_ref().map(|(_, otherwise)| &**otherwise);
        self.arm(&mut branch, &[], |body| match &functions {
            Some(functions) => nth_function(functions, 1),
            None => otherwise.map_or(quote!(()), |otherwise| body.value(otherwise)),
        });
        let diverges = syntax::block_diverges(&choice.then_branch) && otherwise.is_some_and(syntax::diverges);
        let joined = self.joined(branch, diverges);
        quote_spanned!(span=> ({ #before #joined }))
    }

    /// Marks a condition with how its jump is to be smoothed.
    fn with_smoothing(&mut self, options: &ControlOptions, mask: TokenStream, span: Span) -> TokenStream {
        match (&options.width, options.no_smooth) {
            (Some(width), true) => {
                let help = "keep one of the two options";
                self.refuse(width.span(), "a jump that is not smoothed has no width", help)
            }
            (Some(width), false) => {
                let width = self.operand(width);
                quote_spanned!(span=> #mask.with_width(#width))
            }
            (None, true) => quote_spanned!(span=> #mask.no_smooth()),
            (None, false) => mask,
        }
    }

    pub fn match_arms(&mut self, choice: &ExprMatch) -> TokenStream {
        let span = choice.match_token.span;
        let patterns: Vec<_> = choice.arms.iter().map(|arm| &arm.pat).collect();
        let (scrutinee, held) = self.scrutinee(&choice.expr, &patterns);
        let mut branch = self.branch(span);
        let declares = patterns.iter().any(|pattern| !refutable_bindings(pattern).is_empty());
        let bodies: Vec<_> = choice.arms.iter().map(|arm| &*arm.body).collect();
        let functions = if declares { None } else { self.function_values(&bodies) };
        for (position, arm) in choice.arms.iter().enumerate() {
            let (pattern, guard) = match &arm.pat {
                Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            for pattern in alternatives(pattern) {
                let copy = scrutinee.copy_for(&pattern, &patterns[position + 1..]);
                let mut tests = vec![ArmTest::Pattern(&pattern, copy.as_ref().unwrap_or(&scrutinee))];
                tests.extend(guard.map(ArmTest::Condition));
                branch.arms.extend(cfg_attributes(&arm.attrs));
                self.arm(&mut branch, &tests, |body| match &functions {
                    Some(functions) => nth_function(functions, position),
                    None => {
                        let marker = mark_line(&arm.body);
                        let value = body.value(&arm.body);
                        quote_spanned!(span=> ({ #marker #value }))
                    }
                });
            }
        }
        let joined = self.joined(branch, choice.arms.iter().all(|arm| syntax::diverges(&arm.body)));
        let held = held.into_iter();
        held.rfold(joined, |rest, (name, value)| quote_spanned!(span=> (match #value { mut #name => #rest })))
    }

    /// The arms' values, if all are functions. Only side by side, as in an array, do they become one type.
    fn function_values(&mut self, arms: &[&Expr]) -> Option<Vec<TokenStream>> {
        let arms = arms.iter().map(|arm| {
            if let Expr::Block(block) = arm { syntax::only_expression(&block.block) } else { Some(*arm) }
        });
        let arms: Vec<_> = arms.collect::<Option<_>>()?;
        let is_function = |arm: &&Expr| match arm {
            Expr::Path(path) => {
                self.as_variable(arm).is_none() && !syntax::is_capitalised(syntax::last_name(&path.path))
            }
            Expr::Closure(closure) => closure.inputs.iter().all(|input| matches!(input, Pat::Type(_))),
            _ => false,
        };
        arms.iter().all(is_function).then(|| self.values(arms))
    }

    pub fn let_else(&mut self, pattern: &Pat, value: &Expr, otherwise: &Expr, span: Span) -> TokenStream {
        let (scrutinee, held) = self.scrutinee(value, &[pattern]);
        let (names, values): (Vec<_>, Vec<_>) = held.into_iter().unzip();
        let mut branch = self.branch(span);
        let matches = self.matches(pattern, &scrutinee);
        self.arm(&mut branch, &[ArmTest::Mask(matches)], |_| quote!(()));
        self.arm(&mut branch, &[], |body| body.value(otherwise));
        let tested = self.joined(branch, false);
        let stop = self.stop();
        let (steps, _) = self.bind(pattern, &scrutinee, stop);
        quote_spanned!(span=> #(let mut #names = #values;)* #tested; #steps)
    }

    pub fn short_circuit(&mut self, binary: &ExprBinary) -> TokenStream {
        let span = binary.op.span();
        let left = self.condition(&binary.left, span);
        let result = self.fresh("either", span);
        let owner = self.open(ScopeKind::Arm, span).owner.clone();
        let right = self.condition(&binary.right, span);
        let (undecided, op) = match binary.op {
            BinOp::And(_) => (quote!(#result), quote_spanned!(span=> &)),
            _ => (quote_spanned!(span=> !#result), quote_spanned!(span=> |)),
        };
        let statements = self.close().labelled(quote_spanned!(span=> #result = #result #op #right;));
        code!(span, rt => ({
            let mut #result = #left;
            if let ::core::option::Option::Some(__frame) = #rt::Frame::arm(#undecided) {
                let #owner = __frame.owner();
                #statements
            }
            #result
        }))
    }
}

fn nth_function(values: &[TokenStream], position: usize) -> TokenStream {
    let names: Vec<_> = (0..values.len()).map(|position| format_ident!("__function{position}")).collect();
    quote!((match (#(#values,)*) { (#(#names,)*) => [#(#names),*].into_iter().nth(#position).unwrap() }))
}

fn has_let(condition: &Expr) -> bool {
    match syntax::bare(condition) {
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => has_let(&both.left) || has_let(&both.right),
        other => matches!(other, Expr::Let(_)),
    }
}
