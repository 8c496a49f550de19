//! What earlier expansions in the same crate showed about the user's names. It is the macros' only shared state.
//!
//! A macro sees one item, and a few spellings mean different things depending on another item:
//!
//! | Spelling | What it depends on | Assumed if that item has not been expanded yet |
//! |---|---|---|
//! | `Leg { model }` | How many `_` the path of the twin needs | None |
//! | `Phi(x)`, `drop(x)`, `Reverse(x)`, `Cell::new(x)` | Whether the user defined the name | A constructor; std's |
//! | `Leg::new(x)` | Whether the `impl` is annotated | Unknown, so rustc chooses, by a more limited route |
//! | `-> f64` in an `impl Trait for f64` | Whether the trait wrote `-> Self` | It wrote `f64` |
//!
//! These answers depend on the order of items, so new features must let rustc answer instead, as calls do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use proc_macro2::Ident;
use syn::Generics;
use syn::ext::IdentExt;

use crate::syntax;

/// The annotated items of one crate. Names are bare, since a macro does not know which module it is in.
#[derive(Default)]
struct Items {
    /// The number of type and const parameters of each struct and enum.
    arities: BTreeMap<String, usize>,
    functions: BTreeSet<String>,
    /// Each type's name, with each associated function that has a twin.
    members: BTreeSet<(String, String)>,
    /// Each trait's name, with each method that returns `Self`.
    returning_self: BTreeSet<(String, String)>,
}

fn with_items<R>(access: impl FnOnce(&mut Items) -> R) -> R {
    static BY_CRATE: Mutex<BTreeMap<String, Items>> = Mutex::new(BTreeMap::new());
    // Every update is one insertion, so the tables are whole even after another expansion has panicked.
    let mut by_crate = BY_CRATE.lock().unwrap_or_else(PoisonError::into_inner);
    access(by_crate.entry(std::env::var("CARGO_CRATE_NAME").unwrap_or_default()).or_default())
}

fn member_key(owner: &Ident, member: &Ident) -> (String, String) {
    (owner.to_string(), member.unraw().to_string())
}

/// Notes a struct or an enum. Where two types have one name, the lesser arity stands.
pub fn note_type(name: &Ident, generics: &Generics) {
    let least = arity(name).unwrap_or(usize::MAX).min(syntax::arity(generics));
    with_items(|items| items.arities.insert(name.to_string(), least));
}

pub fn arity(name: &Ident) -> Option<usize> {
    with_items(|items| items.arities.get(&name.to_string()).copied())
}

pub fn is_type(name: &Ident) -> bool {
    arity(name).is_some()
}

pub fn note_function(name: &Ident) {
    with_items(|items| items.functions.insert(name.to_string()));
}

pub fn is_function(name: &Ident) -> bool {
    with_items(|items| items.functions.contains(&name.to_string()))
}

pub fn note_member(ty: &Ident, function: &Ident) {
    with_items(|items| items.members.insert(member_key(ty, function)));
}

pub fn has_member(ty: &Ident, function: &Ident) -> bool {
    with_items(|items| items.members.contains(&member_key(ty, function)))
}

pub fn note_returns_self(trait_name: &Ident, method: &Ident) {
    with_items(|items| items.returning_self.insert(member_key(trait_name, method)));
}

pub fn returns_self(trait_name: &Ident, method: &Ident) -> bool {
    with_items(|items| items.returning_self.contains(&member_key(trait_name, method)))
}
