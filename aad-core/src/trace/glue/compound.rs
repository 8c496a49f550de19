//! What the twins of structs and enums call.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::Probe;
use crate::trace::record::{Mask, VARIES, eq, refuse};
use crate::trace::values::{Enum, Int, Merge, Opt, Variants, find_variant, select};

/// One operation on a field: the type's own if it has the trait, and otherwise a refusal.
macro_rules! field_operation {
    ($bound:ident, $other:ident, $verb:literal, fn $method:ident($($value:ident),+) -> $result:ty $body:block) => {
        impl<T: $bound> Probe<T> {
            #[doc = concat!("A field is ", $verb, " as its type says.")]
            pub fn $method(self, $($value: &T),+) -> $result $body
        }

        #[doc = concat!("The last choice for [`Probe::", stringify!($method), "`].")]
        pub trait $other<T>: Sized {
            /// Refuses the recording.
            #[allow(unused_variables)]
            fn $method(self, $($value: &T),+) -> $result {
                refuse(
                    concat!("this value has a field that cannot be ", $verb, " in a payoff"),
                    "use the fields that you need one by one",
                )
            }
        }

        impl<T> $other<T> for Probe<T> {}
    };
}

field_operation!(Clone, DuplicateOther, "copied", fn duplicate(value) -> T { value.clone() });
field_operation!(PartialEq, EqualOther, "compared", fn equal(a, b) -> bool { a == b });
field_operation!(PartialOrd, OrderOther, "ordered", fn order(a, b) -> Option<Ordering> { a.partial_cmp(b) });

impl<T: Clone> Probe<T> {
    /// A boxed clone.
    pub fn clone_if_able(self, value: &T) -> Option<Box<T>> {
        Some(Box::new(value.clone()))
    }
}

/// The last choice for [`Probe::clone_if_able`].
pub trait CloneOther<T>: Sized {
    /// The type is not `Clone`.
    fn clone_if_able(self, _: &T) -> Option<Box<T>> {
        None
    }
}

impl<T> CloneOther<T> for Probe<T> {}

/// The plain option, which must be `Some` on every path or on none.
pub fn plain_option<T>(option: &Opt<T>) -> Option<&T> {
    option.as_ref().plain()
}

/// Refuses to hand plain code a value with a skipped field, which it could read.
pub fn skipped_is_lowered<T>() -> T {
    refuse(
        "this value has a field marked `#[aad(skip)]`, so it cannot be passed to code that is not \
         `#[differentiable]`",
        "put `#[differentiable]` on the function or the `impl` block, or pass it only the fields that it needs",
    )
}

/// Refuses a method of `Inputs` inside a payoff.
pub fn twin_is_walked() -> ! {
    refuse("a payoff cannot call the methods of `Inputs`", "read the fields by name")
}

/// Refuses to merge different variants of a generic enum.
pub fn require_one_variant<T>(name: &str, values: &[&T]) {
    if values.iter().any(|value| discriminant(*value) != discriminant(values[0])) {
        refuse(
            format!(
                "a condition or an index that {VARIES} chooses between variants of the generic enum `{name}`"
            ),
            "write the enum without parameters or lifetimes",
        );
    }
}

/// What `as` gives for an enum, from the number of each of its variants.
pub fn discriminant_of<T: Variants<Enum = T> + Enum + Copy>(value: T, all: &[(T, i64)]) -> Int<i64> {
    let holds = |variant: &T| {
        let (mask, found) = find_variant(value, |other| discriminant(other) == discriminant(variant));
        if discriminant(&found) == discriminant(variant) { mask } else { Mask::FALSE }
    };
    let (&(_, last), others) = all.split_last().expect("an enum has a variant");
    let pick = |rest, (variant, number): &(T, i64)| select(holds(variant), Int::new(*number), rest);
    others.iter().fold(Int::new(last), pick)
}

/// The variant at a position that may differ between runs.
pub(crate) fn variant_at<T: Merge>(position: Int<u32>, variants: &[T]) -> T {
    let (last, others) = variants.split_last().expect("an enum has a variant");
    others
        .iter()
        .zip(0..)
        .fold(last.clone(), |rest, (variant, k)| select(eq(&position, &Int::new(k)), variant.clone(), rest))
}
