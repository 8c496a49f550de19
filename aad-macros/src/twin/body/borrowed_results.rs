//! Functions that return a `&mut`.
//!
//! Two such results cannot be merged, and a join that held the first would keep its borrow alive through the rest of
//! the function. So every path must leave by the same way, and the twin uses Rust's own `return`.

use syn::spanned::Spanned;
use syn::{Block, Expr, ReturnType, Stmt, parse_quote_spanned};

use crate::syntax::{self, Names};

/// Whether a result is or holds a `&mut`, other than in the bounds of an opaque type.
pub fn holds_unique_reference(output: &ReturnType) -> bool {
    let names = syntax::names_in(output);
    names.iter().take_while(|name| !Names("impl dyn fn").has(*name)).any(|name| name == "mut")
}

/// The body with a `return` before each value that it may end with, if there are several.
pub fn with_returns(block: &Block) -> Block {
    let mut block = block.clone();
    let values = last_values_of_block(&mut block);
    if values.len() > 1 {
        values.into_iter().for_each(|value| *value = parse_quote_spanned!(value.span()=> return #value));
    }
    block
}

fn last_values_of_block(block: &mut Block) -> Vec<&mut Expr> {
    match block.stmts.last_mut() {
        Some(Stmt::Expr(last, None)) => last_values(last),
        _ => Vec::new(),
    }
}

fn last_values(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        _ if syntax::diverges(expr) => Vec::new(),
        Expr::Block(block) => last_values_of_block(&mut block.block),
        Expr::Match(choice) => choice.arms.iter_mut().flat_map(|arm| last_values(&mut arm.body)).collect(),
        Expr::If(branch) => {
            let otherwise = branch.else_branch.iter_mut().flat_map(|(_, otherwise)| last_values(otherwise));
            last_values_of_block(&mut branch.then_branch).into_iter().chain(otherwise).collect()
        }
        value => vec![value],
    }
}
