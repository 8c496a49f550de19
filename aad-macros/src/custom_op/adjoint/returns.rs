//! Turns early returns into the arms of an `if`, which is all the control flow that the sweeps know.

use syn::{Block, Expr, ExprIf, Stmt, parse_quote};

/// Rewrites a block whose value is the function's. A `return` that is left in it cannot be transformed.
pub fn fold(block: &mut Block) {
    let returning = block.stmts.iter().position(|statement| match statement {
        Stmt::Expr(Expr::Return(_), _) => true,
        Stmt::Expr(Expr::If(choice), _) => every_arm_returns(choice),
        _ => false,
    });
    if let Some(position) = returning {
        let rest = block.stmts.split_off(position + 1);
        if let Some(Stmt::Expr(last, semicolon)) = block.stmts.last_mut() {
            *semicolon = None;
            if let Expr::If(choice) = last {
                give_last_arm(choice, &rest);
            }
        }
    }
    if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
        fold_value(last);
    }
}

fn fold_value(value: &mut Expr) {
    match value {
        Expr::Return(exit) if exit.expr.is_some() => {
            *value = *exit.expr.take().expect("the return has a value");
            fold_value(value);
        }
        Expr::Block(inner) if inner.label.is_none() => fold(&mut inner.block),
        Expr::If(choice) => {
            fold(&mut choice.then_branch);
            choice.else_branch.iter_mut().for_each(|(_, other)| fold_value(other));
        }
        _ => {}
    }
}

/// Whether each arm that is written ends in a `return`. The last `else` may be missing.
fn every_arm_returns(choice: &ExprIf) -> bool {
    let returns = |block: &Block| matches!(block.stmts.last(), Some(Stmt::Expr(Expr::Return(_), _)));
    returns(&choice.then_branch)
        && choice.else_branch.as_ref().is_none_or(|(_, other)| match &**other {
            Expr::If(next) => every_arm_returns(next),
            Expr::Block(last) => returns(&last.block),
            _ => false,
        })
}

/// Makes the statements that followed an `if` its missing `else`.
fn give_last_arm(choice: &mut ExprIf, rest: &[Stmt]) {
    match choice.else_branch.as_mut().map(|(_, other)| &mut **other) {
        Some(Expr::If(next)) => give_last_arm(next, rest),
        Some(_) => {}
        None => choice.else_branch = Some((Default::default(), parse_quote!({ #(#rest)* }))),
    }
}
