//! What the name of an iterator's type tells about the chain of adaptors that it is made of.

use std::iter::{Chain, Once, Repeat};

use super::adaptors::Flatten;
use super::steps::Scan;
use crate::trace::values::type_names::{path_of, pieces};

/// Whether the iterator `I` joins others end to end, so that a path whose items have ended may get more.
pub(super) fn joins_iterators<I>() -> bool {
    let joiners = [path_of::<Chain<(), ()>>(), path_of::<Flatten<(), ()>>()];
    pieces::<I>().any(|(path, _)| joiners.contains(&path))
}

/// Whether the iterator `I` advances another through a `&mut`.
pub(super) fn borrows_iterator<I>() -> bool {
    // The arguments of these types are items or state, and never the iterator that is advanced.
    let holders = [
        path_of::<std::array::IntoIter<(), 0>>(),
        path_of::<std::vec::IntoIter<()>>(),
        path_of::<std::slice::Iter<'_, ()>>(),
        path_of::<std::slice::IterMut<'_, ()>>(),
        path_of::<Once<()>>(),
        path_of::<Repeat<()>>(),
        path_of::<Scan<(), ()>>(),
        #[cfg(feature = "ndarray")]
        path_of::<ndarray::ViewRepr<()>>(),
    ];
    // How many brackets are open, counted from those of the outermost holder.
    let mut depth = 0_usize;
    pieces::<I>().any(|(path, mark)| {
        match mark {
            "<" if depth > 0 || holders.contains(&path) => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && path == "mut"
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::values::Real;

    #[test]
    fn a_type_that_is_only_named_like_a_chain_joins_nothing() {
        struct FlattenChain;
        assert!(joins_iterators::<Box<Chain<u8, u8>>>() && !joins_iterators::<Once<FlattenChain>>());
    }

    #[test]
    fn a_borrowed_item_is_no_borrowed_iterator() {
        type Items<'a> = std::array::IntoIter<Option<&'a mut Real>, 2>;
        assert!(!borrows_iterator::<Items<'_>>());
        assert!(
            borrows_iterator::<&mut Items<'_>>() && borrows_iterator::<Chain<Items<'_>, &mut Once<u8>>>()
        );
    }
}
