//! Fields that hold others by position: sequences, options and tuples.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Aspect, Cursor, Field, Inputs, Source, Step, Visitor};
use crate::Estimate;
use crate::trace::Opt;

/// Implements [`Field`] for a container of `T`s, which the three expressions call `$this`.
///
/// `visit` reports its shape and its items, `items_mut` iterates over the items, and `map` builds a like container
/// with the function `$each`. All three must keep one order. `$wrap` turns the mapped container into the twin.
macro_rules! container {
    (
        impl[$($generics:tt)*] for $this:ident: $plain:ty => $greeks:ty, $traced:ty $(, by $wrap:expr)?;
        visit($visitor:ident) = $visit:expr;
        items_mut = $items_mut:expr;
        map($each:ident) = $map:expr;
    ) => {
        impl<$($generics)*> Field for $plain {
            type Greeks = $greeks;
            type Traced = $traced;

            fn visit<V: Visitor>(&self, $visitor: &mut V) {
                let $this = self;
                $visit
            }

            fn set(&mut self, values: &mut $crate::inputs::Cursor<'_, f64>) {
                let $this = self;
                $items_mut.for_each(|item| T::set(item, values));
            }

            fn greeks(&self, estimates: &mut $crate::inputs::Cursor<'_, $crate::Estimate>) -> Self::Greeks {
                let $this = self;
                let $each = &mut |item: &T| item.greeks(estimates);
                $map
            }

            fn traced(&self, source: &mut $crate::inputs::Source) -> Self::Traced {
                let $this = self;
                let $each = &mut |item: &T| item.traced(source);
                $($wrap)?($map)
            }
        }
    };
}

pub(super) use container;

/// A sequence whose length is shape. `$unique` reaches its elements for writing.
macro_rules! sequence {
    ($plain:ty $(where T: $bound:ident)?, $greeks:ty, $traced:ty $(, $unique:path)?) => {
        container! {
            impl[T: Field $(+ $bound)?] for items: $plain => $greeks, $traced;
            visit(visitor) = {
                visitor.shape(Aspect::Length, &items.len());
                items.iter().enumerate().for_each(|(k, item)| visitor.part(Step::Index(k), item));
            };
            items_mut = $($unique)?(items).iter_mut();
            map(each) = items.iter().map(each).collect();
        }
    };
}

sequence!(Vec<T>, Vec<T::Greeks>, Vec<T::Traced>);
sequence!(VecDeque<T>, VecDeque<T::Greeks>, VecDeque<T::Traced>);
sequence!(Box<[T]>, Box<[T::Greeks]>, Box<[T::Traced]>);
sequence!(Arc<[T]> where T: Clone, Box<[T::Greeks]>, Arc<[T::Traced]>, Arc::make_mut);

container! {
    impl[T: Field, const N: usize] for items: [T; N] => [T::Greeks; N], [T::Traced; N];
    visit(visitor) = items.iter().enumerate().for_each(|(k, item)| visitor.part(Step::Index(k), item));
    items_mut = items.iter_mut();
    map(each) = items.each_ref().map(each);
}

container! {
    impl[T: Field] for option: Option<T> => Option<T::Greeks>, Opt<T::Traced>, by Opt::from;
    visit(visitor) = {
        visitor.variant(if option.is_some() { "Some" } else { "None" });
        option.iter().for_each(|item| item.visit(visitor));
    };
    items_mut = option.iter_mut();
    map(each) = option.as_ref().map(each);
}

macro_rules! tuple {
    ($($item:ident $position:tt),+) => {
        impl<$($item: Field),+> Field for ($($item,)+) {
            type Greeks = ($($item::Greeks,)+);
            type Traced = ($($item::Traced,)+);

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                $(visitor.part(Step::Field(stringify!($position)), &self.$position);)+
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                $(self.$position.set(values);)+
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                ($(self.$position.greeks(estimates),)+)
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                ($(self.$position.traced(source),)+)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($item: Field),+> Inputs for ($($item,)+) {}
    };
}

// A tuple is also the market of a payoff that takes its numbers one by one, of which there may be many, or none.
crate::trace::for_each_tuple!(tuple);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);

#[diagnostic::do_not_recommend]
impl Inputs for () {}
