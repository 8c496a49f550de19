//! What the names of rand's functions show about a body's random numbers.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Path};

use super::Rewriter;
use crate::known_items;
use crate::syntax::{self, Names};

pub const MADE_INSIDE: &str = "this makes its own random numbers, so every path would get the same ones";
pub const TAKE_ONE: &str = "take the generator as a parameter, and make it in the caller:\n\
                            - fn path(m: &Market) -> f64 {\n\
                            -     let mut rng = rand::rng();\n\
                            + fn path(m: &Market, mut rng: &mut impl rand::Rng) -> f64 {";

/// The methods of a generator whose result's type is inferred from its use.
const UNTYPED_DRAWS: Names = Names("random gen r#gen");
const DRAWS: Names = Names("sample sample_iter random_range random_bool gen_range gen_bool");

/// Whether some code has a name that a generator or its type is usually given.
pub fn names_generator(code: &impl ToTokens) -> bool {
    syntax::mentions_any(code, |name| name.to_string().to_lowercase().contains("rng"))
}

impl Rewriter {
    /// Whether a call draws a value whose type comes from its use. Plain code may have a method of the same name.
    pub fn is_untyped_draw(&self, call: &syn::ExprMethodCall) -> bool {
        UNTYPED_DRAWS.has(&call.method) && (self.takes_generator || names_generator(&call.receiver))
    }
}

/// Whether a body calls a method that may draw from one of rand's generators.
pub fn draws(block: &Block) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            self.0 |= UNTYPED_DRAWS.has(&call.method) || DRAWS.has(&call.method);
            visit::visit_expr_method_call(self, call);
        }
    }
    let mut finder = Finder(false);
    finder.visit_block(block);
    finder.0
}

/// Whether a call of this function makes a generator. One with a seed counts only in a body that `draws`, since it
/// may serve plain code that makes fixed data.
pub fn is_made_by(function: &Path, draws: bool) -> bool {
    let name = syntax::last_name(function);
    let parent = syntax::parent_name(function);
    let is_of_generator = parent.is_some_and(|ty| ty.to_string().contains("Rng"));
    let is_seeded = is_of_generator && Names("seed_from_u64 from_seed from_rng").has(name);
    name == "thread_rng"
        || (is_of_generator && Names("from_entropy from_os_rng").has(name))
        || (parent.is_some_and(|parent| parent == "rand")
            && (name == "rng" || name.to_string().starts_with("random")))
        || (draws && (is_seeded || (function.is_ident("rng") && !known_items::is_function(name))))
}
