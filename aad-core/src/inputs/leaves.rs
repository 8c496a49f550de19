//! The fields that hold no others: reals, integers, flags and text.

use super::{Aspect, Cursor, Field, NoGreek, Source, Visitor};
use crate::Estimate;
use crate::ir::{Scalar, Type};
use crate::trace::{Int, Integer, Mask, Real};

impl Field for f64 {
    type Greeks = Estimate;
    type Traced = Real;

    #[inline]
    fn visit<V: Visitor>(&self, visitor: &mut V) {
        if *visitor.in_data() { visitor.datum(Type::Real, self.to_word()) } else { visitor.input(*self) }
    }

    fn set(&mut self, values: &mut Cursor<'_, f64>) {
        *self = values.take();
    }

    fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Estimate {
        estimates.take()
    }

    fn traced(&self, source: &mut Source) -> Real {
        Real(source.real())
    }
}

/// A leaf with no Greek. It is shape, unless it has a `datum` form and lies in a field marked as data.
macro_rules! shape_leaf {
    ($plain:ty => $traced:ty, |$value:ident, $source:pat_param| $twin:expr $(, datum $ty:expr, $word:expr, $fits:expr)?) => {
        impl Field for $plain {
            type Greeks = NoGreek;
            type Traced = $traced;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                let $value = self;
                $(if *visitor.in_data() {
                    if !$fits {
                        visitor.oversized();
                    }
                    return visitor.datum($ty, $word.to_word());
                })?
                visitor.shape(Aspect::Value, $value);
            }

            fn set(&mut self, _: &mut Cursor<'_, f64>) {}

            fn greeks(&self, _: &mut Cursor<'_, Estimate>) -> NoGreek {
                NoGreek
            }

            fn traced(&self, $source: &mut Source) -> $traced {
                let $value = self;
                $twin
            }
        }
    };
}

macro_rules! integer_leaves {
    ($($plain:ty),+) => {$(
        shape_leaf!(
            $plain => Int<$plain>,
            |value, source| source.datum().map_or(Int::new(*value), Int::saturate),
            // On a path, `i64::MAX` stands for the greatest value of the type.
            datum Type::Int, value.saturated(), value.saturated() < i64::MAX || *value == <$plain>::MAX
        );
    )+};
}

integer_leaves!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
shape_leaf!(
    bool => Mask,
    |value, source| source.datum().map_or(Mask::new(*value), Mask),
    datum Type::Mask, *value, true
);
shape_leaf!(u128 => Int<u128>, |value, _| Int::new(*value));
shape_leaf!(i128 => Int<i128>, |value, _| Int::new(*value));
shape_leaf!(char => char, |value, _| *value);
shape_leaf!(() => (), |value, _| *value);
shape_leaf!(String => String, |value, _| value.clone());
shape_leaf!(&'static str => &'static str, |value, _| *value);
shape_leaf!(Box<str> => Box<str>, |value, _| value.clone());
shape_leaf!(std::sync::Arc<str> => std::sync::Arc<str>, |value, _| value.clone());

impl<T: ?Sized> Field for std::marker::PhantomData<T> {
    type Greeks = NoGreek;
    type Traced = Self;

    fn visit<V: Visitor>(&self, _: &mut V) {}

    fn set(&mut self, _: &mut Cursor<'_, f64>) {}

    fn greeks(&self, _: &mut Cursor<'_, Estimate>) -> NoGreek {
        NoGreek
    }

    fn traced(&self, _: &mut Source) -> Self {
        Self
    }
}
