//! Fields that are `ndarray` arrays. Dimensions are shape, and elements are visited in row-major order,
//! whatever their order in memory.

use ndarray::{ArcArray, Array, ArrayRef, Dimension, IntoDimension};

use super::containers::container;
use super::{Aspect, Field, Step, Visitor};
use crate::trace::{Dense, map_in_order};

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
        container! {
            impl[T: Field $(+ $bound)?, D: Dimension]
                for array: $array<T, D> => Array<T::Greeks, D>, Dense<Array<T::Traced, D>>, by Dense::of;
            visit(visitor) = visit(array, visitor);
            items_mut = array.iter_mut();
            map(each) = map_in_order(array, each);
        }
    };
}

array!(Array);
array!(ArcArray where T: Clone);
