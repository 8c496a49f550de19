//! What earlier expansions showed about the user's names: above all, how many parameters a generic type has.
//!
//! `Leg { model }` leaves its type's arguments out, but the path to its twin has to give a `_` for each. They are
//! counted wherever the type is named in the same item, or else in a definition that was expanded earlier. A
//! count that is missing or wrong is a compile error, which `Leg::<_> { model }` mends.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use proc_macro2::Ident;
use quote::format_ident;
use syn::visit::{self, Visit};
use syn::{GenericArgument, Generics, PathArguments, PathSegment};

/// By crate and name. Where two types have one name, the lesser count stands.
static DEFINED: Mutex<BTreeMap<(String, String), usize>> = Mutex::new(BTreeMap::new());

static FUNCTIONS: Mutex<BTreeSet<(String, String)>> = Mutex::new(BTreeSet::new());

fn key(name: &Ident) -> (String, String) {
    (std::env::var("CARGO_CRATE_NAME").unwrap_or_default(), name.to_string())
}

/// A table is whole whenever its lock is free, even after another expansion has panicked.
fn lock<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes the definition of a struct or an enum.
pub fn define(name: &Ident, generics: &Generics) {
    let count = generics.type_params().count() + generics.const_params().count();
    let mut defined = lock(&DEFINED);
    defined.entry(key(name)).and_modify(|known| *known = count.min(*known)).or_insert(count);
}

/// Notes the definition of a differentiable function.
pub fn define_function(name: &Ident) {
    lock(&FUNCTIONS).insert(key(name));
}

/// Whether a name that looks like a type's, such as `Phi`, is known to be a function's.
pub fn is_function(name: &Ident) -> bool {
    lock(&FUNCTIONS).contains(&key(name))
}

/// Notes that a type's twin has this associated function.
pub fn define_member(owner: &Ident, function: &Ident) {
    define_function(&format_ident!("{owner}_{}", function));
}

/// Whether a type's twin is known to have this associated function.
pub fn has_member(owner: &Ident, function: &Ident) -> bool {
    is_function(&format_ident!("{owner}_{}", function))
}

/// Notes that a trait's method returns `Self`, which an `impl` for `f64` may spell either way.
pub fn define_returning_self(owner: &Ident, method: &Ident) {
    define_function(&format_ident!("{owner}_{}_Self", method));
}

/// Whether that was noted.
pub fn returns_self(owner: &Ident, method: &Ident) -> bool {
    is_function(&format_ident!("{owner}_{}_Self", method))
}

/// Whether the user has defined a type of this name.
pub fn is_defined(name: &Ident) -> bool {
    lock(&DEFINED).contains_key(&key(name))
}

/// The counts that an item's own syntax shows. Fill it by visiting the syntax.
#[derive(Clone, Default)]
pub struct Arities(HashMap<Ident, usize>);

impl Arities {
    /// The number of type and const parameters of a type, as far as it is known.
    pub fn of(&self, name: &Ident) -> usize {
        let defined = || lock(&DEFINED).get(&key(name)).copied();
        self.0.get(name).copied().or_else(defined).unwrap_or(0)
    }
}

impl Visit<'_> for Arities {
    fn visit_path_segment(&mut self, segment: &PathSegment) {
        if let PathArguments::AngleBracketed(list) = &segment.arguments {
            let count =
                list.args.iter().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_))).count();
            self.0.insert(segment.ident.clone(), count);
        }
        visit::visit_path_segment(self, segment);
    }
}
