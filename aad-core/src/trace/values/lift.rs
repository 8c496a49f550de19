//! Converts plain values to twins, which is *lifting*, and back, which is *lowering* and works only on constants.
//!
//! Invariant: a twin type is not `Lift`, so lifting twice changes nothing. A type with no twin is left as it is.

use std::collections::VecDeque;
use std::panic::RefUnwindSafe;
use std::rc::Rc;
use std::slice::from_ref;
use std::sync::Arc;

use super::{Contents, Int, Integer, Real, Rng, TracedRng, constants, for_each_tuple};
use crate::trace::record::{Mask, refuse};

/// A plain type that has a twin.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not differentiable",
    note = "put `#[differentiable]` or `#[derive(Inputs)]` on the type's definition too"
)]
pub trait Lift {
    /// The twin.
    type Twin;
    /// The same value, as constants.
    fn lift(&self) -> Self::Twin;
    /// Adds what a twin that `lift` has made holds, so that equal ones can be shared.
    fn describe(_: &Self::Twin, contents: &mut Contents) {
        contents.unknown_part::<Self::Twin>();
    }
}

/// A twin that can be turned back.
pub trait Lower {
    /// The plain type.
    type Plain;
    /// The same value. The recording is refused if any part is not a constant.
    fn lower(&self) -> Self::Plain;
}

/// A type that holds no traced value, so that its own methods can be called.
///
/// Twins opt out of an auto trait, and so does whatever holds or points to one.
#[diagnostic::on_unimplemented(
    message = "this method cannot be used on a value that may depend on inputs or draws",
    label = "it has no differentiable twin",
    note = "if the method is your own, put `#[differentiable]` on its `impl` block, and on its trait",
    note = "if it is from rand, statrs, ndarray or nalgebra, turn on the feature of aad-compiler with that name, and \
            for num-traits or num-complex the feature `num`",
    note = "otherwise write it with a loop, or with the methods that payoffs support",
    note = "if it stands in a method that no payoff calls, mark that one `#[aad(skip)]`"
)]
pub trait Plain {}

#[diagnostic::do_not_recommend]
impl<T: RefUnwindSafe> Plain for T {}

/// A trait with no implementation, for a bound that never holds.
pub trait Never {}

/// Refuses to make a twin, because the plain value has parts that cannot be copied.
pub fn not_lifted() -> ! {
    refuse(
        "this value comes from code that is not `#[differentiable]`, and cannot be carried into the payoff",
        "put `#[differentiable]` on the function or the `impl` block that makes it, and draw from the \
         payoff's own `Rng`",
    )
}

/// Refuses to turn a twin back, because the plain value has parts that the twin lacks.
pub fn not_lowered() -> ! {
    refuse(
        "this value cannot be passed to code that is not `#[differentiable]`",
        "put `#[differentiable]` on the function or the `impl` block that receives it",
    )
}

/// Lifts types that hold no others. `$bits` gives a value's bits.
macro_rules! scalar {
    ($bits:expr; $($plain:ty => $twin:ty),+) => {$(
        impl Lift for $plain {
            type Twin = $twin;

            fn lift(&self) -> $twin {
                <$twin>::new(*self)
            }

            fn describe(twin: &$twin, contents: &mut Contents) {
                let bits: u128 = ($bits)(twin.plain());
                contents.word(bits as u64);
                if size_of::<$plain>() > size_of::<u64>() {
                    contents.word((bits >> u64::BITS) as u64);
                }
            }
        }
    )+};
}

scalar!(|real: f64| real.to_bits().into(); f64 => Real);
scalar!(u128::from; bool => Mask);
scalar!(Integer::to_bits; usize => Int<usize>, isize => Int<isize>);
scalar!(Integer::to_bits; u8 => Int<u8>, u16 => Int<u16>, u32 => Int<u32>, u64 => Int<u64>, u128 => Int<u128>);
scalar!(Integer::to_bits; i8 => Int<i8>, i16 => Int<i16>, i32 => Int<i32>, i64 => Int<i64>, i128 => Int<i128>);

macro_rules! lower_scalar {
    ($([$($generics:tt)*] $twin:ty => $plain:ty),+) => {$(
        impl<$($generics)*> Lower for $twin {
            type Plain = $plain;

            fn lower(&self) -> $plain {
                self.plain()
            }
        }
    )+};
}

lower_scalar!([] Real => f64, [] Mask => bool, [T: Integer] Int<T> => T);

impl Lift for Rng {
    type Twin = TracedRng;

    fn lift(&self) -> TracedRng {
        not_lifted()
    }
}

