//! The questions about a generic type that stable Rust can answer only from its name.
//!
//! Invariant: a name is compared as whole paths, with the path of a real type. So what users call their own types,
//! modules and functions never changes an answer.

use std::any::type_name;
use std::sync::{Mutex, RwLock, atomic};

use super::{Int, Opt, Order, Real, TracedResult, TracedRng};
use crate::trace::record::Mask;

/// The start of the name of every twin that the macros declare.
const TWIN_PREFIX: &str = "__Traced";

/// Whether `T` is built from one of std's types that can be changed through a shared reference from any thread.
pub(crate) fn holds_shared_state<T>() -> bool {
    let atomics = module_of(path_of::<atomic::AtomicBool>());
    let is_atomic = |path| module_of(path) == atomics && path != path_of::<atomic::Ordering>();
    let locks = [path_of::<Mutex<()>>(), path_of::<RwLock<()>>()];
    pieces::<T>().any(|(path, _)| is_atomic(path) || locks.contains(&path))
}

/// Whether a `&mut` is part of `T`.
pub(super) fn holds_unique_reference<T: ?Sized>() -> bool {
    pieces::<T>().any(|(path, _)| path == "mut")
}

/// Whether a function and a type have one path, as `fn f` and the `enum f` that holds its twin do.
pub(crate) fn have_one_path<Function, Type>() -> bool {
    let rest = type_name::<Function>().strip_prefix(type_name::<Type>());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
}

/// Whether an item belongs to the `core` crate.
pub(crate) fn is_in_core<T>() -> bool {
    let crate_of = |path: &'static str| path.split("::").next();
    crate_of(path_of::<T>()) == crate_of(path_of::<Option<()>>())
}

/// A type's name as the user wrote it: without modules, and with plain types in place of twins.
pub(super) fn as_written<T: ?Sized>() -> String {
    let plain_names = [
        (path_of::<Real>(), "f64"),
        (path_of::<Mask>(), "bool"),
        (path_of::<Opt<()>>(), "Option"),
        (path_of::<TracedResult<(), ()>>(), "Result"),
        (path_of::<Order>(), "Ordering"),
        (path_of::<TracedRng>(), "Rng"),
    ];
    let mut name = String::new();
    let mut pieces = pieces::<T>();
    while let Some((path, mark)) = pieces.next() {
        if path == path_of::<Int<u8>>() {
            name.extend(pieces.next().map(|(integer, _)| integer));
            continue;
        }
        let last = path.rsplit("::").next().unwrap_or(path);
        let plain = plain_names.iter().find(|(twin, _)| *twin == path).map(|&(_, plain)| plain);
        name.extend([plain.or(last.strip_prefix(TWIN_PREFIX)).unwrap_or(last), mark]);
    }
    name
}

/// Cuts a name into paths and keywords, each with the one character that follows it. Either may be empty.
pub(super) fn pieces<T: ?Sized>() -> impl Iterator<Item = (&'static str, &'static str)> {
    let ends_path = |c: char| !(c.is_alphanumeric() || c == '_' || c == ':');
    let pieces = type_name::<T>().split_inclusive(ends_path);
    pieces.map(move |piece| piece.split_at(piece.find(ends_path).unwrap_or(piece.len())))
}

/// A type's path, without its arguments.
pub(super) fn path_of<T>() -> &'static str {
    pieces::<T>().next().map_or("", |(path, _)| path)
}

fn module_of(path: &str) -> &str {
    path.rsplit_once("::").map_or("", |(module, _)| module)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    struct AtomicSwap;
    struct RealEstate;

    #[test]
    fn the_names_of_other_types_change_no_answer() {
        assert!(holds_shared_state::<(&Arc<Mutex<u8>>,)>() && holds_shared_state::<&[atomic::AtomicU64]>());
        assert!(!holds_shared_state::<(&AtomicSwap, atomic::Ordering)>());
        assert_eq!(as_written::<(RealEstate, Opt<Real>, &[Int<u32>])>(), "(RealEstate, Option<f64>, &[u32])");
    }
}
