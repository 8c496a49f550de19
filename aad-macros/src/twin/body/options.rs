//! The `#[aad(..)]` attributes on loops and branches.

use syn::{Attribute, Expr};

use super::Rewriter;
use crate::syntax::attributes_named;

/// What the attributes on one expression ask for.
#[derive(Default)]
pub struct ControlOptions {
    pub max_iter: Option<Expr>,
    pub width: Option<Expr>,
    pub no_smooth: bool,
}

impl Rewriter {
    /// Reads the attributes of a loop if `is_loop`, and otherwise those of an `if`.
    pub fn options(&mut self, attributes: &[Attribute], is_loop: bool) -> ControlOptions {
        let mut options = ControlOptions::default();
        for attribute in attributes_named(attributes, "aad") {
            let parsed = attribute.parse_nested_meta(|option| {
                if is_loop && option.path.is_ident("max_iter") {
                    options.max_iter = Some(option.value()?.parse()?);
                } else if !is_loop && option.path.is_ident("width") {
                    options.width = Some(option.value()?.parse()?);
                } else if !is_loop && option.path.is_ident("no_smooth") {
                    options.no_smooth = true;
                } else {
                    return Err(option.error(format!("this option has no meaning here\nhelp: {USAGE}")));
                }
                Ok(())
            });
            if let Err(error) = parsed {
                self.report(error);
            }
        }
        options
    }
}

pub const USAGE: &str =
    "a loop takes `#[aad(max_iter = N)]`, and an `if` takes `#[aad(width = w)]` or `#[aad(no_smooth)]`";

/// The attributes of an expression that can have options.
pub fn attributes_mut(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    match expr {
        Expr::If(branch) => Some(&mut branch.attrs),
        Expr::Loop(looping) => Some(&mut looping.attrs),
        Expr::While(looping) => Some(&mut looping.attrs),
        Expr::ForLoop(looping) => Some(&mut looping.attrs),
        _ => None,
    }
}