/// `Lift` and `Lower` for types that are their own twins. Each comes with the words that tell its values apart.
macro_rules! same {
    ($($ty:ty, |$value:pat_param| $words:expr;)+) => {$(
        #[allow(clippy::extra_unused_lifetimes, clippy::clone_on_copy)]
        const _: () = {
            impl<'a> Lift for $ty {
                type Twin = Self;

                fn lift(&self) -> Self {
                    Self::clone(self)
                }

                fn describe($value: &Self, contents: &mut Contents) {
                    $words.into_iter().for_each(|word| contents.word(word));
                }
            }

            impl<'a> Lower for $ty {
                type Plain = Self;

                fn lower(&self) -> Self {
                    Self::clone(self)
                }
            }
        };
    )+};
}

same! {
    String, |text| std::iter::once(text.len() as u64).chain(text.bytes().map(u64::from));
    // A shared twin is a copy of the reference, so it stands only for those that point to the same place.
    &'a str, |text| [text.as_ptr().addr() as u64, text.len() as u64];
    char, |letter| [u64::from(*letter)];
    (), |()| [0; 0];
}

/// `Lift` or `Lower` for containers, which keep their kind. `$borrowed` converts a borrowed slice. Only `Lift` is given
/// a name for `$describe`, and that method then has the body after a container's second arrow.
macro_rules! containers {
    ($conversion:ident, $method:ident, $to:ident, $borrowed:ident, $describe:tt) => {
        containers!(@each $conversion, $method, $to, $describe, |items, contents|
            [] Vec<T> => Vec<T::$to>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [] VecDeque<T> => VecDeque<T::$to>, items.iter().map(T::$method).collect();
            [] Box<[T]> => Box<[T::$to]>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [] Arc<[T]> => Arc<[T::$to]>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [const N: usize] [T; N] => [T::$to; N], items.each_ref().map(T::$method)
                => items.iter().for_each(|item| T::describe(item, contents));
            [] Box<T> => Box<T::$to>, Box::new(T::$method(items)) => contents.block::<T>(from_ref(items));
            [] Rc<T> => Rc<T::$to>, Rc::new(T::$method(items));
            [] Arc<T> => Arc<T::$to>, Arc::new(T::$method(items)) => contents.block::<T>(from_ref(items));
            [] &'a T => &'a T::$to, &constants::$borrowed(from_ref(*items))[0];
            [] &'a [T] => &'a [T::$to], constants::$borrowed(items);
            [] std::slice::Iter<'a, T> => std::slice::Iter<'a, T::$to>, constants::$borrowed(items.as_slice()).iter();
        );
    };
    (
        @each $conversion:ident, $method:ident, $to:ident, $describe:tt, |$value:ident, $contents:ident|
        $([$($more:tt)*] $from:ty => $result:ty, $body:expr $(=> $description:expr)?;)+
    ) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a, T: $conversion<$to: 'a>, $($more)*> $conversion for $from {
            type $to = $result;

            fn $method(&self) -> Self::$to {
                let $value = self;
                $body
            }

            $(containers!(@describe $describe, |$value, $contents| $description);)?
        }
    )+};
    (@describe [$($name:ident)?], |$value:ident, $contents:ident| $body:expr) => {$(
        fn $name($value: &Self::Twin, $contents: &mut Contents) {
            $body
        }
    )?};
}

containers!(Lift, lift, Twin, lift_borrowed, [describe]);
containers!(Lower, lower, Plain, lower_borrowed, []);

macro_rules! tuple {
    ($($item:ident $position:tt),+) => {
        impl<$($item: Lift),+> Lift for ($($item,)+) {
            type Twin = ($($item::Twin,)+);

            fn lift(&self) -> Self::Twin {
                ($(self.$position.lift(),)+)
            }

            fn describe(twin: &Self::Twin, contents: &mut Contents) {
                $($item::describe(&twin.$position, contents);)+
            }
        }

        // An alias of a function pointer needs a twin type. A plain function behind one has no twin to point to.
        impl<$($item: Lift,)+ R: Lift> Lift for fn($($item),+) -> R {
            type Twin = fn($($item::Twin),+) -> R::Twin;

            fn lift(&self) -> Self::Twin {
                |$(_: $item::Twin),+| not_lifted()
            }
        }

        impl<$($item: Lower),+> Lower for ($($item,)+) {
            type Plain = ($($item::Plain,)+);

            fn lower(&self) -> Self::Plain {
                ($(self.$position.lower(),)+)
            }
        }
    };
}

for_each_tuple!(tuple);
