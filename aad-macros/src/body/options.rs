//! The `#[aad(..)]` attributes on loops and branches.

use syn::{Attribute, Expr};

use super::Body;

/// What the attributes on one expression ask for.
#[derive(Default)]
pub(super) struct Options {
    pub max_iter: Option<Expr>,
    pub width: Option<Expr>,
    pub no_smooth: bool,
}

impl Body {
    /// Reads the attributes of a loop, or else of a branch.
    pub(super) fn options(&mut self, attributes: &[Attribute], is_loop: bool) -> Options {
        let mut options = Options::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("aad")) {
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

pub(super) const USAGE: &str =
    "a loop takes `#[aad(max_iter = N)]`, and an `if` takes `#[aad(width = w)]` or `#[aad(no_smooth)]`";

/// The attributes of an expression that can have options.
pub(super) fn attributes_mut(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    match expr {
        Expr::If(branch) => Some(&mut branch.attrs),
        Expr::Loop(looping) => Some(&mut looping.attrs),
        Expr::While(looping) => Some(&mut looping.attrs),
        Expr::ForLoop(looping) => Some(&mut looping.attrs),
        _ => None,
    }
}
