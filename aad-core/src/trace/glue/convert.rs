//! Decides, for each value that crosses between a twin and plain code, whether to lift it, lower it or leave it.
//!
//! A value of a type that has no twin crosses as it is. A call that would lose a draw or a write does not compile.

use std::marker::PhantomData;
use std::panic::UnwindSafe;
use std::slice::from_ref;

use super::{Probe, Value};
use crate::trace::record::{VARIES, arena, here, recorder, refuse};
use crate::trace::values::{
    Choice, Contents, Lift, Lower, Merge, Opt, TracedResult, TracedRng, always_copy, constants, not_lifted,
    not_lowered, not_plain,
};

/// A generic type, applied to arguments that are twins already.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is generic and not differentiable",
    note = "put `#[differentiable]` or `#[derive(Inputs)]` on the type's definition",
    note = "another crate's complex number needs the feature `num` of aad-compiler"
)]
pub trait Family {
    /// The twin, with the same arguments.
    type Twin;
}

// An alias such as `type Vector<const N: usize> = [f64; N]` is generic too.
impl<T: Lift, const N: usize> Family for [T; N] {
    type Twin = [T::Twin; N];
}

impl<T, E: Lift> Family for Result<T, E> {
    type Twin = TracedResult<T, E::Twin>;
}

/// The twin of a type if it `LIFTS`, and otherwise the type itself. An alias of `Result` has a twin whatever it holds,
/// and `PARTS` then says which of its parts have one, as [`Probe::IS_RESULT`] describes.
pub trait Pick<const LIFTS: bool, const PARTS: u8 = 0> {
    /// The type that twin code uses.
    type Twin: ?Sized;
}

impl<T: Lift + ?Sized> Pick<true> for T {
    type Twin = T::Twin;
}

impl<T: ?Sized> Pick<false> for T {
    type Twin = T;
}

macro_rules! pick_result {
    ($($parts:literal: $ok:literal, $error:literal;)+) => {$(
        impl<T: Pick<$ok, Twin: Sized>, E: Pick<$error, Twin: Sized>, const LIFTS: bool> Pick<LIFTS, $parts> for Result<T, E> {
            type Twin = TracedResult<T::Twin, E::Twin>;
        }
    )+};
}

pick_result!(1: false, false; 3: true, false; 5: false, true; 7: true, true;);

/// [`Pick`] as a path, which patterns and struct literals need.
pub type TwinOf<T, const LIFTS: bool, const PARTS: u8 = 0> = <T as Pick<LIFTS, PARTS>>::Twin;

/// The error type of an alias of `Result`.
pub type ErrorOf<R> = <R as Failing>::Error;

/// A `Result`.
pub trait Failing {
    /// Its error type.
    type Error;
}

impl<T, E> Failing for Result<T, E> {
    type Error = E;
}

/// [`Family`] as a path.
pub type FamilyOf<T> = <T as Family>::Twin;

impl<T: Lift + ?Sized> Probe<T> {
    /// Whether `T` has a twin.
    pub const LIFTS: bool = true;
}

impl<T, E> Probe<Result<T, E>> {
    /// The first of three flags, whose sum says whether a type is a `Result` and which of its parts have twins.
    pub const IS_RESULT: u8 = 1;
}

impl<T: Lift, E> Probe<Result<T, E>> {
    /// The flag for a value that has a twin.
    pub const VALUE_LIFTS: u8 = 2;
}

impl<T, E: Lift> Probe<Result<T, E>> {
    /// The flag for an error that has a twin.
    pub const ERROR_LIFTS: u8 = 4;
}

/// The last choice for [`Probe::LIFTS`], and for the flags of a `Result`.
pub trait NoLift {
    /// The type has no twin.
    const LIFTS: bool = false;
    /// It is no `Result`.
    const IS_RESULT: u8 = 0;
    /// It has no value that has a twin.
    const VALUE_LIFTS: u8 = 0;
    /// It has no error that has a twin.
    const ERROR_LIFTS: u8 = 0;
}

impl<T: ?Sized> NoLift for Probe<T> {}

/// The second argument of [`TwinOf`], for a type that must have a twin.
pub const fn must_lift<T: Lift>() -> bool {
    true
}

