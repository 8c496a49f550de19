//! What a pattern's syntax shows: how it must be matched, and which variables it declares.

use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, PatIdent, Path};

use crate::syntax::{self, is_constant_name};

/// How a pattern is matched.
pub enum Form<'a> {
    /// A literal, a range or a constant.
    Compared,
    /// A variant without fields that is named without its enum.
    ImportedVariant,
    /// A variant of one of the user's enums, which may differ between paths.
    Variant(&'a Path),
    /// A path such as `Currency::USD` or `Date::MAX`, which only rustc can tell apart.
    VariantOrConstant(&'a Path),
    /// Anything else, whose outermost layer Rust's own matching takes apart.
    Structure,
}

pub fn form_of(pattern: &Pat) -> Form<'_> {
    let path = match pattern {
        Pat::Lit(_) | Pat::Range(_) | Pat::Const(_) => return Form::Compared,
        Pat::Ident(binding) if binding.ident == "None" || !refutable_bindings(pattern).is_empty() => {
            return Form::Structure;
        }
        Pat::Ident(binding) if is_constant_name(&binding.ident) => return Form::Compared,
        Pat::Ident(_) => return Form::ImportedVariant,
        Pat::Path(path) => &path.path,
        Pat::Struct(record) => &record.path,
        Pat::TupleStruct(record) => &record.path,
        _ => return Form::Structure,
    };
    match pattern {
        _ if is_std_variant(path) => Form::Structure,
        Pat::Path(_) if syntax::is_variant(path) && is_constant_name(syntax::last_name(path)) => {
            Form::VariantOrConstant(path)
        }
        _ if syntax::is_variant(path) => Form::Variant(path),
        Pat::Path(_) => Form::Compared,
        _ => Form::Structure,
    }
}

/// Whether the path is one of the variants of `Option` and `Result`.
pub fn is_std_variant(path: &Path) -> bool {
    ["Some", "None", "Ok", "Err"].iter().any(|name| syntax::last_name(path) == name)
        && syntax::parent_name(path).is_none_or(|parent| parent == "Option" || parent == "Result")
}

pub fn borrows_mutably(pattern: &Pat) -> bool {
    bindings(pattern).iter().any(|binding| binding.by_ref.is_some() && binding.mutability.is_some())
}

/// Splits a pattern into several, none of which declares variables under a `|`.
pub fn alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Replaces the first such `|` by one of its cases, and notes how many it has.
    struct Chooser {
        case: usize,
        cases: Option<usize>,
    }
    impl VisitMut for Chooser {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match pattern {
                _ if self.cases.is_some() || refutable_bindings(pattern).is_empty() => {}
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

/// The variables that a pattern declares. A lone name declares one however it is written, as in `let S = ..`.
pub fn bindings(pattern: &Pat) -> Vec<PatIdent> {
    bindings_where(pattern, |binding| binding.ident != "None")
}

/// The variables that a pattern which may fail declares.
pub fn refutable_bindings(pattern: &Pat) -> Vec<PatIdent> {
    bindings_where(pattern, |binding| is_binding(binding) || syntax::is_math_symbol(&binding.ident))
}

/// The variables that a pattern takes from the fields of structs and enums.
pub fn field_bindings(pattern: &Pat) -> Vec<PatIdent> {
    struct Finder(Vec<PatIdent>);
    impl Visit<'_> for Finder {
        fn visit_pat(&mut self, pattern: &Pat) {
            match pattern {
                Pat::TupleStruct(record) if is_std_variant(&record.path) => visit::visit_pat(self, pattern),
                Pat::Struct(_) | Pat::TupleStruct(_) => self.0.extend(refutable_bindings(pattern)),
                _ => visit::visit_pat(self, pattern),
            }
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_pat(pattern);
    finder.0
}

/// Whether a name in a pattern declares a variable, and is no constant or variant.
fn is_binding(pattern: &PatIdent) -> bool {
    let is_marked = pattern.by_ref.is_some() || pattern.mutability.is_some() || pattern.subpat.is_some();
    is_marked || !syntax::is_capitalised(&pattern.ident)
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

/// The `mut` of a binding, unless it is part of `ref mut` and so leaves the variable immutable.
pub fn variable_mutability(binding: &PatIdent) -> Option<syn::Token![mut]> {
    binding.mutability.filter(|_| binding.by_ref.is_none())
}
