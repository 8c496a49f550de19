//! Questions about the user's syntax. A macro sees no types, so several answers rest on Rust's naming conventions.

mod attributes;
mod methods;
mod places;
mod tokens;

use proc_macro2::Ident;
use syn::{BinOp, Block, Expr, GenericArgument, Generics, Pat, Path, PathArguments, Stmt, Type, UnOp};

pub use self::attributes::*;
pub use self::methods::*;
pub use self::places::*;
pub use self::tokens::*;

/// A set of names, written with spaces between them.
pub struct Names(pub &'static str);

impl Names {
    pub fn has(&self, name: &(impl PartialEq<str> + ?Sized)) -> bool {
        self.0.split_whitespace().any(|known| name == known)
    }
}

pub const INTEGERS: Names = Names("usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128");

/// What code in `f32` is told.
pub const USE_F64: &str =
    "write `f64`, and to run the paths in `f32` build the pricer with `.precision(Precision::F32)`";

/// The `f32` that a type is, or holds in one of std's containers. As another type's argument it may be only a marker.
pub fn held_f32(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Array(syn::TypeArray { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. }) => held_f32(elem),
        Type::Tuple(tuple) => tuple.elems.iter().find_map(held_f32),
        Type::Path(path) if Names("Vec VecDeque Option Result Box").has(last_name(&path.path)) => {
            match last_arguments(&path.path).first()? {
                GenericArgument::Type(item) => held_f32(item),
                _ => None,
            }
        }
        Type::Path(path) => path.path.get_ident().filter(|name| *name == "f32"),
        _ => None,
    }
}

/// The macros that never return.
pub const PANICS: Names = Names("panic unreachable todo unimplemented");

pub fn is_scalar_name(name: &Ident) -> bool {
    Names("f64 f32 bool").has(name) || INTEGERS.has(name)
}

/// Whether the path is a lone name, or starts in the standard library.
pub fn may_be_std(path: &Path) -> bool {
    path.segments.len() == 1 || Names("std core alloc collections").has(&path.segments[0].ident)
}

/// The number of type and const parameters.
pub fn arity(generics: &Generics) -> usize {
    generics.params.len() - generics.lifetimes().count()
}

/// The type without parentheses, or the invisible brackets that a `macro_rules!` puts around it.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

/// The pattern without its type annotation.
pub fn untyped(pattern: &Pat) -> &Pat {
    if let Pat::Type(typed) = pattern { &typed.pat } else { pattern }
}

pub fn is_compound_assignment(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(operator, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(operator, BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_))
        || matches!(operator, ShlAssign(_) | ShrAssign(_))
}

/// The expression without parentheses around it.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

pub fn as_name(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

pub fn only_expression(block: &Block) -> Option<&Expr> {
    if let [Stmt::Expr(expr, None)] = &block.stmts[..] { Some(expr) } else { None }
}

pub fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// Whether any segment of the path has generic arguments.
pub fn has_arguments(path: &Path) -> bool {
    path.segments.iter().any(|segment| !segment.arguments.is_none())
}

/// The generic arguments at the end of a path.
pub fn last_arguments(path: &Path) -> Vec<&GenericArgument> {
    match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list)) => list.args.iter().collect(),
        _ => Vec::new(),
    }
}

/// The segment before the last.
pub fn parent_name(path: &Path) -> Option<&Ident> {
    path.segments.iter().rev().nth(1).map(|segment| &segment.ident)
}

/// The path with another name for its last segment.
pub fn renamed_last(path: &Path, rename: fn(&Ident) -> Ident) -> Path {
    let mut renamed = path.clone();
    renamed.segments.last_mut().expect("a path has a segment").ident = rename(last_name(path));
    renamed
}

/// The path without the generic arguments of its last segment.
pub fn without_arguments(path: &Path) -> Path {
    let mut bare = path.clone();
    bare.segments.last_mut().expect("a path has a segment").arguments = PathArguments::None;
    bare
}

/// The path without its last segment.
pub fn parent(path: &Path) -> Path {
    let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    Path { leading_colon: path.leading_colon, segments }
}

/// Whether the name is written as types, variants and constants are.
pub fn is_capitalised(name: &Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether the name is written as constants are, like `N_STEPS`.
pub fn is_constant_name(name: &Ident) -> bool {
    let name = name.to_string();
    name.chars().any(char::is_uppercase) && !name.chars().any(char::is_lowercase)
}

/// Whether the name is written as mathematics writes a variable, like `K` or `S0`.
pub fn is_math_symbol(name: &Ident) -> bool {
    name.to_string().chars().skip(1).all(|c| c.is_ascii_digit())
}

/// Whether the path is written as `Enum::Variant`.
pub fn is_variant(path: &Path) -> bool {
    parent_name(path).is_some_and(is_capitalised) && is_capitalised(last_name(path))
}

/// What is left of a place without its fields, indices and dereferences.
pub fn root(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Field(field) => root(&field.base),
        Expr::Index(index) => root(&index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => root(&unary.expr),
        other => other,
    }
}

pub fn is_place(expr: &Expr) -> bool {
    matches!(root(expr), Expr::Path(_))
}

/// Whether the expression is a place that can be named twice at no cost and with no effect.
pub fn is_simple_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Field(field) => is_simple_place(&field.base),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => is_simple_place(&unary.expr),
        other => as_name(other).is_some_and(|name| !is_capitalised(name)),
    }
}

/// The places that these arguments borrow with `&mut`.
pub fn borrowed_mutably<'a>(args: impl IntoIterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    args.into_iter().filter_map(|arg| match arg {
        Expr::Reference(borrow) if borrow.mutability.is_some() => Some(&*borrow.expr),
        _ => None,
    })
}

/// Whether the expression is built from literals alone, so that Rust makes a reference to it `'static`.
pub fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_literal(&unary.expr),
        Expr::Binary(binary) => is_literal(&binary.left) && is_literal(&binary.right),
        Expr::Array(array) => array.elems.iter().all(is_literal),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_literal),
        Expr::Repeat(repeat) => is_literal(&repeat.expr),
        _ => false,
    }
}

/// Whether the expression plainly never gives a value.
pub fn diverges(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(call) => never_returns(&call.mac),
        Expr::Block(block) => block.label.is_none() && block_diverges(&block.block),
        Expr::If(branch) => {
            block_diverges(&branch.then_branch)
                && branch.else_branch.as_ref().is_some_and(|(_, other)| diverges(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Loop(looping) => !mentions(&looping.body, "break"),
        _ => false,
    }
}

fn never_returns(call: &syn::Macro) -> bool {
    PANICS.has(last_name(&call.path)) || last_name(&call.path) == "bail"
}

pub fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(|statement| match statement {
        Stmt::Expr(expr, _) => diverges(expr),
        Stmt::Macro(call) => never_returns(&call.mac),
        Stmt::Local(_) | Stmt::Item(_) => false,
    })
}
