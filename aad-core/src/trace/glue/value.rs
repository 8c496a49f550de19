//! [`Value`] and the methods that it picks by a value's type, in the way that `probe` describes.
//!
//! Those that convert, call or index are in `convert`, `call` and `indexing`. [`ValueFallback`] has their last choices.

use std::borrow::BorrowMut;
use std::iter::Map;

use super::Probe;
use super::call::NoArguments;
use crate::trace::record::{Mask, frames, here};
use crate::trace::values::{
    Deferred, Enum, Int, Integer, Lift, Merge, Merger, Number, Real, Variants, cast, find_variant,
    has_unit_variant,
};

/// Carries a value to a method that depends on its type. The last choice takes it through `&mut self`.
pub struct Value<T>(Option<T>);

impl<T> Value<T> {
    /// Wraps a value.
    pub fn of(value: T) -> Self {
        Self(Some(value))
    }

    pub(crate) fn take(&mut self) -> T {
        self.0.take().expect("a value is taken once")
    }

    pub(super) fn get(&self) -> &T {
        self.0.as_ref().expect("a value is taken once")
    }
}

impl<I: Iterator<Item: Lift>> Value<I> {
    /// The twin of an iterator that plain code returns.
    pub fn lift_items(mut self) -> Map<I, LiftItem<I::Item>> {
        self.take().map(|item| item.lift())
    }
}

type LiftItem<T> = fn(T) -> <T as Lift>::Twin;

impl<T: Merge, R, F: FnOnce(Merger<T>) -> R> Value<Deferred<T, F>> {
    /// Does the deferred work, now that rustc knows that a `T` can be merged.
    #[track_caller]
    pub fn settle(mut self) -> R {
        here();
        self.take().0(Merger::of())
    }
}

/// The second choice for `settle`.
pub trait SettleUnmergeable<R> {
    /// Does the work, which is refused if it has to merge.
    fn settle(self) -> R;
}

impl<T, R, F: FnOnce(Merger<T>) -> R> SettleUnmergeable<R> for Value<Deferred<T, F>> {
    #[track_caller]
    fn settle(mut self) -> R {
        here();
        self.take().0(Merger::refusing())
    }
}

impl<N: Number> Value<N> {
    /// The twin of a cast to an integer, where the operand might have been an enum.
    #[track_caller]
    pub fn cast<T: Integer>(mut self, _: impl FnOnce(u8) -> T) -> Int<T> {
        cast(self.take())
    }
}

/// The twins of numbers. A type that rustc has not settled yet is taken to be one.
pub trait TracedNumber {}

impl TracedNumber for Real {}
impl<T> TracedNumber for Int<T> {}

impl<T: TracedNumber> Value<T> {
    /// The result of a subtraction, as a twin.
    pub fn difference(mut self) -> T {
        self.take()
    }
}

/// The second choice for [`Value::difference`].
pub trait PlainDifference<T: Lift> {
    /// A plain operator gave a number.
    fn difference(self) -> T::Twin;
}

impl<T: Number + Lift> PlainDifference<T> for Value<T> {
    fn difference(self) -> T::Twin {
        self.get().lift()
    }
}

impl<T: Variants> Value<T> {
    /// Where the value has the variant that `is_it` accepts, and a value for a pattern of that variant to match.
    #[track_caller]
    pub fn variant(mut self, is_it: impl Fn(&T::Enum) -> bool) -> (Mask, T) {
        here();
        find_variant(self.take(), is_it)
    }

    /// Where the value is a variant without fields whose plain value `is_it` accepts.
    pub fn unit_variant(self, is_it: impl Fn(&<T::Enum as Enum>::Plain) -> bool) -> Mask {
        has_unit_variant(self.get().value(), is_it)
    }
}

/// The last choice for each method of [`Value`]. One that has a second choice takes `&mut self`, to be tried after it.
pub trait ValueFallback<T>: BorrowMut<Value<T>> + Sized {
    /// A twin, or a value that has none, stays as it is.
    fn lift(&mut self) -> T {
        self.borrow_mut().take()
    }

    /// A value that is no iterator over plain items stays as it is.
    fn lift_items(mut self) -> T {
        self.borrow_mut().take()
    }

    /// A value that is no result stays as it is.
    fn lift_value(mut self) -> T {
        self.borrow_mut().take()
    }

    /// The twin's result came with no plain function's type.
    fn unsigned(mut self) -> T {
        self.borrow_mut().take()
    }

    /// The argument of a method named `sample` is no generator of ours.
    fn check_sampler(self) {}

    /// Only a result has an error to forward.
    fn forwarded(mut self) -> T {
        self.borrow_mut().take()
    }

    /// Plain code knows no masks, so it may be given a way to write only where every path is live.
    #[track_caller]
    fn lower(&mut self) -> T {
        here();
        let what = "a function that is not `#[differentiable]` may change its argument";
        frames::require_all(frames::live(), what, "put `#[differentiable]` on the function");
        self.borrow_mut().take()
    }

    /// The callee was annotated, so the value is its twin's result, and the plain call never runs.
    fn finish<R>(mut self, _: impl FnOnce(NoArguments) -> R) -> T {
        self.borrow_mut().take()
    }

    /// As `finish`, for a method. The call that never runs is made on `ignore`.
    fn finish_on<I, R>(mut self, _ignore: I, _: impl FnOnce(NoArguments<I>) -> R) -> T {
        self.borrow_mut().take()
    }

    /// As `finish`, for an associated function. The call that never runs is one of `ignore`.
    fn finish_with<F, I, R>(mut self, _: F, _ignore: I, _: impl FnOnce(I, Probe<()>, NoArguments) -> R) -> T {
        self.borrow_mut().take()
    }

    /// The method only shares its name with one that defers its work, and has already run.
    fn settle(&mut self) -> T {
        self.borrow_mut().take()
    }

    /// An operand that is no number, such as an enum with no twin, is cast as plain Rust does.
    fn cast<U: Integer>(mut self, plain: impl FnOnce(T) -> U) -> Int<U> {
        Int::new(plain(self.borrow_mut().take()))
    }

    /// A difference that is no number, such as a duration, stays as it is.
    fn difference(&mut self) -> T {
        self.borrow_mut().take()
    }

    /// An enum with no twin has one variant on every path, which the pattern will test.
    fn variant(mut self, _: impl Fn(&T) -> bool) -> (Mask, T) {
        (Mask::TRUE, self.borrow_mut().take())
    }

    /// An enum with no twin is tested on the spot.
    fn unit_variant(self, is_it: impl Fn(&T) -> bool) -> Mask {
        Mask::new(is_it(self.borrow().get()))
    }
}

impl<T> ValueFallback<T> for Value<T> {}

/// What a literal pattern can match. Method lookup looks through references, as a pattern does.
pub trait Compared: Copy {
    /// The value itself.
    fn __compared(self) -> Self {
        self
    }
}

impl Compared for Real {}
impl Compared for Mask {}
impl Compared for char {}
impl Compared for &str {}
impl Compared for f64 {}
impl Compared for bool {}
impl<T: Integer> Compared for T {}
impl<T: Copy> Compared for Int<T> {}
