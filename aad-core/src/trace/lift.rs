//! Crossing between plain values and twins: lifting makes constants, and lowering needs them.
//!
//! Invariant: a twin type is not `Lift`, so lifting twice changes nothing. A type with no twin crosses as it is.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::panic::UnwindSafe;
use std::rc::Rc;
use std::slice::from_ref;
use std::sync::Arc;

use super::recorder::{self, here, refuse};
use super::scalar::VARIES;
use super::{Contents, Int, Integer, Mask, Opt, Outcome, Probe, Real, Rng, TracedRng, Value, arena, frames};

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

/// A generic type, applied to arguments that are twins already.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is generic and not differentiable",
    note = "put `#[differentiable]` or `#[derive(Inputs)]` on the type's definition"
)]
pub trait Family {
    /// The twin, with the same arguments.
    type Twin;
}

// For an alias such as `type Vector<const N: usize> = [f64; N]`.
impl<T: Lift, const N: usize> Family for [T; N] {
    type Twin = [T::Twin; N];
}

/// The twin of a type if it `LIFTS`, and otherwise the type itself.
pub trait Pick<const LIFTS: bool> {
    /// The type that twin code uses.
    type Twin: ?Sized;
}

impl<T: Lift + ?Sized> Pick<true> for T {
    type Twin = T::Twin;
}

impl<T: ?Sized> Pick<false> for T {
    type Twin = T;
}

/// [`Pick`] as a path, which patterns and struct literals need.
pub type TwinOf<T, const LIFTS: bool> = <T as Pick<LIFTS>>::Twin;

/// [`Family`] as a path.
pub type FamilyOf<T> = <T as Family>::Twin;

impl<T: Lift + ?Sized> Probe<T> {
    /// Whether `T` has a twin.
    pub const LIFTS: bool = true;
}

/// The last choice for [`Probe::LIFTS`].
pub trait NoLift {
    /// It has none.
    const LIFTS: bool = false;
}

impl<T: ?Sized> NoLift for Probe<T> {}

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

/// Refuses a call that reached an `impl` block with no twin.
pub fn not_annotated(method: &str) -> ! {
    refuse(
        format!("`{method}` is called on a type whose `impl` of the trait is not differentiable"),
        "put `#[differentiable]` on that `impl` block, and on the type",
    )
}

/// A plain copy of a twin, for a method that has no twin.
#[track_caller]
pub fn lowered<T: Lower>(twin: &T) -> &T::Plain {
    here();
    &arena::lowered(from_ref(twin))[0]
}

/// A plain copy of a twin of the type `name`, for its plain `impl` of `PartialEq` or another of std's traits.
pub fn lowered_for<T: Lower>(twin: &T, name: &str, trait_name: &str) -> T::Plain {
    recorder::or_refuse(
        || twin.lower(),
        || format!("`{name}` has its `{trait_name}` only as plain code, and this value {VARIES}"),
        "write `#[differentiable]` above `#[derive(PartialEq, PartialOrd)]`, which makes those two work on any \
         value; in place of another `impl`, use the fields one by one",
    )
}

/// Converts one field, for a pair of types `(From, To)`: by a crossing, by a copy, or not at all.
macro_rules! field_conversion {
    ($method:ident: $cross:ident<$to:ident> $crossing:ident, $copy:ident, $other:ident $refusal:ident) => {
        impl<To, From: $cross<$to = To>> Probe<(From, To)> {
            /// Converts a field that has a twin.
            pub fn $method(self, value: &From) -> To {
                value.$crossing()
            }
        }

        /// The second choice for a field.
        pub trait $copy<T: Clone>: Sized {
            /// A field with no twin is copied.
            fn $method(self, value: &T) -> T {
                value.clone()
            }
        }

        impl<T: Clone> $copy<T> for Probe<(T, T)> {}

        /// The last choice for a field.
        pub trait $other<From, To> {
            /// Refuses the recording.
            fn $method(&self, _: &From) -> To {
                $refusal()
            }
        }

        impl<From, To> $other<From, To> for Probe<(From, To)> {}
    };
}

field_conversion!(twin: Lift<Twin> lift, TwinCopy, TwinOther not_lifted);
field_conversion!(restore: Lower<Plain> lower, RestoreCopy, RestoreOther not_lowered);

