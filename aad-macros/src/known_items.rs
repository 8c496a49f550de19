//! What the annotated items of a crate show about its names. It is the macros' only shared state.
//!
//! A macro sees one item, and a few spellings mean different things depending on another item:
//!
//! | Spelling | What it depends on | Assumed of an item in another crate |
//! |---|---|---|
//! | `Leg { model }` | How many `_` the path of the twin needs | None |
//! | `Phi(x)`, `drop(x)`, `Reverse(x)`, `Cell::new(x)` | Whether the user defined the name | A constructor; std's |
//! | `Leg::new(x)` | Whether the `impl` is annotated | Unknown, so rustc chooses, by a more limited route |
//! | `square!(x)` | Whether the `macro_rules!` is annotated | It is not |
//! | `f64` in an `impl Trait<f64> for f64` | Whether the trait wrote `Self` or `T` there | It wrote `T` |
//!
//! Every item is noted before any code is rewritten, as `passes` arranges, so an item may follow its uses. Order
//! matters only where a name may stand for two items, and then one in the same file or an earlier one is preferred.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{Generics, ImplItem, Item, TraitItem, Type};

use crate::syntax::{self, TypePlace};

/// The annotated items of one crate. Names are bare, since a macro does not know which module it is in.
#[derive(Default)]
struct Items {
    /// How many items have been noted.
    count: usize,
    /// The position of the item that is being rewritten.
    current: usize,
    /// The structs and enums, with their numbers of type and const parameters.
    types: BTreeMap<String, Vec<(Origin, usize)>>,
    functions: BTreeMap<String, Vec<Origin>>,
    macros: BTreeSet<String>,
    /// Each type's name, with each associated function that has a twin.
    members: BTreeMap<(String, String), Vec<Origin>>,
    /// For each method of each trait, where its signature has `Self` or one of the trait's parameters.
    generic_places: BTreeMap<(String, String), Vec<TypePlace>>,
}

/// Where an item is declared.
#[derive(Clone)]
struct Origin {
    position: usize,
    file: String,
}

impl Items {
    fn origin(&self) -> Origin {
        Origin { position: self.count, file: current_file() }
    }

    fn is_earlier(&self, origin: &Origin) -> bool {
        origin.position <= self.current
    }

    fn is_near(&self, origin: &Origin) -> bool {
        self.is_earlier(origin) || origin.file == current_file()
    }
}

fn current_file() -> String {
    if proc_macro::is_available() { proc_macro::Span::call_site().file() } else { String::new() }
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

/// Notes a function, a trait or an `impl` block, and gives its position among the items.
pub fn note(item: &Item) -> usize {
    with_items(|items| {
        items.count += 1;
        let origin = items.origin();
        match item {
            Item::Fn(function) => {
                items.functions.entry(function.sig.ident.to_string()).or_default().push(origin)
            }
            Item::Impl(block) => {
                for member in &block.items {
                    if let (Type::Path(ty), ImplItem::Fn(method)) = (&*block.self_ty, member)
                        && !syntax::is_skipped(&method.attrs)
                    {
                        let key = member_key(syntax::last_name(&ty.path), &method.sig.ident);
                        items.members.entry(key).or_default().push(origin.clone());
                    }
                }
            }
            Item::Trait(declared) => {
                let is_generic = |ty: &Type| {
                    let text = syntax::text_of(ty);
                    text == "Self" || declared.generics.type_params().any(|parameter| parameter.ident == text)
                };
                for member in &declared.items {
                    if let TraitItem::Fn(method) = member {
                        let key = member_key(&declared.ident, &method.sig.ident);
                        let places = items.generic_places.entry(key).or_default();
                        syntax::visit_places(&mut method.sig.clone(), |place, ty| {
                            places.extend(is_generic(ty).then(|| place.clone()));
                        });
                    }
                }
            }
            _ => {}
        }
        items.count
    })
}

/// Notes a struct or an enum.
pub fn note_type(name: &Ident, generics: &Generics) {
    with_items(|items| {
        items.count += 1;
        let noted = (items.origin(), syntax::arity(generics));
        items.types.entry(name.to_string()).or_default().push(noted);
    });
}

pub fn note_macro(name: &Ident) {
    with_items(|items| items.macros.insert(name.to_string()));
}

pub fn is_macro(name: &Ident) -> bool {
    with_items(|items| items.macros.contains(&name.to_string()))
}

/// Says that the coming questions are about the item at this position.
pub fn enter(position: usize) {
    with_items(|items| items.current = position);
}

/// The number of a type's parameters. Of two types with one name, one in this file stands, then an earlier one,
/// and then the one with fewer.
pub fn arity(name: &Ident) -> Option<usize> {
    with_items(|items| {
        let ranked = |(origin, arity): &(Origin, usize)| {
            (origin.file != current_file(), !items.is_earlier(origin), *arity)
        };
        items.types.get(&name.to_string())?.iter().map(ranked).min().map(|(.., arity)| arity)
    })
}

pub fn is_type(name: &Ident) -> bool {
    arity(name).is_some()
}

pub fn is_function(name: &Ident) -> bool {
    with_items(|items| items.functions.contains_key(&name.to_string()))
}

/// Whether a name of std's stands for one of the user's items. A later item in another file is taken not to hide it.
pub fn hides_std(name: &Ident) -> bool {
    with_items(|items| {
        let name = name.to_string();
        let types = items.types.get(&name).into_iter().flatten().map(|(origin, _)| origin);
        let mut origins = types.chain(items.functions.get(&name).into_iter().flatten());
        origins.any(|origin| items.is_near(origin))
    })
}

pub fn is_trait(name: &str) -> bool {
    with_items(|items| items.generic_places.keys().any(|(owner, _)| owner == name))
}

pub fn is_trait_method(method: &Ident) -> bool {
    with_items(|items| items.generic_places.keys().any(|(_, name)| method.unraw() == name))
}

/// Whether the type's function is annotated. A later one in another file may belong to another type of that name.
pub fn has_member(ty: &Ident, function: &Ident) -> bool {
    with_items(|items| {
        items.members.get(&member_key(ty, function)).into_iter().flatten().any(|it| items.is_near(it))
    })
}

/// Where a trait's method has `Self` or one of the trait's parameters, if the trait is in this crate.
pub fn generic_places(trait_name: &Ident, method: &Ident) -> Option<Vec<TypePlace>> {
    with_items(|items| items.generic_places.get(&member_key(trait_name, method)).cloned())
}