/// Refuses a call that reached an `impl` block with no twin.
pub fn not_annotated(method: &str) -> ! {
    refuse(
        format!("`{method}` is called on a type whose `impl` of the trait is not differentiable"),
        "put `#[differentiable]` on that `impl` block and on the type, and no `#[aad(skip)]` on the method",
    )
}

/// Refuses a call of a method whose body has something that a payoff cannot have, at the line of that thing.
#[track_caller]
pub fn refuse_call(cause: &str, help: &str) -> ! {
    here();
    refuse(cause, help)
}

/// A plain copy of a twin, for a method that has no twin.
#[track_caller]
pub fn lowered<T: Lower>(twin: &T) -> &T::Plain {
    here();
    &constants::lower_borrowed(from_ref(twin))[0]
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

/// Converts one field, for a pair of types `(From, To)`: by lifting or lowering, by a copy, or not at all.
macro_rules! field_conversion {
    ($method:ident: $conversion:ident<$to:ident> $convert:ident, $copy:ident, $other:ident $refusal:ident) => {
        impl<To, From: $conversion<$to = To>> Probe<(From, To)> {
            /// Converts a field that has a twin.
            pub fn $method(self, value: &From) -> To {
                value.$convert()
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
    type Twin = TracedResult<T, E>;

    fn lift(mut self) -> TracedResult<T, E> {
        self.take().into()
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

/// A trait with no implementation, which carries the error for an `Rng` that is given to plain code.
#[diagnostic::on_unimplemented(
    message = "a function that takes the payoff's `Rng` must be differentiable",
    label = "this is passed to a function that has no twin",
    note = "put `#[differentiable]` on the function, or on the `impl` block of the method"
)]
pub trait DrawsInPlainCode {}

/// The twin of a distribution, whose samples are `T`s.
#[diagnostic::on_unimplemented(
    message = "a payoff cannot sample `{Self}`",
    label = "this has no differentiable twin",
    note = "if it is your own, put `#[differentiable]` on its `impl` block",
    note = "with the feature `rand` of aad-compiler, a payoff can sample `StandardNormal`, `Normal`, `LogNormal`, \
            `Exp`, `Uniform`, `Bernoulli` and `Poisson`; make any other from a uniform draw"
)]
pub trait Sampled<T = super::Unused> {
    /// A sample.
    fn draw(&self) -> T;
}

impl<D: ?Sized> Value<(&&D, &&mut TracedRng)> {
    /// A call of this fails to compile, with the message of `Sampled`.
    pub fn check_sampler(self)
    where
        D: Sampled,
    {
    }
}

/// The choice for [`Value::lower`] on an `Rng`.
pub trait LowerRng<'a>: Sized {
    /// A call of this fails to compile, with the message of `DrawsInPlainCode`.
    fn lower<T>(self) -> T
    where
        &'a (): DrawsInPlainCode,
    {
        unreachable!("the bound never holds")
    }
}

impl<'a> LowerRng<'a> for Value<&'a mut TracedRng> {}

/// A trait with no implementation, which carries the error for a `&mut` to a twin that is given to plain code.
#[diagnostic::on_unimplemented(
    message = "a function that changes a payoff's variable must be differentiable",
    label = "this has no twin, and is given a `&mut`",
    note = "put `#[differentiable]` on the function, or on the `impl` block of the method"
)]
pub trait WritesInPlainCode {}

/// The choice for [`Value::lower`] on a `&mut` to a twin.
pub trait LowerUnique<'a>: Sized {
    /// A call of this fails to compile, with the message of `WritesInPlainCode`.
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

not_plain!([T: ?Sized] Skipped<T>);

impl<T: ?Sized> Default for Skipped<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

always_copy!([T: ?Sized] Skipped<T>);

impl<T: ?Sized> Merge for Skipped<T> {
    fn merge(_: Choice, _: &[&Self]) -> Self {
        Self::default()
    }
}

/// A trait with no implementation, which carries the error for reading a skipped field.
#[diagnostic::on_unimplemented(
    message = "a payoff cannot read a field that is marked `#[aad(skip)]`",
    label = "this may change between runs without the pricer knowing",
    note = "mark it `#[aad(data)]` if it may change, or `#[aad(fixed)]` if it stays the same"
)]
pub trait SkippedIsRead {}

macro_rules! skipped_is_read {
    ($($ty:ty),+) => {$(
        impl<T: ?Sized> Value<$ty> {
            /// A call of this fails to compile, with the message of `SkippedIsRead`.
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