impl<To, From: Lift<Twin = To>> Probe<(From, To)> {
    /// [`Lift::describe`] for a field that has a twin.
    pub fn describe(self, twin: &To, contents: &mut Contents) {
        From::describe(twin, contents);
    }
}

/// The second choice for [`Probe::describe`].
pub trait DescribeCopy<T>: Sized {
    /// The field has no twin.
    fn describe(self, _: &T, contents: &mut Contents) {
        contents.plain_part();
    }
}

impl<T> DescribeCopy<T> for Probe<(T, T)> {}

/// The last choice for [`Probe::describe`].
pub trait DescribeOther<To> {
    /// The field holds both twins and values that have none.
    fn describe(&self, _: &To, contents: &mut Contents) {
        contents.unknown_part::<To>();
    }
}

impl<From, To> DescribeOther<To> for Probe<(From, To)> {}

impl<T: Lift> Value<T> {
    /// The twin of a value that may have come from plain code.
    #[track_caller]
    pub fn lift(self) -> T::Twin {
        here();
        self.get().lift()
    }
}

/// The second choice for [`Value::lift`].
pub trait LiftContainer {
    /// The container's twin.
    type Twin;
    /// An `Option` or a `Result` becomes its twin even if what it holds has none.
    fn lift(self) -> Self::Twin;
}

impl<T> LiftContainer for Value<Option<T>> {
    type Twin = Opt<T>;

    fn lift(mut self) -> Opt<T> {
        self.take().into()
    }
}

impl<'a, T: Clone> LiftContainer for Value<&'a Option<T>> {
    type Twin = &'a Opt<T>;

    fn lift(mut self) -> &'a Opt<T> {
        let option = self.take();
        let copy = || {
            arena::note_borrowing::<T>();
            vec![option.clone().into()]
        };
        &arena::copied(option, copy)[0]
    }
}

impl<T, E> LiftContainer for Value<Result<T, E>> {
    type Twin = Outcome<T, E>;

    fn lift(mut self) -> Outcome<T, E> {
        self.take().into()
    }
}

/// The last choice for [`Value::lift`].
pub trait LiftOther<T> {
    /// A twin, or a value that has none, stays as it is.
    fn lift(&mut self) -> T;
}

impl<T> LiftOther<T> for Value<T> {
    fn lift(&mut self) -> T {
        self.take()
    }
}

impl<T: Lower> Value<T> {
    /// The argument of a plain function.
    #[track_caller]
    pub fn lower(self) -> T::Plain {
        here();
        self.get().lower()
    }
}

/// The second choice for [`Value::lower`].
pub trait LowerShared<T> {
    /// A value through which the callee can change nothing stays as it is.
    fn lower(self) -> T;
}

impl<T: UnwindSafe> LowerShared<T> for Value<T> {
    fn lower(mut self) -> T {
        self.take()
    }
}

/// The last choice for [`Value::lower`].
pub trait LowerOther<T> {
    /// Plain code knows no masks, so it may write only where every path is live.
    fn lower(&mut self) -> T;
}

impl<T> LowerOther<T> for Value<T> {
    #[track_caller]
    fn lower(&mut self) -> T {
        here();
        let what = "a function that is not `#[differentiable]` may change its argument";
        frames::require_all(frames::live(), what, "put `#[differentiable]` on the function");
        self.take()
    }
}

/// Has no implementation; it carries the error for an `Rng` that is given to plain code.
#[diagnostic::on_unimplemented(
    message = "a function that takes the payoff's `Rng` must be differentiable",
    label = "this is passed to a function that has no twin",
    note = "put `#[differentiable]` on the function, or on the `impl` block of the method"
)]
pub trait DrawsInPlainCode {}

/// The choice for [`Value::lower`] on an `Rng`.
pub trait LowerRng<'a>: Sized {
    /// Does not compile.
    fn lower<T>(self) -> T
    where
        &'a (): DrawsInPlainCode,
    {
        unreachable!("the bound never holds")
    }
}

impl<'a> LowerRng<'a> for Value<&'a mut TracedRng> {}

/// Has no implementation; it carries the error for a `&mut` to a twin that is given to plain code.
#[diagnostic::on_unimplemented(
    message = "a function that changes a payoff's variable must be differentiable",
    label = "this has no twin, and is given a `&mut`",
    note = "put `#[differentiable]` on the function, or on the `impl` block of the method"
)]
pub trait WritesInPlainCode {}

