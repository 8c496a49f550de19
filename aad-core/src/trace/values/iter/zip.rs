//! The twin of `zip`. It takes an extra item from a longer left side just when std's would, since making that item
//! may draw or write.

use super::Unmasked;
use crate::trace::record::frames;

#[derive(Clone)]
pub struct Zip<A, B>(pub(super) Unmasked<A>, pub(super) Unmasked<B>);

impl<A: Iterator, B: Iterator> Zip<A, B> {
    /// Whether std would know from the lengths that this is the end. std trusts an endless left side only in a fold.
    fn is_known_to_end(&self) -> bool {
        self.1.0.size_hint() == (0, Some(0))
            && match self.0.0.size_hint() {
                (usize::MAX, None) => !frames::is_stepping(),
                (least, most) => most == Some(least),
            }
    }
}

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_known_to_end() { None } else { Some((self.0.next()?, self.1.next()?)) }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (left, right) = (self.0.0.size_hint(), self.1.0.size_hint());
        (left.0.min(right.0), left.1.into_iter().chain(right.1).min())
    }
}

impl<A: ExactSizeIterator, B: ExactSizeIterator> ExactSizeIterator for Zip<A, B> {
    fn len(&self) -> usize {
        self.0.len().min(self.1.len())
    }
}

impl<A, B> DoubleEndedIterator for Zip<A, B>
where
    A: ExactSizeIterator + DoubleEndedIterator,
    B: ExactSizeIterator + DoubleEndedIterator,
{
    fn next_back(&mut self) -> Option<Self::Item> {
        let len = self.len();
        let beyond = (self.0.len() - len, self.1.len() - len);
        Some((self.0.nth_back(beyond.0)?, self.1.nth_back(beyond.1)?))
    }
}
