//! The forms that a pattern takes, as far as its syntax shows.

use syn::visit_mut::{self, VisitMut};
use syn::{Pat, Path};

use super::syntax;
use crate::types::is_constant_name;

/// How a pattern is matched.
pub(super) enum Form<'a> {
    /// A literal, a range or a constant.
    Compared,
    /// A variant without fields that is named without its enum.
    Imported,
    Variant(&'a Path),
    Structure,
}

pub(super) fn kind(pattern: &Pat) -> Form<'_> {
    let path = match pattern {
        Pat::Lit(_) | Pat::Range(_) | Pat::Const(_) => return Form::Compared,
        Pat::Ident(binding) if binding.ident == "None" || !syntax::refutable_bindings(pattern).is_empty() => {
            return Form::Structure;
        }
        Pat::Ident(binding) if is_constant_name(&binding.ident) => return Form::Compared,
        Pat::Ident(_) => return Form::Imported,
        Pat::Path(path) => &path.path,
        Pat::Struct(record) => &record.path,
        Pat::TupleStruct(record) => &record.path,
        _ => return Form::Structure,
    };
    match pattern {
        _ if is_std_variant(path) => Form::Structure,
        _ if syntax::is_variant(path) => Form::Variant(path),
        Pat::Path(_) => Form::Compared,
        _ => Form::Structure,
    }
}

/// Whether the path is one of the variants of `Option` and `Result`.
pub(super) fn is_std_variant(path: &Path) -> bool {
    ["Some", "None", "Ok", "Err"].iter().any(|name| syntax::last_name(path) == name)
        && syntax::parent_name(path).is_none_or(|parent| parent == "Option" || parent == "Result")
}

pub(super) fn borrows_mutably(pattern: &Pat) -> bool {
    syntax::bindings(pattern).iter().any(|binding| binding.by_ref.is_some() && binding.mutability.is_some())
}

/// The pattern as several, none of which declares variables under a `|`.
pub(super) fn alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Replaces the first such `|` by one of its cases, and notes how many it has.
    struct Chooser {
        case: usize,
        cases: Option<usize>,
    }
    impl VisitMut for Chooser {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match pattern {
                _ if self.cases.is_some() || syntax::refutable_bindings(pattern).is_empty() => {}
                Pat::Or(either) => {
                    self.cases = Some(either.cases.len());
                    *pattern = either.cases[self.case].clone();
                }
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }
    let choose = |case| {
        let (mut chosen, mut chooser) = (pattern.clone(), Chooser { case, cases: None });
        chooser.visit_pat_mut(&mut chosen);
        (chosen, chooser.cases)
    };
    match choose(0) {
        (whole, None) => vec![whole],
        (_, Some(cases)) => (0..cases).flat_map(|case| alternatives(&choose(case).0)).collect(),
    }
}