/// The choice for [`Value::lower`] on a `&mut` to a twin.
pub trait LowerUnique<'a>: Sized {
    /// Does not compile.
    fn lower<T>(self) -> T
    where
        &'a (): WritesInPlainCode,
    {
        unreachable!("the bound never holds")
    }
}

impl<'a, T: Lower> LowerUnique<'a> for Value<&'a mut T> {}
impl<'a, T: Lower> LowerUnique<'a> for Value<&'a mut [T]> {}

/// Stands in a twin for a field marked `#[aad(skip)]`.
pub struct Skipped<T: ?Sized>(PhantomData<fn() -> Box<T>>);

super::not_plain!([T: ?Sized] Skipped<T>);

impl<T: ?Sized> Default for Skipped<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: ?Sized> Clone for Skipped<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Skipped<T> {}

impl<T: ?Sized> super::Merge for Skipped<T> {
    fn merge(_: super::Choice, _: &[&Self]) -> Self {
        Self::default()
    }
}

/// Has no implementation; it carries the error for reading a skipped field.
#[diagnostic::on_unimplemented(
    message = "a payoff cannot read a field that is marked `#[aad(skip)]`",
    label = "this may change between runs without the pricer knowing",
    note = "mark it `#[aad(data)]` if it may change, or `#[aad(fixed)]` if it stays the same"
)]
pub trait SkippedIsRead {}

macro_rules! skipped_is_read {
    ($($ty:ty),+) => {$(
        impl<T: ?Sized> Value<$ty> {
            /// Does not compile.
            pub fn lift<Any>(self) -> Any
            where
                Self: SkippedIsRead,
            {
                unreachable!("the bound never holds")
            }
        }
    )+};
}

skipped_is_read!(Skipped<T>, &Skipped<T>);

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

/// Both crossings of types that are their own twins. Each comes with the words that tell its values apart.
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

/// One crossing for containers, which keep their kind. `$borrowed` crosses a slice by reference. Only `Lift` is given
/// a name for `$describe`, and that method then has the body after a container's second arrow.
macro_rules! containers {
    ($cross:ident, $method:ident, $to:ident, $borrowed:ident, $describe:tt) => {
        containers!(@each $cross, $method, $to, $describe, |items, contents|
            [] Vec<T> => Vec<T::$to>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [] VecDeque<T> => VecDeque<T::$to>, items.iter().map(T::$method).collect();
            [] Box<[T]> => Box<[T::$to]>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [] Arc<[T]> => Arc<[T::$to]>, items.iter().map(T::$method).collect() => contents.block::<T>(items);
            [const N: usize] [T; N] => [T::$to; N], items.each_ref().map(T::$method)
                => items.iter().for_each(|item| T::describe(item, contents));
            [] Box<T> => Box<T::$to>, Box::new(T::$method(items)) => contents.block::<T>(from_ref(items));
            [] Rc<T> => Rc<T::$to>, Rc::new(T::$method(items));
            [] Arc<T> => Arc<T::$to>, Arc::new(T::$method(items)) => contents.block::<T>(from_ref(items));
            [] &'a T => &'a T::$to, &arena::$borrowed(from_ref(*items))[0];
            [] &'a [T] => &'a [T::$to], arena::$borrowed(items);
            [] std::slice::Iter<'a, T> => std::slice::Iter<'a, T::$to>, arena::$borrowed(items.as_slice()).iter();
        );
    };
    (
        @each $cross:ident, $method:ident, $to:ident, $describe:tt, |$value:ident, $contents:ident|
        $([$($more:tt)*] $from:ty => $result:ty, $body:expr $(=> $description:expr)?;)+
    ) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a, T: $cross<$to: 'a>, $($more)*> $cross for $from {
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

containers!(Lift, lift, Twin, lifted, [describe]);
containers!(Lower, lower, Plain, lowered, []);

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

        // For an alias of a function pointer. A plain function behind one has no twin to point to.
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

super::for_each_tuple!(tuple);

/// The second argument of [`TwinOf`], for a type that must have a twin.
pub const fn must_lift<T: Lift>() -> bool {
    true
}
