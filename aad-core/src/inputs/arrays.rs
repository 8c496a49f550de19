//! Fields that are `ndarray` arrays. Dimensions are shape, and elements are visited in row-major order,
//! whatever their order in memory.

use ndarray::{ArcArray, Array, ArrayRef, Dimension, IntoDimension};

use super::{Aspect, Cursor, Field, Source, Step, Visitor};
use crate::Estimate;
use crate::trace::{Foreign, map_in_order};

fn visit<T: Field, D: Dimension>(array: &ArrayRef<T, D>, visitor: &mut impl Visitor) {
    visitor.shape(Aspect::Dimensions, &array.shape().to_vec());
    for (index, item) in array.indexed_iter() {
        match index.into_dimension().slice() {
            &[position] => visitor.part(Step::Index(position), item),
            positions => visitor.part(Step::Key(&positions), item),
        }
    }
}

macro_rules! array {
    ($array:ident $(where T: $bound:ident)?) => {
        impl<T: Field $(+ $bound)?, D: Dimension> Field for $array<T, D> {
            type Greeks = Array<T::Greeks, D>;
            type Traced = Foreign<Array<T::Traced, D>>;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                visit(self, visitor);
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                self.iter_mut().for_each(|item| item.set(values));
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                map_in_order(self, |item| item.greeks(estimates))
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                Foreign(map_in_order(self, |item| item.traced(source)))
            }
        }
    };
}

array!(Array);
array!(ArcArray where T: Clone);
