//! Fields that hold others by position: sequences, options, tuples and pointers.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::{Aspect, Cursor, Field, Source, Step, Visitor};
use crate::Estimate;
use crate::trace::Opt;

/// A sequence whose length is shape. `$unique` reaches its elements for writing.
macro_rules! sequence {
    ($plain:ty $(where T: $bound:ident)?, $greeks:ty, $traced:ty, |$this:ident| $unique:expr) => {
        impl<T: Field $(+ $bound)?> Field for $plain {
            type Greeks = $greeks;
            type Traced = $traced;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                visitor.shape(Aspect::Length, &self.len());
                self.iter().enumerate().for_each(|(k, item)| visitor.part(Step::Index(k), item));
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                let $this = self;
                $unique.iter_mut().for_each(|item| item.set(values));
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                self.iter().map(|item| item.greeks(estimates)).collect()
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                self.iter().map(|item| item.traced(source)).collect()
            }
        }
    };
}

sequence!(Vec<T>, Vec<T::Greeks>, Vec<T::Traced>, |items| items);
sequence!(VecDeque<T>, VecDeque<T::Greeks>, VecDeque<T::Traced>, |items| items);
sequence!(Box<[T]>, Box<[T::Greeks]>, Box<[T::Traced]>, |items| items);
sequence!(Arc<[T]> where T: Clone, Box<[T::Greeks]>, Arc<[T::Traced]>, |items| Arc::make_mut(items));

impl<T: Field, const N: usize> Field for [T; N] {
    type Greeks = [T::Greeks; N];
    type Traced = [T::Traced; N];

    fn visit<V: Visitor>(&self, visitor: &mut V) {
        self.iter().enumerate().for_each(|(k, item)| visitor.part(Step::Index(k), item));
    }

    fn set(&mut self, values: &mut Cursor<'_, f64>) {
        self.iter_mut().for_each(|item| item.set(values));
    }

    fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
        self.each_ref().map(|item| item.greeks(estimates))
    }

    fn traced(&self, source: &mut Source) -> Self::Traced {
        self.each_ref().map(|item| item.traced(source))
    }
}

impl<T: Field> Field for Option<T> {
    type Greeks = Option<T::Greeks>;
    type Traced = Opt<T::Traced>;

    fn visit<V: Visitor>(&self, visitor: &mut V) {
        visitor.variant(if self.is_some() { "Some" } else { "None" });
        self.iter().for_each(|item| item.visit(visitor));
    }

    fn set(&mut self, values: &mut Cursor<'_, f64>) {
        self.iter_mut().for_each(|item| item.set(values));
    }

    fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
        self.as_ref().map(|item| item.greeks(estimates))
    }

    fn traced(&self, source: &mut Source) -> Self::Traced {
        self.as_ref().map(|item| item.traced(source)).into()
    }
}

/// A pointer adds nothing to names. Setting a shared one copies it first, so other owners keep their values.
macro_rules! pointer {
    ($pointer:ident $(where T: $bound:ident)?, $unique:path) => {
        impl<T: Field $(+ $bound)?> Field for $pointer<T> {
            type Greeks = Box<T::Greeks>;
            type Traced = $pointer<T::Traced>;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                T::visit(self, visitor);
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                T::set($unique(self), values);
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                Box::new(T::greeks(self, estimates))
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                $pointer::new(T::traced(self, source))
            }
        }
    };
}

pointer!(Box, Box::as_mut);
pointer!(Arc where T: Clone, Arc::make_mut);
pointer!(Rc where T: Clone, Rc::make_mut);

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
    };
}

crate::trace::for_each_tuple!(tuple);
